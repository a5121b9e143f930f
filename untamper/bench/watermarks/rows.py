"""The paper's metrics for one attack, defense and scheme."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from untamper.bench.metrics import (
    Bootstrap,
    Figure,
    Scores,
    auroc,
    equal_error_rate,
    interval,
    pr_auc,
    share_above,
    value,
)
from untamper.bench.watermarks.plan import CLEAN, Case, Settings
from untamper.bench.watermarks.scores import Scored
from untamper.bench.watermarks.steps import Steps
from untamper.bench.watermarks.texts import Texts
from untamper.detectors.records import gist

_FALSE_POSITIVE_RATE = 0.01
# Below any score. A text that gets none is not accused, and leaving it out would flatter a defense that abstains.
_ABSTAINED = -1e9


@dataclass(frozen=True)
class Row:
    attack: str
    rate: float  # 1 where the whole text was attacked.
    language: str
    defense: str
    detector: str
    auroc: float | None  # Marked text against human text, both attacked and both defended.
    auroc_clean: float | None  # No attack, no defense.
    auprc: float | None
    eer: float | None
    tpr_at_1_fpr: float | None
    accuracy: float | None  # This and the next two are at the validation split's threshold of equal error.
    f1: float | None
    fpr: float | None
    meaning_kept: float | None
    intervals: dict[str, tuple[float, float] | None]  # For each figure above.
    length: float  # Of the attacked text, as a share of the marked text's characters.
    abstained: float
    samples: int
    stand_ins: list[str]


class Change(NamedTuple):
    """For each marked text of the test split, what an attack left of it."""

    meanings: list[float]
    lengths: list[float]


def measure_change(case: Case, scheme: str, texts: Texts, count: int, steps: Steps) -> Change:
    before, after = (texts.attacked[state][scheme][:count] for state in (CLEAN, case))
    meanings = [float(gist(old) @ gist(new)) for old, new in zip(steps.embed(before), steps.embed(after), strict=True)]
    return Change(meanings, [len(new) / max(len(old), 1) for old, new in zip(before, after, strict=True)])


def make_rows(
    scored: Mapping[str, Mapping[tuple[Case, str], Scored]],
    changes: Mapping[tuple[Case, str], Change],
    sources: Sequence[str],
    settings: Settings,
) -> list[Row]:
    """`scored` is by defense, and `sources` are those of the test split."""
    bootstrap, count = Bootstrap(sources, settings.seed), len(sources)

    def tested(found: Scored) -> list[Scores]:
        return [bootstrap.weigh(sources, _ranked(scores[:count]).tolist()) for scores in found]

    rows = []
    for (case, scheme), change in changes.items():
        kept = bootstrap.weigh(sources, change.meanings)
        for defense in settings.defenses_of(case):
            found = scored[defense][case, scheme]
            cutoff = equal_error_threshold(*(_ranked(scores[count:]) for scores in found))
            human, machine = tested(found)
            figures = _figures(human, machine, cutoff) | {
                "auroc_clean": auroc(*tested(scored["none"][CLEAN, scheme])),
                "meaning_kept": kept.weights @ kept.values / count,
            }
            rows.append(
                Row(
                    attack=case.attack,
                    rate=float(case != CLEAN),
                    language=case.language,
                    defense=defense,
                    detector=scheme,
                    **{name: value(figure) for name, figure in figures.items()},
                    intervals={name: interval(figure) for name, figure in figures.items()},
                    length=fmean(change.lengths),
                    abstained=found.machine[:count].count(None) / count,
                    samples=count,
                    stand_ins=settings.stand_ins(case),
                )
            )
    return rows


def _ranked(scores: Sequence[float | None]) -> NDArray[np.float64]:
    return np.array([_ABSTAINED if score is None else score for score in scores])


def _figures(human: Scores, machine: Scores, cutoff: float) -> dict[str, Figure]:
    """The classes are of one size, in the data and in every resample."""
    true, false = share_above(machine, cutoff), share_above(human, cutoff)
    return {
        "auroc": auroc(human, machine),
        "auprc": pr_auc(human, machine),
        "eer": equal_error_rate(human, machine),
        "tpr_at_1_fpr": true_positives_at(human, machine, _FALSE_POSITIVE_RATE),
        "accuracy": (true + 1 - false) / 2,
        "f1": 2 * true / (1 + true + false),
        "fpr": false,
    }


def true_positives_at(human: Scores, machine: Scores, false_positive_rate: float) -> Figure:
    """Read off the ROC curve, as the paper does. With few human texts, it is the share above them all."""
    order = np.argsort(-human.values)
    above = human.weights[:, order].cumsum(1)
    cutoffs = human.values[order][(above > false_positive_rate * above[:, -1:] + 1e-4).argmax(1)]
    return (machine.weights * (machine.values > cutoffs[:, None])).sum(1, np.float64) / machine.weights.sum(1)


def equal_error_threshold(human: NDArray[np.float64], machine: NDArray[np.float64]) -> float:
    """Midway between the two scores at which false positives and false negatives come closest."""
    scores = np.unique(np.concatenate([human, machine]))
    scores = scores[scores > _ABSTAINED]
    if not len(scores):
        return np.inf
    cutoffs = np.array([scores[0] - 1e-6, *(scores[:-1] + scores[1:]) / 2, scores[-1]])
    false, missed = (human > cutoffs[:, None]).mean(1), (machine <= cutoffs[:, None]).mean(1)
    return float(cutoffs[np.lexsort((false + missed, abs(false - missed)))[0]])
