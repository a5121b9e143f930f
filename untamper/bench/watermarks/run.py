"""Runs the study and writes its files."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from untamper.attacks.checks import check_attacks
from untamper.attacks.cross_lingual import PIVOT_SUMMARIZER, SUMMARIZER, TRANSLATOR
from untamper.bench.keys import throwaway_key
from untamper.bench.progress import Progress, silent
from untamper.bench.report import Block, Folded, Heading, Picture
from untamper.bench.results import write_results
from untamper.bench.watermarks.false_positives import FalsePositives, check_false_positives
from untamper.bench.watermarks.findings import findings
from untamper.bench.watermarks.human import Article, load_articles, load_generator, long_enough
from untamper.bench.watermarks.marks import Mark, train_if_needed
from untamper.bench.watermarks.plan import ATTACKS, CLEAN, DEFENSES, HUMAN, Case, Settings
from untamper.bench.watermarks.plot import plot_watermarks
from untamper.bench.watermarks.rows import Row, make_rows, measure_change
from untamper.bench.watermarks.scores import Defender, Scored
from untamper.bench.watermarks.steps import Steps
from untamper.bench.watermarks.texts import Texts, gather_records, make_texts
from untamper.bench.work import open_work
from untamper.errors import UntamperError
from untamper.files.exports import save_json_lines
from untamper.generation.languages import check_languages
from untamper.watermarks import Key, load_watermark
from untamper.watermarks.texts import read_texts


class Report(NamedTuple):
    rows: list[Row]
    false_positives: list[FalsePositives]
    blocks: list[Block]
    files: list[Path]


def run(settings: Settings, key: Key | None, out: Path, progress: Progress = silent, ray: str | None = None) -> Report:
    """With no key, the run has a throwaway one."""
    _check(settings)
    recipe, used = settings.recipe, key or throwaway_key(out)
    watermarks = {
        n: load_watermark(n, used, model=recipe.generator, precision=settings.precision) for n in settings.schemes
    }
    articles = load_articles(settings.data, recipe, settings.precision, settings.seed)
    usable = long_enough(articles, settings.limit + settings.validation, recipe)
    # From both ends, so that a larger run has all the texts of a smaller one, each in the same split.
    measured = usable[: settings.limit] + usable[::-1][: settings.validation]
    for watermark in watermarks.values():
        watermark.marking(load_generator(recipe.generator, settings.precision))
    with open_work(out, progress, ray) as work:
        for watermark in watermarks.values():
            train_if_needed(watermark, progress)
        marks, steps = {name: Mark.of(name, watermark) for name, watermark in watermarks.items()}, Steps(settings, work)
        texts = make_texts(measured, marks, settings, steps)
        records = gather_records(texts, articles, settings, steps) if settings.retrieves else {}
        defender = Defender(texts, marks, [text for of_kind in records.values() for text in of_kind], settings, steps)
        scored = {defense: defender.scores(defense) for defense in dict.fromkeys(["none", *settings.defenses])}
        changes = {pair: measure_change(*pair, texts, settings.limit, steps) for pair in scored["none"]}
        false_positives = list(check_false_positives(articles, texts.attacked[CLEAN], marks, steps))
    rows = make_rows(scored, changes, [article.source for article in measured[: settings.limit]], settings)
    counts = {kind: len(of_kind) for kind, of_kind in records.items()}
    picture = Picture("AUROC, with 95% intervals", plot_watermarks(rows, out / "watermarks.png"))
    blocks = [picture, *findings(rows, false_positives, counts, settings), *_examples(texts, settings.schemes[0])]
    described = {**asdict(settings), "validation": settings.validation, "stored": counts, "throwaway_key": not key}
    files = write_results(out, "bench watermarks", described, settings.seed, rows, blocks)
    logs = {
        out / "false_positives.jsonl": map(asdict, false_positives),
        out / "samples.jsonl": _samples(texts, scored, measured, settings.limit),
    }
    for path, lines in logs.items():
        save_json_lines(path, lines)
    return Report(rows, false_positives, blocks, [*files, *logs, picture.path])


def _check(settings: Settings) -> None:
    for kind, names, known in ("attack", settings.attacks, ATTACKS), ("defense", settings.defenses, DEFENSES):
        if unknown := [name for name in names if name not in ("none", *known)]:
            raise UntamperError(f"bench watermarks has no {kind} {unknown[0]!r}; choose from {', '.join(known)}")
    check_languages(settings.languages, settings.translator)
    attacks = [settings.attack(case) for case in settings.cases if case != CLEAN]
    # A configuration names models for every attack, though a run may have only some.
    idle = {TRANSLATOR, SUMMARIZER, PIVOT_SUMMARIZER} - {role for attack in attacks for role in attack.roles}
    check_attacks(attacks, [pair for pair in settings.models if pair[0] not in {role.name for role in idle}])
    if settings.records:
        read_texts(settings.records, "machine")


def _examples(texts: Texts, scheme: str) -> Iterator[Block]:
    yield Heading(f"One text marked with {scheme}, under each attack")
    yield from (Folded(case.name, by_writer[scheme][0]) for case, by_writer in texts.attacked.items())


def _samples(
    texts: Texts, scored: Mapping[str, Mapping[tuple[Case, str], Scored]], articles: Sequence[Article], tested: int
) -> Iterator[dict[str, object]]:
    for case, scheme in scored["none"]:
        found = {defense: by_case[case, scheme] for defense, by_case in scored.items() if (case, scheme) in by_case}
        for side, (label, writer) in enumerate([("human", HUMAN), ("machine", scheme)]):
            for place, article in enumerate(articles):
                yield {
                    "source": article.source,
                    "split": "test" if place < tested else "validation",
                    **case._asdict(),
                    "detector": scheme,
                    "label": label,
                    "text": texts.attacked[case][writer][place],
                    "scores": {defense: scores[side][place] for defense, scores in found.items()},
                }
