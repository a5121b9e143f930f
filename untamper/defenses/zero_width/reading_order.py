"""Puts text as a reader sees it, where backspaces erase characters or direction controls reorder them.

Such a control may also have been dropped into good text, which is then right as it is stored. So the displayed and the
stored reading of each word are compared by frequency, and a close call goes the way that the text's other words went.
"""

import re
from collections.abc import Iterator
from math import sqrt
from typing import NamedTuple

from untamper.defenses.base import NO_REPAIR, Repair, evidence_from
from untamper.defenses.frequencies import LONGEST_WORD, WORD_CHARACTER, Frequencies, visible_words
from untamper.defenses.zero_width import bidi
from untamper.defenses.zero_width.suspicion import NAME, REASON, TEX_ACCENT, are_enough
from untamper.defenses.zero_width.uses import has_right_to_left
from untamper.text.edits import Edit, apply_edits
from untamper.text.kinds import INVISIBLE, LETTER, MARK, RIGHT_TO_LEFT, kinds_of
from untamper.text.scan import Text

# One reading wins outright if it is this many powers of ten likelier. Pairs such as "was" and "saw" are closer.
_MARGIN = 2.5
_LANDSLIDE = 10  # Once the displayed reading has won by so many words to one, it takes twice the margin to overrule it.

# Backspace, and delete, which some terminals treat alike.
_ERASERS = "\b\x7f"
_ERASING = re.compile(f"[{_ERASERS}]+")
# Manual pages print bold as a letter over itself, an underline as a letter over _, and a bullet as o over +.
_OVERSTRIKE = re.compile(r"(\S)\x08\1|_\x08|\+\x08o|\x08_")
_RUBBING_OUT = "\b \b"  # What a terminal echoes when a typing slip is deleted.
# Two letters beside the place of an erasure, which is written as a bar.
_LETTERS_AROUND = re.compile(rf"\|{WORD_CHARACTER}{{2}}|{WORD_CHARACTER}\|{WORD_CHARACTER}|{WORD_CHARACTER}{{2}}\|")

_OPENERS = re.compile(f"[{bidi.LRE}{bidi.RLE}{bidi.LRO}{bidi.RLO}{bidi.LRI}{bidi.RLI}{bidi.FSI}]")
# An embedding or isolate reorders words only by way of others that open inside it.
_NESTING = re.compile(rf".[^\s{bidi.CONTROLS}]*+{_OPENERS.pattern}")
# Punctuation follows a word and a capital starts one, unless the text is stored backwards.
_RUNS_FORWARD = re.compile(rf".[^{bidi.CONTROLS}{bidi.PARAGRAPH_ENDS}]{{8,200}}?(?:[a-z]{{2}}[,.] | [A-Z][a-z]{{2}})")
# Failing that, a few words are enough to tell which way a long override should be read.
_FIRST_WORDS = re.compile(f"[^{bidi.CONTROLS}{bidi.PARAGRAPH_ENDS}]{{16,40}}")
_NO_CONTROLS = str.maketrans("", "", bidi.CONTROLS)


class _Word(NamedTuple):
    """The edits that make one word read as it is displayed, and its two readings."""

    edits: list[Edit]
    stored: str
    shown: str


def apply_backspaces(text: Text, invisible: str) -> Repair:
    """`invisible` holds the text's invisible characters."""
    count = sum(map(invisible.count, _ERASERS))
    if not count:
        return NO_REPAIR
    string = text.string
    words = _words(string, _erasures(text))
    # PDF extractors and progress bars leave backspaces too, but seldom among letters.
    voters = [word for word in words if any(_is_in_word(string, edit) for edit in word.edits)]
    splits_word = any(string[edit.end : edit.end + 1].strip() for word in voters for edit in word.edits)
    presumed = splits_word and 2 * count > len(invisible) and 2 * len(voters) > len(words)
    edits = _chosen(text, words, voters, presumed)
    planted = [edit for edit in edits if not _is_overstrike(string, edit)]
    # A browser shows what a terminal erases, so a whole phrase must never go without a flag.
    spaces = sum(string.count(" ", edit.start, edit.end) for edit in planted)
    attacked = 2 * len(planted) + spaces > len(edits) and are_enough(len(edits) + spaces, text)
    return Repair(edits, evidence_from(REASON, edits) if attacked else ()) if edits else NO_REPAIR


def _erasures(text: Text) -> list[Edit]:
    string = text.string
    edits: list[Edit] = []
    for found in _ERASING.finditer(string):
        start, end = found.span()
        if found[0] == "\b" and string.startswith("_", end) and text.kinds_at(start - 1) & LETTER:
            edits.append(Edit(start, end + 1, "", NAME))  # An underline that was struck after its letter.
            continue
        count = end - start
        while count and start and string[start - 1] not in "\r\n":
            if edits and edits[-1].end == start:
                start = edits.pop().start
            else:
                start -= 1
                count -= not text.kinds_at(start) & (INVISIBLE | MARK)
        edits.append(Edit(start, end, "", NAME))
    return edits


def _is_overstrike(string: str, edit: Edit) -> bool:
    return edit.end - edit.start == 2 and bool(_OVERSTRIKE.match(string, edit.start))


