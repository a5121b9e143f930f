"""AUROC and rates, each with a bootstrap over source documents.

A figure is an array: its value on the data itself, then its value in each resample. Arithmetic on figures therefore
carries the resamples along, and the interval of a difference or a ratio is a paired one.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Figure = NDArray[np.float64]

_RESAMPLES = 1000
# Where an attack moves AUROC by less than this, a share of the move is noise.
_SMALLEST_LOSS = 0.01


class Scores(NamedTuple):
    """The scores of one class, and for each its weight in the data and in every resample."""

    values: NDArray[np.float64]
    weights: NDArray[np.float32]


class Bootstrap:
    def __init__(self, sources: Iterable[str], seed: int) -> None:
        self._columns = {source: column for column, source in enumerate(sorted(set(sources)))}
        count = len(self._columns)
        draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
        self._weights = np.vstack([np.ones(count), draws], dtype=np.float32)

    def weigh(self, sources: Sequence[str], values: Sequence[float | None]) -> Scores:
        """Texts with no score are left out."""
        scored = [(source, value) for source, value in zip(sources, values, strict=True) if value is not None]
        columns = [self._columns[source] for source, _ in scored]
        return Scores(np.array([value for _, value in scored], np.float64), self._weights[:, columns])


def auroc(human: Scores, machine: Scores) -> Figure:
    """The chance that a machine text outscores a human one, a tie counting half."""
    order = np.argsort(human.values)
    below = np.pad(human.weights[:, order].cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
    lower, upper = (np.searchsorted(human.values[order], machine.values, side) for side in ("left", "right"))
    wins = (machine.weights * (below[:, lower] + below[:, upper])).sum(1) / 2
    return _ratio(wins, below[:, -1] * machine.weights.sum(1))


def pr_auc(human: Scores, machine: Scores) -> Figure:
    """Average precision, with machine text as the positive class."""
    false, true = _counts_at_each_cutoff(human, machine)
    precision = true / np.maximum(true + false, 1)
    return _ratio((np.diff(true, prepend=0) * precision).sum(1), true[:, -1] * (false[:, -1] > 0))


def equal_error_rate(human: Scores, machine: Scores) -> Figure:
    """Where the ROC curve, drawn in straight lines, has as many false positives as false negatives."""
    rates = []
    for false, true in zip(*_counts_at_each_cutoff(human, machine), strict=True):
        has_both = false[-1] and true[-1]
        rates.append(np.interp(1, false / false[-1] + true / true[-1], false / false[-1]) if has_both else math.nan)
    return np.array(rates)


def _counts_at_each_cutoff(human: Scores, machine: Scores) -> list[NDArray[np.float64]]:
    """For each class, the weight at or above each cutoff, from above the highest score down to the lowest."""
    cutoffs = np.unique(-np.concatenate([[np.inf], human.values, machine.values]))
    counts = []
    for values, weights in (human, machine):
        order = np.argsort(-values)
        totals = np.pad(weights[:, order].cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))
        counts.append(totals[:, np.searchsorted(-values[order], cutoffs, "right")])
    return counts


def threshold(human: Sequence[float | None], false_positive_rate: float) -> float:
    """The score that a new human text exceeds at most this often, on average. NaN if the texts are too few."""
    scores = sorted(score for score in human if score is not None)
    place = math.ceil((len(scores) + 1) * (1 - false_positive_rate) - 1e-9)
    return scores[place - 1] if place <= len(scores) else math.nan


def share_above(scores: Scores, cutoff: float) -> Figure:
    above = np.heaviside(scores.values - cutoff, 0)  # Unlike a comparison, this passes NaN on.
    return _ratio(scores.weights @ above, scores.weights.sum(1))


def won_back(clean: Figure, attacked: Figure, defended: Figure) -> Figure:
    """Overshooting the clean AUROC counts against a defense, and an attack may move AUROC either way."""
    loss = np.abs(clean - attacked)
    return 1 - _ratio(np.abs(clean - defended), loss * (loss[0] >= _SMALLEST_LOSS))


def value(figure: Figure) -> float | None:
    return None if math.isnan(figure[0]) else float(figure[0])


def interval(figure: Figure) -> tuple[float, float] | None:
    """The 95% percentile interval."""
    resamples = figure[1:][~np.isnan(figure[1:])]
    if not len(resamples):
        return None
    low, high = np.percentile(resamples, [2.5, 97.5])
    return float(low), float(high)


def _ratio(top: np.ndarray, bottom: np.ndarray) -> Figure:
    return np.divide(top, bottom, out=np.full(len(top), math.nan), where=bottom > 0)
