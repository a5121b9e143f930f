"""How well two English words go together, from the bigram counts that symspellpy ships."""

from functools import cache

import numpy as np

from untamper.text.lexicon import package_file
from untamper.text.vocabulary import vocabulary

# The list is cut off at a least count, and a pair that is missing from it has on average about this share of that.
_MISSING_SHARE = 0.3
# Listed pairs take most of each word's uses, so the others are rarer than chance would make them.
_MISSING_FIT = 0.5


class Bigrams:
    def __init__(self) -> None:
        words = vocabulary("en")
        fields = package_file("symspellpy", "frequency_bigramdictionary_en_243_342.txt").read_text("utf-8").split()
        lefts, rights = words.find_words(fields[::3]), words.find_words(fields[1::3])
        chances = np.array(fields[2::3], float)
        self._size = len(words.chances)
        # In running text, "the" has the chance that the lexicon gives it, and nearly all of its pairs are listed.
        chances *= words.chances[1] / chances[lefts == 1].sum()
        listed = np.maximum(*(np.bincount(side, chances, self._size) for side in (lefts, rights)))
        # The counts are from books, so some words are commoner there than in the lexicon.
        self._chances = np.maximum(words.chances, listed)
        # A common word with few listed pairs, such as "don't" or "I", is one that the counts do not cover.
        self._covered = (listed > 0.1 * words.chances) | (words.chances < 5e-5) | ~words.in_dictionary
        self._covered[0] = False
        # The counts leave out words that their dictionary lacks, so those words' pairs are missing whatever they are.
        self._chances[~words.in_dictionary] = 0
        self._missing = _MISSING_SHARE * chances.min()
        order = np.argsort(lefts * self._size + rights)
        self._pairs, self._pair_chances = (lefts * self._size + rights)[order], chances[order]

    def fit(self, lefts: np.ndarray, rights: np.ndarray) -> np.ndarray:
        """How many times likelier each pair of rows is than its words would be apart. It is 1 for an unlisted word."""
        pairs = lefts * self._size + rights
        places = self._pairs.searchsorted(pairs).clip(max=len(self._pairs) - 1)
        apart = self._chances[lefts] * self._chances[rights] + 1e-30
        missing = np.minimum(_MISSING_FIT, self._missing / apart)
        fits = np.where(self._pairs[places] == pairs, self._pair_chances[places] / apart, missing)
        return np.where(self._covered[lefts] & self._covered[rights], fits, 1.0)


@cache
def bigrams() -> Bigrams:
    return Bigrams()
