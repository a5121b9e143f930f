import pytest

from untamper.scoring import Scorer
from untamper.scoring.candidates import tree
from untamper.scoring.candidates.tree import ROOT, Tree, TreeModel

MODEL = "HuggingFaceTB/SmolLM2-135M"


def test_branches_grown_in_rounds_score_as_whole_texts_do(monkeypatch):
    monkeypatch.setattr(tree, "fastest_precision", lambda: "fp32")
    model = TreeModel(MODEL)
    texts = ["The cat sat on the mat.", "The cat ran to the door.", "The dog sat on the mat.", "Rain fell all day."]
    rows = model.encode(texts)
    trees = [Tree(model), Tree(model)]
    owners = [trees[0], trees[0], trees[0], trees[1]]
    for round_ in ([0], [1, 3], [2]):
        for index in round_:
            owners[index].grow(ROOT, rows[index][:-1])
        model.run(trees)
    assert len(trees[0].tokens) == 1 + 6 + 4 + 5
    for owner, row, stats in zip(owners, rows, Scorer(MODEL).score(texts), strict=True):
        assert owner.read([(ROOT, row)])[0] == pytest.approx(stats.logprob.tolist(), abs=1e-3)
    assert len(trees[1].read([(ROOT, rows[0])])[0]) == 1
