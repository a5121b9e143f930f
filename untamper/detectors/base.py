"""What every detector is, and the settings that they share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class DetectorSettings:
    """Models are Hugging Face names or folders. `backend`, `precision` and `device` are as for `Scorer`."""

    model: str = "openai-community/gpt2"
    reference_model: str | None = None  # For `fast-detectgpt`, which otherwise uses `model` twice.
    performer: str = "HuggingFaceTB/SmolLM2-135M-Instruct"  # For `binoculars`, as is the observer.
    observer: str = "HuggingFaceTB/SmolLM2-135M"
    mask_model: str = "google-t5/t5-small"  # For `detectgpt`.
    backend: str = "auto"
    precision: str = "fp32"
    device: str = "auto"
    min_tokens: int = 5
    seed: int = 0

    def can_judge(self, tokens: int) -> bool:
        return tokens >= max(self.min_tokens, 1)


class Detector(ABC):
    """Made from `NAME:KIND` as `Class(kind, settings)`. That checks the kind; models wait for the first `score`."""

    def __init__(self, kind: str, settings: DetectorSettings) -> None:
        self.kind = kind
        self.settings = settings

    @abstractmethod
    def score(self, texts: Sequence[str]) -> list[float | None]:
        """A score for each text. Higher means machine, and None means too short to judge."""
