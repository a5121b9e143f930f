"""What the scorer knows of each token. Importing this loads no torch."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class TokenStats:
    """One value per token of a text, the first conditioned on BOS. Logarithms are natural."""

    ids: NDArray[np.int64]
    logprob: NDArray[np.float32]
    rank: NDArray[np.int64]  # From 1.
    mean: NDArray[np.float32]  # Of log-probability, weighted by the reference model or else by the model itself.
    variance: NDArray[np.float32]
    offsets: NDArray[np.int64]  # Shape (tokens, 2): start and end, in code points.

    def __len__(self) -> int:
        return len(self.ids)

    def select(self, keep: NDArray[np.bool_] | NDArray[np.int64] | slice) -> "TokenStats":
        """The tokens picked by a mask, a list of indices or a slice."""
        return TokenStats(**{name: values[keep] for name, values in vars(self).items()})
