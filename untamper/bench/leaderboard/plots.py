"""Curves of AUROC against budget, and the scores before an attack, after it and behind the defense."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from untamper.bench.figures import COLOURS, new_figure, or_nan, save_figure
from untamper.bench.grid import Grid, describe, last_cleaning
from untamper.bench.grouping import group
from untamper.bench.leaderboard.catalog import ADAPTIVE, EDIT, OTHER, RAID
from untamper.bench.leaderboard.rows import Row
from untamper.bench.readings import Readings
from untamper.bench.report import Picture
from untamper.bench.trials import Trial

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_COLUMNS = 5
_SHOWN_FIRST = ("log-prob", "detectgpt:10z", "roberta")
_BINS = 24


def plot_curves(rows: Sequence[Row], out: Path) -> Iterator[Picture]:
    """A picture for each defense, with a panel for each attack. Every curve starts with no attack."""
    detectors = list(group(rows, lambda row: row.detector))
    for number, (defense, of_defense) in enumerate(group(rows, lambda row: row.defense).items()):
        by_attack = group(of_defense, lambda row: row.attack)
        columns, lines = min(len(by_attack), _COLUMNS), -(-len(by_attack) // _COLUMNS)
        figure = new_figure(max(2.3 * columns, 10), 0.8 + 2.5 * lines)
        for place, (attack, of_attack) in enumerate(by_attack.items()):
            axes = figure.add_subplot(lines, columns, place + 1)
            for detector, curve in group(of_attack, lambda row: row.detector).items():
                _curve(axes, curve, detectors.index(detector))
            axes.axhline(0.5, color="#c8c8c8", linewidth=1, zorder=0)
            axes.set_title(attack, size=10, parse_math=False)
            axes.set(ylim=(-0.02, 1.03), ylabel="" if place % columns else "AUROC")
        title = "AUROC against budget, " + ("with no defense" if defense == "none" else f"behind {defense}")
        name = defense if defense.isalnum() else number
        yield Picture(title, save_figure(figure, out / f"curves-{name}.png"))


def _curve(axes: "Axes", rows: Sequence[Row], index: int) -> None:
    first, budgets = rows[0].budget, [row.budget for row in rows]
    if first.edit_distance is None:
        label, places = "perplexity", [first.perplexity_clean, *(budget.perplexity for budget in budgets)]
    elif rows[0].category in (EDIT, RAID, ADAPTIVE, OTHER):
        label, places = "edit distance", [0, *(budget.edit_distance for budget in budgets)]
    else:
        label, places = "BERTScore", [1, *(budget.bertscore for budget in budgets)]
    aurocs = [or_nan(rows[0].auroc_unattacked), *(or_nan(row.auroc) for row in rows)]
    colour, dashes = COLOURS[index % len(COLOURS)], ("-", "--", ":")[index // len(COLOURS) % 3]
    marked = slice(1, None)
    axes.plot(
        list(map(or_nan, places)),
        aurocs,
        dashes,
        color=colour,
        marker="o",
        markersize=3,
        markevery=marked,
        label=rows[0].detector,
    )
    axes.set_xlabel(label)
    axes.locator_params("x", nbins=3)
    axes.xaxis.set_inverted(label == "BERTScore")


def plot_distributions(
    measured: Sequence[tuple[Grid, list[Trial]]], readings: Readings, out: Path
) -> Iterator[Picture]:
    """The paper's Figure 3, for the first attack at its highest rate and the last defense."""
    attack = measured[0][0].attack
    grids = [(grid, trials[-1]) for grid, trials in measured if grid.attack == attack]
    defense = last_cleaning(name for grid, _ in grids for name in grid.defenses)
    trials = {name: trial for grid, trial in grids for name in grid.detectors if defense in grid.defenses}
    names = sorted(trials, key=lambda name: name not in _SHOWN_FIRST)[: len(_SHOWN_FIRST)]
    figure = new_figure(10, 0.7 + 2 * len(names))
    for panels, name in zip(figure.subplots(len(names), 3, sharex="row", squeeze=False), names, strict=True):
        _histograms(panels, name, trials[name], defense, readings)
    title = f"Scores under {describe(attack, grids[0][1].rate, 'words')}"
    yield Picture(title, save_figure(figure, out / "distributions.png"))


def _histograms(panels: Sequence["Axes"], detector: str, trial: Trial, defense: str, readings: Readings) -> None:
    stages = [
        ("before the attack", trial.machine, "none"),
        ("after it", trial.attacked_machine, "none"),
        (f"behind {defense}", trial.attacked_machine, defense),
    ]
    scores = [
        [
            [s for d in side if (s := readings.score_of(d.text, behind, detector)) is not None]
            for side in (trial.human, machine)
        ]
        for _, machine, behind in stages
    ]
    bins = np.histogram_bin_edges([score for pair in scores for side in pair for score in side], _BINS).tolist()
    for axes, (title, *_), (human, machine) in zip(panels, stages, scores, strict=True):
        axes.hist(human, bins, color=COLOURS[3], alpha=0.6, label="human")
        axes.hist(machine, bins, color=COLOURS[1], alpha=0.6, label="machine")
        axes.set_title(f"{detector}, {title}", size=10, parse_math=False)
    panels[0].set_ylabel("texts")
