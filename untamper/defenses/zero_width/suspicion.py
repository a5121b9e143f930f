"""Tells invisible characters that were planted from those that editors, PDFs and web pages leave behind."""

import re
from collections import Counter
from collections.abc import Iterable
from enum import Enum, auto
from functools import cached_property

from untamper.defenses.base import Evidence, evidence_from
from untamper.defenses.frequencies import LONGEST_WORD, ZIPF_CEILING, Frequencies, is_surely_word, letters_beside
from untamper.defenses.zero_width import bidi
from untamper.defenses.zero_width.blanks import BLANKS
from untamper.defenses.zero_width.uses import JOINER, NON_JOINER, PRESENTATION_SELECTORS, WORD_BOUNDARIES
from untamper.text.kinds import ALPHABETIC, DIGIT, FOREIGN, LETTER, LOOKALIKE, MARK, WHITE_SPACE
from untamper.text.scan import Text

NAME, REASON = "zero-width", "invisible-characters"

_FEW = 3  # Damaged words. Honest text has one or two by accident, but seldom more.
_SHORT_TEXT_SHARE = 0.04  # In a sentence or so, one damaged word is already too many for an accident.
_STRAY_SHARE = 0.01  # Between words it also takes one for each paragraph, since long texts gather them by pasting.
_DEBRIS_SHARE = 0.3  # Of words. An exported chat has a direction mark or two on each of its short lines.
_MISPLACED_SHARE = 0.125  # Of hyphenation points. `_NO_SYLLABLE` misjudges fewer, even in Czech.
_LONG_RUN = 6  # Longer than what is left of any emoji, and long enough to carry a mark.
_CODE_VARIETY = 8  # More control codes than a font has ligatures and dashes to put between letters.

_SOFT_HYPHEN = "\u00ad"
_CODES = "".join(map(chr, [*range(0x20), *range(0x7F, 0xA0)]))
_HYPHEN_CODES = ("\x02", "\x1f")  # What PDFium and Word write for a soft hyphen.
_OPERATORS = "\u2061\u2062\u2064"  # MathML's function application, times and plus.
_WRAPPERS = bidi.CONTROLS.replace(bidi.RLO, "")  # Phones and web pages put these around names and numbers.
_DEBRIS = "\u200e\u200f\u061c\ufeff\ufffc"
_JOINERS = WORD_BOUNDARIES + NON_JOINER + JOINER + "\u034f\u2063"
# What everyday software writes, and so may end up inside a word by accident. No software puts the others there.
_EVERYDAY = _JOINERS + PRESENTATION_SELECTORS + _SOFT_HYPHEN + _CODES + _OPERATORS + _WRAPPERS + _DEBRIS
_IN_WORD = ALPHABETIC | LOOKALIKE | DIGIT | MARK

_DASHES = "-\u2010-\u2015\u2026"
# Each of these matches, at the start of a run, where some software is known to put one.
_KNOWN_HABITS = re.compile(
    "|".join(
        [
            rf"[{WORD_BOUNDARIES}\ufeff]+[{_DASHES}/]|(?<=[{_DASHES}/_])[{WORD_BOUNDARIES}]",  # Where a line may break.
            r"\u2060+\s|(?<=\s)\u2060",  # And where it may not.
            r"(?<=f)\u200c[filt]",  # German typesetting breaks a ligature between the parts of a compound.
            r"\u200c++\s\u200c|(?<=\u200c\s)\u200c",  # Google Docs, on both sides of each space.
            r"(?<= )\u200b\u200b",  # Google Translate.
            r"\u200b++(?:[\r\n]|\Z)|(?<![^\n])\u200b",  # Rich-text editors, to hold the cursor at the edge of a line.
        ]
    )
)
_ADDRESS = re.compile(r"://|\bwww\.|\w@|\w/\w+/")
# The tags of a regional flag whose black flag was stripped.
_FLAG_TAGS = "[\U000e0061-\U000e007a]{4,5}\U000e007f"
_STRIPPED_EMOJI = re.compile(
    f"[{PRESENTATION_SELECTORS}{JOINER}]{{,8}}[{PRESENTATION_SELECTORS}]{JOINER}*|{_FLAG_TAGS}"
)
# Hyphenation leaves a syllable on each side of a soft hyphen: two letters, one of them more than a bare consonant.
_NO_SYLLABLE = re.compile(r"(\w?|[b-df-hj-np-tv-xzB-DF-HJ-NP-TV-XZ]+)(?![\w\u00ad])")
# An extractor that cannot name a glyph gives its number in the font. Inside a word that glyph is usually a ligature.
_LIGATURES = ("fi", "ff", "fl", "ffi", "ffl", "ft", "ti", "tt")

# In TeX's older fonts an accent is a glyph of its own, before its letter: Poincaré comes out with 0x13 before the e.
TEX_ACCENT = re.compile(r"[\x12\x13\x15\x16\x7f][aeiouy\x10]|[\x13\x14\x18][cnrsz]|\x14e", re.IGNORECASE)
_MISDECODED_PUNCTUATION = re.compile("[\x91-\x97]")  # The quotes and dashes of Windows-1252, read as Latin-1.

