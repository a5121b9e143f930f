import numpy as np
import pytest
from sklearn.metrics import roc_curve

from untamper.bench.metrics import Bootstrap
from untamper.bench.watermarks.plan import CLEAN, CONFIGURATIONS, Case, Settings
from untamper.bench.watermarks.rows import Change, make_rows, true_positives_at
from untamper.bench.watermarks.scores import Scored


def test_true_positives_are_read_off_the_roc_curve():
    human, machine = np.random.default_rng(0).normal([[0], [2]], size=(2, 300)).round(1)
    sources = list(map(str, range(300)))
    false, true, _ = roc_curve([0] * 300 + [1] * 300, [*human, *machine], drop_intermediate=False)
    scores = (Bootstrap(sources, 0).weigh(sources, values.tolist()) for values in (human, machine))
    assert true_positives_at(*scores, 0.01)[0] == pytest.approx(true[false <= 0.01].max())


def test_the_threshold_comes_from_validation_and_abstaining_counts_as_a_miss():
    scored = Scored(human=[0, 0, 0, 6, 1, 4], machine=[9, 9, None, 2, 6, 7])  # The last two put the threshold at 5.
    change = Change([1.0] * 4, [1.0] * 4)
    [row] = make_rows({"none": {(CLEAN, "kgw"): scored}}, {(CLEAN, "kgw"): change}, "abcd", Settings(defenses=()))
    assert (row.auroc, row.accuracy, row.fpr, row.abstained) == (11 / 16, 5 / 8, 1 / 4, 1 / 4)
    assert row.f1 == pytest.approx(4 / 7)


def test_stand_ins_are_named_unless_the_models_are_the_papers():
    assert "summarizing before translating" in Settings().stand_ins(Case("clsa", "es"))
    paper = Settings(languages=CONFIGURATIONS["paper"].languages, models=CONFIGURATIONS["paper"].models)
    assert len(paper.cases) == 4 + 4 * 5
    assert not any(map(paper.stand_ins, paper.cases))
