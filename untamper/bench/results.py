"""The `results.json` and `report.html` that every bench command writes."""

import platform
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

import orjson

from untamper.bench.report import Block, Folded, render
from untamper.files.writing import write_whole

TIMED_ONLY = {"aiohttp", "disarm"}  # These bear on speeds, and on no other result.
_RECORDED_PACKAGES = {"untamper", "numpy", "torch", "transformers", "triton", "wordfreq", *TIMED_ONLY}


@cache
def versions() -> dict[str, str]:
    found = {package.name: package.version for package in distributions() if package.name in _RECORDED_PACKAGES}
    return {"python": platform.python_version(), **dict(sorted(found.items()))}


def write_results(
    out: Path,
    title: str,
    settings: Mapping[str, Any],
    seed: int,
    rows: Sequence[Any],
    blocks: Sequence[Block],
    more: Mapping[str, Any] | None = None,
) -> list[Path]:
    """Write the run's settings, seed, versions, rows (dicts or dataclasses) and `more`, and a report of `blocks`."""
    run = {"settings": settings, "seed": seed, "versions": versions()}
    results, report = out / "results.json", out / "report.html"
    write_whole(results, _json({**run, "rows": rows, **(more or {})}))
    write_whole(report, render(title, [*blocks, Folded("Settings and versions", _json(run).decode())]).encode())
    return [results, report]


def _json(value: Any) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_INDENT_2 | orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    return value._asdict() if hasattr(value, "_asdict") else str(value)
