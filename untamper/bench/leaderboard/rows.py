"""A row of the leaderboard, and the figures behind it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from untamper.attacks import load_attack
from untamper.attacks.base import Role
from untamper.attacks.models import GENERATOR
from untamper.bench import rows
from untamper.bench.grid import family
from untamper.bench.leaderboard.budgets import Budget
from untamper.bench.leaderboard.catalog import entry
from untamper.bench.leaderboard.plan import ENSEMBLE, Settings
from untamper.bench.metrics import Figure, pr_auc, share_above
from untamper.bench.readings import Readings
from untamper.bench.rows import Judge, detector_figures, row_fields, text_figures
from untamper.bench.training import read_record
from untamper.bench.trials import Trial
from untamper.detectors import ZeroShot, load_detector

FALSE_POSITIVE_PERCENTS = (1, 5, 10, 20)

_MASK_MODEL = Role("mask-model", "", "T5-3B", "t5-3b")
_CLASSIFIER = Role("classifier", "", "DeBERTa", "deberta")


@dataclass(frozen=True)
class Row(rows.Row):
    """Each `_clean` figure has no attack and no defense."""

    category: str  # Text that arrived attacked is a category of its own.
    relative_auroc: float | None  # Of `auroc_clean`.
    pr_auc: float | None
    pr_auc_clean: float | None
    tpr_at_1: float | None
    tpr_at_1_clean: float | None
    tpr_at_5: float | None
    tpr_at_5_clean: float | None
    tpr_at_10: float | None
    tpr_at_10_clean: float | None
    tpr_at_20: float | None
    tpr_at_20_clean: float | None
    budget: Budget
    carried_out: float | None
    baseline: str | None
    stand_ins: list[str]


class Cell(NamedTuple):
    """A row with its resamples, which give an average over rows its interval."""

    row: Row
    auroc: Figure
    relative: Figure


def make_cells(
    trial: Trial, defense: str, judges: Sequence[Judge], budget: Budget, readings: Readings, settings: Settings
) -> Iterator[Cell]:
    shared: dict[str, Any] = text_figures(trial, defense, readings) | {
        "category": trial.attack if trial.rate is None else entry(trial.attack).category,
        "budget": budget,
        "carried_out": trial.carried_out,
        "baseline": trial.baseline,
    }
    for judge in judges:
        figures = detector_figures(trial, defense, judge) | _more_figures(trial, defense, judge)
        clean = figures["auroc_clean"]
        relative = figures["relative_auroc"] = figures["auroc"] / np.where(clean > 0, clean, np.nan)
        fields = row_fields(trial, defense, judge, figures) | shared
        yield Cell(Row(**fields, stand_ins=stand_ins(trial, judge.name, settings)), figures["auroc"], relative)


def _more_figures(trial: Trial, defense: str, judge: Judge) -> dict[str, Figure]:
    figures = {}
    for suffix, behind, documents in (("", defense, trial.attacked_machine), ("_clean", "none", trial.machine)):
        machine = judge.weigh(documents, behind)
        figures[f"pr_auc{suffix}"] = pr_auc(judge.weigh(trial.human, behind), machine)
        for percent in FALSE_POSITIVE_PERCENTS:
            figures[f"tpr_at_{percent}{suffix}"] = share_above(machine, judge.cutoff(trial, percent / 100))
    return figures


def stand_ins(trial: Trial, detector: str, settings: Settings) -> list[str]:
    """The models in this row that are not the paper's."""
    attack = [] if trial.rate is None else load_attack(trial.attack, settings=settings.attack_settings).stand_ins
    generator = None if settings.data else GENERATOR.stand_in(settings.recipe.generator)
    detectors = settings.members if detector == ENSEMBLE else [detector]
    labels = [generator, *attack, *(label for name in detectors for label in _of_detector(name, settings))]
    return list(dict.fromkeys(filter(None, labels)))


def _of_detector(name: str, settings: Settings) -> list[str | None]:
    models = settings.detector_settings
    if family(name) == "detectgpt":
        return [GENERATOR.stand_in(models.model), _MASK_MODEL.stand_in(models.mask_model)]
    if family(name) == "hf" and (record := read_record(name.partition(":")[2])):
        return [_CLASSIFIER.stand_in(str(record["model"]))]
    if name in settings.members and isinstance(detector := load_detector(name, models), ZeroShot):
        return [GENERATOR.stand_in(detector.models.scoring)]
    return []
