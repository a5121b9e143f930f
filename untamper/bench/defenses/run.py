"""Runs the bench and writes its files."""

from dataclasses import asdict
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import orjson

from untamper.attacks import Sample, load_attack
from untamper.bench.data import load_corpus
from untamper.bench.defenses.plan import DEFAULT_PAIRS, Grid, Settings, plan
from untamper.bench.defenses.plot import plot_defenses
from untamper.bench.defenses.readings import Readings
from untamper.bench.defenses.rows import Row, log_samples, make_rows
from untamper.bench.defenses.trials import Trial, make_trials
from untamper.bench.documents import Corpus
from untamper.bench.news_pairs import news_pairs
from untamper.bench.progress import Progress, silent
from untamper.bench.results import write_results
from untamper.files.writing import write_whole


class Report(NamedTuple):
    corpus: Corpus
    rows: list[Row]
    files: list[Path]


def run(settings: Settings, out: Path, progress: Progress = silent) -> Report:
    data = load_corpus(settings.data, settings.limit, settings.seed) if settings.data else None
    grids = plan(settings, list(data.attacked) if data else [])
    readings = Readings(settings, progress)
    for grid in grids:
        _check(grid, settings, readings)
    out.mkdir(parents=True, exist_ok=True)
    corpus = data or news_pairs(settings.recipe, settings.limit or DEFAULT_PAIRS, settings.seed, progress)
    rows: list[Row] = []
    samples: dict[tuple[Any, ...], dict[str, Any]] = {}
    for grid, trials in [(grid, make_trials(grid, corpus, settings)) for grid in grids]:
        _measure(grid, trials, readings)
        for trial in trials:
            rows += make_rows(grid, trial, readings, settings.seed)
            for sample in log_samples(grid, trial, readings):
                scores = sample.pop("scores")
                samples.setdefault(tuple(sample.values()), {**sample, "scores": {}})["scores"].update(scores)
    described = {**asdict(settings), "recipe": corpus.description or None, "held_out": len(corpus.held_out)}
    results, log = write_results(out, described, settings.seed, rows), out / "samples.jsonl"
    write_whole(log, b"".join(orjson.dumps(sample, option=orjson.OPT_APPEND_NEWLINE) for sample in samples.values()))
    return Report(corpus, rows, [results, log, plot_defenses(rows, settings.unit, out / "defenses.png")])


def _check(grid: Grid, settings: Settings, readings: Readings) -> None:
    """Meets a wrong name or rate before minutes are spent on models."""
    for rate in grid.rates:
        if rate is not None:
            load_attack(grid.attack, settings.unit)(Sample(""), rate, Random(0))
    for defense in grid.defenses:
        readings.apply(defense, ["Test."])
    readings.panel(grid.detectors)


def _measure(grid: Grid, trials: list[Trial], readings: Readings) -> None:
    texts = [document.text for trial in trials for document in trial.measured]
    defended = readings.defend("none", [document.text for trial in trials for document in trial.held_out] + texts)
    for defense in grid.defenses:
        defended += readings.defend(defense, texts)
    readings.score(grid.detectors, defended)
