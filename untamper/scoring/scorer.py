"""Log-probability, rank, mean and variance for each token of many texts."""

from collections.abc import Iterable

import numpy as np
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from untamper.scoring.stats import TokenStats


class Scorer:
    def __init__(
        self,
        model: str = "openai-community/gpt2",
        backend: str = "auto",
        *,
        reference: str | None = None,
        precision: str = "fp32",
        device: str = "auto",
    ) -> None:
        self.tokenizer = AutoTokenizer.from_pretrained(model)
        self._models = [AutoModelForCausalLM.from_pretrained(m, dtype=torch.float32) for m in (model, reference) if m]

    @torch.inference_mode()
    def score(self, texts: Iterable[str]) -> list[TokenStats]:
        return [self._score(text) for text in texts]

    def _score(self, text: str) -> TokenStats:
        encoded = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        ids = torch.tensor([self.tokenizer.bos_token_id, *encoded.input_ids[:1023]])
        logs = [model(ids[None]).logits[0, :-1].log_softmax(-1) for model in self._models]
        logprob, weights = logs[0].gather(1, ids[1:, None]), logs[-1].exp()
        mean = (weights * logs[0]).sum(1)
        variance = (weights * logs[0] ** 2).sum(1) - mean**2
        figures = ids[1:], logprob[:, 0], (logs[0] > logprob).sum(1) + 1, mean, variance
        offsets = np.array(encoded.offset_mapping[:1023], np.int64).reshape(-1, 2)
        return TokenStats(*(figure.numpy() for figure in figures), offsets)
