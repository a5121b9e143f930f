"""Makes odd and doubled spaces between words plain, and keeps paragraphs, indentation and typesetting."""

import re

import numpy as np

from untamper.defenses.base import NO_REPAIR, Repair, RuleDefense, evidence_from
from untamper.text.edits import Edit
from untamper.text.kinds import ACCENTED, ANCHOR, LETTER, MARK, ODD_SPACE, RARE_SPACE, SCRIPT_IDS, WHITE_SPACE
from untamper.text.scan import Text

_NO_BREAK = "\u00a0\u202f"
_LINE_BREAKS = "\u0085\u2028\u2029"
_FEEDS = "\v\f"
_SPACE = r"[ \u00a0\u1680\u2000-\u200a\u202f\u205f\u3000\v\f]"
# A gap that is anything but one plain space, or a rare kind of line break.
_ODD_GAP = re.compile(rf"{_SPACE}{{2,}}|[^\S \t\r\n\x1c-\x1f]")
_NO_BREAK_IN_DOUBT = re.compile(r"\u00a0(?:(?<=\s.)|\s|(?<![\d!-@\u00ab].)[^\W\d])", re.DOTALL)
_SHORT_WORD_END = re.compile(r"(?<!\w)\w{1,2}\Z")
_CODE_AFTER = ("#", "//", "=", "|", "--", "->")
_LONGEST_CODE_LINE = 100
_ALIGNING_WIDTH = 4
_ATTACK_GAPS = 3
_ATTACK_SHARE = 0.01
_DOUBLING_SHARE = 0.05


class Whitespace(RuleDefense):
    def repair(self, text: Text, language: str | None) -> Repair:
        if not _needs_a_look(text):
            return NO_REPAIR
        edits: list[Edit] = []
        excused: list[Edit] = []
        for start, end in _odd_gaps(text):
            replacement = _plain_gap(text.string, start, end)
            if replacement != text.string[start:end]:
                (excused if _has_purpose(text, start, end) else edits).append(
                    Edit(start, end, replacement, "whitespace")
                )
        if not edits:
            return NO_REPAIR
        # Editors and web pages scatter no-break and doubled spaces, so only the other kinds are evidence.
        exotic = [edit for edit in edits if text.string[edit.start : edit.end].strip(" " + _NO_BREAK + _LINE_BREAKS)]
        attacked = len(exotic) >= max(_ATTACK_GAPS, _ATTACK_SHARE * text.word_count)
        mid_sentence = sum(text.string[edit.start - 1].islower() for edit in edits)
        if attacked or mid_sentence >= max(_ATTACK_GAPS, _DOUBLING_SHARE * text.word_count):
            edits = sorted(edits + excused)
        return Repair(edits, evidence_from("odd-spaces", exotic) if attacked else ())


def _needs_a_look(text: Text) -> bool:
    """A quick sieve that passes plain spaces, and the no-break spaces that French and others set beside signs."""
    if text.present & RARE_SPACE or _doubled_spaces(text).size:
        return True
    return bool(text.present & ODD_SPACE and _NO_BREAK_IN_DOUBT.search(text.string))


def _doubled_spaces(text: Text) -> np.ndarray:
    spaces = text.codes == 32
    return (spaces[1:] & spaces[:-1]).nonzero()[0]


def _odd_gaps(text: Text) -> list[tuple[int, int]]:
    positions = sorted(_doubled_spaces(text).tolist() + text.positions(ODD_SPACE).tolist())
    gaps = []
    string, end = text.string, 0
    for position in positions:
        if position >= end and (gap := _ODD_GAP.search(string, max(end, position - 1))):
            gaps.append(gap.span())
            end = gap.end()
    return gaps


def _plain_gap(string: str, start: int, end: int) -> str:
    gap = string[start:end]
    if gap in _LINE_BREAKS:
        return "\n"
    if start and end < len(string) and not string[start - 1].isspace() and not string[end].isspace():
        return " "
    # Indentation, and spaces that end a line, keep their width. A form feed that starts a line is a page break.
    is_page_break = gap == "\f" and string[start - 1 : start] in "\n"
    return gap if is_page_break else "".join(c if c in "\u3000" + _NO_BREAK else " " for c in gap if c not in _FEEDS)


def _has_purpose(text: Text, start: int, end: int) -> bool:
    """Whether a careful writer might have put this gap here."""
    string = text.string
    gap = string[start:end]
    if not gap.strip(" "):
        line = string[max(0, start - _LONGEST_CODE_LINE) : start].rpartition("\n")[2]
        in_code = len(line) < _LONGEST_CODE_LINE and line.startswith(("  ", "\t"))
        return in_code or len(gap) >= _ALIGNING_WIDTH or string.startswith(_CODE_AFTER, end)
    if "\u3000" in gap and (text.scripts[max(start - 1, 0) : end + 1] == SCRIPT_IDS["EastAsian"]).any():
        return True
    if gap not in ("\u00a0", "\u202f", "\u2009", "\u200a", "\u2007"):
        return False
    before, after = text.kinds_at(start - 1), text.kinds_at(end)
    if not (before & (LETTER | MARK) and after & LETTER):  # Beside a number or a sign: 10 km, « oui ».
        return not (before | after) & WHITE_SPACE
    if gap == "\u202f" and text.scripts[end] == SCRIPT_IDS["Mongolian"]:  # It attaches a suffix.
        return True
    # Czech, Polish and Russian tie a short word to the next.
    beyond_english = text.present & (ACCENTED | ANCHOR)
    return bool(gap == "\u00a0" and beyond_english and _SHORT_WORD_END.search(string[max(0, start - 3) : start]))
