"""A script that shows up only as twins of Latin letters is not being written at all, so no word needs reading."""

import re
from functools import partial
from itertools import repeat

import numpy as np

from untamper.defenses.base import Repair, evidence_from
from untamper.defenses.skeleton.flagging import ENOUGH_WORDS, LOOKALIKE_LETTERS
from untamper.text.edits import Edit
from untamper.text.kinds import LATIN, LOOKALIKE, NOT_PLAIN_TWIN, TWIN
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import FIRST_READINGS
from untamper.text.lookalikes import LATIN as LATIN_SCRIPT
from untamper.text.scan import Text

_AS_LATIN = FIRST_READINGS[LATIN_SCRIPT]
_AMBIGUOUS = re.compile("[IOl]")
_REST_OF_WORD = re.compile(r"\w{0,30}")
# Several times faster than calling the named tuple's own constructor.
_new_edit = partial(tuple.__new__, Edit)


def sweep_twins(text: Text) -> Repair | None:
    """Replace every twin at once, or return nothing if this text needs more care."""
    if text.present & (LOOKALIKE | NOT_PLAIN_TWIN) != LOOKALIKE:
        return None
    positions = text.positions(LOOKALIKE)
    neighbours = text.kinds.take((positions - 1, positions + 1), mode="clip")
    if np.count_nonzero(neighbours & (LATIN | TWIN) == LATIN) < 2 * ENOUGH_WORDS:
        return None
    starts = positions.tolist()
    letters = text.codes[positions].tobytes().decode("utf-32").translate(_AS_LATIN)
    if not all(
        _is_surely_capital(text.string, starts[match.start()], match[0]) for match in _AMBIGUOUS.finditer(letters)
    ):
        return None
    edits = list(map(_new_edit, zip(starts, (positions + 1).tolist(), letters, repeat("skeleton"))))
    return Repair(edits, evidence_from(LOOKALIKE_LETTERS, edits))


def _is_surely_capital(string: str, position: int, letter: str) -> bool:
    """The twins of I and O can stand for l, 1 and 0 too."""
    before = string[position - 1 : position]
    rest = _REST_OF_WORD.match(string, position + 1)[0].translate(_AS_LATIN)  # type: ignore[index]
    if letter == "l" or before.islower() or before.isdigit() or rest[:1].isdigit():
        return False
    return letter == "O" or not rest.islower() or lexicon("en").get("l" + rest, 0) <= lexicon("en").get("i" + rest, 0)
