"""Averages of rows, with the resamples carried along."""

from collections.abc import Callable, Sequence

import numpy as np

from untamper.bench.grid import family
from untamper.bench.grouping import group
from untamper.bench.leaderboard.catalog import PAPERS_CATEGORIES
from untamper.bench.leaderboard.paper import METRIC_AVERAGE, METRIC_DETECTORS
from untamper.bench.leaderboard.rows import Cell
from untamper.bench.metrics import Figure

# For each detector, a figure for each category of attack.
Board = dict[str, dict[str, Figure]]


def board(cells: Sequence[Cell], figure: Callable[[Cell], Figure]) -> Board:
    """Each attack in a category weighs the same, however many kinds and rates it was tried at."""
    return {
        detector: {
            category: mean([mean(list(map(figure, of))) for of in group(found, _attack).values()])
            for category, found in group(of_detector, lambda cell: cell.row.category).items()
        }
        for detector, of_detector in group(cells, lambda cell: cell.row.detector).items()
    }


def with_metric_average(found: Board) -> Board:
    metric = [found[name] for name in METRIC_DETECTORS if name in found]
    if len(metric) < 2:
        return found
    return found | {METRIC_AVERAGE: {category: mean([of[category] for of in metric]) for category in metric[0]}}


def ranked_by(categories: Sequence[str]) -> list[str]:
    """The paper's categories, if the run has any."""
    return [name for name in categories if name in PAPERS_CATEGORIES] or list(categories)


def mean(figures: Sequence[Figure]) -> Figure:
    return np.mean(figures, axis=0)


def _attack(cell: Cell) -> str:
    return family(cell.row.attack)
