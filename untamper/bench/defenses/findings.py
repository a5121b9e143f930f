"""The tables of `bench defenses`."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from untamper.bench.defenses.patch_study import beside_the_paper
from untamper.bench.grid import describe
from untamper.bench.grouping import group
from untamper.bench.report import Block, Heading, Note, Table, show, show_range
from untamper.bench.rows import Row


def findings(studies: Mapping[str, Sequence[Row]], unit: str, held_out: int) -> Iterator[Block]:
    for (attack, rate), rows in group(studies["defenses"], lambda row: (row.attack, row.rate)).items():
        yield Heading(f"{describe(attack, rate, unit)}: {rows[0].machines} machine and {rows[0].humans} human texts")
        yield _by_detector("AUROC", ("clean", "attacked", "defended", "95% interval", "won back"), rows, _aurocs)
        if held_out:
            headers = "TPR\nclean", "defended", "95% interval", "FPR\nhonest", "attacked\nhumans"
            title = f"At the undefended 5% FPR threshold of {held_out} other human texts"
            yield _by_detector(title, headers, rows, _accusations)
        yield _text_table([first for first, *_ in group(rows, lambda row: row.defense).values()])
    for attack, rows in group(studies.get("detectgpt", []), lambda row: row.attack).items():
        yield Heading(f"DetectGPT under {attack}")
        yield _paper_table(rows)
    if not held_out:
        yield Note("No TPR at 5% FPR: that needs 20 human texts to spare for the threshold.")
    if unscored := max(row.unscored for row in studies["defenses"]):
        yield Note(f"Left out as too short to judge: up to {unscored} texts in a row.")


def _by_detector(title: str, headers: Sequence[str], rows: Sequence[Row], cells: Callable[[Row], list[str]]) -> Table:
    sections = [
        [[detector if row is section[0] else "", row.defense, *cells(row)] for row in section]
        for detector, section in group(rows, lambda row: row.detector).items()
    ]
    return Table(title, ("detector", "defense", *headers), sections, names=2)


def _aurocs(row: Row) -> list[str]:
    aurocs = [show(figure, ".3f") for figure in (row.auroc_clean, row.auroc_attacked, row.auroc)]
    return [*aurocs, show_range(row.intervals["auroc"], ".3f"), show(row.won_back, ".0%")]


def _accusations(row: Row) -> list[str]:
    true = show(row.tpr_clean, ".0%"), show(row.tpr, ".0%"), show_range(row.intervals["tpr"], ".0%")
    return [*true, show(row.fpr, ".0%"), show(row.fpr_attacked_human, ".0%")]


def _text_table(rows: Sequence[Row]) -> Table:
    def cells(row: Row) -> list[str]:
        attacked = show(row.words_restored, ".2%"), show(row.flagged, ".0%")
        return [row.defense, *attacked, show(row.words_kept, ".2%"), show(row.flagged_human, ".0%")]

    headers = "defense", "attacked:\nwords exact", "flagged", "honest:\nwords kept", "flagged"
    return Table("The texts behind each defense", headers, [list(map(cells, rows))])


def _paper_table(rows: Sequence[Row]) -> Table:
    lines = []
    for detector, rate, *figures in beside_the_paper(rows):
        names = (detector, "paper") if rate is None else ("", f"{100 * rate:g}%")
        lines.append([*names, *map(show, figures, (".3f", ".3f", ".3f", ".0%", ".3f", ".0%"))])
    headers = "detector", "rate", "clean", "attacked", "k = 7%", "won back", "adaptive", "won back"
    return Table("Beside Table 5 of Stumbling Blocks, which used GPT-J and T5-3B", headers, [lines], names=2)
