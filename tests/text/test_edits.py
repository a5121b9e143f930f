from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from untamper.text.edits import Edit, OffsetMap, apply_edits, compose


def draw_edits(data, text):
    cuts = sorted(data.draw(st.lists(st.integers(0, len(text)), max_size=10)))
    spans = zip(cuts[::2], cuts[1::2], strict=False)
    return [Edit(start, end, data.draw(st.text("xyz", max_size=3))) for start, end in spans]


@settings(max_examples=500)
@given(st.text("abcdef", max_size=12), st.data())
def test_composed_edits_replay_to_the_last_text(original, data):
    text, edits = original, []
    for _ in range(3):
        step = draw_edits(data, text)
        text, edits = apply_edits(text, step), compose(edits, step, text)
        assert apply_edits(original, edits) == text
        assert all(left.start <= left.end <= right.start for left, right in pairwise(edits))


@given(st.text("abcdef", max_size=12), st.data())
def test_characters_map_back_in_order_and_untouched_ones_to_themselves(original, data):
    edits = draw_edits(data, original)
    text = apply_edits(original, edits)
    offsets = OffsetMap(edits, len(text))
    spans = [offsets.to_original(index, index + 1) for index in range(len(text))]
    assert spans == sorted(spans)
    for character, (start, end) in zip(text, spans, strict=True):
        assert original[start:end] == character or (start, end) in [edit[:2] for edit in edits]


def test_edits_that_only_touch_keep_their_own_defense():
    first, second = [Edit(1, 2, "", "one")], [Edit(1, 2, "x", "two")]
    assert compose(first, second, "ac") == [Edit(1, 2, "", "one"), Edit(2, 3, "x", "two")]


def test_a_span_outside_the_text_is_refused():
    with pytest.raises(ValueError, match="0:4"):
        OffsetMap([], 3).to_original(0, 4)


def test_edits_can_be_applied_to_a_part_of_the_text():
    assert apply_edits("one two three", [Edit(5, 6, "o")], 4, 7) == "too"
