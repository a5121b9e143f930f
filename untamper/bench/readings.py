"""Defends and scores texts, each distinct one once, and keeps what is slow to do again."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

from untamper.bench.fingerprints import fingerprints
from untamper.bench.grid import PROXY, Grid, Settings, is_patch
from untamper.bench.grouping import group
from untamper.bench.live_proxy import clean_through_proxy
from untamper.bench.progress import Progress, in_batches
from untamper.bench.trials import Trial
from untamper.bench.work import Work
from untamper.defenses import PRESETS, clean_many, load_defenses
from untamper.detectors import Detector, DetectorSettings, Panel, ZeroShot, load_detector
from untamper.detectors.detectgpt import DetectGpt
from untamper.detectors.trained import HuggingFace

_BATCH = 32
_SLOW_BATCH = 8


class Defended(NamedTuple):
    text: str
    tampered: bool | None = None


class Readings:
    def __init__(self, settings: Settings, work: Work, progress: Progress) -> None:
        self._settings = settings
        self._work = work
        self._progress = progress
        self._detectors: dict[str, Detector] = {}
        self._scores: dict[str, dict[str, float | None]] = defaultdict(dict)  # By detector, then by text.
        self._by_stage: dict[str, dict[str, Defended]] = defaultdict(dict)
        self.defended: dict[str, dict[str, Defended]] = defaultdict(dict)  # By defense, then by text.

    def check(self, grids: Sequence[Grid]) -> None:
        """Meets a wrong name or a dead server before minutes are spent."""
        for name in (name for grid in grids for name in self._with_patches(grid)):
            self._detector(name)
        for stage in dict.fromkeys(stage for grid in grids for name in grid.defenses for stage in self._stages(name)):
            self._apply_here(stage, ["Test."])

    def measure(self, grid: Grid, trials: Sequence[Trial]) -> None:
        texts = [document.text for trial in trials for document in trial.measured]
        held_out = [document.text for document in trials[0].held_out]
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

    def scores(self, detector: str, texts: Sequence[str]) -> list[float | None]:
        self._score([detector], texts)
        return [self._scores[detector][text] for text in texts]

    def _detector(self, name: str) -> Detector:
        if name not in self._detectors:
            self._detectors[name] = load_detector(name, self._settings.detector_settings)
        return self._detectors[name]

    def _scores_tokens(self, name: str) -> bool:
        return isinstance(self._detector(name), ZeroShot | DetectGpt)

    def _with_patches(self, grid: Grid) -> tuple[str, ...]:
        patches = filter(is_patch, grid.defenses)
        patched = (f"{patch}:{name}" for patch in patches for name in self.detectors_behind(patch, grid.detectors))
        return (*grid.detectors, *patched)

    def _score(self, detectors: Sequence[str], texts: Sequence[str]) -> None:
        for names in group(detectors, self._shared_pass).values():
            new = _by_length(text for text in texts if any(text not in self._scores[name] for name in names))
            for text, scores in zip(new, self._score_together(names, new), strict=True):
                for name, score in scores.items():
                    self._scores[name].setdefault(text, score)

    def _shared_pass(self, name: str) -> object:
        detector = self._detector(name)
        return (
            detector.models
            if isinstance(detector, ZeroShot)
            else DetectGpt
            if isinstance(detector, DetectGpt)
            else name
        )

    def _score_together(self, names: list[str], texts: list[str]) -> list[dict[str, float | None]]:
        step = f"Scoring: {names[0]}" + (f" and {len(names) - 1} more" if names[1:] else "")
        first, settings = self._detector(names[0]), self._settings.detector_settings
        # Any other detector may depend on a server, a key or a file, which can change under the same name.
        if not isinstance(first, ZeroShot | DetectGpt | HuggingFace):
            batches = in_batches(texts, _BATCH, step, self._progress)
            return [{names[0]: score} for batch in batches for score in first.score(batch)]
        # DetectGPT's kinds with fewer perturbations reuse those of the kinds before them.
        ordered = tuple(sorted(names, key=lambda name: (-getattr(self._detector(name), "count", 0), name)))
        folders = fingerprints(*names, *map(str, vars(settings).values()))
        size = _SLOW_BATCH if isinstance(first, DetectGpt) else _BATCH
        return self._work.map(step, _score_batch, (ordered, settings, folders), texts, size)

    def _defend(self, defense: str, texts: Sequence[str]) -> list[str]:
        results = [Defended(text, None if defense == PROXY else False) for text in texts]
        stages = self._stages(defense)
        for stage in stages:
            known = self._by_stage[stage]
            new = _by_length(result.text for result in results if result.text not in known)
            step = f"Defending: {defense if len(stages) == 1 else stage}"
            known.update(zip(new, self._apply(step, stage, new), strict=True))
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

    def _apply(self, step: str, stage: str, texts: Sequence[str]) -> list[Defended]:
        # A server's answers are never kept, and rules are quicker to apply than to look up.
        if not uses_model(stage) or "languagetool" in stage:
            batches = in_batches(texts, _BATCH, step, self._progress)
            return [result for batch in batches for result in self._apply_here(stage, batch)]
        found = self._work.map(step, _defend_batch, (stage, fingerprints(stage)), texts, _BATCH)
        return [Defended(*result) for result in found]

    def _apply_here(self, stage: str, texts: Sequence[str]) -> list[Defended]:
        if stage == PROXY and self._settings.proxy:
            return [Defended(text) for text in clean_through_proxy(self._settings.proxy, texts)]
        return _defend_batch(stage, (), texts)


def uses_model(defense: str) -> bool:
    return defense != PROXY and not is_patch(defense) and any(found.uses_model for found in load_defenses(defense))


def _defend_batch(stage: str, _: tuple[str, ...], texts: Sequence[str]) -> list[Defended]:
    return [Defended(result.text, result.tampered) for result in clean_many(texts, stage)]


def _score_batch(
    names: tuple[str, ...], settings: DetectorSettings, folders: tuple[str, ...], texts: Sequence[str]
) -> list[dict[str, float | None]]:
    scores = _panel(names, settings, folders).score(texts)
    return [dict(zip(scores, of_text, strict=True)) for of_text in zip(*scores.values(), strict=True)]


@cache
def _panel(names: tuple[str, ...], settings: DetectorSettings, _: tuple[str, ...]) -> Panel:
    return Panel(names, settings)


def _by_length(texts: Iterable[str]) -> list[str]:
    """Distinct texts, in an order that leaves little padding in a batch."""
    return sorted(dict.fromkeys(texts), key=lambda text: len(text.encode()))
