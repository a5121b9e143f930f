from itertools import pairwise

import pytest

from tests.defenses.test_grammar import DAMAGED, RESTORED
from untamper import clean
from untamper.errors import UntamperError
from untamper.scoring import Scorer


def test_a_fixed_share_deletes_the_least_likely_tokens():
    text = "The quick brown fox jumps over the lazy dog, and the quick brown fox jumps over the lazy uranium."
    (stats,) = Scorer().score([text])
    assert len(stats) == 21
    assert clean(text, "mask:7%").text == text.replace(" uranium", "")
    assert clean(text, "mask:4%").edits == []


def test_the_default_deletes_nothing_from_sound_text_and_a_token_for_each_typo():
    assert clean(RESTORED + "Ask Okonjo about the xylophone.", "mask").edits == []
    assert clean("Съешь же ещё этих мягких французских булок.", "mask").edits == []
    edits = clean(DAMAGED, "mask").edits
    assert 1 <= len(edits) <= 4 and {(edit.replacement, edit.defense) for edit in edits} == {("", "mask")}


def test_tokens_that_share_a_character_give_one_edit():
    edits = clean("🧿🪬🫠 ༺𓀀༻", "mask:90%").edits
    assert edits and all(a.end < b.start for a, b in pairwise(edits))


@pytest.mark.parametrize("kind", ["0.07", "100%", "many"])
def test_a_share_must_be_a_percentage(kind):
    with pytest.raises(UntamperError, match="such as 7%"):
        clean("text", f"mask:{kind}")
