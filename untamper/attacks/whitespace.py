"""Doubles the spaces between words, or swaps them for other kinds."""

import re
from collections.abc import Iterator
from random import Random

from untamper.attacks.base import EditAttack, pick_kind
from untamper.text.edits import Edit

_OTHER_SPACES = "\v\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
_KINDS = {"": ["  "], "any": ["  ", *_OTHER_SPACES]}
_SPACE_BETWEEN_WORDS = re.compile(r"(?<=\S) (?=\S)")


class Whitespace(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._spaces = pick_kind("whitespace", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        return (found.start() for found in _SPACE_BETWEEN_WORDS.finditer(text))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        return Edit(site, site + 1, rng.choice(self._spaces))
