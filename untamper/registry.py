"""Names of defenses, attacks and detectors, resolved to code only when used."""

from collections.abc import Callable, Mapping
from functools import cached_property
from inspect import signature
from pkgutil import resolve_name
from typing import Generic, TypeVar

from untamper.errors import UntamperError

T = TypeVar("T")


class Registry(Generic[T]):
    """Built-in `module:attribute` entries, plus those in the entry point group `untamper.<kind>s`."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self._kind = kind
        self._built_in = built_in

    @cached_property
    def _plugins(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # Slow to import and to scan, and seldom needed.

        return {point.name: point.value for point in entry_points(group=f"untamper.{self._kind}s")}

    def names(self) -> list[str]:
        return list({**self._built_in, **self._plugins})

    def load(self, name: str) -> T:
        target = self._built_in.get(name) or self._plugins.get(name)
        if target is None:
            raise UntamperError(f"unknown {self._kind} {name!r}; choose from {', '.join(self.names())}")
        return resolve_name(target)


def make_kind(make: Callable[..., T], name: str) -> T:
    """Call `make`, with the KIND of a name like `NAME:KIND` if it has one."""
    family, _, kind = name.partition(":")
    if kind and not signature(make).parameters:
        raise UntamperError(f"{family!r} has no kinds, so {name!r} is unknown")
    return make(kind) if kind else make()
