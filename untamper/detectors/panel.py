"""Several detectors over the same texts, with no work done twice."""

from collections.abc import Iterable, Sequence

from untamper.detectors.base import DetectorSettings
from untamper.detectors.registry import load_detector
from untamper.detectors.zero_shot import Models, ZeroShot
from untamper.scoring import TokenStats

_DEFAULTS = DetectorSettings()


class Panel:
    """Checks the names at once, and loads models at the first `score`."""

    def __init__(self, names: Iterable[str], settings: DetectorSettings = _DEFAULTS) -> None:
        names = [names] if isinstance(names, str) else names
        self.detectors = {name: load_detector(name, settings) for name in names}

    def score(self, texts: Sequence[str]) -> dict[str, list[float | None]]:
        """Each detector's score for each text, in order."""
        distinct = list(dict.fromkeys(texts))
        passes: dict[Models, list[TokenStats]] = {}
        scores = {}
        for name, detector in self.detectors.items():
            if isinstance(detector, ZeroShot):
                if detector.models not in passes:
                    passes[detector.models] = detector.read(distinct)
                values = [detector.judge(stats) for stats in passes[detector.models]]
            else:
                values = detector.score(distinct)
            by_text = dict(zip(distinct, values, strict=True))
            scores[name] = [by_text[text] for text in texts]
        return scores
