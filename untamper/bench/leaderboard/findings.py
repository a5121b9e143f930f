"""The tables of `bench leaderboard`."""

from collections.abc import Iterator, Sequence

import numpy as np

from untamper.bench.grouping import group
from untamper.bench.leaderboard.averages import Board, board, mean, ranked_by, with_metric_average
from untamper.bench.leaderboard.budgets import budget_models
from untamper.bench.leaderboard.catalog import PAPERS_CATEGORIES
from untamper.bench.leaderboard.paper import IN_DOMAIN, TABLE_3, TABLE_4
from untamper.bench.leaderboard.plan import ENSEMBLE, Settings, is_watermark
from untamper.bench.leaderboard.rows import FALSE_POSITIVE_PERCENTS, Cell, Row
from untamper.bench.metrics import Figure, interval, value
from untamper.bench.report import Block, Heading, Note, Table, show, show_range
from untamper.bench.training import read_record

_TOO_WEAK = 0.5
_FEW_PAIRS = 30
_TPRS = [f"tpr_at_{percent}" for percent in FALSE_POSITIVE_PERCENTS]
_TPR_HEADERS = ["TPR at\n1% FPR", "5%", "10%", "20%"]


def findings(cells: Sequence[Cell], settings: Settings, held_out: int) -> Iterator[Block]:
    rows, by_defense = [cell.row for cell in cells], group(cells, lambda cell: cell.row.defense)
    yield Heading("The leaderboard: AUROC under attack as a percentage of the clean AUROC, with 95% intervals")
    for defense, found in by_defense.items():
        yield _leaderboard("No defense" if defense == "none" else f"Behind {defense}", found)
    if any(row.category in PAPERS_CATEGORIES for row in rows):
        yield _beside_table_3(by_defense["none"])
    yield Heading("With no attack")
    yield _beside_table_4(rows)
    yield Heading("Each detector's worst category of attack")
    yield from _worst({defense: board(found, lambda cell: cell.auroc) for defense, found in by_defense.items()})
    yield Heading("What the attacks cost the text")
    yield from _budgets(rows)
    yield from _notes(rows, settings, held_out)
    yield _every_row(rows)


def _leaderboard(title: str, cells: Sequence[Cell]) -> Table:
    found = with_metric_average(board(cells, lambda cell: cell.relative))
    categories = list(group(cells, lambda cell: cell.row.category))
    counts = {name: {c.row.machines for c in of} for name, of in group(cells, lambda cell: cell.row.detector).items()}
    means = {name: _overall(of) for name, of in found.items()}
    lines = [
        [
            name,
            _span(counts.get(name, set())),
            *(_percent(found[name].get(c)) for c in categories),
            _percent(means[name]),
        ]
        for name in sorted(found, key=lambda name: -(value(means[name]) or 0))
    ]
    last = "mean" if ranked_by(categories) == categories else "mean of\nthe paper's"
    return Table(title, ["detector", "pairs", *categories, last], [lines])


def _beside_table_3(cells: Sequence[Cell]) -> Table:
    lines = []
    for name, found in with_metric_average(board(cells, lambda cell: cell.relative)).items():
        if papers := TABLE_3.get(_in_the_paper(name)):
            ours = [
                None if f is None else value(100 * f) for f in (*map(found.get, PAPERS_CATEGORIES), _overall(found))
            ]
            lines.append([name, *(f"{show(a, '.0f')} / {show(b, '.0f')}" for a, b in zip(ours, papers, strict=True))])
    title = "No defense, beside Table 3 of Stumbling Blocks: here / the paper"
    return Table(title, ["detector", *PAPERS_CATEGORIES, "mean"], [lines])


def _beside_table_4(rows: Sequence[Row]) -> Table:
    lines = []
    for name, found in group(rows, lambda row: row.detector).items():
        row = min(found, key=lambda row: (row.baseline is not None, row.rate is None, -row.humans))
        aurocs = show(row.auroc_clean, ".3f"), show_range(row.intervals["auroc_clean"], ".3f")
        tprs = (show(getattr(row, f"{tpr}_clean"), ".0%") for tpr in _TPRS)
        auroc, *rates = TABLE_4.get(_in_the_paper(name), (None,))
        papers = show(auroc and auroc / 100, ".3f"), " ".join(f"{rate:.0f}%" for rate in rates) or "-"
        lines.append([name, str(row.humans), *aurocs, show(row.pr_auc_clean, ".3f"), *tprs, *papers])
    headers = (
        "detector",
        "pairs",
        "AUROC",
        "95% interval",
        "PR AUC",
        *_TPR_HEADERS,
        "paper's\nAUROC",
        "TPR at\n5, 10, 20%",
    )
    return Table("Beside Table 4 of Stumbling Blocks", headers, [lines])


