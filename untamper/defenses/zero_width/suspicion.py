"""Tells invisible characters that were planted from those that editors, PDFs and web pages leave behind."""

import re
from collections.abc import Sequence

from untamper.defenses.base import Evidence, evidence_from
from untamper.defenses.zero_width.uses import DIRECTION_MARKS
from untamper.text.kinds import ALPHABETIC, DIGIT, LOOKALIKE, MARK
from untamper.text.scan import Text

_SOFT_HYPHEN = "\u00ad"
_RIGHT_TO_LEFT_OVERRIDE = "\u202e"
# Byte order marks, wrongly decoded punctuation, terminal codes, and what phones put around names, numbers and emoji.
_DEBRIS = DIRECTION_MARKS + "\u202d\ufffc\ufeff\ufe0e\ufe0f\x1b\x00" + "".join(map(chr, range(0x80, 0xA0)))
_MISDECODED = re.compile("[\x80-\x9f]{1,2}")
# Hyphenation leaves a syllable on each side of a soft hyphen: two letters, one of them more than a bare consonant.
_CONSONANTS = "[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]"
_NO_SYLLABLE_BEFORE = re.compile(rf"(?<![\w\u00ad])(\w?|{_CONSONANTS}+)\Z|\u00ad{_CONSONANTS}\Z")
_NO_SYLLABLE_AFTER = re.compile(rf"(\w?|{_CONSONANTS}+)(?![\w\u00ad])")
_IN_WORD = ALPHABETIC | LOOKALIKE | DIGIT | MARK
_LONG_RUN = 6
_FEW = 3
_STRAY_SHARE = 0.01
_DEBRIS_SHARE = 0.1
_MISPLACED_SHARE = 0.125

_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_SHORTEST_MESSAGE = 2


def shows_tampering(text: Text, useless: Sequence[tuple[int, int]]) -> bool:
    """One useless run inside a word does. Others must be many to count."""
    stray = debris = soft_hyphens = 0
    for start, end in useless:
        run = text.string[start:end]
        in_word = text.kinds_at(start - 1) & _IN_WORD and text.kinds_at(end) & _IN_WORD
        if run == _SOFT_HYPHEN:
            soft_hyphens += 1
            stray += _is_misplaced_hyphen(text.string, start)
        elif (in_word and not _MISDECODED.fullmatch(run)) or _RIGHT_TO_LEFT_OVERRIDE in run or len(run) >= _LONG_RUN:
            return True
        elif run.strip(_DEBRIS):
            stray += 1
        else:
            debris += 1
    if stray >= max(_FEW, _STRAY_SHARE * text.word_count, _MISPLACED_SHARE * soft_hyphens):
        return True
    return debris >= max(2 * _FEW, _DEBRIS_SHARE * text.word_count)


def _is_misplaced_hyphen(string: str, position: int) -> bool:
    before, after = string[max(0, position - 8) : position], string[position + 1 : position + 9]
    return not after.lstrip(" \t").startswith(("\r", "\n")) and bool(
        _NO_SYLLABLE_BEFORE.search(before) or _NO_SYLLABLE_AFTER.match(after)
    )


def hidden_text(string: str, useless: Sequence[tuple[int, int]]) -> list[Evidence]:
    """Messages in tag characters, which mirror ASCII, or in variation selectors, each of which can carry a byte."""
    found = []
    messages = []
    for start, end in useless:
        if end - start < _SHORTEST_MESSAGE:
            continue
        parts = ["".join(chr(ord(tag) - 0xE0000) for tag in run) for run in _TAGS.findall(string, start, end)]
        parts += [_selector_message(run) for run in _SELECTORS.findall(string, start, end)]
        if message := "".join(part for part in parts if len(part) >= _SHORTEST_MESSAGE):
            found.append((start, end))
            messages.append(message)
    return evidence_from("hidden-text", found, "\n".join(messages))


def _selector_message(selectors: str) -> str:
    if not selectors.strip("\ufe0e\ufe0f"):  # Some keyboards repeat the emoji selector.
        return ""
    data = bytes(code - 0xFE00 if code < 0x10000 else code - 0xE0100 + 16 for code in map(ord, selectors))
    return data.decode(errors="replace")
