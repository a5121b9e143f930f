"""In a text that is plainly attacked, most damaged words have one reading, a common word. Those need no weighing."""

import re
from collections import Counter
from functools import cache
from typing import NamedTuple

import numpy as np

from untamper.defenses.skeleton.passages import Setting
from untamper.defenses.skeleton.tokens import Words
from untamper.text import kinds
from untamper.text.edits import Edit, letter_edits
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
    indices: list[int]
    edits: list[Edit]
    swaps: Counter[tuple[str | None, str, str]]


def obvious_repairs(words: Words, suspects: list[int], settings: list[Setting]) -> Obvious:
    found = (
        [index for index in suspects if _is_obvious(words, index, settings[index])]
        if len(suspects) >= _EVERYDAY_WORDS
        else []
    )
    word_kinds = dict(zip(found, words.kinds[found].tolist(), strict=True))
    unproven = sum(
        family for family in _FAMILIES if not _is_proven(words, [i for i in found if word_kinds[i] & family], settings)
    )
    found = [index for index in found if not word_kinds[index] & unproven]
    return (
        Obvious(found, _edits(words, found), _count_swaps({words.strings[index] for index in found}))
        if found
        else Obvious([], [], Counter())
    )


def _is_obvious(words: Words, index: int, setting: Setting) -> bool:
    if setting.script != LATIN or not (setting.language and setting.certain):
        return False
    word, zipfs = words.strings[index], lexicon(setting.language)
    zipf = zipfs.get(words.plain(LATIN)[index], 0)
    return (
        zipf >= _OBVIOUS_ZIPF
        and len(word) >= _SHORTEST_WORD
        and zipfs.get(word.lower(), -_NOISE_GAP) <= zipf - _NOISE_GAP
        and words.kinds.item(index) & (kinds.LATIN | kinds.LOOSE_MARK) == kinds.LATIN
        and _unambiguous(setting.language).issuperset(word)
    )


@cache
def _unambiguous(language: str) -> frozenset[str]:
    """ASCII, and the characters that have one plain reading and are no letters of the language."""
    single = {c for c, readings in READINGS[LATIN].items() if len(readings) == 1 and "".join(readings).isascii()}
    styled = {c for c in single if kinds.kinds_of(c) & kinds.STYLED}
    return frozenset(single - styled - alphabet(language) | set(map(chr, range(128))))


def _is_proven(words: Words, found: list[int], settings: list[Setting]) -> bool:
    everyday = set()
    for index in found:
        if lexicon(settings[index].language)[word := words.plain(LATIN)[index]] >= _EVERYDAY_ZIPF:
            everyday.add(word)
            if len(everyday) == _EVERYDAY_WORDS:
                return True
    return False


def _edits(words: Words, found: list[int]) -> list[Edit]:
    text = words.text
    positions = text.positions(kinds.ACCENTED | kinds.LOOKALIKE)
    edges = np.stack([words.starts[found], words.ends[found]], axis=1).ravel()
    positions = positions[edges.searchsorted(positions, "right") % 2 == 1]
    return letter_edits(positions.tolist(), text.characters_at(positions).translate(FIRST_READINGS[LATIN]), "skeleton")


def _count_swaps(distinct: set[str]) -> Counter[tuple[str | None, str, str]]:
    letters = Counter(re.sub("[\x00-\x7f]+", "", "".join(distinct)))
    return Counter(
        {
            (likeness, letter, reading): count
            for letter, count in letters.items()
            for reading, likeness in READINGS[LATIN][letter].items()
        }
    )
