"""Closes hidden channels: texts that look alike come out the same, whichever characters they were written with."""

from copy import copy

from untamper.defenses.base import Evidence, Repair, RuleDefense
from untamper.defenses.pipeline import clean
from untamper.defenses.respelling import respell
from untamper.defenses.result import CleanResult
from untamper.defenses.skeleton import Skeleton
from untamper.text.scan import Text

_NAME = "canonical"
_MAX_STEPS = 24


class Canonical(RuleDefense):
    repeats = False

    def repair(self, text: Text, language: str | None) -> Repair:
        edits = [
            edit if edit.defense == _NAME else edit._replace(defense=_NAME)
            for edit in _settled(text.string, language).edits
            if text.string[edit.start : edit.end] != edit.replacement
        ]
        return Repair(edits, _evidence(text.string, language))


def _settled(string: str, language: str | None) -> CleanResult:
    """Respell, then undo the disguises that shapes keep, such as added accents, until a text comes round again.

    Any text of that cycle leads back into it, so taking its least makes cleaning twice equal cleaning once.
    """
    result = CleanResult(string)
    seen: dict[str, CleanResult] = {}
    while result.text not in seen and len(seen) < _MAX_STEPS:
        seen[result.text] = copy(result)
        edits = respell(result.text, language, _NAME).edits
        if not edits:
            repaired = copy(result)
            repaired.record(Repair(Skeleton().repair(Text(result.text), language).edits))
            if repaired.text != result.text:
                result, edits = repaired, respell(repaired.text, language, _NAME).edits
        result.record(Repair(edits))
    cycle = list(seen)[list(seen).index(result.text) :] if result.text in seen else []
    return seen[min(cycle)] if cycle else result


def _evidence(string: str, language: str | None) -> list[Evidence]:
    """Respelling changes honest text too, so the flag is the default preset's. Its first reasons are enough."""
    return clean(string, "zero-width", language).evidence or clean(string, "unicode", language).evidence
