"""Clears honest text in a few array operations, so that reading word by word is spent only where it may pay."""

from itertools import filterfalse

import numpy as np

from untamper.text import kinds
from untamper.text.languages import alphabet, guess_latin_language, lexicon_language, plain
from untamper.text.lexicon import COMMON_ZIPF, LANGUAGE_SCRIPTS, lexicon
from untamper.text.lookalikes import LATIN
from untamper.text.scan import Text, run_edges

_SAMPLE_WORDS = 32
# Stripping a language's own accents is never sure unless it gives a word at least this common.
_TEMPTING_ZIPF = 4.5


def has_suspect_words(text: Text, language: str | None) -> bool:
    return (
        _has_stray_lookalikes(text)
        or _mixes_alphabets(text)
        or _has_loose_marks(text)
        or _has_odd_accents(text, language)
    )


def _has_stray_lookalikes(text: Text) -> bool:
    return bool(text.present & kinds.LOOKALIKE and np.count_nonzero(text.has(kinds.LOOKALIKE) > text.at_home))


def _mixes_alphabets(text: Text) -> bool:
    if (text.present & kinds.ALPHABETIC).bit_count() < 2:
        return False
    pairs = (text.kinds[1:] | text.kinds[:-1]) & kinds.ALPHABETIC
    return bool(np.count_nonzero(np.bitwise_count(pairs) > 1))


def _has_loose_marks(text: Text) -> bool:
    return bool(text.present & kinds.LOOSE_MARK and text.present & kinds.ALPHABETIC)


def _has_odd_accents(text: Text, tag: str | None) -> bool:
    """Whether any accented word is neither a common word of the language nor a harmless rare one."""
    if not text.present & kinds.ACCENTED:
        return False
    string = text.string
    edges = run_edges(text.has(kinds.LATIN))
    after = edges.searchsorted(text.positions(kinds.ACCENTED), "right")
    accented = {
        string[start:end].casefold()
        for start, end in zip(edges[after - 1].tolist(), edges[after].tolist(), strict=True)
    }
    language = lexicon_language(tag) if tag else None
    if language is None or LANGUAGE_SCRIPTS[language] != LATIN:
        sample = edges.reshape(-1, 2)[:: 1 + len(edges) // (2 * _SAMPLE_WORDS)].tolist()
        language = guess_latin_language([string[start:end] for start, end in sample])
    zipfs, letters = lexicon(language), alphabet(language)
    rare = [word for word in accented if zipfs.get(word, 0) < COMMON_ZIPF]
    if not letters.issuperset(filterfalse(str.isascii, "".join(rare))):
        return True
    english = lexicon("en")
    return any(max(zipfs.get(word, 0), english.get(word, 0)) >= _TEMPTING_ZIPF for word in plain(rare, LATIN))
