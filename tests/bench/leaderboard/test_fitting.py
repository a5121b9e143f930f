"""The ensemble's fit, and MAUVE."""

from types import SimpleNamespace

import numpy as np
import pytest

from untamper.bench.documents import Document
from untamper.bench.leaderboard.ensemble import Fitter, fit_weights
from untamper.bench.leaderboard.mauve import area, mauve
from untamper.bench.trials import Trial
from untamper.detectors import DetectorSettings, load_detector
from untamper.errors import UntamperError


def test_a_detector_that_points_the_wrong_way_gets_no_weight():
    human = np.random.default_rng(0).normal(size=(200, 2))
    good, reversed_ = fit_weights("model", ["good", "reversed"], human, [human + np.array([2, -2])]).members.values()
    assert good.weight > 1 and reversed_.weight == 0


def test_a_text_is_judged_by_a_fit_that_saw_neither_its_attack_nor_its_source():
    def side(name):
        return [Document(f"{name} {number}", str(number), f"{name} {number}") for number in range(30)]

    attacks = ["typo", "typo:swap", "span+typo", "adaptive", "span"]
    trials = [Trial(name, 0.1, side("human"), side("machine"), side(name), [], []) for name in attacks]
    read = []
    readings = SimpleNamespace(score_of=lambda text, *_: read.append(text) or len(text))
    Fitter(trials, ["length"], "model", readings).judge("typo", None).score(side("typo")[7], "none")
    names, sources = zip(*(text.split() for text in read[:-1]), strict=True)
    assert set(names) == {"human", "machine", "span"} and "7" not in sources and len(set(sources)) > 15


def test_the_shipped_ensemble_loads_and_another_file_is_refused(tmp_path):
    assert sum(member.weight > 0 for member in load_detector("ensemble", DetectorSettings()).fit.members.values()) > 1
    (tmp_path / "fit.json").write_text("[]")
    with pytest.raises(UntamperError, match="not an ensemble"):
        load_detector(f"ensemble:{tmp_path}/fit.json", DetectorSettings())


def test_mauve_is_one_for_like_texts_and_near_zero_for_unlike_ones():
    first, second = np.random.default_rng(0).normal(size=(2, 100, 8))
    assert mauve(first, first) == pytest.approx(1) and mauve(first, second) > 0.8 > 0.05 > mauve(first, second + 9)
    assert mauve(first[:2], second) is None
    # With no overlap the curve is (t^5, (1 - t)^5), whose area is 5 B(5, 6).
    assert area(np.array([1.0, 0]), np.array([0, 1.0])) == pytest.approx(1 / 252, rel=0.05)
