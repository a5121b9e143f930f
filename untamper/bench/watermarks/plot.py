"""Draws each scheme's AUROC under each attack, behind each defense."""

from collections.abc import Sequence
from math import nan
from pathlib import Path

from untamper.bench.figures import COLOURS, new_figure, or_nan, save_figure
from untamper.bench.grouping import group
from untamper.bench.watermarks.findings import case_of
from untamper.bench.watermarks.plan import DEFENSES
from untamper.bench.watermarks.rows import Row

_STEP = 0.15


def plot_watermarks(rows: Sequence[Row], path: Path) -> Path:
    by_scheme, cases = group(rows, lambda row: row.detector), list(group(rows, case_of))
    figure = new_figure(1.5 + 2.3 * max(len(by_scheme), 2.5), 1.2 + 0.62 * len(cases))
    panels = figure.subplots(1, len(by_scheme), sharex=True, sharey=True, squeeze=False).flat
    for axes, (scheme, of_scheme) in zip(panels, by_scheme.items(), strict=True):
        for place in range(0, len(cases), 2):
            axes.axhspan(place - 0.5, place + 0.5, color="#f3f3f3", linewidth=0)
        axes.axvline(0.5, color="black", linestyle="--", linewidth=0.8)
        for row in sorted(of_scheme, key=lambda row: DEFENSES.index(row.defense)):
            index = DEFENSES.index(row.defense)
            height = cases.index(case_of(row)) + _STEP * (index - (len(DEFENSES) - 1) / 2)
            axes.hlines(height, *row.intervals["auroc"] or (nan, nan), color=COLOURS[index], linewidth=1)
            axes.plot(or_nan(row.auroc), height, "o", markersize=4, color=COLOURS[index], label=row.defense)
        axes.set_title(scheme, parse_math=False)
        axes.set(xlabel="AUROC", ylim=(len(cases) - 0.5, -0.5))
        axes.set_yticks(range(len(cases)), [case.name for case in cases])
    return save_figure(figure, path)
