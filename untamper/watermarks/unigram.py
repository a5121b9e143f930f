"""Unigram (Zhao et al., 2023): one green list for every position."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from untamper.watermarks.base import Ids, Watermark, below_share, boost

if TYPE_CHECKING:
    from untamper.generation.sampling import Steer


class Unigram(Watermark):
    allowed = (*Watermark.allowed, "gamma")

    @cached_property
    def _green(self) -> NDArray[np.bool_]:
        return below_share(self.key.numbers("unigram", self.vocabulary.size), self.gamma)

    def steer(self) -> "Steer":
        return lambda _, logits: boost(logits, self._green[None], self.delta)

    def trials(self, rows: Sequence[Ids]) -> list[NDArray[np.bool_]]:
        """A token that recurs has the same colour each time, so it is one trial."""
        return [self._green[np.unique(row[self.vocabulary.is_telling[row]])] for row in rows]
