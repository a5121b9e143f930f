"""Runs the study and writes its files."""

from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

import orjson

from untamper.bench.data import load_corpus
from untamper.bench.documents import Corpus
from untamper.bench.examples import examples
from untamper.bench.grid import Grid, family, is_patch
from untamper.bench.grouping import group
from untamper.bench.keys import throwaway_key
from untamper.bench.leaderboard.budgets import Budgets, budget_models
from untamper.bench.leaderboard.ensemble import Fitter
from untamper.bench.leaderboard.estimate import expected_time
from untamper.bench.leaderboard.findings import findings
from untamper.bench.leaderboard.plan import DEFAULT_PAIRS, ENSEMBLE, MARKED, QUICK, Settings, plan
from untamper.bench.leaderboard.plots import plot_curves, plot_distributions
from untamper.bench.leaderboard.rows import Cell, Row, make_cells
from untamper.bench.metrics import Bootstrap
from untamper.bench.news_pairs import news_pairs
from untamper.bench.progress import Progress, silent
from untamper.bench.readings import Readings
from untamper.bench.report import Block, Heading, Note
from untamper.bench.results import write_results
from untamper.bench.rows import judge_from, log_samples, write_samples
from untamper.bench.training import seen_in_training
from untamper.bench.trials import Mark, Trial, Trials, check_grids
from untamper.bench.work import Work, open_work
from untamper.detectors import Panel
from untamper.files.writing import write_whole
from untamper.watermarks import Key, key_in_environment

_Measured = list[tuple[Grid, list[Trial]]]


class Report(NamedTuple):
    rows: list[Row]
    blocks: list[Block]
    files: list[Path]


class Study:
    """Checks the settings and reads the data at once."""

    def __init__(self, settings: Settings) -> None:
        self._pairs = settings.limit or DEFAULT_PAIRS
        self._data = load_corpus(settings.data, self._pairs, settings.seed, settings.columns) if settings.data else None
        self._grids = plan(settings, list(self._data.attacked) if self._data else [])
        check_grids(self._grids, settings)
        budget_models(settings)
        with key_in_environment(Key.throwaway()):
            Panel({name: None for grid in self._grids for name in grid.detectors}, settings.detector_settings)
        self._settings = settings

    def expected_time(self) -> str:
        pairs = min(self._pairs, len(self._data.human)) if self._data else self._pairs
        return expected_time(self._grids, pairs, self._settings.slow_limit or pairs, self._data)

    def run(self, out: Path, progress: Progress = silent, ray: str | None = None) -> Report:
        settings = self._settings = self._settings.with_precision()
        with open_work(out, progress, ray) as work, key_in_environment(key := throwaway_key(out)):
            readings = Readings(settings, work, progress)
            readings.check(self._grids)
            corpus = self._data or news_pairs(settings.recipe, self._pairs, settings.seed, progress, work)
            measured = self._measure(corpus, key, work, readings)
            quick = [trial for grid, trials in measured if grid.study == QUICK for trial in trials]
            fitter = Fitter(quick, settings.members, settings.detector_settings.model, readings)
            cells = list(self._cells(measured, fitter, Budgets(settings, work, readings), readings))
        rows = [cell.row for cell in cells]
        by_attack = group(measured, lambda pair: pair[0].attack)
        pictures = [*plot_curves(rows, out), *plot_distributions(measured, readings, out)]
        blocks = [*self._warnings(corpus), *findings(cells, settings, len(corpus.held_out))]
        samples = [block for of_attack in by_attack.values() for block in self._examples(of_attack, readings)]
        page = [*blocks, Heading("Plots"), *pictures, Heading("Sample texts"), *samples]
        files = self._write(out, corpus, rows, page)
        log = [s for grid, trials in measured for trial in trials for s in log_samples(grid, trial, readings)]
        files.append(write_samples(log, out / "samples.jsonl"))
        if ENSEMBLE in settings.detector_names and (fit := fitter.fit()):
            files.append(out / "ensemble.json")
            write_whole(files[-1], orjson.dumps(fit, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE))
        return Report(rows, blocks, files + [picture.path for picture in pictures])

    def _measure(self, corpus: Corpus, key: Key, work: Work, readings: Readings) -> _Measured:
        measured = []
        for grid in self._grids:
            mark = Mark(grid.detectors[0], key.secret) if grid.study == MARKED else None
            measured.append((grid, Trials(corpus, self._settings, work, mark).of(grid)))
            readings.measure(*measured[-1])
        return measured

    def _cells(self, measured: _Measured, fitter: Fitter, budgets: Budgets, readings: Readings) -> Iterator[Cell]:
        """Where grids overlap the first has the most pairs, and it gives the row and the attack's budget."""
        settings, spent, done = self._settings, {}, set()
        bootstrap = Bootstrap((d.source for _, trials in measured for t in trials for d in t.measured), settings.seed)
        for grid, trial in ((grid, trial) for grid, trials in measured for trial in trials):
            if (trial.attack, trial.rate) not in spent:
                spent[trial.attack, trial.rate] = budgets.of(trial)
            for defense in grid.defenses:
                if (place := (trial.attack, trial.rate, defense, grid.detectors)) in done:
                    continue
                done.add(place)
                judges = [
                    judge_from(readings, d, bootstrap) for d in readings.detectors_behind(defense, grid.detectors)
                ]
                if grid.study == QUICK and ENSEMBLE in settings.detector_names and not is_patch(defense):
                    judges.append(fitter.judge(trial.attack, bootstrap))
                yield from make_cells(trial, defense, judges, spent[trial.attack, trial.rate], readings, settings)

    def _examples(self, of_attack: _Measured, readings: Readings) -> Iterator[Block]:
        grid, trials = ([pair for pair in of_attack if pair[0].study != MARKED] or of_attack)[-1]
        return examples(grid, trials[-1], readings, self._settings.unit)

    def _warnings(self, corpus: Corpus) -> Iterator[Note]:
        for name in (name for name in self._settings.detector_names if family(name) == "hf"):
            if seen := seen_in_training(name.partition(":")[2], [*corpus.human, *corpus.machine, *corpus.held_out]):
                yield Note(f"Warning: {name} was trained on {seen} of these texts, which flatters its figures.")

    def _write(self, out: Path, corpus: Corpus, rows: list[Row], page: list[Block]) -> list[Path]:
        settings = self._settings
        described = asdict(settings) | {
            "recipe": corpus.description or None,
            "held_out": len(corpus.held_out),
            "budget_models": {role.name: model for role, model in budget_models(settings).items()},
        }
        return write_results(out, "bench leaderboard", described, settings.seed, rows, page)
