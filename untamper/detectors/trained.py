"""Detectors that are a trained classifier."""

from collections.abc import Sequence
from functools import cached_property

from untamper import scoring
from untamper.detectors.base import Detector, DetectorSettings


class HuggingFace(Detector):
    @cached_property
    def _classifier(self) -> "scoring.Classifier":
        return scoring.Classifier(self.kind)

    def score(self, texts: Sequence[str]) -> list[float | None]:
        return [float(p[0]) if n >= self.settings.min_tokens else None for p, n in self._classifier.classify(texts)]


class Roberta(HuggingFace):
    def __init__(self, kind: str, settings: DetectorSettings) -> None:
        super().__init__("openai-community/roberta-base-openai-detector", settings)
