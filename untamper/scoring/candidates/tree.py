"""Scores many variants of a passage, running each token that they share once, however many rounds they arrive in."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from transformers import AttentionInterface

from untamper.errors import UntamperError
from untamper.scoring.candidates.precision import fastest_precision
from untamper.scoring.head import SLICE
from untamper.scoring.loading import find_device, find_dtype, tokenize
from untamper.scoring.model import LanguageModel
from untamper.scoring.packing import enable_packing

ROOT = 0
_ATTENTION = "untamper_tree"

# Tokens, and the node that they follow.
Path = tuple[int, Sequence[int]]


class Tree:
    """Each node is a token that follows its parent. A node that has been run knows the chance of any next token."""

    def __init__(self, model: "TreeModel") -> None:
        self._head = model.head
        self._children: dict[tuple[int, int], int] = {}
        self.tokens, self.depths, self._parents = [model.bos], [0], [ROOT]
        self._sees = np.zeros((0, 0), bool)
        self.memory: dict[int, tuple[Tensor, Tensor]] = {}  # Keys and values, by layer.
        self.states = self.log_totals = torch.empty(0, device=model.device)

    def grow(self, node: int, tokens: Sequence[int]) -> int:
        """The node at the end of this path. Any that are new wait for the next `TreeModel.run`."""
        for token in tokens:
            child = self._children.setdefault((node, token), len(self.tokens))
            if child == len(self.tokens):
                self.tokens.append(token)
                self.depths.append(self.depths[node] + 1)
                self._parents.append(node)
            node = child
        return node

    @torch.inference_mode()
    def read(self, paths: Sequence[Path]) -> list[list[float]]:
        """The log-probability of each token of each path, up to and including the first that leaves the tree."""
        edges, ends = [], [0]
        for node, tokens in paths:
            for token in tokens:
                edges.append((node, token))
                node = self._children.get((node, token), ROOT)
                if node == ROOT:
                    break
            ends.append(len(edges))
        nodes, targets = torch.tensor(edges, dtype=torch.int64, device=self.states.device).reshape(-1, 2).T
        values = (self._head.logits_of(self.states[nodes], targets) - self.log_totals[nodes]).tolist()
        return [values[start:end] for start, end in pairwise(ends)]

    def mask_new_nodes(self) -> Tensor:
        """An attention mask that shows each new node itself and its ancestors."""
        done = len(self._sees)
        self._sees = sees = np.pad(self._sees, (0, len(self.tokens) - done))
        for node in range(done, len(self.tokens)):
            sees[node] = sees[self._parents[node]]
            sees[node, node] = True
        return torch.from_numpy(np.where(sees[done:], np.float32(0), np.float32(-np.inf))).to(self.states.device)


class _Part(NamedTuple):
    tree: Tree
    rows: slice
    mask: Tensor


class TreeModel:
    """A causal language model with a byte-level tokenizer. Threads may share it, each with its own trees."""

    def __init__(self, name: str) -> None:
        self.device = find_device("auto")
        model = LanguageModel(name, find_dtype(fastest_precision()), self.device)
        if not model.fused or not enable_packing(model.network):
            raise UntamperError(f"{name!r} cannot rank repairs: use a GPT-2, GPT-NeoX, Llama or Qwen model")
        AttentionInterface.register(_ATTENTION, _attend)
        model.network.set_attn_implementation(_ATTENTION)
        self._network, self._tokenizer, self.head, self.bos = model.network, model.tokenizer, model.head, model.bos

    def encode(self, pieces: Sequence[str]) -> list[list[int]]:
        return tokenize(self._tokenizer, pieces, add_special_tokens=False).input_ids

    @torch.inference_mode()
    def run(self, trees: Sequence[Tree]) -> None:
        """Run the new nodes of all the trees, as one batch."""
        trees = [tree for tree in trees if len(tree.tokens) > len(tree.states)]
        if not trees:
            return
        new = [(tree.tokens[len(tree.states) :], tree.depths[len(tree.states) :]) for tree in trees]
        bounds = pairwise(accumulate((len(tokens) for tokens, _ in new), initial=0))
        parts = [_Part(tree, slice(*rows), tree.mask_new_nodes()) for tree, rows in zip(trees, bounds, strict=True)]
        tokens, depths = torch.from_numpy(np.concatenate(new, axis=1)).to(self.device)[:, None]
        output = self._network(
            tokens, attention_mask=torch.ones_like(tokens), position_ids=depths, parts=parts, use_cache=False
        )
        states = output.last_hidden_state[0]
        slices = range(-(-self.head.vocabulary // SLICE))
        log_totals = torch.stack([self.head.logits(states, index).logsumexp(1) for index in slices]).logsumexp(0)
        for tree, rows, _ in parts:
            tree.states = torch.cat([tree.states, states[rows].float()])
            tree.log_totals = torch.cat([tree.log_totals, log_totals[rows]])


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _: Any, *, parts: list[_Part], scaling: float, **__: Any
) -> tuple[Tensor, None]:
    outputs = []
    for tree, rows, mask in parts:
        keys, values = key[:, :, rows], value[:, :, rows]
        if earlier := tree.memory.get(module.layer_idx):
            keys, values = torch.cat([earlier[0], keys], 2), torch.cat([earlier[1], values], 2)
        tree.memory[module.layer_idx] = keys, values
        output = torch.nn.functional.scaled_dot_product_attention(
            query[:, :, rows], keys, values, mask.to(query.dtype), scale=scaling, enable_gqa=True
        )
        outputs.append(output.transpose(1, 2))
    return torch.cat(outputs, dim=1), None
