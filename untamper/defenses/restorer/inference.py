"""Weighs the readings of a lattice against each other, in the context of their neighbours."""

from bisect import bisect_left
from functools import cached_property
from typing import NamedTuple

import numpy as np

from untamper.defenses.restorer.lattice import Lattice
from untamper.defenses.restorer.tokens import character_set, count_between
from untamper.text.bigrams import COMMA_ROW, STOP_ROW, bigrams

_WORTH_JOINING = 0.01  # The least odds of reading several tokens as one word that are worth keeping track of.

# The power to which a pair's fit is raised. The counts are from other text, and two pairs are not independent.
_TRUST = 0.85
_IS_STOP, _IS_COMMA = character_set(".!?"), character_set(",;:")


class Belief(NamedTuple):
    posterior: np.ndarray  # For each reading.
    best: np.ndarray  # For each span, its likeliest reading.
    chosen: np.ndarray  # The spans that together are the likeliest way to read the passage.
    likelihoods: np.ndarray  # For each token, a natural logarithm. Their sum is that of the passage.


def weigh(lattice: Lattice, scores: np.ndarray, inner_fits: np.ndarray) -> Belief:
    """`inner_fits` says how well each token goes with the one before, which the scores of both have counted."""
    spans, owners, count = lattice.spans, lattice.owners, lattice.written
    totals = np.bincount(owners, scores, len(spans)) + 1e-300
    likelihoods = np.log(totals[:count])
    # A token is repaired if all its other readings together outweigh it. Leaving damage is as wrong as any guess.
    merits = scores.copy()
    merits[:count] = np.where(scores[:count] > 0.5 * totals[:count], totals[:count], 0)
    top = np.zeros(len(spans))
    np.maximum.at(top, owners, merits)
    winners = (merits == top[owners]).nonzero()[0][::-1]
    best = np.zeros(len(spans), int)
    best[owners[winners]] = winners

    weights = np.zeros(len(spans))
    weights[:count] = 1
    apart, inner = np.append(0, likelihoods.cumsum()), np.log(inner_fits).cumsum()
    firsts, lasts = spans.firsts[count:], spans.lasts[count:]
    log_odds = np.log(totals[count:]) - (apart[lasts + 1] - apart[firsts]) + inner[lasts] - inner[firsts]
    rivals = (log_odds > np.log(_WORTH_JOINING)).nonzero()[0]
    gains = np.logaddexp(0, log_odds[rivals])
    taken = _best_without_overlap(firsts[rivals], lasts[rivals], gains)
    joined, gains = rivals[taken], gains[taken]
    likelihoods[firsts[joined]] += gains
    steps = np.bincount(firsts[joined], gains, count + 1) - np.bincount(lasts[joined] + 1, gains, count + 1)
    weights[:count], weights[count + joined] = np.exp(-steps.cumsum()[:count].clip(0)), -np.expm1(-gains)
    return Belief(scores * (weights / totals)[owners], best, (weights > 0.5).nonzero()[0], likelihoods)


def _best_without_overlap(firsts: np.ndarray, lasts: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Weighted interval scheduling."""
    order = np.argsort(lasts, kind="stable")
    if (firsts[order][1:] > lasts[order][:-1]).all():
        return order
    before = lasts[order].searchsorted(firsts[order]).tolist()
    totals = [0.0]
    for earlier, gain in zip(before, gains[order].tolist(), strict=True):
        totals.append(max(totals[-1], totals[earlier] + gain))
    taken, end = [], len(order)
    while end := bisect_left(totals, totals[end]):
        taken.append(end - 1)
        end = before[end - 1]
    return order[taken]


class Context:
    """How well each reading goes with the likeliest readings on either side. Only English has bigrams."""

    def __init__(self, lattice: Lattice) -> None:
        self._lattice = lattice
        self._neighbours = (np.zeros(len(lattice.spans), int),) * 2
        self._before, self._after = np.ones((2, len(lattice.owners)))
        self.fits, self.inner_fits = np.ones(len(lattice.owners)), np.ones(lattice.written)

    def update(self, belief: Belief) -> bool:
        lattice, spans, count = self._lattice, self._lattice.spans, self._lattice.written
        if lattice.vocabulary.language != "en":
            return False
        # A token inside a longer span sees its own neighbours. One outside sees the word that the span is read as.
        own_first, own_last = lattice.first_words[belief.best[:count]], lattice.last_words[belief.best[:count]]
        lefts, rights = np.append(0, own_last), np.append(own_first, 0)
        linked, marks = np.append(spans.tokens.follows_space, False), self._marks
        inner = (lefts[:count] * linked[:count], own_first)
        longer = belief.chosen[belief.chosen >= count]
        lefts[spans.lasts[longer] + 1] = lattice.last_words[belief.best[longer]]
        rights[spans.firsts[longer]] = lattice.first_words[belief.best[longer]]
        lefts, rights = np.where(linked, lefts, marks)[spans.firsts], np.where(linked, rights, marks)[spans.lasts + 1]
        several = lattice.candidates.words[:, 2].nonzero()[0]
        first, middle, last = lattice.candidates.words[several].T
        # Only a reading whose neighbour has changed since the last time needs looking up.
        new_left, new_right = (
            (now != then)[lattice.owners].nonzero()[0]
            for now, then in zip((lefts, rights), self._neighbours, strict=True)
        )
        self._neighbours = lefts, rights
        pairs = [
            (lefts[lattice.owners[new_left]], lattice.first_words[new_left]),
            (lattice.last_words[new_right], rights[lattice.owners[new_right]]),
            (first, np.where(middle, middle, last)),
            (middle, last),
            inner,
        ]
        fits = np.exp(_TRUST * bigrams().log_fits(*map(np.concatenate, zip(*pairs, strict=True))))
        before, after, opening, closing, self.inner_fits = np.split(fits, np.cumsum([len(p[0]) for p in pairs[:-1]]))
        self._before[new_left], self._after[new_right] = before, after
        self.fits = self._before * self._after
        self.fits[count + several] *= opening * closing
        return True

    @cached_property
    def _marks(self) -> np.ndarray:
        """The row of the comma or full stop before each token and after the last, or zero."""
        tokens = self._lattice.spans.tokens
        codes = tokens.characters.codes
        gaps = np.append(0, tokens.ends), np.append(tokens.starts, len(codes))
        stops, commas = (count_between(table.take(codes, mode="clip"), *gaps) > 0 for table in (_IS_STOP, _IS_COMMA))
        return np.where(stops, STOP_ROW, commas * COMMA_ROW)
