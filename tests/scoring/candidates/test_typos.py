import subprocess
import sys
from random import Random

import pytest

from untamper.attacks import Sample, load_attack
from untamper.bench.corpus import human_news
from untamper.scoring.candidates.patch import Typos
from untamper.scoring.candidates.slips import one_slip, sources


@pytest.mark.parametrize(
    ("written", "meant", "slip"),
    [("wofd", "word", "substitute"), ("wrd", "word", "delete"), ("worqd", "word", "insert"), ("wrod", "word", "swap")],
)
def test_a_word_is_among_the_sources_of_its_typo(written, meant, slip):
    assert one_slip(meant, written) == slip
    assert (f"({meant}),", slip) in {source[:2] for source in sources(f"({written}),")}


def test_words_that_are_equal_or_two_slips_apart_have_no_slip():
    assert [one_slip("word", other) for other in ["word", "wxrx", "wo", "wordxx", ""]] == [None] * 5


@pytest.mark.parametrize("rate", [0, 0.05, 0.2, 0.5])
def test_the_count_of_typos_is_near_the_truth(rate):
    attacked = [load_attack("typo")(Sample(text), rate, Random(0)) for text in human_news()[:10]]
    truth = sum(len(text.edits) for text in attacked)
    assert sum(Typos.of(text.text).expected for text in attacked) == pytest.approx(truth, rel=0.2, abs=2)


def test_counting_typos_loads_no_torch():
    code = "import sys, untamper.scoring.candidates.patch as p; p.Typos.of('a wrod'); sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
