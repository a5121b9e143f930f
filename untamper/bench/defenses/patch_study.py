"""The anomaly-token patch over its share of tokens and the rate of typos, and beside the paper's trial of it."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from untamper.bench.defenses.plan import PAPERS_PATCH
from untamper.bench.defenses.plot import CLEAN_LINE, save
from untamper.bench.figures import COLOURS, new_figure, or_nan
from untamper.bench.grid import PATCHED
from untamper.bench.grouping import group
from untamper.bench.rows import Row

# Stumbling Blocks (Wang et al., 2024), Table 5, with GPT-J and T5-3B: AUROC clean, attacked and patched.
_TABLE_5 = {
    "detectgpt:1d": (0.6866, 0.4299, 0.5111),
    "detectgpt:10d": (0.8312, 0.3301, 0.6048),
    "detectgpt:10z": (0.8516, 0.2735, 0.6032),
}


class Comparison(NamedTuple):
    """A rate of None marks the paper's figures."""

    detector: str
    rate: float | None
    clean: float | None
    attacked: float | None
    fixed: float | None
    fixed_won_back: float | None
    adaptive: float | None = None
    adaptive_won_back: float | None = None


def beside_the_paper(rows: Sequence[Row]) -> Iterator[Comparison]:
    for detector, of_detector in group(rows, lambda row: row.detector).items():
        clean, attacked, patched = _TABLE_5[detector]
        yield Comparison(detector, None, clean, attacked, patched, (patched - attacked) / (clean - attacked))
        for rate, of_rate in group(of_detector, lambda row: row.rate).items():
            fixed, adaptive = (next(row for row in of_rate if row.defense == name) for name in (PAPERS_PATCH, PATCHED))
            undefended = fixed.auroc_clean, fixed.auroc_attacked
            yield Comparison(
                detector, rate, *undefended, fixed.auroc, fixed.won_back, adaptive.auroc, adaptive.won_back
            )


def plot_patch(rows: Sequence[Row], unit: str, path: Path) -> Path:
    """A curve over k for each rate. The adaptive patch, which picks its own k, is a point at the right."""
    by_attack = group(rows, lambda row: row.attack)
    figure = new_figure(9, 0.8 + 3.8 * len(by_attack))
    panels = figure.subplots(len(by_attack), squeeze=False).flat
    for axes, (attack, of_attack) in zip(panels, by_attack.items(), strict=True):
        by_rate = group(of_attack, lambda row: row.rate)
        first = next(iter(by_rate.values()))
        curves = {"no attack": [or_nan(row.auroc_unattacked) for row in first]}
        curves |= {f"{100 * or_nan(r):g}% of {unit}": [or_nan(row.auroc) for row in of] for r, of in by_rate.items()}
        percents = [float(row.defense.partition(":")[2].rstrip("%") or 0) for row in first[:-1]]
        apart = 1.2 * percents[-1]
        for index, (label, aurocs) in enumerate(curves.items()):
            colour = COLOURS[index % len(COLOURS)]
            axes.plot(percents, aurocs[:-1], marker="o", markersize=3, color=colour, label=label)
            axes.plot(apart + 0.6 * (index - len(curves) / 2), aurocs[-1], marker="D", color=colour)
        axes.axhline(or_nan(first[0].auroc_clean), **CLEAN_LINE)
        axes.set_xticks([*percents, apart], [*(f"{percent:g}" for percent in percents), "adaptive"])
        axes.set(title=f"{first[0].detector}, patched, under {attack}", xlabel="k: % of tokens left out")
    return save(figure, path)
