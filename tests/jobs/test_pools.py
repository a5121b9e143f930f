import os

import pytest

from untamper.errors import UntamperError
from untamper.jobs import open_pool


@pytest.mark.parametrize("processes", [1, 2])
def test_results_come_in_order_and_the_input_is_read_as_needed(processes):
    numbers = iter(range(-50, 0))
    with open_pool(processes) as pool:
        results = pool.map(abs, numbers)
        assert next(results) == 50
        assert next(numbers) < -40
        assert list(results)[-3:] == [3, 2, 1]


def test_a_dead_process_is_reported():
    with pytest.raises(UntamperError, match="a worker process died"), open_pool(2) as pool:
        list(pool.map(os._exit, [1]))
