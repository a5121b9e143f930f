"""The figures for one attack, rate, defense and detector, and the log of samples behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from rapidfuzz.distance import LCSseq

from untamper.bench.defenses.plan import Grid
from untamper.bench.defenses.readings import Readings
from untamper.bench.defenses.trials import Trial
from untamper.bench.documents import Document
from untamper.bench.metrics import Bootstrap, Figure, Scores, auroc, interval, share_above, threshold, value, won_back

_FALSE_POSITIVE_RATE = 0.05


@dataclass(frozen=True)
class Row:
    """Rates of true and false positives are at the undefended detector's threshold, as a vendor would keep it."""

    attack: str
    rate: float | None
    defense: str
    detector: str
    auroc: float | None  # Attacked machine text against honest human text, both defended.
    auroc_clean: float | None  # No attack, no defense.
    auroc_attacked: float | None  # No defense.
    auroc_unattacked: float | None  # No attack, so this shows what the defense itself costs.
    won_back: float | None
    tpr: float | None
    tpr_clean: float | None
    fpr: float | None
    fpr_clean: float | None
    fpr_attacked_human: float | None
    intervals: dict[str, tuple[float, float] | None]  # For each figure above.
    words_restored: float | None  # In attacked machine text.
    words_kept: float | None  # In honest human text.
    flagged: float | None
    flagged_human: float | None
    humans: int
    machines: int
    unscored: int


def make_rows(grid: Grid, trial: Trial, readings: Readings, seed: int) -> Iterator[Row]:
    bootstrap = Bootstrap((document.source for document in trial.measured), seed)
    for defense in grid.defenses:
        of_texts = _text_figures(trial, defense, readings)
        for detector in readings.detectors_behind(defense, grid.detectors):
            figures = _detector_figures(trial, defense, detector, readings, bootstrap)
            compared = _scores([*trial.human, *trial.attacked_machine], defense, detector, readings)
            fields: dict[str, Any] = {name: value(figure) for name, figure in figures.items()} | of_texts
            fields["intervals"] = {name: interval(figure) for name, figure in figures.items()}
            fields |= {"humans": len(trial.human), "machines": len(trial.attacked_machine)}
            yield Row(trial.attack, trial.rate, defense, detector, unscored=compared.count(None), **fields)


def _detector_figures(
    trial: Trial, defense: str, detector: str, readings: Readings, bootstrap: Bootstrap
) -> dict[str, Figure]:
    def weighed(documents: Sequence[Document], behind: str) -> Scores:
        sources = [document.source for document in documents]
        return bootstrap.weigh(sources, _scores(documents, behind, detector, readings))

    cutoff = threshold(_scores(trial.held_out, "none", detector, readings), _FALSE_POSITIVE_RATE)
    plain_human, plain_machine = weighed(trial.human, "none"), weighed(trial.machine, "none")
    human, machine = weighed(trial.human, defense), weighed(trial.attacked_machine, defense)
    clean, defended = auroc(plain_human, plain_machine), auroc(human, machine)
    attacked = auroc(plain_human, weighed(trial.attacked_machine, "none"))
    return {
        "auroc": defended,
        "auroc_clean": clean,
        "auroc_attacked": attacked,
        "auroc_unattacked": auroc(human, weighed(trial.machine, defense)),
        "won_back": won_back(clean, attacked, defended),
        "tpr": share_above(machine, cutoff),
        "tpr_clean": share_above(plain_machine, cutoff),
        "fpr": share_above(human, cutoff),
        "fpr_clean": share_above(plain_human, cutoff),
        "fpr_attacked_human": share_above(weighed(trial.attacked_human, defense), cutoff),
    }


def _scores(documents: Sequence[Document], defense: str, detector: str, readings: Readings) -> list[float | None]:
    return [readings.score_of(document.text, defense, detector) for document in documents]


def _text_figures(trial: Trial, defense: str, readings: Readings) -> dict[str, float | None]:
    defended = readings.defended[defense]

    def flagged(documents: Sequence[Document]) -> float | None:
        flags = [flag for document in documents if (flag := defended[document.text].tampered) is not None]
        return fmean(flags) if flags else None

    restored = [(d.original, defended[d.text].text) for d in trial.attacked_machine if d.original]
    return {
        "words_restored": exact_words(restored),
        "words_kept": exact_words([(d.text, defended[d.text].text) for d in trial.human]),
        "flagged": flagged(trial.attacked_machine),
        "flagged_human": flagged(trial.human),
    }


def exact_words(pairs: Sequence[tuple[str, str]]) -> float | None:
    """The share of the first texts' words that stand in the second, letter for letter and in order."""
    total = sum(len(original.split()) for original, _ in pairs)
    exact = sum(LCSseq.similarity(original.split(), result.split()) for original, result in pairs)
    return exact / total if total else None


def log_samples(grid: Grid, trial: Trial, readings: Readings) -> Iterator[dict[str, Any]]:
    """A record of ids and scores for each text behind each defense. It holds none of the text."""
    groups = [
        ("held-out", "none", None, trial.held_out, ("none",)),
        ("human", "none", None, trial.human, grid.defenses),
        ("machine", "none", None, trial.machine, grid.defenses),
        ("human", trial.attack, trial.rate, trial.attacked_human, grid.defenses),
        ("machine", trial.attack, trial.rate, trial.attacked_machine, grid.defenses),
    ]
    for label, attack, rate, documents, defenses in groups:
        for defense in defenses:
            for document in documents:
                tampered = readings.defended[defense][document.text].tampered
                detectors = readings.detectors_behind(defense, grid.detectors)
                scores = {detector: readings.score_of(document.text, defense, detector) for detector in detectors}
                names = {"id": document.id, "pair": document.source, "label": label, "attack": attack, "rate": rate}
                yield names | {"defense": defense, "tampered": tampered, "scores": scores}
