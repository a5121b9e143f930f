"""In a text that is plainly attacked, most damaged words have one reading, a common word. Those need no weighing."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from untamper.defenses.skeleton.damage import Swaps
from untamper.defenses.skeleton.passages import Setting
from untamper.defenses.skeleton.tokens import Words
from untamper.text import kinds
from untamper.text.edits import Edit, make_edits
from untamper.text.languages import alphabet
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import FIRST_READINGS, LATIN, READINGS

_FAMILIES = (kinds.ACCENTED, kinds.LOOKALIKE)
_OBVIOUS_ZIPF = 3.5
_SHORTEST_WORD = 2
# Accents, or other look-alikes, are plainly an attack once they disguise this many different everyday words.
_EVERYDAY_ZIPF = 5.5
_EVERYDAY_WORDS = 5
# A lexicon drawn from the web has a few damaged words too, but at least this much rarer than the real ones.
_NOISE_GAP = 4.0


class Obvious(NamedTuple):
    """Which words were repaired, all of them in one language, and how."""

    indices: list[int]
    edits: list[Edit]
    language: str | None
    swaps: Swaps


def obvious_repairs(words: Words, suspects: list[int], settings: list[Setting]) -> Obvious:
    setting = settings[suspects[len(suspects) // 2]] if len(suspects) >= _EVERYDAY_WORDS else None
    if setting is None or setting.script != LATIN or not setting.language or not setting.certain:
        return Obvious([], [], None, Counter())
    zipfs, unambiguous = lexicon(setting.language), _unambiguous(setting.language)
    strings, plain_words = words.strings, words.plain(LATIN)
    found = [
        (index, present, zipf)
        for index, present in zip(suspects, words.kinds[suspects].tolist(), strict=True)
        if (zipf := zipfs.get(plain_words[index], 0)) >= _OBVIOUS_ZIPF
        and settings[index] == setting
        and present & kinds.LATIN
        and len(word := strings[index]) >= _SHORTEST_WORD
        and unambiguous.issuperset(word)
        and zipfs.get(word.lower(), -_NOISE_GAP) <= zipf - _NOISE_GAP
    ]
    unproven = 0
    for family in _FAMILIES:
        everyday = {plain_words[index] for index, present, zipf in found if present & family and zipf >= _EVERYDAY_ZIPF}
        unproven |= family * (len(everyday) < _EVERYDAY_WORDS)
    indices = [index for index, present, _ in found if not present & unproven]
    return Obvious(indices, _edits(words, indices), setting.language, _count_swaps({strings[i] for i in indices}))


@cache
def _unambiguous(language: str) -> frozenset[str]:
    """ASCII, and the characters that have one plain reading and are no letters of the language."""
    single = {c for c, readings in READINGS[LATIN].items() if len(readings) == 1 and "".join(readings).isascii()}
    styled = {c for c in single if kinds.kinds_of(c) & kinds.STYLED}
    return frozenset(single - styled - alphabet(language) | set(map(chr, range(128))))


def _edits(words: Words, found: list[int]) -> list[Edit]:
    text = words.text
    positions = text.positions(kinds.ACCENTED | kinds.LOOKALIKE)
    edges = np.stack([words.starts[found], words.ends[found]], axis=1).ravel()
    positions = positions[edges.searchsorted(positions, "right") % 2 == 1]
    letters = text.characters_at(positions).translate(FIRST_READINGS[LATIN])
    return make_edits(positions.tolist(), (positions + 1).tolist(), letters, "skeleton")


def _count_swaps(distinct: set[str]) -> Swaps:
    letters = Counter(re.sub("[\x00-\x7f]+", "", "".join(distinct)))
    return Counter(
        {
            (likeness, letter, reading): count
            for letter, count in letters.items()
            for reading, likeness in READINGS[LATIN][letter].items()
        }
    )
