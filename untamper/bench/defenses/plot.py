"""Draws AUROC behind each defense: as bars for one rate, and as curves for several."""

from collections.abc import Sequence
from math import nan
from pathlib import Path
from typing import TYPE_CHECKING, Any

from untamper.bench.figures import COLOURS, new_figure, or_nan, save_figure
from untamper.bench.grid import describe, share_of
from untamper.bench.grouping import group
from untamper.bench.rows import Row

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CLEAN_LINE: dict[str, Any] = {"color": "black", "linestyle": "--", "label": "clean: no attack, no defense"}


def plot_defenses(rows: Sequence[Row], unit: str, path: Path) -> Path:
    by_attack = group(rows, lambda row: row.attack)
    defenses = group(rows, lambda row: row.defense)
    colours = {defense: COLOURS[index % len(COLOURS)] for index, defense in enumerate(defenses)}
    figure = new_figure(10, 0.4 + 3.4 * len(by_attack))
    for part, (attack, of_attack) in zip(
        figure.subfigures(len(by_attack), squeeze=False).flat, by_attack.items(), strict=True
    ):
        rates = list(group(of_attack, lambda row: row.rate))
        if len(rates) == 1:
            part.suptitle(describe(attack, rates[0], unit), parse_math=False)
            _bars(part.subplots(), of_attack, colours)
            continue
        part.suptitle(attack, parse_math=False)
        by_detector = group(of_attack, lambda row: row.detector)
        panels = part.subplots(1, len(by_detector), sharey=True, squeeze=False).flat
        for axes, of_detector in zip(panels, by_detector.values(), strict=True):
            _curves(axes, of_detector, colours, share_of(attack, unit))
    return save(figure, path)


def save(figure: "Figure", path: Path) -> Path:
    for axes in figure.axes:
        axes.set(ylim=(0, 1.03), ylabel="AUROC")
        axes.grid(axis="y", color="#e4e4e4")
        axes.label_outer()
    return save_figure(figure, path)


def _bars(axes: "Axes", rows: Sequence[Row], colours: dict[str, str]) -> None:
    by_detector = group(rows, lambda row: row.detector)
    for place, of_detector in enumerate(by_detector.values()):
        width = 0.84 / len(of_detector)
        for index, row in enumerate(of_detector):
            middle = place - 0.42 + (index + 0.5) * width
            axes.bar(middle, or_nan(row.auroc), 0.92 * width, color=colours[row.defense], label=row.defense)
            axes.vlines(middle, *row.intervals["auroc"] or (nan, nan), color="#303030", linewidth=1)
            if row.auroc is not None:
                colour = "white" if row.auroc > 0.2 else "black"
                height = 0.02 if row.auroc > 0.2 else (row.intervals["auroc"] or (0, 0))[1] + 0.02
                axes.text(middle, height, f"{row.auroc:.2f}", color=colour, ha="center", size=8, rotation=90)
        axes.plot([place - 0.45, place + 0.45], [or_nan(of_detector[0].auroc_clean)] * 2, **CLEAN_LINE)
    axes.set_xticks(range(len(by_detector)), list(by_detector), parse_math=False)


def _curves(axes: "Axes", rows: Sequence[Row], colours: dict[str, str], unit: str) -> None:
    for defense, curve in group(rows, lambda row: row.defense).items():
        rates = [0, *(100 * or_nan(row.rate) for row in curve)]
        aurocs = [or_nan(curve[0].auroc_unattacked), *(or_nan(row.auroc) for row in curve)]
        axes.plot(rates, aurocs, marker="o", markersize=3, color=colours[defense], label=defense)
    axes.axhline(or_nan(rows[0].auroc_clean), **CLEAN_LINE)
    axes.set(title=rows[0].detector, xlabel=f"% of {unit} attacked")
