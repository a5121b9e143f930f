"""Lists what each span may have been."""

from functools import cache
from typing import NamedTuple

import numpy as np

from untamper.defenses.restorer.damage import DIGRAPHS
from untamper.defenses.restorer.search import (
    RESTORED,
    Matches,
    index_words,
    scan,
    slip_index,
    slip_table,
    split_up,
    undo_slips,
)
from untamper.defenses.restorer.spans import Spans
from untamper.text.hashing import hash_rows, ranges
from untamper.text.scan import code_points
from untamper.text.vocabulary import NOTHING, UNKNOWN, Vocabulary

# A slip has about this chance in a heavily damaged text. It serves only to drop hopeless candidates early.
_SLIP_CHANCE = 3e-3
# Context seldom makes one word more than this many times likelier than another.
_MOST_FROM_CONTEXT = 3000
_MOST_CANDIDATES = 12
_RARE = 1e-6  # A word that is commoner than this is not worth a slow search for something better.
_SHORTEST_NAME = 5


class Candidates(NamedTuple):
    """A row for each. `sources` has the position that each letter came from, or `RESTORED`.

    `words` has three columns, since lost spaces may have made several words one. All are zero for an unlisted word.
    """

    spans: np.ndarray
    letters: np.ndarray
    sources: np.ndarray
    words: np.ndarray

    def select(self, rows: np.ndarray) -> "Candidates":
        return Candidates(*(column[rows] for column in self))


def concatenate(blocks: list[Candidates]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*blocks, strict=True)))


