"""Removes invisible characters."""

import re

from untamper.defenses.base import Evidence, Repair, RuleDefense
from untamper.text.edits import Edit
from untamper.text.scan import Text


class ZeroWidth(RuleDefense):
    def repair(self, text: Text, language: str | None) -> Repair:
        edits = [Edit(*run.span(), "", "zero-width") for run in re.finditer("[\u200b\u2060\ufeff]+", text.string)]
        return Repair(
            edits, [Evidence("invisible-characters", edits[0].start, edits[-1].end, len(edits))] if edits else []
        )