def _is_in_word(string: str, edit: Edit) -> bool:
    if _is_overstrike(string, edit):
        return True
    erased = string[edit.start : edit.end].strip(_ERASERS)
    if not erased.strip() or TEX_ACCENT.match(string, edit.end - 1) or string.startswith(_RUBBING_OUT, edit.end - 1):
        return False
    before = "" if " " in erased else string[max(0, edit.start - 2) : edit.start]
    return bool(_LETTERS_AROUND.search(f"{before}|{string[edit.end : edit.end + 2]}"))


def apply_overrides(text: Text, invisible: str) -> Repair:
    """`invisible` holds the text's invisible characters."""
    right_to_left = has_right_to_left(text)
    # Without an override against the letters' own direction, only isolates in a right-to-left scope can move them.
    overrides = bidi.RLO + bidi.LRO if right_to_left else bidi.RLO
    isolates = not right_to_left and (bidi.RLI in invisible or bidi.RLE in invisible)
    if not isolates and not any(override in invisible for override in overrides):
        return NO_REPAIR
    positions = text.positions(INVISIBLE)
    openers = [positions.item(found.start()) for found in _OPENERS.finditer(invisible)]
    words = _words(text.string, list(_reorderings(text, openers, overrides)))
    if not words:
        return NO_REPAIR
    # Right-to-left text has honest uses for every control, so there the displayed reading has to prove itself.
    presumed = not right_to_left and 2 * len(invisible.translate(_NO_CONTROLS)) < len(invisible)
    edits = _chosen(text, words, words, presumed)
    # Hebrew was once stored in visual order, whole lines at a time, and is shown today under an override.
    planted = [edit for edit in edits if not (right_to_left and " " in edit.replacement)]
    return Repair(edits, evidence_from(REASON, planted)) if edits else NO_REPAIR


def _reorderings(text: Text, openers: list[int], overrides: str) -> Iterator[Edit]:
    """An edit for each scope that is displayed in another order, but for those that plainly read well as stored."""
    string = text.string
    frequencies: Frequencies | None = None
    end = 0
    for start in openers:
        if start < end:
            continue
        is_override = string[start] in overrides
        if _RUNS_FORWARD.match(string, start) if is_override else not _NESTING.match(string, start):
            continue
        if is_override and (first := _FIRST_WORDS.match(string, start + 1)):
            frequencies = frequencies or Frequencies(text, first[0][::-1])
            stored = visible_words(first[0])
            if frequencies.surprisal(stored) + 2 * _MARGIN < frequencies.surprisal([word[::-1] for word in stored]):
                continue
        end, shown = bidi.displayed(string, start)
        scope = string[start:end]
        if text.present & RIGHT_TO_LEFT and _is_right_to_left(shown):
            if not any(override in scope for override in overrides):
                continue
            shown = bidi.reverse(shown)
        if shown != scope.translate(_NO_CONTROLS):
            yield Edit(start, end, shown, NAME)


def _is_right_to_left(characters: str) -> bool:
    letters = [kinds for kinds in map(kinds_of, characters) if kinds & LETTER]
    return 2 * sum(bool(kinds & RIGHT_TO_LEFT) for kinds in letters) > len(letters)


def _words(string: str, edits: list[Edit]) -> list[_Word]:
    groups: list[list[Edit]] = []
    for edit in edits:
        gap = string[groups[-1][-1].end : edit.start] if groups else " "
        if " " in gap or len(gap) > 2 * LONGEST_WORD:
            groups.append([])
        groups[-1].append(edit)
    words = []
    for group in groups:
        start, end = group[0].start, group[-1].end
        start -= len(string[max(0, start - LONGEST_WORD) : start].rpartition(" ")[2])
        end += len(string[end : end + LONGEST_WORD].partition(" ")[0])
        words.append(_Word(group, string[start:end], apply_edits(string, group, start, end)))
    return words


def _chosen(text: Text, words: list[_Word], voters: list[_Word], presumed: bool) -> list[Edit]:
    """The edits of the words that read better as displayed.

    `presumed` says that the displayed reading wins when no word decides. It does not where these controls are a few
    among many other invisible characters, which is how litter looks.
    """
    if not voters:
        return []
    frequencies = Frequencies(text, " ".join(word.shown for word in voters[:LONGEST_WORD]))
    gains = {word.stored: _gain(word, frequencies) for word in voters}
    wins = sum(gain > _MARGIN for gain in gains.values())
    losses = sum(gain < -_MARGIN for gain in gains.values())
    if wins - losses < (0 if presumed else 2):
        least = 2 * _MARGIN
    elif wins > _LANDSLIDE * (losses + 1):
        least = -2 * _MARGIN
    else:
        least = -_MARGIN
    return [edit for word in words if gains.get(word.stored, 0) >= least for edit in word.edits]


def _gain(word: _Word, frequencies: Frequencies) -> float:
    """How much likelier the displayed reading is. Chance adds to that with the square root of the number of words."""
    stored, shown = visible_words(word.stored), visible_words(word.shown)
    return (frequencies.surprisal(stored) - frequencies.surprisal(shown)) / sqrt(max(1, len(stored), len(shown)))
