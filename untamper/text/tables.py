"""The tables that scripts/generate_unicode_tables.py writes."""

from functools import cache
from pathlib import Path
from typing import Any

import orjson


@cache
def load_table(name: str) -> dict[str, Any]:
    return orjson.loads((Path(__file__).parent / "data" / f"{name}.json").read_bytes())


def code_ranges(flips: list[int]) -> list[range]:
    """A stored set of characters, which is the list of code points where membership flips."""
    return list(map(range, flips[::2], flips[1::2]))
