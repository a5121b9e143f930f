"""Nucleus sampling with a random stream for each text, so that a text does not depend on its batch or its device."""

from collections.abc import Callable, Sequence
from random import Random
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import GenerationConfig, LogitsProcessor, LogitsProcessorList, StoppingCriteriaList

# Given the token ids so far, padded on the left with 0, and the next token's logits, returns the logits to draw from.
Steer = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


@torch.inference_mode()
def sample(
    model: Any,
    rows: Sequence[list[int]],
    streams: Sequence[Random] | None,
    temperature: float = 1.0,
    top_p: float = 1.0,
    is_done: Callable[..., torch.Tensor] | None = None,
    steer: Steer | None = None,
    **options: Any,
) -> list[list[int]]:
    """The token ids that `model.generate` gives for each row, or with no streams the likeliest ones.

    `options` are those of a `GenerationConfig`.
    """
    # An encoder may number its positions from the first column, and a decoder goes on from the last.
    side = "right" if model.config.is_encoder_decoder else "left"
    filler = model.config.pad_token_id if model.config.is_encoder_decoder else 0
    tensors = [torch.tensor(row, device=model.device) for row in rows]
    ids = pad_sequence(tensors, True, filler, side)
    seen = pad_sequence([torch.ones_like(row) for row in tensors], True, 0, side)
    plain = {"do_sample": False, "num_beams": 1, "repetition_penalty": 1.0, "pad_token_id": filler}
    config = GenerationConfig(**plain | options)
    sampler = LogitsProcessorList(filter(None, [steer, streams and SeededSampler(streams, temperature, top_p)]))
    stops = StoppingCriteriaList([is_done] if is_done else [])
    return model.generate(ids, config, sampler, stops, attention_mask=seen).tolist()


class SeededSampler(LogitsProcessor):
    """Draws each row's next token and rules out the rest, which leaves greedy decoding no other choice."""

    def __init__(self, streams: Sequence[Random], temperature: float = 1.0, top_p: float = 1.0) -> None:
        self._streams = streams
        self._temperature = temperature
        self._top_p = top_p

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        weights = (scores.float() / self._temperature).softmax(-1).cpu().numpy()
        drawn = [self._draw(row, stream) for row, stream in zip(weights, self._streams, strict=True)]
        chosen = torch.tensor(drawn, device=scores.device)[:, None]
        return torch.full_like(scores, -torch.inf).scatter_(1, chosen, 0.0)

    def _draw(self, weights: np.ndarray, stream: Random) -> int:
        if self._top_p < 1:
            # Sorting the values alone, in numpy, is some twenty times faster than torch's sort with indices.
            falling = np.sort(weights)[::-1]
            last = min(int(np.searchsorted(falling.cumsum(dtype=np.float64), self._top_p)), len(falling) - 1)
            weights = np.where(weights >= falling[last], weights, 0)
        totals = weights.cumsum(dtype=np.float64)
        return int(np.searchsorted(totals, stream.random() * totals[-1], side="right"))
