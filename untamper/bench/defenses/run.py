"""Runs the bench and writes its files."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

from untamper.bench.data import load_corpus
from untamper.bench.defenses.findings import findings
from untamper.bench.defenses.patch_study import plot_patch
from untamper.bench.defenses.plan import DEFAULT_PAIRS, plan
from untamper.bench.defenses.plot import plot_defenses
from untamper.bench.documents import Corpus
from untamper.bench.examples import examples
from untamper.bench.grid import Settings
from untamper.bench.news_pairs import news_pairs
from untamper.bench.progress import Progress, silent
from untamper.bench.readings import Readings
from untamper.bench.report import Block, Heading, Picture
from untamper.bench.results import write_results
from untamper.bench.rows import Row, log_samples, make_rows, predict, write_samples
from untamper.bench.trials import Trials, check_grids
from untamper.bench.work import open_work
from untamper.files.exports import write_predictions
from untamper.files.writing import Outputs


class Report(NamedTuple):
    corpus: Corpus
    studies: dict[str, list[Row]]  # `defenses`, and in a sweep of typos `patch` and `detectgpt`.
    blocks: list[Block]
    files: list[Path]


def run(settings: Settings, out: Path, progress: Progress = silent, ray: str | None = None) -> Report:
    data = load_corpus(settings.data, settings.limit, settings.seed, settings.columns) if settings.data else None
    grids = plan(settings, list(data.attacked) if data else [])
    check_grids(grids, settings)
    settings = settings.with_precision()
    studies: dict[str, list[Row]] = defaultdict(list)
    samples: list[dict[str, Any]] = []
    predictions: dict[str, float | None] = {}
    shown: list[Block] = [Heading("Sample texts")]
    with open_work(out, progress, ray) as work:
        readings = Readings(settings, work, progress)
        readings.check(grids)
        corpus = data or news_pairs(settings.recipe, settings.limit or DEFAULT_PAIRS, settings.seed, progress, work)
        for grid, trials in [(grid, Trials(corpus, settings, work).of(grid)) for grid in grids]:
            readings.measure(grid, trials)
            for trial in trials:
                studies[grid.study] += make_rows(grid, trial, readings, settings.seed)
                samples += log_samples(grid, trial, readings)
            if grid.study == "defenses":
                shown += examples(grid, trials[-1], readings, settings.unit)
                predictions |= predict(grid, trials, readings) if data else {}
    pictures = [Picture("AUROC", plot_defenses(studies["defenses"], settings.unit, out / "defenses.png"))]
    if "patch" in studies:
        pictures.append(Picture("The patch", plot_patch(studies["patch"], settings.unit, out / "patch.png")))
    blocks = [*pictures, *findings(studies, settings.unit, len(corpus.held_out))]
    files = [
        *_write_rows(studies, settings, corpus, blocks + shown, out),
        write_samples(samples, out / "samples.jsonl"),
    ]
    if data:
        files.append(out / "predictions.json")
        with Outputs() as outputs, outputs.open(files[-1]) as file:
            write_predictions(file, predictions.items())
    return Report(corpus, dict(studies), blocks, files + [picture.path for picture in pictures])


def _write_rows(
    studies: dict[str, list[Row]], settings: Settings, corpus: Corpus, blocks: list[Block], out: Path
) -> list[Path]:
    distinct: dict[tuple[Any, ...], Row] = {}
    for rows in studies.values():
        for row in rows:
            distinct.setdefault((row.attack, row.rate, row.defense, row.detector), row)
    described = {**asdict(settings), "recipe": corpus.description or None, "held_out": len(corpus.held_out)}
    return write_results(out, "bench defenses", described, settings.seed, list(distinct.values()), blocks)
