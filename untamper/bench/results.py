"""The `results.json` that every bench command writes."""

import platform
from collections.abc import Mapping, Sequence
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import orjson

from untamper.files.writing import write_whole

_RECORDED_PACKAGES = {"untamper", "numpy", "torch", "transformers", "triton", "wordfreq", "aiohttp", "disarm"}


def write_results(out: Path, settings: Mapping[str, Any], seed: int, rows: Sequence[Any]) -> Path:
    """Write the run's settings, seed, versions and rows (dicts or dataclasses), and return the file's path."""
    versions = {found.name: found.version for found in distributions() if found.name in _RECORDED_PACKAGES}
    results = {
        "settings": settings,
        "seed": seed,
        "versions": {"python": platform.python_version(), **dict(sorted(versions.items()))},
        "rows": rows,
    }
    path = out / "results.json"
    write_whole(path, orjson.dumps(results, default=str, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY))
    return path
