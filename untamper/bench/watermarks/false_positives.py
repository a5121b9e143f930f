"""Checks each scheme's p-values on text that does not carry its mark."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from untamper.bench.watermarks.human import Article
from untamper.bench.watermarks.marks import Mark
from untamper.bench.watermarks.steps import WRONG_KEYS, Steps
from untamper.watermarks import Evidence

STATED_RATES = (0.05, 0.01)
_MOST_TEXTS = 300
_LOOPED_WORDS, _LOOPS = 45, 4


@dataclass(frozen=True)
class FalsePositives:
    """`rates` are the shares of the judged readings with a p-value at or under each of `STATED_RATES`."""

    detector: str
    texts: str
    keys: str
    judged: int
    abstained: int
    rates: list[float | None]
    worst_key: float | None  # At the last stated rate.


def check_false_positives(
    articles: Sequence[Article], marked: Mapping[str, Sequence[str]], marks: Mapping[str, Mark], steps: Steps
) -> Iterator[FalsePositives]:
    human = [article.text for article in articles[:_MOST_TEXTS]]
    unmarked = {"human": human, "human, looped": [" ".join(text.split()[:_LOOPED_WORDS] * _LOOPS) for text in human]}
    for name, mark in marks.items():
        for kind, texts in unmarked.items():
            yield _count(name, kind, "the run's", [steps.read(mark, texts)])
            yield _count(name, kind, f"{WRONG_KEYS} others", steps.read_with_wrong_keys(mark, texts))
        yield _count(name, "marked", f"{WRONG_KEYS} others", steps.read_with_wrong_keys(mark, marked[name]))


def _count(scheme: str, texts: str, keys: str, by_key: Sequence[Sequence[Evidence]]) -> FalsePositives:
    p_values = [[p for evidence in found if (p := evidence.p_value) is not None] for found in by_key]
    pooled = [p for of_key in p_values for p in of_key]
    rates = [_share(pooled, rate) for rate in STATED_RATES]
    worst = max(_share(of_key, STATED_RATES[-1]) or 0.0 for of_key in p_values) if pooled and len(by_key) > 1 else None
    return FalsePositives(scheme, texts, keys, len(pooled), sum(map(len, by_key)) - len(pooled), rates, worst)


def _share(p_values: Sequence[float], rate: float) -> float | None:
    return sum(p <= rate for p in p_values) / len(p_values) if p_values else None
