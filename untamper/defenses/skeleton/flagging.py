"""Decides whether repaired words show tampering, or only the habits of a keyboard."""

from collections.abc import Sequence
from typing import NamedTuple

from untamper.defenses.base import Evidence, evidence_from
from untamper.defenses.skeleton.candidates import Candidate
from untamper.defenses.skeleton.passages import Setting
from untamper.defenses.skeleton.tokens import Words
from untamper.text.kinds import LOOKALIKE
from untamper.text.lookalikes import ACCENT, LATIN

LOOKALIKE_LETTERS = "look-alike-letters"
ENOUGH_WORDS = 3
_SHORT_TEXT_WORDS = 20
_OWN_ACCENTS_SHARE = 0.02
# An accent could be a slip or a name, so one alone is evidence only if the repair was far from close.
_CLEAR_MARGIN = 0.5

# Letters that are missing from the Russian or English layout, and so get typed as their twins.
_TYPED_AS_TWINS = set("іІӀјЈѕЅһҮёЁїЇәӘëËïÏəƏ")
# Converters from Latin to Serbian Cyrillic leave these as they were.
_SERBIAN_LEFTOVERS = set("аеојАЕОЈКМТ")
_SERBIAN_LETTERS = "ђјљњћџЂЈЉЊЋЏ"


class Repaired(NamedTuple):
    start: int
    end: int
    candidate: Candidate
    setting: Setting
    margin: float


def own_accents_quorum(word_count: int) -> float:
    """Honest writers misplace their own language's accents, so those count only in this many different words."""
    return max(ENOUGH_WORDS, _OWN_ACCENTS_SHARE * word_count)


def weigh_repairs(repaired: Sequence[Repaired], obvious: list[int], words: Words) -> list[Evidence]:
    habits = _TYPED_AS_TWINS | _SERBIAN_LEFTOVERS if _is_serbian(repaired, words.text.string) else _TYPED_AS_TWINS
    telling = [word for word in repaired if not habits.issuperset(swap.reading for swap in word.candidate.swaps)]
    if len(telling) + len(obvious) < ENOUGH_WORDS and not any(_tells_alone(word, len(words)) for word in telling):
        return []
    lookalikes: list[tuple[int, int]] = []
    accents: list[tuple[int, int]] = []
    for word in telling:
        (accents if all(swap.likeness == ACCENT for swap in word.candidate.swaps) else lookalikes).append(word[:2])
    for start, end, present in zip(
        *(column[obvious].tolist() for column in (words.starts, words.ends, words.kinds)), strict=True
    ):
        (lookalikes if present & LOOKALIKE else accents).append((start, end))
    return evidence_from(LOOKALIKE_LETTERS, sorted(lookalikes)) + evidence_from("added-accents", sorted(accents))


def _is_serbian(repaired: Sequence[Repaired], string: str) -> bool:
    restored = {swap.reading for word in repaired for swap in word.candidate.swaps}
    return any(letter in restored or letter in string for letter in _SERBIAN_LETTERS)


def _tells_alone(word: Repaired, word_count: int) -> bool:
    if word.margin < _CLEAR_MARGIN and word.candidate.swaps[0].likeness == ACCENT:
        return False
    if word.setting.script == LATIN and word.setting.language not in (None, "sh"):
        return True
    # Those who write in Cyrillic or Greek, or next to them, switch layouts all day. They slip now and then, mostly
    # on a word's first or last letter.
    return word_count <= _SHORT_TEXT_WORDS and any(option.likeness for option in word.candidate.options[1:-1])
