"""GPT-2 and T5 a token at a time on a CPU: the models' own layers, around a faster attention."""

from collections.abc import Sequence
from typing import Any, Protocol

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from untamper.generation.attention import Memory
from untamper.scoring.batching import BATCH_TOKENS


class Decoder(Protocol):
    ids: Tensor  # What the output starts with: the prompts, or the decoder's first token.

    def step(self, texts: Tensor, tokens: Tensor, place: int) -> Tensor:
        """The logits that follow `tokens`, which are at `place` in the outputs of these texts."""


def start_decoder(model: Any, ids: Tensor, seen: Tensor, new_tokens: int) -> Decoder | None:
    """None for the models and devices that are left to transformers' `generate`."""
    decoder: Any = {"gpt2": _Gpt2, "t5": _T5, "mt5": _T5}.get(model.config.model_type)
    if decoder is None or model.device.type != "cpu":
        return None
    # `speed_up` leaves the precision that it multiplies in with each layer.
    is_exact = getattr(model.lm_head.forward, "_dtype", torch.float32) == torch.float32
    return decoder(model, ids, seen, new_tokens, torch.float32 if is_exact else torch.float16)


class _Gpt2:
    def __init__(self, model: Any, ids: Tensor, seen: Tensor, new_tokens: int, dtype: torch.dtype) -> None:
        self.ids, self._body, self._head = ids, model.transformer, model.lm_head
        config, length = model.config, ids.shape[1] + new_tokens
        self._heads, width = config.n_head, config.n_embd // config.n_head
        self._scales = [
            (width**-0.5 if config.scale_attn_weights else 1) / (layer + 1) ** config.scale_attn_by_inverse_layer_idx
            for layer in range(config.n_layer)
        ]
        self._memory = Memory(config.n_layer, len(ids), self._heads, width, length, dtype)
        seen = torch.nn.functional.pad(seen, (0, new_tokens), value=1)
        self._positions, self._mask = (seen.cumsum(1) - 1).clamp(min=0), _as_bias(seen)
        if ids.shape[1] > 1:
            for texts in _slices(ids):
                self._read_prompts(texts, ids[texts, :-1])

    def _read_prompts(self, texts: slice, ids: Tensor) -> None:
        length = ids.shape[1]
        states = self._body.wte(ids) + self._body.wpe(self._positions[texts, :length])
        mask = self._mask[texts, :, None, :length] + torch.full((length, length), -torch.inf).triu(1)
        for layer, block in enumerate(self._body.h):
            parts = block.attn.c_attn(block.ln_1(states)).chunk(3, -1)
            queries, keys, values = _by_head(parts, self._heads)
            self._memory.fill(layer, texts, keys, values)
            attended = scaled_dot_product_attention(queries, keys, values, mask, scale=self._scales[layer])
            states = self._finish(block, states, attended.transpose(1, 2).flatten(2))

    def step(self, texts: Tensor, tokens: Tensor, place: int) -> Tensor:
        states = self._body.wte(tokens) + self._body.wpe(self._positions[texts, place])
        mask = self._mask[texts, :, : place + 1]
        self._memory.select(texts, place + 1)
        for layer, block in enumerate(self._body.h):
            queries, keys, values = block.attn.c_attn(block.ln_1(states)).chunk(3, -1)
            self._memory.store(layer, keys, values)
            states = self._finish(block, states, self._memory.attend(layer, queries * self._scales[layer], mask))
        return self._head(self._body.ln_f(states))

    @staticmethod
    def _finish(block: Any, states: Tensor, attended: Tensor) -> Tensor:
        states = states + block.attn.c_proj(attended)
        return states + block.mlp(block.ln_2(states))


class _T5:
    def __init__(self, model: Any, ids: Tensor, seen: Tensor, new_tokens: int, dtype: torch.dtype) -> None:
        config, self._body, self._head = model.config, model.decoder, model.lm_head
        self.ids = torch.full((len(ids), 1), model.generation_config.decoder_start_token_id)
        self._scale = config.d_model**-0.5 if getattr(config, "scale_decoder_outputs", False) else 1.0
        shape = len(self._body.block), len(ids), config.num_heads, config.d_kv
        self._own, self._source = Memory(*shape, new_tokens, dtype), Memory(*shape, ids.shape[1], dtype)
        self._mask, self._lengths = _as_bias(seen), seen.sum(1)
        # The bias depends on distance alone, so the last position's serves every step.
        first = self._body.block[0].layer[0].SelfAttention
        self._bias = first.compute_bias(1, new_tokens, past_seen_tokens=new_tokens - 1)[:, :, 0]
        for texts in _slices(ids):
            length = int(self._lengths[texts].max())
            read = model.encoder(input_ids=ids[texts, :length], attention_mask=seen[texts, :length])[0]
            read = torch.nn.functional.pad(read, (0, 0, 0, ids.shape[1] - length))
            for layer, block in enumerate(self._body.block):
                cross = block.layer[1].EncDecAttention
                self._source.fill(layer, texts, *_by_head([cross.k(read), cross.v(read)], config.num_heads))

    def step(self, texts: Tensor, tokens: Tensor, place: int) -> Tensor:
        states = self._body.embed_tokens(tokens)
        longest = int(self._lengths[texts].max())
        mask, bias = self._mask[texts, :, :longest], self._bias[..., -place - 1 :]
        self._own.select(texts, place + 1)
        self._source.select(texts, longest)
        for layer, block in enumerate(self._body.block):
            first, second, feed_forward = block.layer
            own, cross, normed = first.SelfAttention, second.EncDecAttention, first.layer_norm(states)
            self._own.store(layer, own.k(normed), own.v(normed))
            states = states + own.o(self._own.attend(layer, own.q(normed), bias))
            states = states + cross.o(self._source.attend(layer, cross.q(second.layer_norm(states)), mask))
            states = feed_forward(states)
        return self._head(self._body.final_layer_norm(states) * self._scale)


def _as_bias(seen: Tensor) -> Tensor:
    """Finite, since a padding token has only padding to attend to."""
    return torch.where(seen.bool(), 0.0, -1e30)[:, None]


def _by_head(parts: Sequence[Tensor], heads: int) -> list[Tensor]:
    return [part.unflatten(-1, (heads, -1)).transpose(1, 2) for part in parts]


def _slices(ids: Tensor) -> list[slice]:
    count = max(BATCH_TOKENS["cpu"] // ids.shape[1], 1)
    return [slice(start, start + count) for start in range(0, len(ids), count)]
