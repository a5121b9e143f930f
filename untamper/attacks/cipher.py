"""Swaps five letters for arbitrary signs, under a new key for each text, so that no table can undo it."""

from collections import Counter
from random import Random

from untamper.attacks.base import KeyAttack
from untamper.attacks.look_alikes import characters_in

_LETTERS_SWAPPED = 5
# A key of rare letters would hardly change the text. In English the twelve commonest are four fifths of all letters.
_COMMONEST = 12
# Blocks in which every code point is a visible character that is not written from right to left.
_BLOCKS = {
    "Armenian": (0x561, 0x586),
    "Georgian": (0x10D0, 0x10F0),
    "Ethiopic": (0x1200, 0x1248),
    "Canadian syllabics": (0x1401, 0x166C),
    "runes": (0x16A0, 0x16EA),
    "currency signs": (0x20A0, 0x20BF),
    "arrows": (0x2190, 0x21FF),
    "mathematical operators": (0x2200, 0x22FF),
    "geometric shapes": (0x25A0, 0x25FF),
    "miscellaneous symbols": (0x2600, 0x266F),
    "katakana": (0x30A1, 0x30FA),
    "ideographs": (0x4E00, 0x4EFF),
}


class Cipher(KeyAttack):
    def __init__(self) -> None:
        self._signs = list(characters_in(_BLOCKS.values()))

    def key(self, text: str, rng: Random) -> dict[str, str]:
        """A capital gets the same sign as its small letter."""
        commonest = [letter for letter, _ in Counter(filter(str.isalpha, text.lower())).most_common(_COMMONEST)]
        used = set(text)
        unused = [sign for sign in self._signs if sign not in used]
        count = min(_LETTERS_SWAPPED, len(commonest), len(unused))
        signs = dict(zip(rng.sample(commonest, count), rng.sample(unused, count), strict=True))
        return {letter: signs[letter.lower()] for letter in used if letter.lower() in signs}
