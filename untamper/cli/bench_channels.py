"""`bench channels`."""

from pathlib import Path
from typing import Annotated

import typer

from untamper.cli.findings import print_findings
from untamper.cli.mark import Policy
from untamper.cli.options import HonestData, Languages, Ray, TextColumn, split_names
from untamper.cli.progress import progress_bar
from untamper.errors import require_extra


def channels(
    data: HonestData = None,
    text_column: TextColumn = None,
    language: Languages = None,
    policy: Policy = "any",
    trials: Annotated[int, typer.Option(min=1, max=20_000, help="Keyed trials for each class.")] = 2000,
    limit: Annotated[int | None, typer.Option(min=1, help="Texts for each language.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Seed for the keys and the statistics.")] = 0,
    ray: Ray = None,
    out: Annotated[Path, typer.Option(help="Folder for the results.")] = Path("bench-results/channels"),
) -> None:
    """Measure how much each language's characters can hide, and how much is left after cleaning."""
    require_extra("bench", "bench channels")
    from untamper.bench.channels.language import Settings
    from untamper.bench.channels.run import run

    settings = Settings(tuple(data or ()), text_column, split_names(language), policy, trials, limit, seed)
    with progress_bar() as progress:
        report = run(settings, out, progress, ray)
    print_findings(report.blocks, report.files)
