"""Errors that a user can act on."""

from importlib.util import find_spec

_EXTRA_MODULES = {
    "models": ("torch", "transformers"),
    "bench": ("torch", "transformers", "sklearn", "matplotlib", "gensim", "django"),
    "languagetool": ("language_tool_python",),
    "ray": ("ray",),
}


class UntamperError(Exception):
    """Bad input or a missing part. The message is one line that names the cause and quotes no user text."""


def require_extra(extra: str, purpose: str) -> None:
    """Fail with the install command unless the optional dependencies in `extra` are present."""
    if any(find_spec(module) is None for module in _EXTRA_MODULES[extra]):
        raise UntamperError(f"{purpose} needs the [{extra}] extra: in the checkout, run pip install '.[{extra}]'")
