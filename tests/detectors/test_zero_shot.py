import math

import numpy as np
import pytest

from untamper.detectors import DetectorSettings, load_detector
from untamper.scoring import TokenStats

SETTINGS = DetectorSettings(min_tokens=2)


def stats(logprob, rank, mean, variance):
    count = len(rank)
    return TokenStats(np.arange(count), *map(np.array, (logprob, rank, mean, variance)), np.zeros((count, 2), int))


THREE = stats(logprob=[-1.0, -2.0, -6.0], rank=[1, 2, 9], mean=[-3.0, -4.0, -5.0], variance=[1.0, 1.0, 2.0])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("log-prob", -3),
        ("rank", -4),
        ("log-rank", -math.log(18) / 3),
        ("entropy", -4),
        ("lrr", 9 / math.log(18)),
        ("fast-detectgpt", 3 / 2),
        ("binoculars", -9 / 12),
    ],
)
def test_formulas(name, expected):
    detector = load_detector(name, SETTINGS)
    assert detector.judge(THREE) == pytest.approx(expected)
    assert math.isfinite(detector.judge(stats([0.0, 0.0], [1, 1], [0.0, 0.0], [0.0, 0.0])))


def test_some_of_the_tokens():
    detector = load_detector("log-prob", SETTINGS)
    assert detector.judge(THREE.select(THREE.rank < 9)) == -1.5
    assert detector.judge(THREE.select(THREE.rank < 2)) is None


@pytest.mark.parametrize(
    ("name", "models"),
    [
        ("rank:a", ("a", None)),
        ("fast-detectgpt", (SETTINGS.model, None)),
        ("fast-detectgpt:a+b", ("a", "b")),
        ("fast-detectgpt:a+a", ("a", None)),
        ("binoculars:a+b", ("a", "b")),
    ],
)
def test_the_kind_names_the_models(name, models):
    assert load_detector(name, SETTINGS).models == models
