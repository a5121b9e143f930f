"""A character's shape: one spelling for all the characters that UTS #39 or NFKC takes for each other.

A shape is a string, since é has the shape of e and then of the accent. Characters that are not drawn have none.
"""

import unicodedata2

from untamper.text.kinds import INVISIBLE, WHITE_SPACE, kinds_of
from untamper.text.tables import load_table

_TABLE = load_table("shapes")
_LINE_ENDS = "\n\r\u0085"
_MOST_CACHED = 1 << 16

# Characters that look like one thing and normalize to another, such as ſ, with the shapes that they may have.
UNDECIDED: dict[str, str] = _TABLE["undecided"]


class _Shapes(dict[int, str]):
    """By code point, for `str.translate`."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if kinds_of(character) & INVISIBLE:
            found = ""
        elif kinds_of(character) & WHITE_SPACE:
            found = "\n" if character in _LINE_ENDS else "\t" if character == "\t" else " "
        elif "가" <= character <= "힣":
            found = character
        else:
            found = "".join(_TABLE["shapes"].get(part, part) for part in unicodedata2.normalize("NFD", character))
        if len(self) < _MOST_CACHED:
            self[code] = found
        return found


SHAPES = _Shapes()


def shape(string: str) -> str:
    return string.translate(SHAPES)
