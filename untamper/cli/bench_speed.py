"""`bench speed`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table

from untamper.bench.results import write_results
from untamper.bench.speed import PARTS, SpeedRow, SpeedSettings


def speed(
    part: Annotated[list[str] | None, typer.Option(help="cleaning, proxy or scorer. Repeat it; default: all.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Texts or requests for each case.")] = None,
    seed: Annotated[int, typer.Option(help="Seed for the texts and attacks.")] = 0,
    data: Annotated[Path | None, typer.Option(help="JSONL with text and lang, to time cleaning on.")] = None,
    out: Annotated[Path, typer.Option(help="Folder for results.json.")] = Path("bench-results/speed"),
) -> None:
    """Time the cleaner, the proxy and the scorer beside the peers that are installed."""
    settings = SpeedSettings(limit, seed, data)
    measures = {name: PARTS.load(name) for name in part or PARTS.names()}
    console = Console(markup=False)
    rows = []
    for name, measure in measures.items():
        with console.status(f"Timing {name}"):
            measured = measure(settings)
        console.print(_table(name, measured))
        rows += measured
    console.print(f"Wrote {write_results(out, {'parts': list(measures), **asdict(settings)}, seed, rows)}")


def _table(title: str, rows: list[SpeedRow]) -> Table:
    table = Table("case", "contender", "speed", "ratio", "details", title=title)
    for row in rows:
        ratio = "" if row.ratio is None else f"{row.ratio:.2f}x {row.baseline}"
        details = ", ".join(f"{k} {v if isinstance(v, str) else format(v, '.4g')}" for k, v in row.details.items())
        table.add_row(row.case, row.contender, f"{row.speed:,.1f} {row.unit}", ratio, details)
    return table
