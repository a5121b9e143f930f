"""A cleaned text with its record of changes."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from untamper.defenses.base import Evidence
from untamper.text.edits import Edit, OffsetMap, Span


@dataclass
class CleanResult:
    """Every position here counts code points in the original."""

    text: str
    edits: list[Edit] = field(default_factory=list)
    evidence: list[Evidence] = field(default_factory=list)
    doubtful: list[Span] = field(default_factory=list)

    @property
    def tampered(self) -> bool:
        return bool(self.evidence)

    def to_original(self, start: int, end: int) -> Span:
        """A span of `text`, as a span of the original."""
        return self._offsets.to_original(start, end)

    @cached_property
    def _offsets(self) -> OffsetMap:
        return OffsetMap(self.edits, len(self.text))

    def as_json(self) -> dict[str, Any]:
        return {
            "text": self.text,
            "tampered": self.tampered,
            "edits": [edit._asdict() for edit in self.edits],
            "evidence": [item._asdict() for item in self.evidence],
            "doubtful": [span._asdict() for span in self.doubtful],
        }
