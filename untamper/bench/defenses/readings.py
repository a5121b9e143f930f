"""Defends and scores texts, each distinct one once."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import NamedTuple

from untamper.bench.defenses.plan import PROXY, Grid, Settings, is_patch
from untamper.bench.live_proxy import clean_through_proxy
from untamper.bench.progress import Progress, in_batches
from untamper.defenses import PRESETS, clean_many, load_defenses
from untamper.detectors import Panel, ZeroShot, load_detector
from untamper.detectors.detectgpt import DetectGpt

_BATCH = 32


class Defended(NamedTuple):
    text: str
    tampered: bool | None = None


class Readings:
    def __init__(self, settings: Settings, progress: Progress) -> None:
        self._settings = settings
        self._progress = progress
        self._panels: dict[tuple[str, ...], Panel] = {}
        self._scores: dict[str, dict[str, float | None]] = defaultdict(dict)  # By detector, then by text.
        self._by_stage: dict[str, dict[str, Defended]] = defaultdict(dict)
        self._takes_patch: dict[str, bool] = {}
        self.defended: dict[str, dict[str, Defended]] = defaultdict(dict)  # By defense, then by text.

    def check(self, grid: Grid) -> None:
        """Meets a wrong name or a dead server before minutes are spent."""
        self._panel(self._with_patches(grid))
        for defense in grid.defenses:
            for stage in self._stages(defense):
                self._apply(stage, ["Test."])

    def measure(self, grid: Grid, texts: Sequence[str], held_out: Sequence[str]) -> None:
        self._defend("none", held_out)
        defended = [result for defense in grid.defenses for result in self._defend(defense, texts)]
        self._score(self._with_patches(grid), texts)
        self._score(grid.detectors, [*held_out, *defended])

    def detectors_behind(self, defense: str, detectors: Sequence[str]) -> list[str]:
        """Only a detector that scores tokens can leave some out. For the others the patch is `mask`."""
        return [name for name in detectors if not is_patch(defense) or self._scores_tokens(name)]

    def score_of(self, text: str, defense: str, detector: str) -> float | None:
        name = f"{defense}:{detector}" if is_patch(defense) else detector
        return self._scores[name][self.defended[defense][text].text]

    def _scores_tokens(self, name: str) -> bool:
        if name not in self._takes_patch:
            detector = load_detector(name, self._settings.detector_settings)
            self._takes_patch[name] = isinstance(detector, ZeroShot | DetectGpt)
        return self._takes_patch[name]

    def _with_patches(self, grid: Grid) -> tuple[str, ...]:
        patches = filter(is_patch, grid.defenses)
        patched = (f"{patch}:{name}" for patch in patches for name in self.detectors_behind(patch, grid.detectors))
        return (*grid.detectors, *patched)

    def _panel(self, detectors: tuple[str, ...]) -> Panel:
        if detectors not in self._panels:
            self._panels[detectors] = Panel(detectors, self._settings.detector_settings)
        return self._panels[detectors]

    def _score(self, detectors: tuple[str, ...], texts: Sequence[str]) -> None:
        new = _by_length(text for text in texts if any(text not in self._scores[name] for name in detectors))
        step = f"Scoring: {detectors[0]}" + (f" and {len(detectors) - 1} more" if detectors[1:] else "")
        for batch in in_batches(new, _BATCH, step, self._progress):
            for name, scores in self._panel(detectors).score(batch).items():
                for text, score in zip(batch, scores, strict=True):
                    self._scores[name].setdefault(text, score)

    def _defend(self, defense: str, texts: Sequence[str]) -> list[str]:
        results = [Defended(text, None if defense == PROXY else False) for text in texts]
        stages = self._stages(defense)
        for stage in stages:
            known = self._by_stage[stage]
            new = _by_length(result.text for result in results if result.text not in known)
            for batch in in_batches(
                new, _BATCH, f"Defending: {defense if len(stages) == 1 else stage}", self._progress
            ):
                known.update(zip(batch, self._apply(stage, batch), strict=True))
            results = [Defended(known[text].text, tampered or known[text].tampered) for text, tampered in results]
        self.defended[defense].update(zip(texts, results, strict=True))
        return [result.text for result in results]

    def _stages(self, defense: str) -> list[str]:
        """Each defense that runs a model is a stage of its own, so that `full` reuses the work of `grammar`."""
        if is_patch(defense):
            return []
        if defense == PROXY and self._settings.proxy:
            return [PROXY]
        members = [member for name in map(str.strip, defense.split(",")) for member in PRESETS.get(name, (name,))]
        groups = groupby(members, lambda member: load_defenses(member)[0].uses_model and member)
        return [",".join(group) for _, group in groups]

    def _apply(self, stage: str, texts: Sequence[str]) -> list[Defended]:
        if stage == PROXY and self._settings.proxy:
            return [Defended(text) for text in clean_through_proxy(self._settings.proxy, texts)]
        return [Defended(result.text, result.tampered) for result in clean_many(texts, stage)]


def _by_length(texts: Iterable[str]) -> list[str]:
    """Distinct texts, in an order that leaves little padding in a batch."""
    return sorted(dict.fromkeys(texts), key=lambda text: len(text.encode()))