_TAGS = re.compile("[\U000e0020-\U000e007e]+")
_SELECTORS = re.compile("[\ufe00-\ufe0f\U000e0100-\U000e01ef]+")
_SHORTEST_MESSAGE = 2


class Sign(Enum):
    """What one run of invisible characters says of its text."""

    LONG_RUN = auto()
    IN_WORD = auto()  # An everyday character inside a word, or a rare one attached to it.
    CODE_IN_WORD = auto()  # A control code without which the word is whole.
    GLYPH = auto()  # Any other control code between letters, where it may stand for something that was drawn.
    HYPHEN = auto()
    MISPLACED_HYPHEN = auto()
    STRAY = auto()  # At the edge of a word, with no known cause.
    DEBRIS = auto()  # There too, but of a kind that pasting leaves in quantity.
    HABIT = auto()  # Some software is known to do just this.


def are_enough(damaged_words: int, text: Text) -> bool:
    return damaged_words >= _FEW or damaged_words >= _SHORT_TEXT_SHARE * text.word_count


class Suspicion:
    """Weighs the runs of invisible characters for which a text has no use."""

    def __init__(self, text: Text, starts: list[int], ends: list[int]) -> None:
        self._text, self._starts, self._ends = text, starts, ends
        self._signs: dict[tuple[int, int], Sign] = {}
        self.shows_tampering = self._weigh()

    def staying(self) -> list[tuple[int, int]]:
        """The runs that an honest text keeps: control codes, which may be all that is left of a glyph, and blanks."""
        return [span for span, sign in self._signs.items() if self._stays(*span, sign)]

    def _stays(self, start: int, end: int, sign: Sign) -> bool:
        text = self._text
        if not text.string[start:end].strip(BLANKS):
            return self._touches_space(start, end)
        # Ligatures and formulas are set in European letters. Between those of other scripts a code stands for nothing.
        is_needless = text.kinds_at(start - 1) & text.kinds_at(end) & FOREIGN or (
            sign is Sign.CODE_IN_WORD and self._codes_planted
        )
        return not text.string[start:end].strip(_CODES) and not is_needless

    def _weigh(self) -> bool:
        text, signs = self._text, self._signs
        if any(map(self._is_plainly_planted, self._starts, self._ends)):
            return True
        signs.update((span, self._sign(*span)) for span in zip(self._starts, self._ends, strict=True))
        count = Counter(signs.values())
        # UTF-16 that was read a byte at a time has a zero after every character, spaces included.
        if " \0" in text.string and 3 * text.string.count("\0") > len(text.string):
            return False
        in_words = count[Sign.IN_WORD] + (count[Sign.CODE_IN_WORD] if self._codes_planted else 0)
        if in_words and are_enough(in_words + self._accomplices(in_words, count[Sign.GLYPH]), text):
            return True
        strays = count[Sign.STRAY] + count[Sign.MISPLACED_HYPHEN]
        hyphens = count[Sign.HYPHEN] + count[Sign.MISPLACED_HYPHEN]
        return (
            count[Sign.LONG_RUN] > 0
            or strays >= max(_FEW, _STRAY_SHARE * text.word_count, _MISPLACED_SHARE * hyphens)
            or count[Sign.DEBRIS] >= max(2 * _FEW, _DEBRIS_SHARE * text.word_count)
            or len(self._codes_among_small_letters()) >= _CODE_VARIETY
        )

    def _accomplices(self, in_words: int, glyphs: int) -> int:
        """The runs within other tokens that count once a word is damaged. With two damaged, no excuse holds."""
        excused = {Sign.IN_WORD, Sign.CODE_IN_WORD}
        if in_words == 1:
            excused |= {Sign.HABIT, Sign.HYPHEN} | ({Sign.GLYPH} if glyphs >= _FEW else set())
        return sum(sign not in excused and not self._touches_space(*span) for span, sign in self._signs.items())

    def _codes_among_small_letters(self) -> set[str]:
        string = self._text.string
        glyphs = [span for span, sign in self._signs.items() if sign is Sign.GLYPH]
        return {string[start] for start, end in glyphs if not (string[start - 1].isupper() or string[end].isupper())}

    @cached_property
    def _frequencies(self) -> Frequencies:
        return Frequencies(self._text)

    @cached_property
    def _codes_planted(self) -> bool:
        """Among many codes that stand for ligatures, a few leave a real word by chance."""
        count = Counter(self._signs.values())
        return count[Sign.CODE_IN_WORD] >= count[Sign.GLYPH]

    def _is_plainly_planted(self, start: int, end: int) -> bool:
        text = self._text
        in_word = text.kinds_at(start - 1) & _IN_WORD and text.kinds_at(end) & _IN_WORD
        return bool(in_word and text.string[start:end].strip(_EVERYDAY))

    def _sign(self, start: int, end: int) -> Sign:
        text, string = self._text, self._text.string
        run = string[start:end]
        before, after = text.kinds_at(start - 1), text.kinds_at(end)
        in_word = before & _IN_WORD and after & _IN_WORD
        if run == _SOFT_HYPHEN and not self._touches_space(start, end):
            return self._hyphen_sign(start)
        if not run.strip(_CODES + _OPERATORS):
            if not (before & (LETTER | MARK) and after & (LETTER | MARK)):
                return Sign.HABIT
            if not self._mends_word(start, end):
                return Sign.GLYPH
            return self._hyphen_sign(start) if run in _HYPHEN_CODES else Sign.CODE_IN_WORD
        if not in_word and (_STRIPPED_EMOJI.fullmatch(run) or self._is_padding(start, end)):
            return Sign.HABIT
        if len(run) >= _LONG_RUN and (in_word or run.strip(_WRAPPERS + _DEBRIS + _CODES)):
            return Sign.LONG_RUN
        if _KNOWN_HABITS.match(string, start) or (not run.strip(WORD_BOUNDARIES) and self._in_address[start]):
            return Sign.HABIT
        if in_word or (run.strip(_EVERYDAY) and (before | after) & LETTER and not self._touches_space(start, end)):
            return Sign.IN_WORD
        if not run.strip(_WRAPPERS + _SOFT_HYPHEN):
            return Sign.HABIT
        is_spacer = not run.strip(BLANKS) and self._touches_space(start, end)
        return Sign.DEBRIS if is_spacer or not run.strip(_WRAPPERS + _DEBRIS + _CODES) else Sign.STRAY

    def _touches_space(self, start: int, end: int) -> bool:
        return bool((self._text.kinds_at(start - 1) | self._text.kinds_at(end)) & WHITE_SPACE)

    def _is_padding(self, start: int, end: int) -> bool:
        """Newsletters fill out their preview line with one run over and over, between spaces."""
        return self._touches_space(start, end) and self._free_standing[self._text.string[start:end]] >= _FEW

    @cached_property
    def _free_standing(self) -> Counter[str]:
        text = self._text
        spans = zip(self._starts, self._ends, strict=True)
        return Counter(text.string[s:e] for s, e in spans if text.kinds_at(s - 1) & text.kinds_at(e) & WHITE_SPACE)

    @cached_property
    def _in_address(self) -> bytearray:
        """Whether each character is in a URL, path or email address, which web pages allow to wrap anywhere."""
        inside = bytearray(len(self._text.string))
        for token in re.finditer(r"\S+", self._text.string):
            if len(token[0]) > LONGEST_WORD and _ADDRESS.search(token[0].replace("\u200b", "")):
                inside[token.start() : token.end()] = b"\1" * len(token[0])
        return inside

    def _hyphen_sign(self, position: int) -> Sign:
        string = self._text.string
        before, after = string[max(0, position - 8) : position][::-1], string[position + 1 : position + 9]
        is_crowded = before[1:2] == _SOFT_HYPHEN and _NO_SYLLABLE.match(before[0] * 2)
        is_misplaced = is_crowded or _NO_SYLLABLE.match(before) or _NO_SYLLABLE.match(after)
        return Sign.MISPLACED_HYPHEN if is_misplaced else Sign.HYPHEN

    def _mends_word(self, start: int, end: int) -> bool:
        """Whether a common word is left without this run, and no likelier one if the run stands for something."""
        string = self._text.string
        run = string[start:end]
        before, after = letters_beside(string, start, end)
        if not (before and after) or _MISDECODED_PUNCTUATION.match(run) or TEX_ACCENT.match(string, start):
            return False
        frequencies = self._frequencies
        zipf = frequencies.zipf(before + after)
        if not is_surely_word(before + after, zipf):
            return False
        letters = [run.encode("latin-1", "ignore").decode(codec, "ignore") for codec in ("cp1252", "cp1250")]
        drawn = [*_LIGATURES, *filter(str.isalpha, letters)]
        rivals = frequencies.spellings([before + glyph + after for glyph in drawn] + [before, after])
        *joined, left, right = (frequencies.zipfs.get(rival, 0) for rival in rivals)
        return zipf > max(*joined, left + right - ZIPF_CEILING)


def hidden_text(string: str, runs: Iterable[tuple[int, int]]) -> list[Evidence]:
    """Messages in tag characters, which mirror ASCII, or in variation selectors, each of which can carry a byte."""
    found = []
    messages = []
    for start, end in runs:
        if end - start < _SHORTEST_MESSAGE or _STRIPPED_EMOJI.fullmatch(string, start, end):
            continue
        parts = ["".join(chr(ord(tag) - 0xE0000) for tag in run) for run in _TAGS.findall(string, start, end)]
        parts += [_selector_message(run) for run in _SELECTORS.findall(string, start, end)]
        if message := "".join(part for part in parts if len(part) >= _SHORTEST_MESSAGE):
            found.append((start, end))
            messages.append(message)
    return evidence_from("hidden-text", found, "\n".join(messages))


def _selector_message(selectors: str) -> str:
    if not selectors.strip(PRESENTATION_SELECTORS):  # Some keyboards repeat the emoji selector.
        return ""
    data = bytes(code - 0xFE00 if code < 0x10000 else code - 0xE0100 + 16 for code in map(ord, selectors))
    return data.decode(errors="replace")
