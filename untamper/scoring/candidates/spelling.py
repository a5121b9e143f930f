"""How likely a string is as an English word, with no context."""

import re
from functools import cache, lru_cache
from math import prod

import numpy as np

from untamper.text.lexicon import lexicon

LETTERS = re.compile(r"[A-Za-z]+(?:['’][A-Za-z]+)*")
RAREST = 1e-8  # The lexicon lists every word that is commoner than this.
FUNCTION_WORD = 1e-3

_UNLISTED_SHARE = 0.003
_POSSESSIVE_SHARE = 0.02
_COMPOUND_SHARE = 0.002
_ENDING = re.compile(r"(?:e?s|e?d|ing|ly|e?rs?|ness|ish|able|less|like)$")
_ORDINAL_ENDING = re.compile(r"(?<=\d)(?:st|nd|rd|th)\b")
_BARE_LETTER = re.compile(r"(?<!\S)[b-hj-z](?=[,.]?(?!\S))")
_BARE_LETTER_SHARE = 0.01
_MARK_CHANCES = {",": 0.05, ".": 0.05, "-": 0.01}
_OTHER_MARK_CHANCE = 0.005
_SYMBOLS = 27  # The letters, and the edge of a word.


def listed(letters: str) -> float:
    """The share of all words that are this one, in any case. Zero if the lexicon lacks it."""
    word = letters.lower().replace("’", "'")
    if zipf := lexicon("en").get(word):
        return 10 ** (zipf - 9)
    return _POSSESSIVE_SHARE * listed(word[:-2]) if word.endswith("'s") else 0.0


@lru_cache(maxsize=1 << 15)
def word_chance(word: str) -> float:
    """The chance of a word along with its capitals and punctuation, or of a few with spaces between them."""
    marks = prod(_MARK_CHANCES.get(mark, _OTHER_MARK_CHANCE) for mark in LETTERS.sub("", word) if mark != " ")
    # The lexicon counts labels and initials as words, but a letter seldom stands bare in prose.
    bare = _BARE_LETTER_SHARE ** len(_BARE_LETTER.findall(word))
    return marks * bare * prod(map(_letters_chance, LETTERS.findall(_ORDINAL_ENDING.sub("", word))))


def _letters_chance(letters: str) -> float:
    chance = listed(letters) or min(RAREST, _unlisted(letters))
    if letters.islower() or letters in ("I", "A"):
        return chance
    if letters[1:].islower() or len(letters) == 1:
        return chance * 0.3
    # Capitals are usual for a rare word, which may be an acronym or a name like McLeod, and unusual for a common one.
    return chance * (0.3 if chance < 3e-5 else 0.01) * (1 if letters.isupper() or letters[0].isupper() else 0.1)


def _unlisted(letters: str) -> float:
    """Names, jargon and coinages: anything that can be pronounced, an acronym, or listed words built upon."""
    word = letters.lower().replace("’", "'")
    if word.endswith("'s"):
        return _POSSESSIVE_SHARE * _unlisted(letters[:-2])
    acronym = 0.2 / 26 ** len(word) if letters.isupper() else 0.0
    stem = _ENDING.sub("", word)
    derived = 0.002 * max(listed(stem), listed(stem + "e")) if len(stem) > 4 else 0.0
    halves = ((listed(word[:cut]), listed(word[cut:])) for cut in range(3, len(word) - 2))
    compound = _COMPOUND_SHARE * sum(a * b for a, b in halves if max(a, b) < FUNCTION_WORD)
    return _UNLISTED_SHARE * (_spelling_chance(word) + acronym) * (1 if letters.islower() else 10) + derived + compound


def _spelling_chance(word: str) -> float:
    return float(_trigrams()[_trigram_indices(f"  {word} ")].prod())


@cache
def _trigrams() -> np.ndarray:
    """The chance of each letter after each two, over the lexicon's words. Most of those are names."""
    words = [word for word in lexicon("en") if word.isascii() and word.isalpha()]
    counts = np.bincount(_trigram_indices("  ".join(["", *words]) + " "), minlength=_SYMBOLS**3) + 0.05
    counts = counts.reshape(_SYMBOLS, _SYMBOLS, _SYMBOLS)
    return (counts / counts.sum(2, keepdims=True)).ravel()


def _trigram_indices(text: str) -> np.ndarray:
    codes = (np.frombuffer(text.encode(), np.uint8).astype(np.int32) - ord("a") + 1).clip(0)
    return (codes[:-2] * _SYMBOLS + codes[1:-1]) * _SYMBOLS + codes[2:]