class Finder:
    """`read` has the likeliest letter for each character."""

    def __init__(self, spans: Spans, words: Vocabulary, read: np.ndarray) -> None:
        self._spans, self._words, self._read = spans, words, read
        self._letters = read[spans.places]
        self._listed = words.find(hash_rows(self._letters))
        self._lengths = np.count_nonzero(self._letters, axis=1)
        self.chances = words.chances[self._listed].astype(float)
        self.is_common = words.in_dictionary[self._listed] & (self.chances > _RARE)

    def spelt_out(self, chosen: np.ndarray, read: np.ndarray | None = None) -> Candidates:
        """Each span read character by character, whether or not that gives a listed word."""
        places = self._spans.places[chosen]
        letters = (self._read if read is None else read)[places]
        return self._candidates(chosen, letters, places, self._words.find(hash_rows(letters)))

    def scanned(self, chosen: np.ndarray, chances: np.ndarray) -> Candidates:
        """Words of the same length, given the chance that each symbol was written for each letter."""
        _, firsts, copies = np.unique(self._spans.spellings[chosen], return_index=True, return_inverse=True)
        distinct = chosen[firsts]
        written = self._spans.symbols.of_character[self._spans.places[distinct]]
        matches, costs = scan(written, self._lengths[distinct], chances, self._words)
        best = _best_few(matches.queries, -costs, 3 * _MOST_CANDIDATES if len(chosen) < 400 else _MOST_CANDIDATES)
        counts = np.bincount(matches.queries[best], minlength=len(distinct))
        owners, rows = ranges((counts.cumsum() - counts)[copies], counts[copies])
        found = matches.words[best[rows]]
        return self._candidates(chosen[owners], self._words.letters[found], self._spans.places[chosen[owners]], found)

    def slipped(self, chosen: np.ndarray, twice: bool, second: float) -> Candidates:
        """Words one slip away and, if `twice`, those two away from a rare word."""
        words, index = self._words, slip_index(self._words)
        one = undo_slips(self._letters[chosen], index, 1)
        rare = (
            (~self.is_common[chosen] | (self.chances[chosen] < second * 1e-3))
            & (self._lengths[chosen] > 2 - (second > 0.01))
            & twice
        ).nonzero()[0]
        two = undo_slips(self._letters[chosen[rare]], index, 2)
        matches = Matches(*map(np.append, one, two._replace(queries=rare[two.queries])))
        hopes = (
            words.chances[matches.words]
            * np.array([1, _SLIP_CHANCE, _SLIP_CHANCE * second])[slip_table().counts[matches.slips]]
        )
        best = 0.15 * self.chances[chosen]
        np.maximum.at(best, matches.queries, hopes)
        kept = (hopes * _MOST_FROM_CONTEXT > best[matches.queries]).nonzero()[0]
        # Several slips may lead to one word. The first is the simplest.
        kept = kept[np.unique(matches.queries[kept] << 20 | matches.words[kept], return_index=True)[1]]
        kept = kept[_best_few(matches.queries[kept], hopes[kept], _MOST_CANDIDATES * (2 if second > 0.01 else 1))]
        found = matches.words[kept]
        return self._after_slips(chosen[matches.queries[kept]], words.letters[found], matches.slips[kept], found)

    def mentioned(self, chosen: np.ndarray) -> Candidates:
        """Rare words, such as names, that are one slip away and that the passage has undamaged elsewhere."""
        spans = self._spans
        sound = (spans.count(~spans.symbols.is_plain)[: len(spans.tokens)] == 0).nonzero()[0]
        chosen, sound = (
            rows[~self.is_common[rows] & (self._lengths[rows] >= _SHORTEST_NAME - shorter)]
            for rows, shorter in ((chosen, 1), (sound, 0))
        )
        sound = sound[np.unique(self._spans.spellings[sound], return_index=True)[1]]
        queries, rows, slips = undo_slips(self._letters[chosen], index_words(self._letters[sound]), 1)
        kept = _best_few(queries, self._spans.repeats[sound[rows]], _MOST_CANDIDATES)
        names = sound[rows[kept]]
        return self._after_slips(chosen[queries[kept]], self._letters[names], slips[kept], self._listed[names])

    def joined(self, chosen: np.ndarray) -> Candidates:
        """Two or three words that have lost the spaces between them."""
        chosen = chosen[self.chances[chosen] < 100 * _RARE]
        found = split_up(self._letters[chosen], self._words)
        hopes = np.where(found.words > 0, self._words.chances[found.words], 1 / _SLIP_CHANCE**0.5).prod(1)
        kept = _best_few(found.queries, hopes, _MOST_CANDIDATES // 3)
        spans = chosen[found.queries[kept]]
        return Candidates(spans, found.letters[kept], self._placed(spans, found.sources[kept]), found.words[kept])

    def with_digraphs(self, chosen: np.ndarray, digraphs: np.ndarray) -> Candidates:
        """Listed words with the first, the last or every pair such as "rn" read as one letter."""
        starts = digraphs[self._spans.places[chosen]] > 0
        chosen, starts = chosen[starts.any(1)], starts[starts.any(1)]
        order = starts.cumsum(1)
        chosen, starts = (
            np.tile(chosen, 3),
            np.vstack([starts, starts & (order == 1), starts & (order == order[:, -1:])]),
        )
        places = self._spans.places[chosen]
        letters = np.where(starts, digraphs[places], self._letters[chosen])
        is_second = np.roll(starts, 1, axis=1)
        letters[is_second], places[is_second] = NOTHING, self._spans.end
        closed_up = np.argsort(is_second, axis=1, kind="stable")
        letters, places = (np.take_along_axis(rows, closed_up, 1) for rows in (letters, places))
        found = self._words.find(hash_rows(letters))
        return self._candidates(chosen, letters, places, found).select(found > 0)

    def _after_slips(self, spans: np.ndarray, letters: np.ndarray, slips: np.ndarray, found: np.ndarray) -> Candidates:
        return self._candidates(spans, letters, self._placed(spans, slip_table().sources[slips]), found)

    def _placed(self, spans: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Sources counted from the start of each span, as positions in the passage."""
        return np.where(sources == RESTORED, RESTORED, sources + self._spans.starts[spans, None])

    def _candidates(self, spans: np.ndarray, letters: np.ndarray, sources: np.ndarray, found: np.ndarray) -> Candidates:
        return Candidates(spans, letters, sources, found[:, None] * np.array([1, 0, 0]))


def _best_few(groups: np.ndarray, merits: np.ndarray, most: int) -> np.ndarray:
    """The places of the few with most merit in each group, in the order of the groups."""
    order = np.lexsort((-merits, groups))
    ordered = groups[order]
    return order[np.arange(len(order)) - ordered.searchsorted(ordered) < most]


@cache
def digraph_letters(words: Vocabulary) -> np.ndarray:
    """For each two letters, the one letter that they pass for together, or zero."""
    table = np.zeros((len(words.alphabet),) * 2, np.uint8)
    first, second, letter = words.numbers(code_points("".join(DIGRAPHS.split()))).reshape(-1, 3).T
    table[first, second] = letter
    table[UNKNOWN] = NOTHING
    return table
