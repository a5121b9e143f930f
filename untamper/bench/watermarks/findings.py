"""The tables of `bench watermarks`."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean

from untamper.bench.grouping import group
from untamper.bench.report import Block, Heading, Note, Table, show, show_range
from untamper.bench.watermarks.false_positives import STATED_RATES, FalsePositives
from untamper.bench.watermarks.plan import CLEAN, Case, Settings, translates
from untamper.bench.watermarks.rows import Row

# Table 1 of the CLSA paper: AUROC with no attack, after CLSA, and after CLSA with back-translation.
_PAPER = {
    ("kgw", "es"): (0.976, 0.584, 0.511),
    ("unigram", "es"): (0.991, 0.674, 0.647),
    ("unigram", "hi"): (0.994, 0.417, 0.607),
    ("sir", "hi"): (0.987, 0.568, 0.561),
    ("x-sir", "es"): (0.979, 0.510, 0.444),
    ("x-sir", "am"): (0.982, 0.493, 0.433),
    ("x-sir", "zh"): (0.971, 0.539, 0.464),
}


def case_of(row: Row) -> Case:
    return Case(row.attack, row.language)


def findings(
    rows: Sequence[Row], false_positives: Sequence[FalsePositives], records: Mapping[str, int], settings: Settings
) -> Iterator[Block]:
    yield Heading(f"{settings.limit} marked texts for each scheme, and as many human texts under the same attacks")
    yield _aurocs(rows, settings.schemes)
    yield _changes(rows)
    yield Note("Meaning kept is the cosine of the texts' multilingual embeddings. CWRA's text is written afresh.")
    for label, of_label in group([(label, row) for row in rows for label in row.stand_ins], lambda x: x[0]).items():
        yield Note(f"Stand-in: {label} ({', '.join(dict.fromkeys(row.attack for _, row in of_label))}).")
    if records:
        kinds = ", ".join(f"{count:,} {kind}" for kind, count in records.items())
        yield Note(f"Retrieval needs the provider's records. It searched {sum(records.values()):,} texts: {kinds}.")
    if any(translates(row.defense) for row in rows):
        searched = ", ".join(settings.searched_languages)
        yield Note(f"Back-translation searched {searched}, calibrated on {settings.validation} other human texts.")
    if any(row.attack == "clsa" for row in rows):
        yield Heading("Beside Table 1 of the CLSA paper")
        yield _beside_the_paper(rows, settings)
    yield Heading("False positives")
    yield _false_positives(false_positives)
    yield Note("The exact test is discrete, so it stays somewhat under its stated rate, most of all on short texts.")
    yield _all_metrics(rows, settings)


def _auroc(row: Row | None) -> str:
    return f"{show(row.auroc, '.3f')} ({show_range(row.intervals['auroc'], '.2f')})" if row else "-"


def _aurocs(rows: Sequence[Row], schemes: Sequence[str]) -> Table:
    sections = [
        [
            [case.name if defense == "none" else "", defense, *map(_auroc, of_defense)]
            for defense, of_defense in group(of_case, lambda row: row.defense).items()
        ]
        for case, of_case in group(rows, case_of).items()
    ]
    return Table("AUROC, with 95% intervals", ("attack", "defense", *schemes), sections, names=2)


def _changes(rows: Sequence[Row]) -> Table:
    lines = [
        [case.name, f"{fmean(row.meaning_kept or 0 for row in found):.2f}", f"{fmean(row.length for row in found):.0%}"]
        for case, found in group(rows, case_of).items()
        if case != CLEAN
    ]
    return Table("What each attack leaves of a marked text", ("attack", "meaning kept", "length"), [lines])


def _beside_the_paper(rows: Sequence[Row], settings: Settings) -> Table:
    undefended = {(row.detector, case_of(row)): row for row in rows if row.defense == "none"}
    sections = []
    for scheme in settings.schemes:
        family, lines = scheme.partition(":")[0], []
        for pivot in settings.languages:
            cases = CLEAN, Case("truncate"), Case("clsa", pivot), Case("clsa-back", pivot)
            lines.append([scheme, f"here, {pivot}", *(_auroc(undefended.get((scheme, case))) for case in cases)])
        for (name, pivot), (clean, *attacked) in _PAPER.items():
            if name == family:
                lines.append(["", f"paper, {pivot}", f"{clean:.3f}", "-", *(f"{figure:.3f}" for figure in attacked)])
        sections.append(lines)
    headers = "scheme", "run", "no attack", "only cut", "clsa", "clsa-back"
    return Table("AUROC with no defense", headers, sections, names=2)


def _false_positives(checks: Sequence[FalsePositives]) -> Table:
    def cells(check: FalsePositives) -> list[str]:
        rates = [show(rate, ".1%") for rate in (*check.rates, check.worst_key)]
        return [check.detector, check.texts, check.keys, f"{check.judged:,}", f"{check.abstained:,}", *rates]

    stated = [f"at {rate:.0%}" for rate in STATED_RATES]
    headers = "scheme", "texts", "keys", "judged", "abstained", *stated, f"worst key\n{stated[-1]}"
    sections = [list(map(cells, found)) for found in group(checks, lambda check: check.detector).values()]
    return Table("The share of p-values at or under the stated rate", headers, sections, names=3)


def _all_metrics(rows: Sequence[Row], settings: Settings) -> Table:
    def cells(row: Row) -> list[str]:
        figures = row.auprc, row.eer, row.tpr_at_1_fpr, row.accuracy, row.f1, row.fpr, row.abstained, row.meaning_kept
        return [case_of(row).name, row.detector, row.defense, _auroc(row), *(show(f, ".2f") for f in figures)]

    metrics = "AUROC", "AUPRC", "EER", "TPR at\n1% FPR", "accuracy", "F1", "FPR", "abstained", "meaning\nkept"
    title = f"Every metric. Accuracy, F1 and FPR are at the equal-error threshold of {settings.validation} other pairs"
    sections = [list(map(cells, found)) for found in group(rows, lambda row: (case_of(row), row.detector)).values()]
    return Table(title, ("attack", "scheme", "defense", *metrics), sections, names=3, printed=False)
