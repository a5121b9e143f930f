"""KGW (Kirchenbauer et al., 2023): the tokens before each position choose its green list."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from untamper.errors import UntamperError
from untamper.watermarks.base import Ids, Watermark, below_share, boost
from untamper.watermarks.keys import Key
from untamper.watermarks.options import Options
from untamper.watermarks.transformers_lists import TransformersLists

if TYPE_CHECKING:
    from torch import Tensor

    from untamper.generation.sampling import Steer


class Kgw(Watermark):
    allowed = (*Watermark.allowed, "gamma", "width", "repeats", "transformers", "selfhash", "made-on")
    default_gamma = 0.25

    def __init__(self, key: Key, options: Options) -> None:
        super().__init__(key, options)
        if not options.transformers and (options.selfhash or options.made_on != "cpu"):
            raise UntamperError("selfhash and made-on describe transformers' marks: add +transformers to kgw's kind")
        if options.repeats and options.p_value:
            raise UntamperError("repeats are not independent, so kgw has no p-value when it counts them")
        self._theirs = TransformersLists(key, options, self.gamma) if options.transformers else None

    def steer(self) -> "Steer":
        return self._theirs.steer(self.delta) if self._theirs else self._steer

    def _steer(self, ids: "Tensor", logits: "Tensor") -> "Tensor":
        contexts = ids[:, -self.options.width :].cpu().numpy()
        if contexts.shape[1] < self.options.width:
            return logits
        return boost(logits, self._is_green(contexts[:, None], slice(None)), self.delta)

    def trials(self, rows: Sequence[Ids]) -> list[NDArray[np.bool_]]:
        """An n-gram that recurs has the same colour each time, so it is one trial unless `repeats` is set."""
        if not rows:
            return []
        length = self.options.width + (not self.options.selfhash)
        grams = [sliding_window_view(row, length) if len(row) >= length else np.empty((0, length), int) for row in rows]
        if not self.options.repeats:
            grams = [np.unique(of_row, axis=0) for of_row in grams]
        every = np.concatenate(grams)
        green = self._theirs.is_green(every) if self._theirs else self._is_green(every[:, :-1], every[:, -1])
        return np.split(green, np.cumsum([len(of_row) for of_row in grams])[:-1])

    def _is_green(self, contexts: Ids, tokens: Ids | slice) -> NDArray[np.bool_]:
        """A multiply-add hash of keyed numbers: one token's colour costs no shuffle, and no device's generator."""
        by_token, by_place = self._numbers
        drawn = by_place[np.arange(self.options.width), contexts.clip(max=len(by_token) - 1)]
        mixed = np.bitwise_xor.reduce(drawn, axis=-2)
        return below_share(by_token[tokens] * (mixed[..., 0] | 1) + mixed[..., 1], self.gamma)

    @cached_property
    def _numbers(self) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
        size = self.vocabulary.size
        places = [self.key.numbers(f"kgw context {place}", 2 * size) for place in range(self.options.width)]
        return self.key.numbers("kgw token", size), np.reshape(places, (-1, size, 2))
