"""Faster linear layers for any transformers model on a CPU.

torch sends fp32 products to MKL, which takes a slow path on AMD processors and rearranges the weights on every call.
oneDNN picks its kernels by instruction set alone, and can rearrange the weights once.
"""

import os
import platform

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

# Architectures known to use their linear layers only by calling them, so that the plain weights can be freed.
_CALLS_ITS_LAYERS = {"gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3", "bert", "roberta"}
# Blocks in which an activation directly follows a linear layer: the attribute names of the two.
_ACTIVATED = {
    "GPT2MLP": ("c_fc", "act"),
    "LlamaMLP": ("gate_proj", "act_fn"),
    "RobertaIntermediate": ("dense", "intermediate_act_fn"),
}
_ONEDNN_ACTIVATIONS = {
    "NewGELUActivation": ("gelu", "tanh"),
    "GELUActivation": ("gelu", "none"),
    "SiLUActivation": ("swish", ""),
}
_NO_ACTIVATION = ("none", "")
_USUAL_ROWS = 1024

# oneDNN and torch keep a kernel of 0.7 MB for each of the last 1,024 shapes, and most ragged batches have a new shape.
# A kernel takes under a millisecond to make. Both read these at their first product, and offer Python no other switch.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "128")
os.environ.setdefault("LRU_CACHE_CAPACITY", "128")


def has_onednn(dtype: torch.dtype) -> bool:
    if not torch.backends.mkldnn.is_available() or platform.machine().lower() not in ("x86_64", "amd64"):
        return False
    if dtype == torch.bfloat16:
        return torch.ops.mkldnn._is_mkldnn_bf16_supported()
    return dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_fp16_supported()


class PackedLinear:
    """`x @ weight.T + bias`, multiplied in `dtype` and returned in the type of `x`."""

    def __init__(
        self, weight: Tensor, bias: Tensor | None, dtype: torch.dtype, activation: tuple[str, str] = _NO_ACTIVATION
    ) -> None:
        self._dtype, self._activation = dtype, activation
        self._bias = None if bias is None else bias.detach().to(dtype)
        self._weight = weight.detach().to(dtype)
        if has_onednn(dtype):
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, _USUAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        if not self._weight.is_mkldnn:
            return nn.functional.linear(x.to(self._dtype), self._weight, self._bias).to(x.dtype)
        name, variant = self._activation
        product = torch.ops.mkldnn._linear_pointwise(x.to(self._dtype), self._weight, self._bias, name, [], variant)
        return product.to(x.dtype)


def speed_up(model: nn.Module, dtype: torch.dtype = torch.float32) -> None:
    """Make an fp32 model's linear layers multiply in `dtype`, on prepacked weights. It can no longer be trained."""
    free_weights = getattr(getattr(model, "config", None), "model_type", None) in _CALLS_ITS_LAYERS
    for block in list(model.modules()):
        for name, layer in list(block.named_children()):
            if type(layer) not in (nn.Linear, Conv1D):
                continue
            weight = layer.weight.T if isinstance(layer, Conv1D) else layer.weight
            activation = _take_activation(block, name) if has_onednn(dtype) else _NO_ACTIVATION
            layer.forward = PackedLinear(weight, layer.bias, dtype, activation)  # type: ignore[arg-type]
            if free_weights:
                del layer.weight


def _take_activation(block: nn.Module, layer: str) -> tuple[str, str]:
    """Remove the activation that follows `layer`, if oneDNN can apply it while the product is still in registers."""
    activated, attribute = _ACTIVATED.get(type(block).__name__, ("", ""))
    found = _ONEDNN_ACTIVATIONS.get(type(getattr(block, attribute)).__name__) if layer == activated else None
    if found:
        setattr(block, attribute, nn.Identity())
    return found or _NO_ACTIVATION
