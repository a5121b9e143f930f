"""SIR's small network, which gives like contexts like outputs and leaves every output balanced. It holds no key."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

SLOTS = 300
_HIDDEN = 500
_STEPS = 600
_BATCH = 128
_LEARNING_RATE = 1e-3
_SHARPNESS = 20
_LEAST_OUTPUT = 0.05


class Network(nn.Module):
    centre: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.first = nn.Linear(width, _HIDDEN)
        self.middle = nn.ModuleList(nn.Linear(_HIDDEN, _HIDDEN) for _ in range(2))
        self.last = nn.Linear(_HIDDEN, SLOTS)

    def forward(self, contexts: Tensor) -> Tensor:
        states = self.first(contexts - self.centre)
        for layer in self.middle:
            states = states + layer(states).relu()
        return self.last(states)

    @torch.inference_mode()
    def favoured(self, contexts: NDArray[np.float32]) -> NDArray[np.bool_]:
        """The slots that each context raises. The paper's tanh(1000 u) is this sign, to within rounding."""
        outputs = self(torch.from_numpy(contexts))
        return (outputs > outputs.mean(1, keepdim=True)).numpy()


def train_network(contexts: NDArray[np.float32]) -> Network:
    """The paper's three losses, over all pairs in a batch and with Adam, in a hundredth of its steps."""
    inputs = torch.from_numpy(contexts)
    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(0)
        network = Network(inputs.shape[1])
        network.centre = inputs.mean(0)
        median = _cosines(inputs[torch.randperm(len(inputs))[:1000]]).median()
        optimizer = torch.optim.AdamW(network.parameters(), _LEARNING_RATE, fused=True)
        schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, _STEPS)
        for _ in range(_STEPS):
            batch = inputs[torch.randint(len(inputs), (_BATCH,))]
            optimizer.zero_grad()
            _loss(network(batch), (_SHARPNESS * (_cosines(batch) - median)).tanh()).backward()
            optimizer.step()
            schedule.step()
    return network


def _loss(outputs: Tensor, wanted: Tensor) -> Tensor:
    unlike = (_cosines(outputs) - wanted).abs().mean()
    unbalanced = outputs.mean(0).square().sum() + outputs.mean(1).square().sum()
    undecided = (_LEAST_OUTPUT - outputs.abs()).relu()
    return unlike + 0.1 * unbalanced + undecided.sum() / undecided.count_nonzero().clamp(min=1)


def _cosines(vectors: Tensor) -> Tensor:
    units = nn.functional.normalize(vectors)
    return units @ units.T
