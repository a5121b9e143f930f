"""What every local detector promises, and what a panel adds."""

import subprocess
import sys

import pytest

from untamper.detectors import Panel
from untamper.errors import UntamperError
from untamper.scoring import Scorer

NAMES = ["log-prob", "rank", "log-rank", "entropy", "lrr", "fast-detectgpt", "binoculars", "roberta"]
# The first is the opening of Moby-Dick, and the second is the kind of loop that greedy decoding falls into.
HUMAN = (
    "Whenever I find myself growing grim about the mouth; whenever it is a damp, drizzly November in my soul; "
    "whenever I find myself involuntarily pausing before coffin warehouses, and bringing up the rear of every "
    "funeral I meet; and especially whenever my hypos get such an upper hand of me"
)
MACHINE = "I'm not sure if it's a good idea to do this, but I'm going to do it. " * 3


@pytest.fixture(scope="module")
def panel():
    return Panel(NAMES)


@pytest.fixture(scope="module")
def scores(panel):
    return panel.score([HUMAN, "", MACHINE, "Yes", " \n\t" * 9, HUMAN])


@pytest.mark.parametrize("name", NAMES)
def test_higher_means_machine_and_short_texts_have_no_score(panel, scores, name):
    human, empty, machine, word, blank, again = scores[name]
    assert type(human) is float and machine > human == again
    assert empty is word is blank is None
    assert panel.detectors[name].score([MACHINE]) == [pytest.approx(machine, rel=2e-3, abs=1e-4)]
    assert panel.detectors[name].score([]) == []


def test_zero_shot_detectors_share_one_pass_over_distinct_texts(panel, monkeypatch):
    calls, score = [], Scorer.score
    monkeypatch.setattr(Scorer, "score", lambda self, texts: calls.append(texts) or score(self, texts))
    Panel(NAMES[:6]).score(["one text", "another", "one text"])
    assert calls == [["one text", "another"]]


@pytest.mark.parametrize("name", ["gltr", "hf", "roberta:huge", "binoculars:a", "fast-detectgpt:a+", "binoculars:a+a"])
def test_bad_names_are_refused_at_once(name):
    with pytest.raises(UntamperError):
        Panel(["log-rank", name])


def test_naming_detectors_loads_no_torch():
    program = f"import sys; from untamper.detectors import Panel; Panel({NAMES}); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", program], check=True)
