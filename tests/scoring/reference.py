"""The figures by their definitions, from whole logits."""

import numpy as np
import torch


def plain_figures(logits, targets, reference_logits=None):
    """Rows: log-probability, rank, mean, variance."""
    logs = logits.log_softmax(-1)
    weights = (logits if reference_logits is None else reference_logits).softmax(-1)
    logprob = logs.gather(1, targets[:, None])
    finite = logs.masked_fill(weights == 0, 0)
    mean = (weights * finite).sum(1, keepdim=True)
    variance = (weights * (finite - mean) ** 2).sum(1)
    return torch.stack([f.double() for f in (logprob[:, 0], (logs > logprob).sum(1) + 1, mean[:, 0], variance)]).numpy()


def errors(found, expected):
    """Absolute below 1 and relative above."""
    return np.abs(np.asarray(found, np.float64) - expected) / np.maximum(np.abs(expected), 1)


def assert_figures(found, logits, targets, reference_logits=None, tolerance=0.002):
    found = np.stack([np.asarray(figure, np.float64) for figure in found])
    expected = plain_figures(logits, targets, reference_logits)
    assert found.shape == expected.shape
    assert errors(found, expected)[[0, 2, 3]].max(initial=0) <= tolerance
    # A rank may differ only by the logits that all but tie with the target's.
    own = logits.gather(1, targets[:, None])
    assert ((logits > own + tolerance / 4).sum(1).numpy() + 1 <= found[1]).all()
    assert (found[1] <= (logits >= own - tolerance / 4).sum(1).numpy()).all()
