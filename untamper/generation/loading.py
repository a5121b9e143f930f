"""Loads a model that writes, and shares it among its users."""

from typing import Any
from weakref import WeakValueDictionary

import torch
from transformers import AutoConfig, AutoTokenizer
from transformers.activations import NewGELUActivation

from untamper.scoring.cpu import speed_up
from untamper.scoring.loading import LOADING, _loading, load_model

_IN_USE: WeakValueDictionary[tuple[Any, ...], Any] = WeakValueDictionary()


def load_writer(auto_class: Any, name: str, role: str, dtype: torch.dtype, device: torch.device) -> Any:
    """The copy that is already in use, if there is one."""
    key = auto_class, name, dtype, device
    with LOADING:
        _IN_USE[key] = model = _IN_USE.get(key) or _load(auto_class, name, role, dtype, device)
    return model


def _load(auto_class: Any, name: str, role: str, dtype: torch.dtype, device: torch.device) -> Any:
    model = load_model(auto_class, name, role, dtype, device)
    if device.type == "cpu":
        speed_up(model, dtype)
        for block in list(model.modules()):
            if isinstance(getattr(block, "act", None), NewGELUActivation):
                block.act = torch.nn.GELU("tanh")  # The same function, in one pass over memory and not eight.
    return model


def load_config(name: str) -> Any:
    with _loading(name):
        return AutoConfig.from_pretrained(name, trust_remote_code=False)


def load_any_tokenizer(name: str) -> Any:
    """Rewriting needs no offsets, and M2M100's tokenizer has none."""
    with _loading(name):
        return AutoTokenizer.from_pretrained(name, split_special_tokens=True, trust_remote_code=False)
