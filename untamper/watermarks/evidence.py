"""What a text holds of a watermark, and how unlikely that is by chance."""

import math
from typing import NamedTuple

import numpy as np

# A text is too short to judge if it would miss this p-value even with every trial green.
_REACHABLE_P = 0.001


class Evidence(NamedTuple):
    """Without the mark, or with another key, each of a text's `trials` is green by a chance of `gamma`."""

    green: int
    trials: int
    gamma: float
    tokens: int

    @property
    def z(self) -> float:
        spread = math.sqrt(self.trials * self.gamma * (1 - self.gamma))
        return (self.green - self.gamma * self.trials) / spread if self.trials else 0.0

    @property
    def surprise(self) -> float | None:
        """-log10 of the exact binomial p-value, which z understates on short texts. None on too little text."""
        if self.gamma**self.trials > _REACHABLE_P:
            return None
        greens = np.arange(1, self.trials + 1)
        steps = np.log((self.trials - greens + 1) / greens * self.gamma / (1 - self.gamma))
        chances = self.trials * math.log1p(-self.gamma) + np.concatenate([[0], steps.cumsum()])
        return max(0.0, -float(np.logaddexp.reduce(chances[self.green :])) / math.log(10))

    @property
    def p_value(self) -> float | None:
        surprise = self.surprise
        return None if surprise is None else 10**-surprise
