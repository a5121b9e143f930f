"""Class probabilities from a sequence classifier."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer


class Classifier:
    def __init__(self, model: str, *, precision: str = "fp32", device: str = "auto") -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self._model = AutoModelForSequenceClassification.from_pretrained(model)
        self.labels = list(self._model.config.id2label.values())

    @torch.inference_mode()
    def classify(self, texts: Sequence[str]) -> list[tuple[np.ndarray, int]]:
        """Each text's class probabilities and its number of tokens."""
        batches = [self.tokenizer(text, truncation=True, max_length=512, return_tensors="pt") for text in texts]
        return [(self._model(**b).logits[0].double().softmax(0).numpy(), b.input_ids.numel() - 2) for b in batches]
