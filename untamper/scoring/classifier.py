"""Class probabilities for whole texts, from a sequence classifier."""

import math
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from transformers import AutoModelForSequenceClassification

from untamper.scoring.batching import BATCH_TOKENS, Ids, Window, map_batches, pad
from untamper.scoring.cpu import speed_up
from untamper.scoring.loading import find_device, find_dtype, load_model, load_tokenizer, longest_input, tokenize
from untamper.scoring.workers import worker_count


class Classified(NamedTuple):
    probabilities: NDArray[np.float64]  # One for each label.
    tokens: int  # Of the text itself.


class Classifier:
    """A text longer than the model's window gets the mean over full windows that overlap by at least a quarter."""

    def __init__(self, model: str, *, precision: str = "fp32", device: str = "auto") -> None:
        self.device, dtype = find_device(device), find_dtype(precision)
        self.tokenizer = load_tokenizer(model)
        self._model = load_model(AutoModelForSequenceClassification, model, "a text classifier", dtype, self.device)
        if self.device.type == "cpu":
            speed_up(self._model.base_model, dtype)
        config = self._model.config
        self.labels: list[str] = [config.id2label[index] for index in range(config.num_labels)]
        self._independent = config.num_labels == 1 or config.problem_type == "multi_label_classification"
        self._filler = getattr(config.get_text_config(), "pad_token_id", None)
        # RoBERTa and its kin count positions from just past the padding id.
        padding_id = getattr(getattr(self._model.base_model, "embeddings", None), "padding_idx", None)
        self.window = longest_input(config, self.tokenizer, reserved=0 if padding_id is None else padding_id + 1)

    def classify(self, texts: Sequence[str]) -> list[Classified]:
        if not texts:
            return []
        encoded = tokenize(self.tokenizer, texts, return_special_tokens_mask=True)
        bodies = [np.flatnonzero(np.equal(special, 0)) for special in encoded.special_tokens_mask]
        windows = [self._split(np.array(ids), body) for ids, body in zip(encoded.input_ids, bodies, strict=True)]
        budget = 1 if self._filler is None else BATCH_TOKENS[self.device.type]  # No padding token, no batches.
        flat = [window for text in windows for window in text]
        workers = 1 if self._filler is None else worker_count(self.device)
        parts = iter(map_batches(self._probabilities, flat, budget, workers=workers))
        unknown = np.full(len(self.labels), np.nan)
        return [
            Classified(np.mean(list(islice(parts, len(text))), axis=0) if text else unknown, len(body))
            for text, body in zip(windows, bodies, strict=True)
        ]

    def _split(self, ids: Ids, body: Ids) -> list[Window]:
        if not len(body):
            return []
        opening, text, closing = np.split(ids, [body[0], body[-1] + 1])
        size = min(self.window - len(opening) - len(closing), len(text))
        count = 1 + math.ceil((len(text) - size) / (size - size // 4))
        starts = np.linspace(0, len(text) - size, count).round().astype(int)
        return [Window(np.concatenate([opening, text[start : start + size], closing]), size) for start in starts]

    @torch.inference_mode()
    def _probabilities(self, batch: list[Window]) -> list[NDArray[np.float64]]:
        tokens = pad([window.ids for window in batch], self._filler or 0).to(self.device)
        mask = pad([np.ones_like(window.ids) for window in batch], 0).to(self.device)
        # In fp32, confident scores would round to ties.
        logits = self._model(input_ids=tokens, attention_mask=mask).logits.cpu().double()
        return list((logits.sigmoid() if self._independent else logits.softmax(1)).numpy())
