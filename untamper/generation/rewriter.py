"""Writes a text from another with a sequence-to-sequence model: a paraphrase, a translation or a summary."""

from collections.abc import Sequence
from random import Random
from typing import Any

import torch
from transformers import AutoModelForSeq2SeqLM

from untamper.generation.sampling import sample
from untamper.scoring.cpu import speed_up
from untamper.scoring.loading import find_device, find_dtype, load_model, load_tokenizer, tokenize

_BATCH_TOKENS = 4096


class Rewriter:
    """`model` is a Hugging Face name or a folder."""

    def __init__(self, model: str, *, precision: str = "fp32", device: str = "auto") -> None:
        place, dtype = find_device(device), find_dtype(precision)
        self.tokenizer = load_tokenizer(model)
        self._model = load_model(AutoModelForSeq2SeqLM, model, "a sequence-to-sequence model", dtype, place)
        if place.type == "cpu":
            speed_up(self._model, dtype)

    def rewrite(
        self,
        inputs: Sequence[str],
        streams: Sequence[Random] | None = None,
        *,
        temperature: float = 1.0,
        top_p: float = 1.0,
        growth: float = 2.0,
        **options: Any,
    ) -> list[str]:
        """An output for each input: the likeliest tokens, or with `streams`, a sample.

        It has at most `growth` times the input's tokens. `options` are those of a `GenerationConfig`.
        """
        rows = tokenize(self.tokenizer, inputs).input_ids if inputs else []
        outputs = [""] * len(rows)
        order = sorted(range(len(rows)), key=lambda index: -len(rows[index]))
        while order:
            count = max(_BATCH_TOKENS // len(rows[order[0]]), 1)
            batch, order = order[:count], order[count:]
            limits = torch.tensor([int(growth * len(rows[index])) + 2 for index in batch], device=self._model.device)
            written = sample(
                self._model,
                [rows[index] for index in batch],
                streams and [streams[index] for index in batch],
                temperature,
                top_p,
                is_done=lambda ids, *_, limits=limits, **__: ids.shape[1] >= limits,
                **{"max_new_tokens": int(limits[0]), **options},
            )
            for index, ids in zip(batch, written, strict=True):
                outputs[index] = self.tokenizer.decode(ids, skip_special_tokens=True).strip()
        return outputs
