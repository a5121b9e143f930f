"""Typos, with positions and new letters drawn uniformly, as in Stumbling Blocks."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from random import Random
from typing import NamedTuple

from untamper.attacks.base import EditAttack, pick_kind
from untamper.attacks.keyboards import Keyboard, keyboard_for
from untamper.text.edits import Edit, apply_edits

# Where a slip can fall. `{letter}` is any letter of the text's alphabet, and `{key}` is one that has a key.
# Words of one character are passed over.
_LETTER = r"(?<=\S){letter}|{letter}(?=\S)"
_KEY = r"(?<=\S){key}|{key}(?=\S)"
_UNLIKE_LETTERS = r"({letter})(?!\1)(?={letter})"
_LETTER_BEFORE_LETTER = r"{letter}(?={letter})"
_SPACE_BETWEEN_LETTERS = r"(?<={letter}) (?={letter})"
# Four letters are the fewest in which every letter has another that is not next to it.
_LONG_WORD = r"(?<!{letter}){letter}{{4,}}"


def _replace(text: str, site: int, letter: str) -> Edit:
    return Edit(site, site + 1, _capital(letter) if text[site].isupper() else letter)


def _capital(letter: str) -> str:
    """ß stays as it is, since its capital is two letters."""
    return letter.upper() if letter.upper().lower() == letter else letter


def _substitute(text: str, site: int, rng: Random) -> Edit:
    return _replace(text, site, rng.choice(keyboard_for(text).letters.replace(text[site].lower(), "")))


def _neighbour(text: str, site: int, rng: Random) -> Edit:
    return _replace(text, site, rng.choice(keyboard_for(text).neighbours[text[site].lower()]))


def _delete(text: str, site: int, rng: Random) -> Edit:
    return Edit(site, site + 1, "")


def _insert(text: str, site: int, rng: Random) -> Edit:
    letter = rng.choice(keyboard_for(text).letters)
    return Edit(site, site + 1, rng.choice([letter + text[site], text[site] + letter]))


def _swap(text: str, site: int, rng: Random) -> Edit:
    return Edit(site, site + 2, text[site + 1] + text[site])


def _split(text: str, site: int, rng: Random) -> Edit:
    return Edit(site + 1, site + 1, " ")


def _double(text: str, site: int, rng: Random) -> Edit:
    """Two slips in the word that starts here. They are kept apart, since side by side they could amount to one."""
    word = _pattern(_LONG_WORD, keyboard_for(text)).match(text, site)
    assert word, "every site is the start of a word"
    places = range(*word.span())
    first = rng.choice(places)
    second = rng.choice([place for place in places if abs(place - first) > 1])
    slips = [_slip(_MIX, text, place, rng) for place in sorted([first, second])]
    within = [Edit(slip.start - site, slip.end - site, slip.replacement) for slip in slips]
    return Edit(site, word.end(), apply_edits(word[0], within))


class _Slip(NamedTuple):
    make: Callable[[str, int, Random], Edit]
    where: str
    weight: float = 1.0


_SUBSTITUTE = _Slip(_substitute, _LETTER, 0.556)
_DELETE = _Slip(_delete, _LETTER, 0.230)
_INSERT = _Slip(_insert, _LETTER, 0.203)
_SWAP = _Slip(_swap, _UNLIKE_LETTERS, 0.011)
_SPLIT = _Slip(_split, _LETTER_BEFORE_LETTER)
_JOIN = _Slip(_delete, _SPACE_BETWEEN_LETTERS)
_MIX = [_SUBSTITUTE, _DELETE, _INSERT, _SWAP]
_KINDS = {
    "": _MIX,
    "substitute": [_SUBSTITUTE],
    "delete": [_DELETE],
    "insert": [_INSERT],
    "swap": [_SWAP],
    "keyboard": [_Slip(_neighbour, _KEY)],
    "double": [_Slip(_double, _LONG_WORD)],
    "split": [_SPLIT],
    "join": [_JOIN],
    "space": [_SPLIT, _JOIN],
}


class Typo(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._slips = pick_kind("typo", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        patterns = {_pattern(slip.where, keyboard_for(text)) for slip in self._slips}
        return iter(sorted({found.start() for pattern in patterns for found in pattern.finditer(text)}))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        return _slip(self._slips, text, site, rng)


def _slip(slips: Sequence[_Slip], text: str, site: int, rng: Random) -> Edit:
    possible = [slip for slip in slips if _pattern(slip.where, keyboard_for(text)).match(text, site)]
    (slip,) = rng.choices(possible, [slip.weight for slip in possible])
    return slip.make(text, site, rng)


def _pattern(where: str, keyboard: Keyboard) -> re.Pattern[str]:
    return re.compile(where.format(letter=_any_of(keyboard.letters), key=_any_of("".join(keyboard.neighbours))))


@lru_cache(maxsize=64)
def _any_of(letters: str) -> str:
    return f"[{letters}{''.join(map(_capital, letters))}]"
