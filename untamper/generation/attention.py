"""One query's attention to stored keys and values, on a CPU.

With one query for each text, attention is bound by memory, and torch's batched products spend most of their time in
setting up. Both of its products are weighted sums of stored rows, which `embedding_bag` computes at memory speed, from
half-precision tables and for any choice of texts. So finished texts leave the batch without anything being copied.
"""

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag

# Keys are stored transposed, this many positions to a row.
_BLOCK = 32


class Memory:
    """The keys and values of every layer, with room for `capacity` positions of each text."""

    def __init__(self, layers: int, texts: int, heads: int, width: int, capacity: int, dtype: torch.dtype) -> None:
        blocks = _blocks(capacity)
        self._keys = torch.empty(layers, blocks, texts, heads, width, _BLOCK, dtype=dtype)
        self._values = torch.empty(layers, blocks, texts, heads, _BLOCK, width, dtype=dtype)
        self._cells = torch.arange(blocks * texts * heads, dtype=torch.int32).view(blocks, texts, heads)
        self._width = width

    def fill(self, layer: int, texts: slice, keys: Tensor, values: Tensor) -> None:
        """The first positions of these texts, from tensors of shape (text, head, position, width)."""
        for block, (part, other) in enumerate(zip(keys.split(_BLOCK, 2), values.split(_BLOCK, 2), strict=True)):
            self._keys[layer, block, texts, :, :, : part.shape[2]] = part.mT
            self._values[layer, block, texts, :, : part.shape[2]] = other

    def select(self, texts: Tensor, length: int) -> None:
        """Until the next call, work on these texts and their first `length` positions."""
        self._texts, self._length = texts, length
        cells = self._cells[: _blocks(length), texts].permute(1, 2, 0)[..., None]
        self._key_rows = (cells * self._width + torch.arange(self._width, dtype=torch.int32)).flatten(0, 2)
        value_rows = cells * _BLOCK + torch.arange(_BLOCK, dtype=torch.int32)
        self._value_rows = value_rows.flatten(2)[..., :length].flatten(0, 1).contiguous()

    def store(self, layer: int, keys: Tensor, values: Tensor) -> None:
        """The last of the selected positions."""
        block, place = divmod(self._length - 1, _BLOCK)
        shape, dtype = (len(keys), -1, self._width), self._keys.dtype
        self._keys[layer, block, :, :, :, place].index_put_((self._texts,), keys.reshape(shape).to(dtype))
        self._values[layer, block, :, :, place].index_put_((self._texts,), values.reshape(shape).to(dtype))

    def attend(self, layer: int, queries: Tensor, bias: Tensor) -> Tensor:
        """`queries` are already scaled, and `bias` broadcasts to (text, head, position)."""
        count, dtype = len(queries), self._keys.dtype
        spread = queries.to(dtype).reshape(-1, 1, self._width).expand(-1, _blocks(self._length), -1)
        scores = _weighted_sums(self._keys[layer], self._key_rows, spread)
        scores = scores.view(count, -1, _blocks(self._length) * _BLOCK)[..., : self._length]
        weights = (scores + bias).softmax(-1).to(dtype)
        return _weighted_sums(self._values[layer], self._value_rows, weights).view(count, -1).float()


def _weighted_sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    return embedding_bag(rows, table.flatten(0, -2), mode="sum", per_sample_weights=weights.reshape(rows.shape))


def _blocks(positions: int) -> int:
    return -(-positions // _BLOCK)
