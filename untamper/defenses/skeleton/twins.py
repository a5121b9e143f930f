"""A script that shows up only in disguise for Latin letters is not being written at all, so no word needs reading."""

import re
from collections.abc import Iterable

import numpy as np

from untamper.defenses.base import Repair, evidence_from
from untamper.defenses.skeleton.flagging import ENOUGH_WORDS, LOOKALIKE_LETTERS
from untamper.text import kinds
from untamper.text.edits import make_edits
from untamper.text.lexicon import COMMON_ZIPF, lexicon
from untamper.text.lookalikes import FIRST_READINGS, LATIN, READINGS, RESEMBLANCE, TWINS
from untamper.text.scan import Text

_AS_LATIN = FIRST_READINGS[LATIN]
_TOO_VARIED = kinds.ANCHOR | kinds.STYLED | kinds.FOREIGN | kinds.LOOSE_MARK
_PLAIN_TWINS = frozenset(twin for twin in TWINS if _AS_LATIN.get(ord(twin), twin).isascii())
_AMBIGUOUS = re.compile("[IOl]")
_WORD_CHARACTERS = re.compile(r"\w*")
_REACH = 24


def sweep_twins(text: Text) -> Repair | None:
    """Replace every look-alike at once, or return nothing if this text needs more care."""
    if text.present & (kinds.LOOKALIKE | _TOO_VARIED) != kinds.LOOKALIKE:
        return None
    positions = text.positions(kinds.LOOKALIKE)
    neighbours = text.kinds.take((positions - 1, positions + 1), mode="clip")
    if np.count_nonzero(neighbours & (kinds.LATIN | kinds.TWIN) == kinds.LATIN) < 2 * ENOUGH_WORDS:
        return None
    string, starts = text.string, positions.tolist()
    written = text.characters_at(positions)
    for letter in set(written) - _PLAIN_TWINS:
        if not _is_disguise(letter, string, (starts[match.start()] for match in re.finditer(letter, written))):
            return None
    letters = written.translate(_AS_LATIN)
    if not all(_is_surely_capital(string, starts[match.start()]) for match in _AMBIGUOUS.finditer(letters)):
        return None
    edits = make_edits(starts, (positions + 1).tolist(), letters, "skeleton")
    return Repair(edits, evidence_from(LOOKALIKE_LETTERS, edits))


def _is_disguise(letter: str, string: str, positions: Iterable[int]) -> bool:
    """A letter such as ν has honest uses, but not in a text where it also stands inside an ordinary word."""
    if list(READINGS[LATIN][letter].values()) != [RESEMBLANCE] or not letter.isalpha():
        return False
    for position in positions:
        before, reading, after = _word_around(string, position)
        word = before + reading + after
        if word[1:].islower() and (
            (len(word) > 3 and before and after) or (len(word) > 2 and _zipf(word) >= COMMON_ZIPF)
        ):
            return True
    return False


def _is_surely_capital(string: str, position: int) -> bool:
    """The twins of I and O can stand for l, 1 and 0 too."""
    before, reading, after = _word_around(string, position)
    if reading == "l" or before[-1:].islower() or before[-1:].isdigit() or after[:1].isdigit():
        return False
    return reading == "O" or not after.islower() or _zipf("l" + after) <= _zipf("i" + after)


def _word_around(string: str, position: int) -> tuple[str, str, str]:
    """The Latin reading of a word, split around one letter."""
    before = _WORD_CHARACTERS.findall(string[max(0, position - _REACH) : position][::-1])[0][::-1]
    after = _WORD_CHARACTERS.findall(string, position + 1, position + _REACH)[0]
    return before.translate(_AS_LATIN), _AS_LATIN[ord(string[position])], after.translate(_AS_LATIN)


def _zipf(word: str) -> float:
    return lexicon("en").get(word.lower(), 0)
