"""Stores letters out of order, under direction controls that display them in the original order."""

import re
from collections.abc import Iterator
from random import Random

import unicodedata2

from untamper.attacks.base import Attacked, MatchAttack, Sample, edited, pick_kind

_LRM, _PDF, _LRO, _RLO, _LRI, _PDI = "\u200e\u202c\u202d\u202e\u2066\u2069"
# Latin, Greek and Cyrillic letters, which keep their shapes in any order. One with a combining mark stays by its mark.
_LETTER = r"(?:[A-Za-zÀ-ÖØ-öø-ɏΆΈ-ώЀ-ҁҊ-ӿḀ-ỿ](?![\u0300-\u036f]))"
_WORD = re.compile(f"(?<!{_LETTER}){_LETTER}{{2,}}")
_UNLIKE_LETTERS = re.compile(rf"({_LETTER})(?!\1){_LETTER}")
_OVERRIDE = f"{_RLO}{{}}{_PDF}"
# From "Bad Characters" (Boucher et al., 2022): each letter is in an isolate, and an override reverses the two isolates.
_ISOLATES = f"{_LRO}{_LRI}{_RLO}{_LRI}{{0[0]}}{_PDI}{_LRI}{{0[1]}}{_PDI}{_PDF}{_PDI}{_PDF}"
_KINDS = {"": (_WORD, _OVERRIDE), "swap": (_UNLIKE_LETTERS, _OVERRIDE), "isolates": (_UNLIKE_LETTERS, _ISOLATES)}

_LINE = re.compile(r".+")
# The bidirectional classes of right-to-left text, and of the controls that open or close a run.
_CHANGES_DIRECTION = {"R", "AL", "AN", "LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI"}


class Reorder(MatchAttack):
    def __init__(self, kind: str = "") -> None:
        self.pattern, self._template = pick_kind("reorder", kind, _KINDS)

    def sites(self, text: str) -> Iterator[int]:
        """Lines that already change direction are passed over, since one more override would move their words."""
        for line in _LINE.finditer(text):
            if _CHANGES_DIRECTION.isdisjoint(map(unicodedata2.bidirectional, set(line[0]))):
                yield from (site for site in range(*line.span()) if self.pattern.match(text, site))

    def rewrite(self, found: str, rng: Random) -> str:
        return self._template.format(found[::-1])

    def __call__(self, sample: Sample, rate: float, rng: Random) -> Attacked:
        text, attacked = sample.text, super().__call__(sample, rate, rng)
        if self._template == _ISOLATES:
            return attacked
        edits = list(attacked.edits or ())
        for place, edit in enumerate(edits):
            following = edits[place + 1].start if place + 1 < len(edits) else None
            if _draws_in(text[edit.end : following], before_override=following is not None):
                edits[place] = edit._replace(replacement=edit.replacement + _LRM)
        return edited(text, edits)


def _draws_in(gap: str, before_override: bool) -> bool:
    """Whether an override that is followed by `gap` needs a left-to-right mark to end it.

    Two overrides with no letter between them make one right-to-left run, and would trade places on display. So would
    an override and a number after it.
    """
    for direction in map(unicodedata2.bidirectional, gap):
        if direction in ("L", "B", "EN"):
            return direction == "EN"
    return before_override
