"""A causal language model, split into a backbone that gives hidden states and a head that gives logits."""

from collections.abc import Sequence
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import torch
from torch import Tensor
from transformers import AutoModelForCausalLM

from untamper.errors import UntamperError
from untamper.scoring.batching import Ids, Window, pad
from untamper.scoring.cpu import speed_up
from untamper.scoring.head import LinearHead, PlainHead, find_head
from untamper.scoring.loading import LOADING, load_model, load_tokenizer, longest_input
from untamper.scoring.packing import enable_packing, pack

_ROLE = "a causal language model"


class LanguageModel:
    def __init__(self, name: str, dtype: torch.dtype, device: torch.device) -> None:
        self.name, self.device = name, device
        self.tokenizer = load_tokenizer(name)
        model = load_model(AutoModelForCausalLM, name, _ROLE, dtype, device)
        self.window = longest_input(model.config, self.tokenizer)
        self.bos = _first_token(name, self.tokenizer, model.config.get_text_config())
        if not getattr(model.config, "is_decoder", True) and hasattr(model.base_model, "encoder"):
            raise UntamperError(f"{name!r} is not {_ROLE}: it reads in both directions")
        with torch.inference_mode():
            self.head: LinearHead | PlainHead = find_head(model, torch.arange(5, 7, device=device)[None])
        self.fused = isinstance(self.head, LinearHead)
        self.network = model.base_model if self.fused else model
        self.packed = self.fused and device.type == "cpu" and enable_packing(self.network)
        if device.type == "cpu":
            speed_up(model.base_model, dtype)
        if isinstance(self.head, LinearHead):
            self.head = self.head.narrowed(dtype)

    def read(self, windows: Sequence[Window]) -> tuple[Tensor, Tensor]:
        """States, and for each scored token of each window in turn, the row of them that predicts it."""
        inputs = [np.concatenate([[self.bos], window.ids[:-1]]) for window in windows]
        states, places = self._read_packed(inputs) if self.packed else self._read_padded(inputs)
        rows = np.concatenate([place[-window.scored :] for place, window in zip(places, windows, strict=True)])
        return states.flatten(0, 1), torch.from_numpy(rows).to(self.device)

    def _read_packed(self, inputs: list[Ids]) -> tuple[Tensor, list[Ids]]:
        tokens, positions, groups, places = pack(inputs)
        output = self.network(
            tokens, attention_mask=torch.ones_like(tokens), position_ids=positions, groups=groups, use_cache=False
        )
        return output.last_hidden_state, places

    def _read_padded(self, inputs: list[Ids]) -> tuple[Tensor, list[Ids]]:
        # No token sees the padding to its right, so nothing is masked and attention keeps its fastest kernel.
        tokens = pad(inputs, self.bos).to(self.device)
        output = self.network(tokens, attention_mask=torch.ones_like(tokens), use_cache=False)
        places = [index * tokens.shape[1] + np.arange(len(row)) for index, row in enumerate(inputs)]
        return output.last_hidden_state if self.fused else output.logits, places


_IN_USE: WeakValueDictionary[tuple[str, torch.dtype, torch.device], LanguageModel] = WeakValueDictionary()


def shared_model(name: str, dtype: torch.dtype, device: torch.device) -> LanguageModel:
    """One copy of the weights for all the scorers that use them, freed with the last of those."""
    with LOADING:
        model = _IN_USE.get((name, dtype, device))
        if model is None:
            model = _IN_USE[name, dtype, device] = LanguageModel(name, dtype, device)
        return model


def _first_token(name: str, tokenizer: Any, config: Any) -> int:
    """BOS or, for a model trained without one, the token that came between its documents."""
    for token in (tokenizer.bos_token_id, getattr(config, "bos_token_id", None), tokenizer.eos_token_id):
        if token is not None:
            return token
    raise UntamperError(f"{name!r} has no BOS or EOS token to condition a text's first token on")
