"""What an attack costs the text: in characters, in meaning and in quality."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from math import exp
from statistics import fmean, median
from typing import Any

import numpy as np
from rapidfuzz.distance import Jaro, Levenshtein

from untamper import scoring
from untamper.attacks import load_attack
from untamper.attacks.base import Role
from untamper.bench.documents import Document
from untamper.bench.fingerprints import fingerprints
from untamper.bench.leaderboard.mauve import mauve
from untamper.bench.leaderboard.plan import Settings
from untamper.bench.readings import Readings
from untamper.bench.trials import Trial
from untamper.bench.work import Work
from untamper.errors import UntamperError

_BERTSCORE = Role("bertscore", "distilbert/distilbert-base-cased", "RoBERTa-large", "roberta-large")
_BARTSCORE = Role("bartscore", "facebook/bart-base", "BART-large", "bart-large")
_COSINE = Role("cosine", "sentence-transformers/all-MiniLM-L6-v2", "BART", "bart")
_MAUVE = Role("mauve", "distilbert/distilgpt2", "GPT-2 large", "gpt2-large")
_PERPLEXITY = Role("perplexity", "", "LLaMA", "llama")  # By default, the detectors' model.
_ROLES = (_BERTSCORE, _BARTSCORE, _COSINE, _MAUVE, _PERPLEXITY)
_BATCH = 32
_FEATURE_DECIMALS = 5


@dataclass(frozen=True)
class Budget:
    """Means over the texts, after the attack against before it. A text that was written afresh has no before."""

    edit_distance: float | None
    jaro: float | None
    bertscore: float | None
    bartscore: float | None
    cosine: float | None
    perplexity: float | None  # The median.
    perplexity_clean: float | None
    mauve: float | None  # Against the human texts.
    mauve_clean: float | None


def budget_models(settings: Settings) -> dict[Role, str]:
    named, known = dict(settings.budget_models), [role.name for role in _ROLES]
    if unknown := named.keys() - known:
        raise UntamperError(f"unknown budget {min(unknown)!r}; choose from {', '.join(known)}")
    return {role: named.get(role.name, role.default or settings.detector_settings.model) for role in _ROLES}


class Budgets:
    def __init__(self, settings: Settings, work: Work, readings: Readings) -> None:
        self._settings, self._work, self._readings, self._models = settings, work, readings, budget_models(settings)

    def of(self, trial: Trial) -> Budget:
        is_afresh = trial.rate is not None and load_attack(trial.attack).baseline
        pairs = [(d.original, d.text) for d in trial.attacked_machine if d.original and not is_afresh]
        few = pairs[: self._settings.slow_limit]
        return Budget(
            _mean(Levenshtein.distance(*pair) for pair in pairs),
            _mean(Jaro.similarity(*pair) for pair in pairs),
            *(_mean(self._measure(role, few)) for role in (_BERTSCORE, _BARTSCORE, _COSINE)),
            *(self._perplexity(side) for side in (trial.attacked_machine, trial.machine)),
            *(self._mauve(trial.human, side) for side in (trial.attacked_machine, trial.machine)),
        )

    def _perplexity(self, documents: Sequence[Document]) -> float | None:
        model = self._models[_PERPLEXITY]
        detector = "log-prob" if model == self._settings.detector_settings.model else f"log-prob:{model}"
        scores = [score for score in self._readings.scores(detector, [d.text for d in documents]) if score is not None]
        return exp(-median(scores)) if scores else None

    def _mauve(self, *sides: Sequence[Document]) -> float | None:
        first, second = (np.array(self._measure(_MAUVE, [d.text for d in side if d.text.strip()])) for side in sides)
        return mauve(first, second) if len(first) and len(second) else None

    def _measure(self, role: Role, items: Sequence[Any]) -> list[Any]:
        model, arithmetic = self._models[role], self._settings.detector_settings
        settings = role.name, model, arithmetic.precision, arithmetic.device, fingerprints(model)
        return self._work.map(f"Budget: {role.name}", _measure_batch, settings, items, _BATCH)


def _measure_batch(
    role: str, model: str, precision: str, device: str, _: tuple[str, ...], items: Sequence[Any]
) -> list[Any]:
    loaded = _load(role, model, precision, device)
    if role == _MAUVE.name:
        return loaded.embed(items).astype(float).round(_FEATURE_DECIMALS).tolist()
    if role == _COSINE.name:
        before, after = map(loaded.embed, zip(*items, strict=True))
        return (before * after).sum(1).tolist()
    return loaded.compare(items)


@cache
def _load(role: str, model: str, precision: str, device: str) -> Any:
    from untamper.scoring.similarity import BartScore, BertScore  # Loads torch.

    kind: Any = {_BERTSCORE.name: BertScore, _BARTSCORE.name: BartScore}.get(role, scoring.Embedder)
    return kind(model, precision=precision, device=device)


def _mean(values: Iterable[float]) -> float | None:
    return fmean(found) if (found := list(values)) else None
