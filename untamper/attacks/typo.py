"""Typos of one edit, with positions and new letters drawn uniformly, as in Stumbling Blocks."""

import re
from collections.abc import Callable, Iterator
from random import Random
from string import ascii_lowercase
from typing import NamedTuple

from untamper.attacks.base import EditAttack, pick_kind
from untamper.text.edits import Edit

# Words of one character are passed over.
_LETTER = re.compile(r"(?<=\S)[A-Za-z]|[A-Za-z](?=\S)")
_UNLIKE_LETTERS = re.compile(r"([A-Za-z])(?!\1)(?=[A-Za-z])")
_LETTER_BEFORE_LETTER = re.compile(r"[A-Za-z](?=[A-Za-z])")
_SPACE_BETWEEN_LETTERS = re.compile(r"(?<=[A-Za-z]) (?=[A-Za-z])")


def _substitute(text: str, site: int, rng: Random) -> Edit:
    letter = rng.choice(ascii_lowercase.replace(text[site].lower(), ""))
    return Edit(site, site + 1, letter.upper() if text[site].isupper() else letter)


def _delete(text: str, site: int, rng: Random) -> Edit:
    return Edit(site, site + 1, "")


def _insert(text: str, site: int, rng: Random) -> Edit:
    letter = rng.choice(ascii_lowercase)
    return Edit(site, site + 1, rng.choice([letter + text[site], text[site] + letter]))


def _swap(text: str, site: int, rng: Random) -> Edit:
    return Edit(site, site + 2, text[site + 1] + text[site])


def _split(text: str, site: int, rng: Random) -> Edit:
    return Edit(site + 1, site + 1, " ")


class _Slip(NamedTuple):
    make: Callable[[str, int, Random], Edit]
    where: re.Pattern[str]
    weight: float = 1.0


_SUBSTITUTE = _Slip(_substitute, _LETTER, 0.556)
_DELETE = _Slip(_delete, _LETTER, 0.230)
_INSERT = _Slip(_insert, _LETTER, 0.203)
_SWAP = _Slip(_swap, _UNLIKE_LETTERS, 0.011)
_KINDS = {
    "": [_SUBSTITUTE, _DELETE, _INSERT, _SWAP],
    "substitute": [_SUBSTITUTE],
    "delete": [_DELETE],
    "insert": [_INSERT],
    "swap": [_SWAP],
    "space": [_Slip(_split, _LETTER_BEFORE_LETTER), _Slip(_delete, _SPACE_BETWEEN_LETTERS)],
}


class Typo(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._slips = pick_kind("typo", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        patterns = {slip.where for slip in self._slips}
        return iter(sorted({found.start() for pattern in patterns for found in pattern.finditer(text)}))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        possible = [slip for slip in self._slips if slip.where.match(text, site)]
        (slip,) = rng.choices(possible, [slip.weight for slip in possible])
        return slip.make(text, site, rng)
