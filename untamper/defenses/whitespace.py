"""Makes odd and doubled spaces between words plain, and keeps paragraphs, indentation and typesetting."""

import re

from untamper.defenses.base import NO_REPAIR, Repair, RuleDefense, evidence_from
from untamper.text.edits import Edit
from untamper.text.kinds import ACCENTED, ANCHOR, LETTER, MARK, ODD_SPACE, RARE_SPACE, SCRIPT_IDS, WHITE_SPACE
from untamper.text.scan import Text

_NO_BREAK = "\u00a0\u202f"
_LINE_BREAKS = "\u0085\u2028\u2029"
_FEEDS = "\v\f"
_SPACES = frozenset(" \u1680\u205f\u3000" + _NO_BREAK + _FEEDS + "".join(map(chr, range(0x2000, 0x200B))))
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
        positions = _positions_in_doubt(text)
        if not positions:
            return NO_REPAIR
        edits = [edit for edit in _plain_gaps(text.string, positions) if not _has_purpose(text, edit.start, edit.end)]
        if not edits:
            return NO_REPAIR
        # Editors and web pages scatter no-break and doubled spaces, so only the other kinds are evidence.
        exotic = [edit for edit in edits if text.string[edit.start : edit.end].strip(" " + _NO_BREAK + _LINE_BREAKS)]
        attacked = _are_many(len(exotic), _ATTACK_SHARE, text)
        if attacked or _are_many(sum(text.string[edit.start - 1].islower() for edit in edits), _DOUBLING_SHARE, text):
            edits = _plain_gaps(text.string, positions + text.positions(ODD_SPACE).tolist())
        return Repair(edits, evidence_from("odd-spaces", exotic) if attacked else ())


def _are_many(count: int, share: float, text: Text) -> bool:
    return count >= _ATTACK_GAPS and count >= share * text.word_count


def _positions_in_doubt(text: Text) -> list[int]:
    """A quick sieve that passes plain spaces, and the no-break spaces that French and others set beside signs."""
    spaces = text.codes == ord(" ")
    positions = (spaces[1:] & spaces[:-1]).nonzero()[0].tolist()
    if text.present & RARE_SPACE:
        positions += text.positions(RARE_SPACE).tolist()
    if text.present & ODD_SPACE:
        positions += [match.start() for match in _NO_BREAK_IN_DOUBT.finditer(text.string)]
    return positions


def _plain_gaps(string: str, positions: list[int]) -> list[Edit]:
    """An edit for each gap that holds one of the positions, and is not plain already."""
    edits = []
    end = 0
    for start in sorted(positions):
        if start < end:
            continue
        while start > end and string[start - 1] in _SPACES and string[start] in _SPACES:
            start -= 1
        end = start + 1
        while end < len(string) and string[end] in _SPACES and string[start] in _SPACES:
            end += 1
        if (replacement := _plain_gap(string, start, end)) != string[start:end]:
            edits.append(Edit(start, end, replacement, "whitespace"))
    return edits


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
