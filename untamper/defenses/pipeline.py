"""Runs defenses in order, and keeps their findings at positions in the original."""

from collections.abc import Iterable, Sequence

from untamper.defenses.base import Defense, Repair
from untamper.defenses.registry import load_defenses
from untamper.defenses.result import CleanResult
from untamper.text.edits import OffsetMap, apply_edits, compose
from untamper.text.scan import Text


def clean(text: str, defenses: str | Sequence[str] = "unicode", language: str | None = None) -> CleanResult:
    """Restore `text` with a preset, a defense or a list of them."""
    return clean_many([text], defenses, language)[0]


def clean_many(
    texts: Iterable[str], defenses: str | Sequence[str] = "unicode", language: str | None = None
) -> list[CleanResult]:
    """`clean` for each text, with model work done in batches."""
    results = [CleanResult(text) for text in texts]
    defense: Defense
    for defense in load_defenses(defenses):
        repairs = defense.repair_many([Text(result.text) for result in results], language)
        for result, repair in zip(results, repairs, strict=True):
            _record(result, repair)
    return results


def _record(result: CleanResult, repair: Repair) -> None:
    offsets = OffsetMap(result.edits, len(result.text))
    result.evidence += [e._replace(**offsets.to_original(e.start, e.end)._asdict()) for e in repair.evidence]
    result.edits = compose(result.edits, repair.edits, result.text)
    result.text = apply_edits(result.text, repair.edits)
