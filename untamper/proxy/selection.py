"""Decides which of a request's strings are text to clean."""

import re
from functools import lru_cache
from typing import NamedTuple

from untamper.proxy.formats.reading import Field, Reading
from untamper.services import Route

_SECRET_ENDINGS = re.compile(
    r"(?:^|_)(?:key|token|auth|pass|pwd|jwt|sig|bearer)$"
    r"|(?:(?:api|access|secret|private|auth)(?:key|token)|api_keys|secrets?|passw(?:or)?d|passphrase"
    r"|credentials?|authorization|signature|cookie)$"
)
_WORD_BREAK = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|[\W_]+")
_LONGEST_NAME = 64
_LONGEST_SECRET = 256
_CALLED_NOT_FETCHED = re.compile("callback|webhook|redirect|notif|schema", re.IGNORECASE)
_LINK_NAMES = ("url", "urls", "uri", "website")
_TEXT_NAMES = {"text", "texts", "input", "inputs", "input_text", "document", "content", "prompt"}

_LINK = re.compile(r"[a-z][a-z0-9+.-]{0,31}://\S+|data:(?:[\w.+-]+/[\w.+-]+)?(?:;[\w.+=-]+){0,8},\S*", re.IGNORECASE)
_EMAIL = re.compile(r"(?:mailto:)?[^\s@,;]{1,64}@[^\s@,;]{1,180}\.[^\s@,;.]{2,24}")
_BASE64 = re.compile(r"(?=\S{60})(?=.*[0-9])(?=.*[a-z])(?=.*[A-Z])[\w+/\r\n-]{256,}={0,2}\r?\n?", re.ASCII)


class Selection(NamedTuple):
    texts: list[Field]
    # The strings that a service's results are about, in order, whether or not they need cleaning.
    scored: list[Field]
    has_text: bool
    unread: bool
    # The route names where its text is, and there was none there.
    missed: bool


def select(reading: Reading, route: Route | None) -> Selection:
    fields = reading.fields
    scored: list[Field] = []
    unread, missed = reading.unread, False
    if route and route.text:
        named = [any(selector.matches(field.path) for selector in route.text) for field in fields]
        scored = [field for field, is_named in zip(fields, named, strict=True) if is_named]
        unread |= any(field.value and selector.matches(field.path) for selector in route.fetched for field in fields)
        missed = not scored
        if scored:
            fields = [field for field, is_named in zip(fields, named, strict=True) if is_named or field.loose]
    texts = []
    has_text = any(field.value for field in scored)
    for field in fields:
        kind = _kind(field, route.text_names if route else frozenset())
        if kind == "text":
            texts.append(field)
        unread |= kind == "unread"
        has_text = has_text or kind in ("text", "word")
    if route and not route.text:
        scored = texts
    return Selection(texts, scored, has_text, unread or (missed and not has_text), missed)


def _kind(field: Field, known_text_names: frozenset[str]) -> str:
    """One of `text`, `word` (text with nothing to clean), `unread` and `other`."""
    value = field.value
    if not value or field.holds_json:
        return "other"
    names = [step for step in field.path if type(step) is str]
    if any(len(n) <= _LONGEST_NAME and _names_a_secret(n) and n.casefold() not in known_text_names for n in names):
        return "unread" if len(value) > _LONGEST_SECRET and not value.isascii() else "other"
    if " " in (trimmed := value.strip(" \t\r\n")):
        return "text"
    if _LINK.fullmatch(trimmed) or (names and value.isascii() and names[-1].lower().endswith(_LINK_NAMES)):
        return "other" if any(map(_CALLED_NOT_FETCHED.search, names)) else "unread"
    if not value.isascii():
        return "other" if _EMAIL.fullmatch(value) else "text"
    if _BASE64.fullmatch(value):
        return "unread"
    if not value.isprintable() or trimmed != value:
        return "text"
    return "word" if not names or names[-1].lower() in _TEXT_NAMES else "other"


@lru_cache(maxsize=1024)
def _names_a_secret(name: str) -> bool:
    return _SECRET_ENDINGS.search(_WORD_BREAK.sub("_", name).lower().strip("_")) is not None
