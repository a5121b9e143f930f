"""`bench defenses`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as ProgressBars
from rich.table import Column, Table

from untamper.bench.progress import Progress
from untamper.errors import require_extra

if TYPE_CHECKING:
    from untamper.bench.defenses import Report, Row

_Names = list[str] | None
_GPT2 = "openai-community/gpt2"


def defenses(
    attack: Annotated[_Names, typer.Option(help="NAME or NAME:KIND. Repeat it; default: homoglyph.")] = None,
    rate: Annotated[list[float] | None, typer.Option(help="Share attacked, 0 to 1. Repeat it; default: 0.2.")] = None,
    unit: Annotated[Literal["words", "characters"], typer.Option(help="What the rate is a share of.")] = "words",
    defense: Annotated[
        _Names, typer.Option("--defense", "--defenses", help="A preset, a name, or a chain with commas. Repeat it.")
    ] = None,
    detector: Annotated[_Names, typer.Option(help="Repeat it; default: four on GPT-2, and roberta.")] = None,
    data: Annotated[list[Path] | None, typer.Option(help="Labelled JSONL, or a folder of it. Repeat it.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Pairs. Default: 60, or all of --data.")] = None,
    sweep: Annotated[
        bool, typer.Option("--sweep", help="Add rates, single defenses, and for typos the patch.")
    ] = False,
    proxy: Annotated[str | None, typer.Option(help="Also measure the running proxy at this URL.")] = None,
    model: Annotated[str, typer.Option(help="The zero-shot detectors' model.")] = _GPT2,
    generator: Annotated[str, typer.Option(help="The model that writes the default machine texts.")] = _GPT2,
    temperature: Annotated[float, typer.Option(min=0.01, help="The generator's temperature.")] = 0.8,
    precision: Annotated[
        str, typer.Option(help="The detectors' arithmetic: fp32, bf16, or auto for the faster.")
    ] = "auto",
    seed: Annotated[int, typer.Option(min=0, help="Seed for the split, the texts and the attacks.")] = 0,
    out: Annotated[Path, typer.Option(help="Folder for the results.")] = Path("bench-results/defenses"),
) -> None:
    """Measure what an attack costs each detector, and what each defense wins back."""
    require_extra("bench", "bench defenses")
    from untamper.bench.defenses import Settings, run
    from untamper.bench.news_pairs import Recipe
    from untamper.detectors import DetectorSettings

    settings = Settings(
        attacks=_split(attack),
        rates=tuple(rate or ()),
        unit=unit,
        defenses=tuple(defense or ()),
        detectors=_split(detector),
        data=tuple(data or ()),
        limit=limit,
        seed=seed,
        sweep=sweep,
        proxy=proxy,
        recipe=Recipe(generator, temperature),
        detector_settings=DetectorSettings(model=model, precision=precision, seed=seed),
    )
    with _progress_bar() as progress:
        report = run(settings, out, progress)
    _print(report, unit)


def _split(names: _Names) -> tuple[str, ...]:
    return tuple(name.strip() for listed in names or () for name in listed.split(","))


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    tasks: dict[str, TaskID] = {}
    with ProgressBars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def update(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step)
            if not done:
                bars.reset(tasks[step])
                if bars.disable:
                    console.print(f"{step} ({total} texts)")
            bars.update(tasks[step], completed=done, total=total, visible=done < total)

        yield update


def _print(report: "Report", unit: str) -> None:
    from untamper.bench.defenses.plot import describe, group

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 160
    for (attack, rate), rows in group(report.studies["defenses"], lambda row: (row.attack, row.rate)).items():
        console.print(f"\n{describe(attack, rate, unit)}: {rows[0].machines} machine and {rows[0].humans} human texts")
        by_detector = group(rows, lambda row: row.detector).values()
        console.print(_auroc_table(by_detector))
        if report.corpus.held_out:
            console.print(_accusation_table(by_detector))
        console.print(_text_table([first for first, *_ in group(rows, lambda row: row.defense).values()]))
    for attack, rows in group(report.studies.get("detectgpt", []), lambda row: row.attack).items():
        console.print(f"DetectGPT under {attack}, beside Table 5 of Stumbling Blocks, which used GPT-J and T5-3B")
        console.print(_paper_table(rows))
    if held_out := len(report.corpus.held_out):
        console.print(f"TPR and FPR are at the undefended 5% FPR threshold of {held_out} other human texts.")
    else:
        console.print("No TPR at 5% FPR: that needs 20 human texts to spare for the threshold.")
    if unscored := max(row.unscored for row in report.studies["defenses"]):
        console.print(f"Left out as too short to judge: up to {unscored} texts in a row.")
    console.print(f"Wrote {', '.join(map(str, report.files))}", soft_wrap=True)


def _auroc_table(by_detector: Iterable[Sequence["Row"]]) -> Table:
    table = _table(2, "detector", "defense", "AUROC\nclean", "attacked", "defended", "95% interval", "won back")
    for rows in by_detector:
        for row in rows:
            aurocs = [_show(figure, ".3f") for figure in (row.auroc_clean, row.auroc_attacked, row.auroc)]
            cells = *aurocs, _range(row.intervals["auroc"], ".3f"), _show(row.won_back, ".0%")
            table.add_row(row.detector if row is rows[0] else "", row.defense, *cells, end_section=row is rows[-1])
    return table


def _accusation_table(by_detector: Iterable[Sequence["Row"]]) -> Table:
    headers = "TPR\nclean", "defended", "95% interval", "FPR\nhonest", "attacked\nhumans"
    table = _table(2, "detector", "defense", *headers)
    for rows in by_detector:
        for row in rows:
            true = _show(row.tpr_clean, ".0%"), _show(row.tpr, ".0%"), _range(row.intervals["tpr"], ".0%")
            false = _show(row.fpr, ".0%"), _show(row.fpr_attacked_human, ".0%")
            name = row.detector if row is rows[0] else ""
            table.add_row(name, row.defense, *true, *false, end_section=row is rows[-1])
    return table


def _text_table(rows: Sequence["Row"]) -> Table:
    table = _table(1, "defense", "attacked:\nwords exact", "flagged", "honest:\nwords kept", "flagged")
    for row in rows:
        attacked = _show(row.words_restored, ".2%"), _show(row.flagged, ".0%")
        table.add_row(row.defense, *attacked, _show(row.words_kept, ".2%"), _show(row.flagged_human, ".0%"))
    return table


def _paper_table(rows: Sequence["Row"]) -> Table:
    from untamper.bench.defenses.patch_study import beside_the_paper

    table = _table(2, "detector", "rate", "clean", "attacked", "k = 7%", "won back", "adaptive", "won back")
    for detector, rate, *figures in beside_the_paper(rows):
        cells = map(_show, figures, (".3f", ".3f", ".3f", ".0%", ".3f", ".0%"))
        table.add_row(*((detector, "paper") if rate is None else ("", f"{100 * rate:g}%")), *cells)
    return table


def _table(names: int, *headers: str) -> Table:
    """The first columns hold names, and the rest figures."""
    columns = [Column(h, justify="left" if i < names else "right", overflow="fold") for i, h in enumerate(headers)]
    return Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)


def _show(figure: float | None, form: str) -> str:
    return "-" if figure is None else format(figure, f"z{form}")


def _range(bounds: tuple[float, float] | None, form: str) -> str:
    return "-" if bounds is None else "–".join(format(bound, form) for bound in bounds)
