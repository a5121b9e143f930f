"""The anomaly-token patch of Stumbling Blocks: picks a text's least likely tokens, to be deleted or left unscored."""

import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from untamper.errors import UntamperError
from untamper.scoring.candidates.typos import find_typos
from untamper.scoring.candidates.words import suspicion
from untamper.scoring.stats import TokenStats
from untamper.text.edits import Edit, Span

# A typo breaks its word into odd tokens and spoils the next one's context. Leaving this many unscored for each typo
# brings GPT-2's mean log-rank back to that of the unattacked text.
_UNSCORED_PER_TYPO = 2.6
# A deletion leaves a gap that is odd in its turn, so deleting more than this loses ground.
_DELETED_PER_TYPO = 1.0
_MAX_SHARE = 0.7


class Patch(NamedTuple):
    """Takes a fixed share of the tokens or, with none, as many as the text's typos account for."""

    share: float | None = None

    @classmethod
    def parse(cls, percent: str) -> "Patch":
        if not re.fullmatch(r"\d{1,2}(\.\d+)?%", percent):
            raise UntamperError(f"{percent!r} is not a share of tokens under 100%, such as 7%")
        return cls(float(percent[:-1]) / 100)

    def spares(self, text: str) -> bool:
        """Whether it is sure, with no model, to take nothing from the text."""
        return self.share is None and _UNSCORED_PER_TYPO * count_typos(text) < 1

    def anomalies(self, text: str, stats: TokenStats, per_typo: float = _UNSCORED_PER_TYPO) -> NDArray[np.bool_]:
        if self.share is None:
            count = min(int(per_typo * count_typos(text)), int(_MAX_SHARE * len(stats)))
        else:
            count = int(self.share * len(stats) + 1e-9)
        chosen = np.zeros(len(stats), bool)
        chosen[np.argsort(stats.logprob, kind="stable")[:count]] = True
        return chosen

    def spans(self, text: str, stats: TokenStats, per_typo: float = _UNSCORED_PER_TYPO) -> list[Span]:
        """Where the anomalies are, with those that touch made one."""
        spans: list[Span] = []
        for start, end in stats.offsets[self.anomalies(text, stats, per_typo)].tolist():
            if spans and start <= spans[-1].end:
                start = spans.pop().start
            spans.append(Span(start, end))
        return spans

    def deletions(self, text: str, stats: TokenStats) -> list[Edit]:
        return [
            Edit(start, end, "", "mask") for start, end in self.spans(text, stats, _DELETED_PER_TYPO) if start < end
        ]


def count_typos(text: str) -> float:
    """The expected number, which is under one for a sound text and for any that is not English."""
    return sum(map(suspicion, find_typos(text)))
