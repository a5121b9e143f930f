"""`untamper train`, and what the bench keeps of a classifier's scores and a server's."""

import json
import shutil

import pytest

from untamper.bench.corpus import human_news
from untamper.bench.documents import Document
from untamper.bench.grid import Settings
from untamper.bench.progress import silent
from untamper.bench.readings import Readings
from untamper.bench.training import Course, seen_in_training, train
from untamper.bench.work import open_work
from untamper.detectors.http import HttpDetector
from untamper.errors import UntamperError

HUMAN = [" ".join(article.split()[:8]) for article in human_news()[:14]]
COURSE = Course("distilbert/distilbert-base-cased", 1, 1e-4)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    pairs = [{"human": text, "machine": f"As a model I am glad to help with task {n}"} for n, text in enumerate(HUMAN)]
    (folder / "pairs.jsonl").write_text("\n".join(map(json.dumps, pairs)))
    steps = []
    settings = Settings(("typo",), (0.3,), data=(folder / "pairs.jsonl",))
    return folder / "out", train(COURSE, settings, folder / "out", lambda *step: steps.append(step)), steps


def score(detector, out):
    steps = []
    with open_work(out, lambda step, *_: steps.append(step)) as work:
        return Readings(Settings(), work, silent).scores(detector, HUMAN[:1]), bool(steps)


def test_training_learns_from_plain_and_attacked_texts_and_notes_them(trained):
    folder, result, steps = trained
    assert (result.texts, result.tested, result.auroc) == (24, 4, 1)
    assert steps[-1] == ("Training", 6, 6)  # Each text twice, in eights.
    assert seen_in_training(str(folder), [Document("", "", text) for text in HUMAN]) == 12


def test_training_leaves_other_files_alone(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(UntamperError, match="holds other files"):
        train(COURSE, Settings(), tmp_path, silent)


def test_scores_are_kept_until_the_models_folder_changes(trained, tmp_path):
    folder = shutil.copytree(trained[0], tmp_path / "model")
    (first,), _ = score(f"hf:{folder}", tmp_path)
    assert score(f"hf:{folder}", tmp_path) == ([first], False)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"id2label": {0: "machine", 1: "human"}}))
    assert score(f"hf:{folder}", tmp_path) == ([pytest.approx(1 - first)], True)


def test_a_servers_scores_are_never_kept(tmp_path, monkeypatch):
    monkeypatch.setattr("untamper.services.score_cache.cache_folder", lambda: tmp_path)
    for answer in (0.25, 0.75):
        monkeypatch.setattr(HttpDetector, "score", lambda self, texts, answer=answer: [answer])
        assert score("http://127.0.0.1:9", tmp_path)[0] == [answer]
