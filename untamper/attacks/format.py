"""Format characters: U+200B inside words, or a line break after sentences."""

import re
from random import Random

from untamper.attacks.base import Attack, PatternAttack, pick_kind
from untamper.attacks.zero_width import ZeroWidth
from untamper.text.sentences import SENTENCE_GAP

# The authors of Stumbling Blocks insert two of each.
_BREAKS = {"": "", "zero-width": "", "newline": "\n\n", "return": "\r\r", "vertical-tab": "\v\v"}


class SentenceBreaks(PatternAttack):
    pattern = SENTENCE_GAP
    share_of = "sentence ends"

    def __init__(self, characters: str, keeps_space: bool) -> None:
        self._characters, self._keeps_space = characters, keeps_space

    def rewrite(self, found: re.Match[str], rng: Random) -> str:
        return self._characters + found[0] * self._keeps_space


def format_characters(kind: str = "") -> Attack:
    characters = pick_kind("format", kind, _BREAKS)
    return SentenceBreaks(characters, keeps_space=True) if characters else ZeroWidth()


def paragraphs() -> Attack:
    """RAID's `insert_paragraphs`."""
    return SentenceBreaks("\n\n", keeps_space=False)
