"""Writes the marked texts, attacks them and the human ones alike, and gathers the provider's records."""

from collections.abc import Callable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

from untamper.bench.watermarks.human import Article, wikipedia_passages
from untamper.bench.watermarks.marks import Mark
from untamper.bench.watermarks.plan import CLEAN, HUMAN, Case, Settings
from untamper.bench.watermarks.steps import Steps
from untamper.generation.languages import ENGLISH
from untamper.watermarks.texts import read_texts

K = TypeVar("K")
T = TypeVar("T")
R = TypeVar("R")

_RECORD_TOKENS = 60
_MOST_ON_TOPIC = 300


class Texts(NamedTuple):
    attacked: dict[Case, dict[str, list[str]]]  # By writer, which is `HUMAN` or a scheme. One text for each article.
    generated: list[str]  # All that the marked generator wrote, CWRA's answers in the pivot language included.


def together(work: Callable[[list[T]], Sequence[R]], groups: Mapping[K, Sequence[T]]) -> dict[K, list[R]]:
    """Does every group's work in one call, which fills the batches."""
    results = iter(work([item for items in groups.values() for item in items]))
    return {name: list(islice(results, len(items))) for name, items in groups.items()}


def make_texts(articles: Sequence[Article], marks: Mapping[str, Mark], settings: Settings, steps: Steps) -> Texts:
    prompts = [article.prompt for article in articles]
    marked = {name: steps.write(mark, prompts, settings.recipe.tokens) for name, mark in marks.items()}
    clean = {HUMAN: [article.text for article in articles], **marked}
    generated = [text for texts in marked.values() for text in texts]

    def into_english(case: Case, groups: Mapping[str, list[str]]) -> dict[str, list[str]]:
        return together(lambda texts: steps.translate(texts, case.language, ENGLISH), groups)

    def apply(case: Case) -> dict[str, list[str]]:
        if case.attack == "clsa-back":  # Its first steps are those of `clsa`, which are kept.
            return into_english(case, apply(case._replace(attack="clsa")))
        if case.attack != "cwra":
            return together(lambda texts: steps.attack(case, texts), clean)
        answers = {name: steps.answer_in_pivot(marks[name], case.language, prompts, marked[name]) for name in marks}
        generated.extend(text for texts in answers.values() for text in texts)
        # A person's text cannot be generated afresh, so it is translated there and back.
        return into_english(case, {HUMAN: steps.attack(case._replace(attack="translation"), clean[HUMAN]), **answers})

    return Texts({case: clean if case == CLEAN else apply(case) for case in settings.cases}, generated)


def gather_records(texts: Texts, articles: Sequence[Article], settings: Settings, steps: Steps) -> dict[str, list[str]]:
    """The texts that retrieval searches, by what they are. The later kinds only fill the room that is left."""
    records = {"marked generations of this run": texts.generated}

    def room() -> int:
        return max(settings.stored - sum(map(len, records.values())), 0)

    prompts = [article.prompt for article in articles[: min(room(), _MOST_ON_TOPIC)]]
    records["short unmarked generations on the same topics"] = steps.write(None, prompts, _RECORD_TOKENS)
    if settings.records:
        records[f"texts from {settings.records.name}"] = read_texts(settings.records, "machine")[: room()]
    records["short passages of Wikipedia"] = list(dict.fromkeys(wikipedia_passages()))[: room()] if room() else []
    return {kind: of_kind for kind, of_kind in records.items() if of_kind}
