import numpy as np
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from untamper.scoring.packing import pack


def test_rows_that_start_alike_share_tokens():
    packed = pack([np.array(row) for row in ([1, 2, 3], [1, 2, 4], [1, 5])])
    assert packed.tokens.tolist() == [[1, 2, 3, 4, 5]]
    assert packed.positions.tolist() == [[0, 1, 2, 2, 1]]


# Runs of one token make long rows with long common prefixes.
runs = st.lists(st.tuples(st.integers(0, 1), st.sampled_from([1, 2, 40])), min_size=1, max_size=4)


@example([[(0, 600)], [(0, 70), (1, 600)], [(1, 2)]], True)
@given(st.lists(runs, min_size=1, max_size=12), st.booleans())
def test_each_token_sees_its_own_prefix_and_nothing_else(all_runs, in_order):
    rows = [[token for token, count in row for _ in range(count)] for row in all_runs]
    rows = sorted(rows) if in_order else rows
    tokens, positions, groups, places = pack([np.array(row) for row in rows])
    everything, seen = torch.arange(tokens.numel()), []
    for queries, keys, mask in groups:
        visible = torch.ones(2 * [queries.stop - queries.start]).tril().bool() if mask is None else mask == 0
        seen += [everything[keys][line].tolist() for line in visible]
    for row, place in zip(rows, places, strict=True):
        assert tokens[0, place].tolist() == row
        assert positions[0, place].tolist() == list(range(len(row)))
        assert [seen[token] for token in place] == [place[: index + 1].tolist() for index in range(len(row))]
