"""Runs the bench and writes its files."""

from collections import defaultdict
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import orjson

from untamper.attacks import Sample, load_attack
from untamper.bench.data import load_corpus
from untamper.bench.defenses.findings import findings
from untamper.bench.defenses.patch_study import plot_patch
from untamper.bench.defenses.plan import DEFAULT_PAIRS, Grid, Settings, plan
from untamper.bench.defenses.plot import plot_defenses
from untamper.bench.defenses.readings import Readings
from untamper.bench.defenses.rows import Row, log_samples, make_rows
from untamper.bench.defenses.trials import make_trials
from untamper.bench.documents import Corpus
from untamper.bench.news_pairs import news_pairs
from untamper.bench.progress import Progress, silent
from untamper.bench.report import Block, Picture
from untamper.bench.results import write_results
from untamper.files.writing import write_whole


class Report(NamedTuple):
    corpus: Corpus
    studies: dict[str, list[Row]]  # See `Grid.study`.
    blocks: list[Block]
    files: list[Path]


def run(settings: Settings, out: Path, progress: Progress = silent) -> Report:
    data = load_corpus(settings.data, settings.limit, settings.seed) if settings.data else None
    grids = plan(settings, list(data.attacked) if data else [])
    for grid in grids:
        _check_attack(grid, settings)
    settings = _with_precision(settings)
    readings = Readings(settings, progress)
    for grid in grids:
        readings.check(grid)
    out.mkdir(parents=True, exist_ok=True)
    corpus = data or news_pairs(settings.recipe, settings.limit or DEFAULT_PAIRS, settings.seed, progress)
    studies: dict[str, list[Row]] = defaultdict(list)
    samples: list[dict[str, Any]] = []
    for grid, trials in [(grid, make_trials(grid, corpus, settings)) for grid in grids]:
        texts = [document.text for trial in trials for document in trial.measured]
        readings.measure(grid, texts, [document.text for document in trials[0].held_out])
        for trial in trials:
            studies[grid.study] += make_rows(grid, trial, readings, settings.seed)
            samples += log_samples(grid, trial, readings)
    pictures = [Picture("AUROC", plot_defenses(studies["defenses"], settings.unit, out / "defenses.png"))]
    if "patch" in studies:
        pictures.append(Picture("The patch", plot_patch(studies["patch"], settings.unit, out / "patch.png")))
    blocks = [*pictures, *findings(studies, settings.unit, len(corpus.held_out))]
    files = [*_write_rows(studies, settings, corpus, blocks, out), _write_samples(samples, out / "samples.jsonl")]
    return Report(corpus, dict(studies), blocks, files + [picture.path for picture in pictures])


def _check_attack(grid: Grid, settings: Settings) -> None:
    for rate in grid.rates:
        if rate is not None:
            load_attack(grid.attack, settings.unit)(Sample(""), rate, Random(0))


def _with_precision(settings: Settings) -> Settings:
    if settings.detector_settings.precision != "auto":
        return settings
    from untamper.scoring.candidates.precision import fastest_precision  # Loads torch.

    return replace(settings, detector_settings=replace(settings.detector_settings, precision=fastest_precision()))


def _write_rows(
    studies: dict[str, list[Row]], settings: Settings, corpus: Corpus, blocks: list[Block], out: Path
) -> list[Path]:
    distinct: dict[tuple[Any, ...], Row] = {}
    for rows in studies.values():
        for row in rows:
            distinct.setdefault((row.attack, row.rate, row.defense, row.detector), row)
    described = {**asdict(settings), "recipe": corpus.description or None, "held_out": len(corpus.held_out)}
    return write_results(out, "bench defenses", described, settings.seed, list(distinct.values()), blocks)


def _write_samples(samples: list[dict[str, Any]], path: Path) -> Path:
    """Unattacked texts recur in every trial, and are written once."""
    merged: dict[tuple[Any, ...], dict[str, Any]] = {}
    for sample in samples:
        key = tuple(value for name, value in sample.items() if name != "scores")
        merged.setdefault(key, sample)["scores"].update(sample["scores"])
    write_whole(path, b"".join(orjson.dumps(sample, option=orjson.OPT_APPEND_NEWLINE) for sample in merged.values()))
    return path
