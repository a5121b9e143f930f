"""Removes invisible and control characters where the script or emoji sequence has no use for them."""

import re

import numpy as np

from untamper.defenses.base import NO_REPAIR, Repair, RuleDefense, evidence_from
from untamper.defenses.zero_width.blanks import blanks_as_spaces
from untamper.defenses.zero_width.suspicion import hidden_text, shows_tampering
from untamper.defenses.zero_width.uses import Use, find_use, may_have_use
from untamper.text.edits import Edit, make_edits
from untamper.text.kinds import INVISIBLE, LETTER
from untamper.text.scan import Text, runs

_NAME = "zero-width"
_HYPHENATED_BREAK = re.compile(r"\u00ad[ \t]*\r?\n[ \t]*(?=[^\W\d_])")
# Honest writers leave a needless joiner here and there. This many for each word is no accident.
_TOLERATED_SHARE = 0.3
_TOLERATED_RUNS = 3


class ZeroWidth(RuleDefense):
    def repair(self, text: Text, language: str | None) -> Repair:
        if not text.present & INVISIBLE:
            return NO_REPAIR
        useless, tolerated, customary = _sort_by_use(text)
        telling = useless if shows_tampering(text, useless) else []
        if len(tolerated) > max(_TOLERATED_RUNS, _TOLERATED_SHARE * text.word_count):
            telling = sorted(telling + tolerated)
        if len(telling) >= _TOLERATED_RUNS:
            useless = sorted(useless + tolerated + customary)
        if not useless:
            return NO_REPAIR
        spaces = blanks_as_spaces(text, useless)
        starts, ends = zip(*useless, strict=True)
        edits = make_edits(starts, ends, [" " if start in spaces else "" for start in starts], _NAME)
        if _HYPHENATED_BREAK.search(text.string):
            edits = [_with_line_break(text, edit) for edit in edits]
        return Repair(edits, evidence_from("invisible-characters", telling) + hidden_text(text.string, useless))


def _sort_by_use(text: Text) -> tuple[list[tuple[int, int]], ...]:
    """Runs of invisible characters that are useless, tolerated and customary. Those that are needed are left out."""
    found = runs(text.has(INVISIBLE))
    useless, tolerated, customary = (list[tuple[int, int]]() for _ in range(3))
    for (start, end), in_question in zip(found, may_have_use(text, np.array(found)), strict=True):
        while in_question and start < end:
            use, length = find_use(text, start, end)
            if use is Use.NONE:
                break
            if use is not Use.NEEDED:
                (tolerated if use is Use.TOLERATED else customary).append((start, start + length))
            start += length
        if start < end:
            useless.append((start, end))
    return useless, tolerated, customary


def _with_line_break(text: Text, edit: Edit) -> Edit:
    """Text copied from a PDF breaks the line after a soft hyphen, in the middle of a word."""
    line_break = text.kinds_at(edit.start - 1) & LETTER and _HYPHENATED_BREAK.match(text.string, edit.start)
    return edit._replace(end=line_break.end()) if line_break and text.string[line_break.end()].islower() else edit
