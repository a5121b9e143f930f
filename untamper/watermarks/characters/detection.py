"""How far a count of matching slots is beyond chance."""

import math
from typing import NamedTuple

import numpy as np

FALSE_POSITIVE_RATE = 0.001
_NEGLIGIBLE = 1e-300


class Detection(NamedTuple):
    """Of the `slots` that could be read, `matches` hold what the key chose, where chance would give `expected`.

    `p_value` is the exact chance of that many or more, for a text that was not marked with this key.
    """

    slots: int
    matches: int
    expected: float
    z: float
    p_value: float

    @classmethod
    def of(cls, matched: np.ndarray, chances: np.ndarray) -> "Detection":
        """From whether each slot matches, and its chance of that, which is zero for a slot that says nothing."""
        usable = chances[chances > 0]
        matches, expected = int(matched[chances > 0].sum()), float(usable.sum())
        z = float(z_score(matches - expected, (usable * (1 - usable)).sum()))
        return cls(len(usable), matches, expected, z, _chance_of_at_least(matches, usable))

    def detected(self, false_positive_rate: float = FALSE_POSITIVE_RATE) -> bool:
        return self.p_value <= false_positive_rate


def z_score(excess: np.ndarray | float, variance: np.ndarray | float) -> np.ndarray:
    """Zero where there is no evidence. Sums in floating point leave a variance of nothing a little off zero."""
    return np.where(variance > 1e-6, excess / np.sqrt(np.maximum(variance, 1e-6)), 0.0)


def _chance_of_at_least(matches: int, chances: np.ndarray) -> float:
    """The tail of a sum of binomials, one for each size of slot. z would overstate it on a short text."""
    fewest, distribution = 0, np.ones(1)
    for chance, count in zip(*np.unique(chances, return_counts=True), strict=True):
        hits = np.arange(1, count + 1)
        steps = np.log((count - hits + 1) / hits * chance / (1 - chance))
        skipped, binomial = _trimmed(np.exp(count * math.log1p(-chance) + np.append(0, steps.cumsum())))
        dropped, distribution = _trimmed(np.convolve(distribution, binomial))
        fewest += skipped + dropped
    return min(1.0, max(_NEGLIGIBLE, float(distribution[max(matches - fewest, 0) :].sum())))


def _trimmed(distribution: np.ndarray) -> tuple[int, np.ndarray]:
    kept = (distribution > _NEGLIGIBLE).nonzero()[0]
    return int(kept[0]), distribution[kept[0] : kept[-1] + 1]
