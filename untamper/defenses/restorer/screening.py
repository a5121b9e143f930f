"""Clears text that has no keyboard damage in a few array operations, so that the decoder runs only where it may pay."""

from functools import cache

import numpy as np

from untamper.text import kinds
from untamper.text.hashing import hash_stretches
from untamper.text.languages import guess_language, lexicon_language
from untamper.text.scan import Text, pieces, run_edges
from untamper.text.vocabulary import LONGEST_WORD, UNKNOWN, Vocabulary, vocabulary

# Honest text has odd words too, so it takes this many, and this share of the words besides: in English, and elsewhere.
_FEWEST_ODD_WORDS, _ODD_SHARE, _ODD_SHARE_ELSEWHERE = 2, 0.012, 0.01
_UNLISTED = 2
_NAME_WEIGHT = 0.25  # An odd word with a capital is mostly a name.
_FOREIGN_SHARE = 0.3  # Of odd words, above which a text may be in another language.
# A word that no dictionary has passes as sound if it is this common and this long. Shorter ones are often fragments.
_SOUND_CHANCE, _SOUND_LENGTH = 1e-7, 5
_ODD_SPELLING = 2e-3  # The chance of a letter after the two before it, below which a word looks mistyped.
_FILTER_BITS = 22
_SAMPLE_WORDS = 60


def may_have_typos(text: Text, tag: str | None) -> bool:
    language = lexicon_language(tag) if tag else None
    if not text.present & kinds.ALPHABETIC or (tag and not language):
        return False
    if language == "en" or (language is None and not text.present & kinds.ANCHOR):
        words = vocabulary("en")
        letters = _word_letters(words).take(text.codes, mode="clip")
        edges = run_edges(letters)
        starts, ends = edges[::2], edges[1::2]
        hashes = hash_stretches(letters, starts, ends) >> np.uint64(64 - _FILTER_BITS)
        weights = _hash_weights(words).take(hashes.view(np.int64))
        odd = weights.nonzero()[0]
        if language or len(odd) <= _FOREIGN_SHARE * len(starts):
            oddness = map(_oddness, pieces(text.string, starts[odd], ends[odd]), weights[odd].tolist())
            return sum(oddness) >= max(_UNLISTED, 1 + _ODD_SHARE * len(starts))
    edges = run_edges(text.has(kinds.ALPHABETIC))
    starts, ends = edges[::2], edges[1::2]
    if language is None:
        script = max(kinds.SCRIPT_KINDS, key=lambda name: np.count_nonzero(text.has(kinds.SCRIPT_KINDS[name])))
        written = text.string.lower().split()
        language = guess_language(written[:: len(written) // _SAMPLE_WORDS + 1], script)
    if language == "en":
        return np.count_nonzero(text.has(kinds.LATIN)) > _FOREIGN_SHARE * np.count_nonzero(text.has(kinds.LETTER))
    return _has_odd_spellings(text, starts, ends, vocabulary(language, "small"))


def _oddness(word: str, weight: int) -> float:
    """How much a word that is not sound counts towards decoding the text."""
    if word.isalpha():
        if word.islower():
            return weight
        return _UNLISTED * 2 if word[0].islower() and len(word) > 3 else weight * _NAME_WEIGHT * (not word.isupper())
    if word.isdigit() or word[0] in "'’" or word[-1] in "'’":
        return 0
    # A digit is odd after a small letter, or before several.
    return _UNLISTED if word[0].islower() or word[1:3].islower() and len(word) > 4 else _UNLISTED * _NAME_WEIGHT


def _has_odd_spellings(text: Text, starts: np.ndarray, ends: np.ndarray, words: Vocabulary) -> bool:
    """Outside English, a small lexicon leaves many honest words out. So only those count that are hard to pronounce."""
    letters = words.numbers(text.codes)
    odd = (words.find(hash_stretches(letters, starts, ends)) == 0) & (
        text.kinds[starts] & kinds.SCRIPT_KINDS[words.script] != 0
    )
    places = starts[odd, None] + np.arange(LONGEST_WORD)
    rows = letters.take(places, mode="clip") * (places < ends[odd, None])
    count = np.count_nonzero(words.letter_log_chances(rows).min(1, initial=0) < np.log(_ODD_SPELLING))
    return count >= _FEWEST_ODD_WORDS + _ODD_SHARE_ELSEWHERE * len(starts)


@cache
def _word_letters(words: Vocabulary) -> np.ndarray:
    """By code point: its letter, or zero if it is no part of a word."""
    codes = np.arange(0x2020)
    letters = words.numbers(codes)
    is_letter = kinds.KIND_TABLE[codes] & kinds.LETTER != 0
    return np.where((letters > UNKNOWN + 1) | is_letter, letters, 0).astype(np.uint8)


@cache
def _hash_weights(words: Vocabulary) -> np.ndarray:
    """By the top bits of a word's hash: zero if it is sound, one if it is only listed, and else `_UNLISTED`.

    Hashes collide, so about one word in twenty seems sounder than it is.
    """
    is_sound = words.in_dictionary | ((words.chances > _SOUND_CHANCE) & (words.lengths >= _SOUND_LENGTH))
    places = words.hashes >> np.uint64(64 - _FILTER_BITS)
    table = np.full(1 << _FILTER_BITS, _UNLISTED, np.uint8)
    table[places] = 1
    table[places[is_sound | words.is_name]] = 0
    return table