def _worst(boards: dict[str, Board]) -> Iterator[Block]:
    """A watermark is no rival to the ensemble: it needs the generator's help, and so is listed but not compared."""
    lows = {defense: {name: _lowest(of) for name, of in found.items()} for defense, found in boards.items()}
    lines = [
        [name, *(f"{_estimate(low[name][1], '.2f')} {low[name][0]}" if name in low else "-" for low in lows.values())]
        for name in lows["none"]
    ]
    yield Table("AUROC", ["detector", *lows], [lines], names=len(lows) + 1)
    for defense, low in lows.items():
        rivals = {name: figure for name, (_, figure) in low.items() if name != ENSEMBLE and not is_watermark(name)}
        if ENSEMBLE in low and rivals:
            best = max(rivals, key=lambda name: value(rivals[name]) or 0)
            lead = low[ENSEMBLE][1] - rivals[best]
            verdict = "beats every single detector's" if lead[0] > 0 else "does not beat every single detector's"
            yield Note(f"Behind {defense}, the ensemble's worst {verdict}: {_estimate(lead, '+.2f')} against {best}.")


def _budgets(rows: Sequence[Row]) -> Iterator[Block]:
    def cells(row: Row) -> list[str]:
        cost = row.budget
        similarities = (show(figure, ".3f") for figure in (cost.jaro, cost.bertscore, cost.bartscore, cost.cosine))
        perplexity = f"{show(cost.perplexity_clean, '.1f')} → {show(cost.perplexity, '.1f')}"
        mauve = f"{show(cost.mauve_clean, '.2f')} → {show(cost.mauve, '.2f')}"
        figures = show(cost.edit_distance, ".1f"), *similarities, perplexity, mauve, show(row.carried_out, ".0%")
        return [row.attack, show(row.rate, "g"), *figures]

    trials = [first for first, *_ in group(rows, lambda row: (row.attack, row.rate)).values()]
    headers = "edit\ndistance", "Jaro", "BERTScore", "BARTScore", "cosine", "perplexity", "MAUVE", "carried\nout"
    yield Table("Budgets", ["attack", "rate", *headers], [list(map(cells, trials))])
    if weak := [row.attack for row in trials if row.carried_out is not None and row.carried_out < _TOO_WEAK]:
        yield Note(f"Under half carried out, so these rows understate the attack: {', '.join(dict.fromkeys(weak))}.")


def _notes(rows: Sequence[Row], settings: Settings, held_out: int) -> Iterator[Note]:
    if labels := list(dict.fromkeys(label for row in rows for label in row.stand_ins)):
        yield Note(f"Stand-ins: {'; '.join(labels)}.")
    if labels := list(filter(None, (role.stand_in(model) for role, model in budget_models(settings).items()))):
        yield Note(f"Stand-ins in the budgets: {'; '.join(labels)}.")
    yield Note(f"TPR is at the undefended thresholds of up to {held_out} other human texts. 1% FPR needs 99 of them.")
    if (pairs := max(row.machines for row in rows)) < _FEW_PAIRS:
        yield Note(f"With {pairs} pairs these figures are rough, and their intervals too narrow: raise --limit.")
    if unscored := max(row.unscored for row in rows):
        yield Note(f"Left out for want of a score: up to {unscored} texts in a row.")


def _every_row(rows: Sequence[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        names = row.attack, show(row.rate, "g"), row.defense, row.detector
        aurocs = show(row.auroc_clean, ".3f"), show(row.auroc, ".3f"), show_range(row.intervals["auroc"], ".2f")
        rates = (show(getattr(row, name), ".0%") for name in (*_TPRS, "fpr_attacked_human"))
        labels = ", ".join(label.rpartition("/")[2] for label in row.stand_ins)
        return [
            *names,
            str(row.machines),
            *aurocs,
            show(row.relative_auroc, ".0%"),
            show(row.pr_auc, ".3f"),
            *rates,
            labels,
        ]

    headers = "attack", "rate", "defense", "detector", "pairs", "clean", "AUROC", "95% interval", "relative", "PR AUC"
    sections = [
        list(map(cells, found)) for found in group(rows, lambda row: (row.attack, row.rate, row.defense)).values()
    ]
    last = "FPR on attacked\nhumans", "stand-ins"
    return Table("Every row", [*headers, *_TPR_HEADERS, *last], sections, names=4, printed=False)


def _overall(by_category: dict[str, Figure]) -> Figure:
    return mean([by_category[name] for name in ranked_by(list(by_category))])


def _lowest(by_category: dict[str, Figure]) -> tuple[str, Figure]:
    names = ranked_by(list(by_category))
    return min(names, key=lambda name: by_category[name][0]), np.min([by_category[name] for name in names], axis=0)


def _in_the_paper(detector: str) -> str:
    return IN_DOMAIN if detector.startswith("hf:") and read_record(detector.removeprefix("hf:")) else detector


def _estimate(figure: Figure, form: str) -> str:
    bounds = interval(figure)
    return "-" if bounds is None else f"{show(value(figure), form)} ({show_range(bounds, form)})"


def _percent(figure: Figure | None) -> str:
    return "-" if figure is None else _estimate(100 * figure, ".1f")


def _span(counts: set[int]) -> str:
    return "–".join(map(str, sorted({min(counts), max(counts)}))) if counts else ""
