"""Estimates the share of a text's words that are damaged."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Most texts are sound, so it takes several suspect words to believe in any other rate.
_RATES = np.array([0.00003, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9])
_PRIOR = np.log([0.95] + [0.005] * 10)
# Sound prose has odd words too, so no one word counts for more than this many to one.
_MAX_EVIDENCE = 3000
_STRETCH = 500  # Words at most. A long text may be damaged in only one part.


def damage_rates(evidence: Floats, weights: Floats) -> Floats:
    """For each word, the rate that the other words imply, so that no word vouches for its own repair.

    `evidence` is how many times likelier each word is if it is damaged than if it is sound, and `weights` how much
    each counts.
    """
    count = len(evidence) // _STRETCH + 1
    return np.concatenate(
        list(map(_rates_in_a_stretch, np.array_split(evidence, count), np.array_split(weights, count)))
    )


def _rates_in_a_stretch(evidence: Floats, weights: Floats) -> Floats:
    each = weights[:, None] * np.log1p(_RATES * (np.minimum(evidence, _MAX_EVIDENCE)[:, None] - 1))
    others = _PRIOR + each.sum(0) - each
    belief = np.exp(others - others.max(1, keepdims=True))
    return belief @ _RATES / belief.sum(1)
