"""Undoes keyboard disguises and machine-made typos, with no neural model, and leaves a person's own misspellings."""

from operator import itemgetter

from untamper.defenses.base import NO_REPAIR, Repair, RuleDefense
from untamper.defenses.restorer.typos import machine_typos, misplaced_spaces
from untamper.text.scan import Text


class Spelling(RuleDefense):
    """It gives no evidence of tampering, since scanners and faulty keyboards do the same damage."""

    def repair(self, text: Text, language: str | None) -> Repair:
        edits = [edit for decoder in machine_typos(text, language) for edit in decoder.edits("spelling")]
        edits = edits or misplaced_spaces(text, "spelling")
        return Repair(sorted(edits, key=itemgetter(0, 1))) if edits else NO_REPAIR
