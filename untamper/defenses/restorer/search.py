"""Finds the words that are near what was written, for many written words at once.

A match is a word together with its `sources`: for each of its letters, which written character that came from, or
`RESTORED` if the letter was lost. That alignment is all that is needed to list the changes.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from untamper.text.hashing import WEIGHTS, HashIndex, hash_rows, shifted
from untamper.text.vocabulary import LONGEST_WORD, SPACE, UNKNOWN, Vocabulary

RESTORED = -1
# Rarer words than these are hardly ever the likeliest source of a slip, of two slips, or of a row of unknown signs.
_WORDS_FOR_ONE_SLIP, _WORDS_FOR_TWO_SLIPS, _WORDS_TO_SCAN = 160_000, 40_000, 60_000
_LONGEST_FOR_TWO_SLIPS = 16
_PART_CHANCE = 3e-7  # Of a word that no dictionary has, such as a name, to be taken as part of several.
_COLUMNS = np.arange(LONGEST_WORD)
_COST_UNITS = 8  # For each power of e. Small whole numbers add several times faster than floats.
_SCAN_MARGIN = 8 * _COST_UNITS


class Matches(NamedTuple):
    """`queries` says which written word each match is for."""

    queries: np.ndarray
    words: np.ndarray
    slips: np.ndarray  # The row of `slip_table` that gives the sources.


class SlipTable(NamedTuple):
    """Every way to undo one or two slips. Each gives a word in which some letters are open, and so match any.

    The hash of that word is the written letters times a column of `weights`, plus `offsets`.
    """

    sources: np.ndarray
    counts: np.ndarray
    shortest: np.ndarray  # The length of written word that each needs. Rows are in the order of this, for each count.
    weights: np.ndarray
    offsets: np.ndarray
    first_double: int


@cache
def slip_table() -> SlipTable:
    width = LONGEST_WORD + 2
    plain, is_open = np.arange(width), np.eye(width, dtype=bool)
    singles = [(plain, np.zeros(width, bool), 0, 0)]
    for at in range(LONGEST_WORD):
        swapped = plain.copy()
        swapped[[at, at + 1]] = at + 1, at
        singles += [
            (swapped, np.zeros(width, bool), at + 2, 0),
            (plain, is_open[at], at + 1, 0),
            (np.append(np.delete(plain, at), width - 1), np.zeros(width, bool), at + 1, -1),
            (np.insert(plain, at, RESTORED)[:-1], is_open[at], at, 1),
        ]
    sources, opened, shortest, growth = map(np.array, zip(*sorted(singles, key=lambda s: s[2]), strict=True))
    # Two slips are one slip undone, and then another in the result.
    near = np.flatnonzero(shortest <= _LONGEST_FOR_TWO_SLIPS)[1:]
    first, second = (side.ravel() for side in np.meshgrid(near, near))
    both = np.where(sources[second] < 0, RESTORED, np.take_along_axis(sources[first], sources[second], 1))
    both_open = opened[second] | np.take_along_axis(opened[first], sources[second], 1) & (sources[second] >= 0)
    both_shortest = np.maximum(shortest[first], shortest[second] - growth[first])
    # Only a pair of neighbours counts as swapped.
    peaks = np.maximum.accumulate(both, 1)
    tangled = ((both[:, 1:] >= 0) & (both[:, 1:] < peaks[:, :-1]) & (both[:, 1:] + 1 != both[:, :-1])).any(1)
    order = np.flatnonzero(~tangled)[np.argsort(both_shortest[~tangled], kind="stable")]
    first_double = len(sources)
    sources, opened = np.vstack([sources, both[order]]), np.vstack([opened, both_open[order]])
    shortest = np.append(shortest, both_shortest[order])
    distinct = np.sort(np.unique(hash_rows((sources + 1) * 2 + opened), return_index=True)[1])
    sources, opened, shortest = sources[distinct], opened[distinct], shortest[distinct]

    weights = np.zeros((width, len(sources)), np.uint64)
    rows, columns = (~opened).nonzero()
    weights[sources[rows, columns], rows] = WEIGHTS[columns]
    counts = 1 + (np.arange(len(sources)) >= first_double)
    counts[0] = 0
    return SlipTable(sources[:, :LONGEST_WORD], counts, shortest, weights, hash_rows(opened * UNKNOWN), first_double)


def index_words(letters: np.ndarray, with_two_open: np.ndarray | None = None) -> HashIndex:
    """Each word under its own hash and under that with any one letter open. The marked ones also with any two open."""
    lengths = np.count_nonzero(letters, axis=1)
    hashes, rows = [hash_rows(letters)], [np.arange(len(letters))]
    for length in np.unique(lengths).tolist():
        chosen = (lengths == length).nonzero()[0]
        changes = (np.uint64(UNKNOWN) - letters[chosen, :length]) * WEIGHTS[:length]
        whole = hashes[0][chosen, None]
        hashes.append((whole + changes).ravel())
        rows.append(chosen.repeat(length))
        if 3 < length <= _LONGEST_FOR_TWO_SLIPS and with_two_open is not None:
            few = with_two_open[chosen]
            first, second = np.triu_indices(length, 1)
            hashes.append((whole[few] + changes[few][:, first] + changes[few][:, second]).ravel())
            rows.append(chosen[few].repeat(len(first)))
    return HashIndex(np.concatenate(hashes), np.concatenate(rows))


@cache
def slip_index(words: Vocabulary) -> HashIndex:
    if words.language != "en":
        return index_words(words.letters)
    is_likely = words.in_dictionary | (np.arange(len(words.letters)) < _WORDS_FOR_TWO_SLIPS)
    return index_words(words.letters[:_WORDS_FOR_ONE_SLIP], is_likely)


def undo_slips(written: np.ndarray, index: HashIndex, count: int) -> Matches:
    """The words that are up to one slip from each row of letters or, with a `count` of two, just two."""
    table = slip_table()
    first, last = (0, table.first_double) if count == 1 else (table.first_double, len(table.counts))
    lengths = np.count_nonzero(written, axis=1)
    widths = table.shortest[first:last].searchsorted(lengths, "right")
    if count == 1:
        every = written.astype(np.uint64) @ table.weights[:LONGEST_WORD, first:last] + table.offsets[first:last]
        queries, slips = (np.arange(last) < widths[:, None]).nonzero()
        asked, words = index.find_all(every[queries, slips])
        return Matches(queries[asked], words, slips[asked])
    widths[lengths > _LONGEST_FOR_TWO_SLIPS] = 0
    hashes = [
        row[:length] @ table.weights[:length, first : first + width] + table.offsets[first : first + width]
        for row, length, width in zip(written.astype(np.uint64), lengths.tolist(), widths.tolist(), strict=True)
    ]
    asked, words = index.find_all(np.concatenate([np.zeros(0, np.uint64), *hashes]))
    queries = widths.cumsum().searchsorted(asked, "right")
    return Matches(queries, words, asked - (widths.cumsum() - widths)[queries] + first)


@cache
def _words_of_length(words: Vocabulary, length: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    rows = (words.lengths[:_WORDS_TO_SCAN] == length).nonzero()[0]
    return rows, words.letters[rows, :length].T.astype(np.intp), _costs(words.chances[rows])


def _costs(chances: np.ndarray) -> np.ndarray:
    return (-_COST_UNITS * np.log(np.maximum(chances, 1e-30))).astype(np.int16)


def scan(
    written: np.ndarray, lengths: np.ndarray, chances: np.ndarray, words: Vocabulary
) -> tuple[Matches, np.ndarray]:
    """The likeliest words of the same length as each row of symbols, given the chance of each symbol for each letter.

    This compares with every word, and so works however many of the symbols are unknown.
    """
    costs = _costs(chances).T
    found = [(np.zeros(0, int),) * 3]
    for length in np.unique(lengths).tolist():
        queries = (lengths == length).nonzero()[0]
        rows, letters, word_costs = _words_of_length(words, length)
        if not len(rows):
            continue
        totals = word_costs[:, None].repeat(len(queries), 1)
        for place in range(length):
            totals += costs[:, written[queries, place]].take(letters[place], axis=0)
        near = np.flatnonzero(totals <= totals.min(0) + np.int16(_SCAN_MARGIN))
        found.append((queries[near % len(queries)], rows[near // len(queries)], totals.ravel()[near]))
    queries, rows, totals = map(np.concatenate, zip(*found, strict=True))
    return Matches(queries, rows, np.zeros(len(rows), int)), totals


class Splits(NamedTuple):
    """Written words read as two or three. `words` has a middle column that is zero where there are two."""

    queries: np.ndarray
    words: np.ndarray
    letters: np.ndarray
    sources: np.ndarray


def split_up(written: np.ndarray, words: Vocabulary) -> Splits:
    """The ways to read each row as dictionary words that have lost the spaces between them."""
    lengths = np.count_nonzero(written, axis=1)
    sums = np.zeros((len(written), LONGEST_WORD + 1), np.uint64)
    np.cumsum(written * WEIGHTS[:LONGEST_WORD], axis=1, out=sums[:, 1:])

    def word_between(queries: np.ndarray, starts: np.ndarray | int, ends: np.ndarray) -> np.ndarray:
        found = words.find(shifted(sums[queries, ends] - sums[queries, starts], starts))
        return found * (words.in_dictionary[found] | (words.lengths[found] > 2) & (words.chances[found] > _PART_CHANCE))

    queries, cuts = ((_COLUMNS > 0) & (lengths[:, None] > _COLUMNS)).nonzero()
    heads, tails = np.zeros((2, *written.shape), int)
    heads[queries, cuts], tails[queries, cuts] = (
        word_between(queries, 0, cuts),
        word_between(queries, cuts, lengths[queries]),
    )
    queries, firsts = heads.nonzero()
    pairs, seconds = ((tails[queries] > 0) & (firsts[:, None] <= _COLUMNS)).nonzero()
    queries, firsts = queries[pairs], firsts[pairs]
    middles = word_between(queries, firsts, seconds)
    spaces = 1 + (seconds > firsts)
    kept = ((middles > 0) | (spaces == 1)) & (lengths[queries] + spaces <= LONGEST_WORD)
    queries, firsts, seconds, middles = queries[kept], firsts[kept, None], seconds[kept, None], middles[kept]
    second_space = np.where(seconds > firsts, seconds + 1, LONGEST_WORD)
    sources = _COLUMNS - (firsts < _COLUMNS) - (second_space < _COLUMNS)
    is_space = (firsts == _COLUMNS) | (second_space == _COLUMNS)
    letters = np.where(is_space, SPACE, written[queries[:, None], sources])
    found = np.stack([heads[queries, firsts[:, 0]], middles, tails[queries, seconds[:, 0]]], axis=1)
    return Splits(queries, found, letters, np.where(is_space, RESTORED, sources))
