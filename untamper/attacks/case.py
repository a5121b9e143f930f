"""Flips the case of letters: a word's first, as RAID's `upper_lower` does, or any."""

import re
from collections.abc import Iterator
from random import Random

from untamper.attacks.base import EditAttack, pick_kind
from untamper.text.edits import Edit

_KINDS = {"": re.compile(r"(?<![\w'’])[^\W\d_]"), "any": re.compile(r"[^\W\d_]")}


class Case(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._letters = pick_kind("case", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        return (found.start() for found in self._letters.finditer(text) if _flips(found[0]))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        return Edit(site, site + 1, text[site].swapcase())


def _flips(letter: str) -> bool:
    return letter.swapcase() != letter and letter.swapcase().swapcase() == letter
