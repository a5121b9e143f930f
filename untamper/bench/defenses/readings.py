"""Defends and scores texts, each distinct one once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from untamper.bench.defenses.plan import PROXY, Settings
from untamper.bench.progress import Progress, in_batches
from untamper.defenses import clean_many
from untamper.detectors import Panel

_BATCH = 32


class Defended(NamedTuple):
    text: str
    tampered: bool | None = None


class Readings:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress
        self._panels: dict[tuple[str, ...], Panel] = {}
        self.defended: dict[str, dict[str, Defended]] = defaultdict(dict)  # By defense, then by text.
        self.scores: dict[str, dict[str, float | None]] = defaultdict(dict)  # By detector, then by text.

    def panel(self, detectors: tuple[str, ...]) -> Panel:
        if detectors not in self._panels:
            self._panels[detectors] = Panel(detectors, self._settings.detector_settings)
        return self._panels[detectors]

    def defend(self, defense: str, texts: Sequence[str]) -> list[str]:
        known = self.defended[defense]
        new = _by_length(text for text in texts if text not in known)
        for batch in in_batches(new, _BATCH, f"Defending: {defense}", self._progress):
            known.update(zip(batch, self.apply(defense, batch), strict=True))
        return [known[text].text for text in texts]

    def score(self, detectors: tuple[str, ...], texts: Sequence[str]) -> None:
        new = _by_length(text for text in texts if any(text not in self.scores[name] for name in detectors))
        step = f"Scoring: {detectors[0]}" + (f" and {len(detectors) - 1} more" if detectors[1:] else "")
        for batch in in_batches(new, _BATCH, step, self._progress):
            for name, scores in self.panel(detectors).score(batch).items():
                self.scores[name].update(zip(batch, scores, strict=True))

    def apply(self, defense: str, texts: Sequence[str]) -> list[Defended]:
        if defense == PROXY and self._settings.proxy:
            from untamper.bench.live_proxy import clean_through_proxy

            return [Defended(text) for text in clean_through_proxy(self._settings.proxy, texts)]
        return [Defended(result.text, result.tampered) for result in clean_many(texts, defense)]


def _by_length(texts: Iterable[str]) -> list[str]:
    """Distinct texts, in an order that leaves little padding in a batch."""
    return sorted(dict.fromkeys(texts), key=lambda text: len(text.encode()))
