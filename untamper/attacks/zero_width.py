"""Puts invisible characters inside words."""

import re
from collections.abc import Iterator
from random import Random

from untamper.attacks.base import EditAttack, pick_kind
from untamper.text.edits import Edit


def _between(first: int, last: int) -> str:
    return "".join(map(chr, range(first, last + 1)))


# A family is drawn first, so that the hundreds of selectors and tags do not crowd out the rest.
_FAMILIES = {
    "spaces and joiners": "\u200b\u200c\u200d\u2060\ufeff\u180e",
    "soft hyphen and grapheme joiner": "\u00ad\u034f",
    "invisible operators": _between(0x2061, 0x2064),
    "direction": "\u200e\u200f\u061c" + _between(0x202A, 0x202E) + _between(0x2066, 0x2069),
    "deprecated and annotation formats": _between(0x206A, 0x206F) + _between(0xFFF9, 0xFFFB),
    "fillers": "\u115f\u1160\u3164\uffa0\u2800\u17b4\u17b5",
    "variation selectors": _between(0xFE00, 0xFE0F) + _between(0x180B, 0x180D),
    "supplementary selectors": _between(0xE0100, 0xE01EF),
    "tags": "\U000e0001" + _between(0xE0020, 0xE007F),
    "musical and shorthand formats": _between(0x1D173, 0x1D17A) + _between(0x1BCA0, 0x1BCA3),
    "controls": _between(0x00, 0x08) + _between(0x0E, 0x1B) + _between(0x7F, 0x84) + _between(0x86, 0x9F),
}
_KINDS = {"": ["\u200b"], "any": list(_FAMILIES.values())}
_BEFORE_ANOTHER_IN_ITS_WORD = re.compile(r"\S(?=\S)")


class ZeroWidth(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._families = pick_kind("zero-width", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        return (found.start() for found in _BEFORE_ANOTHER_IN_ITS_WORD.finditer(text))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        return Edit(site + 1, site + 1, rng.choice(rng.choice(self._families)))
