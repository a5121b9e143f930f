"""The figures for one attack, rate, defense and detector, and the log of samples behind them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from rapidfuzz.distance import LCSseq

from untamper.bench.documents import Document
from untamper.bench.grid import Grid, last_cleaning
from untamper.bench.metrics import Bootstrap, Figure, Scores, auroc, interval, share_above, threshold, value, won_back
from untamper.bench.readings import Readings
from untamper.bench.trials import Trial
from untamper.files.exports import save_json_lines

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


class Judge(NamedTuple):
    """One detector, with its score for a document behind a defense."""

    name: str
    score: Callable[[Document, str], float | None]
    bootstrap: Bootstrap

    def weigh(self, documents: Sequence[Document], behind: str) -> Scores:
        return self.bootstrap.weigh([d.source for d in documents], [self.score(d, behind) for d in documents])

    def cutoff(self, trial: Trial, false_positive_rate: float) -> float:
        return threshold([self.score(document, "none") for document in trial.held_out], false_positive_rate)


def judge_from(readings: Readings, detector: str, bootstrap: Bootstrap) -> Judge:
    return Judge(detector, lambda document, behind: readings.score_of(document.text, behind, detector), bootstrap)


def make_rows(grid: Grid, trial: Trial, readings: Readings, seed: int) -> Iterator[Row]:
    bootstrap = Bootstrap((document.source for document in trial.measured), seed)
    for defense in grid.defenses:
        of_texts = text_figures(trial, defense, readings)
        for detector in readings.detectors_behind(defense, grid.detectors):
            judge = judge_from(readings, detector, bootstrap)
            yield Row(**row_fields(trial, defense, judge, detector_figures(trial, defense, judge)), **of_texts)


def row_fields(trial: Trial, defense: str, judge: Judge, figures: Mapping[str, Figure]) -> dict[str, Any]:
    """All of a row but its `text_figures`."""
    compared = [judge.score(document, defense) for document in (*trial.human, *trial.attacked_machine)]
    return {
        "attack": trial.attack,
        "rate": trial.rate,
        "defense": defense,
        "detector": judge.name,
        **{name: value(figure) for name, figure in figures.items()},
        "intervals": {name: interval(figure) for name, figure in figures.items()},
        "humans": len(trial.human),
        "machines": len(trial.attacked_machine),
        "unscored": compared.count(None),
    }


def detector_figures(trial: Trial, defense: str, judge: Judge) -> dict[str, Figure]:
    weighed, cutoff = judge.weigh, judge.cutoff(trial, _FALSE_POSITIVE_RATE)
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


def text_figures(trial: Trial, defense: str, readings: Readings) -> dict[str, Any]:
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
        ("machine", trial.baseline or "none", 0 if trial.baseline else None, trial.machine, grid.defenses),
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


def predict(grid: Grid, trials: Sequence[Trial], readings: Readings) -> dict[str, float | None]:
    """By id, the first detector's score behind the last defense, for the texts as they stand in the user's data."""
    defense = last_cleaning(grid.defenses)
    own = [d for trial in trials for d in (trial.measured if trial.rate is None else trial.human)]
    own += [d for trial in trials if not trial.baseline for d in trial.machine]
    return {d.id: readings.score_of(d.text, defense, grid.detectors[0]) for d in own}


def write_samples(samples: list[dict[str, Any]], path: Path) -> Path:
    """Unattacked texts recur in every trial, and are written once."""
    merged: dict[tuple[Any, ...], dict[str, Any]] = {}
    for sample in samples:
        key = tuple(value for name, value in sample.items() if name != "scores")
        merged.setdefault(key, sample)["scores"].update(sample["scores"])
    save_json_lines(path, merged.values())
    return path
