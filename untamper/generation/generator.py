"""Continues prompts with a causal language model."""

from collections.abc import Sequence
from functools import cached_property
from random import Random
from typing import Any

from transformers import AutoModelForCausalLM

from untamper.generation.sampling import Steer, sample
from untamper.scoring.cpu import speed_up
from untamper.scoring.loading import find_device, find_dtype, load_model, load_tokenizer, tokenize


class Generator:
    """`model` is a Hugging Face name or a folder. Its weights are loaded at the first `generate`."""

    def __init__(self, model: str = "openai-community/gpt2", *, precision: str = "fp32", device: str = "auto") -> None:
        self.name = model
        self.tokenizer = load_tokenizer(model)
        self._device, self._dtype = find_device(device), find_dtype(precision)

    @cached_property
    def _model(self) -> Any:
        model = load_model(AutoModelForCausalLM, self.name, "a causal language model", self._dtype, self._device)
        if self._device.type == "cpu":
            speed_up(model, self._dtype)
        return model

    def first_tokens(self, text: str, count: int) -> str:
        spans = tokenize(self.tokenizer, [text], add_special_tokens=False, return_offsets_mapping=True).offset_mapping
        return text[: spans[0][count - 1][1]] if len(spans[0]) > count else text

    def generate(
        self,
        prompts: Sequence[str],
        streams: Sequence[Random],
        tokens: int,
        *,
        temperature: float = 1.0,
        top_p: float = 1.0,
        steer: Steer | None = None,
    ) -> list[str]:
        """What follows each prompt: exactly `tokens` tokens, drawn from that prompt's own random stream."""
        rows = tokenize(self.tokenizer, prompts).input_ids
        outputs = sample(
            self._model, rows, streams, temperature, top_p, steer=steer, min_new_tokens=tokens, max_new_tokens=tokens
        )
        # Some tokenizers drop the space before a first token, so the prompt is decoded along with it and cut off.
        return [
            self._decode(row + output[-tokens:])[len(self._decode(row)) :]
            for row, output in zip(rows, outputs, strict=True)
        ]

    def _decode(self, ids: list[int]) -> str:
        return self.tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)
