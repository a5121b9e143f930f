import json

import pytest

from untamper.bench.data import load_corpus
from untamper.errors import UntamperError

HUMAN = {"text": "a", "label": "human"}


def write(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def test_ascii_whitespace_is_equalized_but_attacked_text_loads_unchanged(tmp_path):
    records = [
        {"text": " a\n\nb\u00a0c ", "label": "Human"},
        {"text": "d\r\n\te", "label": "machine", "attack": "none"},
        {"text": "f  \u2002g\n", "attack": "spaces", "original": "f\ng"},
    ]
    corpus = load_corpus([write(tmp_path / "a.jsonl", records)], None, 0)
    assert [corpus.human[0].text, corpus.machine[0].text] == ["a b\u00a0c", "d e"]
    assert [(document.text, document.original) for document in corpus.attacked["spaces"]] == [("f  \u2002g\n", "f g")]


@pytest.mark.parametrize(
    ("pairs", "limit", "measured", "held_out"),
    [(90, None, 60, 30), (90, 5, 5, 20), (30, None, 30, 0), (30, 10, 10, 20)],
)
def test_pairs_stay_together_and_apart_from_the_held_out(tmp_path, pairs, limit, measured, held_out):
    write(tmp_path / "a.jsonl", [{"human": f"h{index}", "machine": f"m{index}"} for index in range(pairs)])
    corpus = load_corpus([tmp_path], limit, 0)
    human, machine, apart = ({d.source for d in group} for group in (corpus.human, corpus.machine, corpus.held_out))
    assert human == machine and not human & apart
    assert (len(human), len(apart)) == (measured, held_out)


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([], "no human or machine text"),
        ([HUMAN], "no machine text"),
        ([{"text": "a", "attack": "typo"}], "no human text"),
        ([HUMAN, {"text": "b", "label": 1}], 'line 2: "label" must be'),
        ([{"text": 5, "label": "human"}], '"text" is not a string'),
        ([{"body": "a"}], 'expected "text" and "label"'),
        ([HUMAN | {"attack": "typo"}], "only machine text"),
    ],
)
def test_bad_data_names_the_cause(tmp_path, records, message):
    with pytest.raises(UntamperError, match=message):
        load_corpus([write(tmp_path / "a.jsonl", records)], None, 0)


def test_the_public_files_load(public_data):
    corpus = load_corpus([public_data / "paired", public_data / "attacked"], 50, 0)
    assert len(corpus.human) == len(corpus.machine) == 50 <= len(corpus.held_out)
    assert {"humanizer_humbot", "paraphrase_dipper", "outfox_adversarial_prompt"} <= set(corpus.attacked)
    assert any("\u2002" in document.text for document in corpus.attacked["humanizer_humbot"])
    assert not any("\n" in document.text for document in corpus.machine)
