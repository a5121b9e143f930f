"""`untamper detect`."""

from pathlib import Path
from typing import Annotated

import orjson
import typer
from rich.console import Console
from rich.table import Column, Table

from untamper.defenses import clean
from untamper.detectors import DetectorSettings, Panel
from untamper.files.reading import read_text

_DETECTORS = ["log-prob", "rank", "log-rank", "entropy", "roberta"]


def detect(
    file: Annotated[Path | None, typer.Argument(help="A UTF-8 text file. Default: standard input.")] = None,
    detector: Annotated[
        list[str] | None, typer.Option(help=f"Repeat it for several. Default: {', '.join(_DETECTORS)}.")
    ] = None,
    defenses: Annotated[str, typer.Option(help="A preset, or defenses joined by commas.")] = "unicode",
    model: Annotated[str, typer.Option(help="Language model for zero-shot detectors.")] = DetectorSettings.model,
    precision: Annotated[str, typer.Option(help="fp32 is exact; bf16 and fp16 can be faster.")] = "fp32",
    device: Annotated[str, typer.Option(help="auto, cpu or cuda[:N].")] = "auto",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON instead of a table.")] = False,
) -> None:
    """Score a text before and after cleaning. Higher means machine."""
    names = [name.strip() for listed in detector or _DETECTORS for name in listed.split(",")]
    panel = Panel(names, DetectorSettings(model=model, precision=precision, device=device))
    text = read_text(file)
    result = clean(text, defenses)
    scores = panel.score([text, result.text])
    if as_json:
        by_name = {name: {"before": before, "after": after} for name, (before, after) in scores.items()}
        print(orjson.dumps({"scores": by_name, "edits": len(result.edits), "tampered": result.tampered}).decode())
        return
    table = Table(Column("detector", overflow="fold"), *(Column(h, justify="right") for h in ("before", "after")))
    for name, pair in scores.items():
        table.add_row(name, *("too short" if score is None else f"{score:.4f}" for score in pair))
    summary = f"Higher means machine. Edits: {len(result.edits)}. Tampered: {'yes' if result.tampered else 'no'}."
    Console(markup=False, highlight=False, emoji=False).print(table, summary)
