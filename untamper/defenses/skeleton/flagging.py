"""Decides whether repaired words show tampering, or only the habits of a keyboard."""

from collections.abc import Sequence
from typing import NamedTuple

from untamper.defenses.base import Evidence, evidence_from
from untamper.defenses.skeleton.candidates import Option
from untamper.defenses.skeleton.passages import Setting
from untamper.defenses.skeleton.tokens import Words
from untamper.text.kinds import LOOKALIKE
from untamper.text.lookalikes import ACCENT, LATIN

LOOKALIKE_LETTERS = "look-alike-letters"
ENOUGH_WORDS = 3
_ENOUGH_SHARE = 0.1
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
    swaps: list[Option]
    setting: Setting
    margin: float


def own_accents_quorum(word_count: int) -> float:
    """Honest writers misplace their own language's accents, so those count only in this many different words."""
    return max(ENOUGH_WORDS, _OWN_ACCENTS_SHARE * word_count)


def weigh_repairs(repaired: Sequence[Repaired], obvious: list[int], words: Words) -> list[Evidence]:
    habits = _TYPED_AS_TWINS | _SERBIAN_LEFTOVERS if _is_serbian(repaired, words.text.string) else _TYPED_AS_TWINS
    telling = [word for word in repaired if not habits.issuperset(swap.reading for swap in word.swaps)]
    if len(telling) + len(obvious) < min(ENOUGH_WORDS, _ENOUGH_SHARE * len(words)) and not any(
        map(_tells_alone, telling)
    ):
        return []
    lookalikes: list[tuple[int, int]] = []
    accents: list[tuple[int, int]] = []
    for word in telling:
        (accents if all(swap.likeness == ACCENT for swap in word.swaps) else lookalikes).append(word[:2])
    for start, end, present in zip(
        *(column[obvious].tolist() for column in (words.starts, words.ends, words.kinds)), strict=True
    ):
        (lookalikes if present & LOOKALIKE else accents).append((start, end))
    return evidence_from(LOOKALIKE_LETTERS, sorted(lookalikes)) + evidence_from("added-accents", sorted(accents))


def _is_serbian(repaired: Sequence[Repaired], string: str) -> bool:
    restored = {swap.reading for word in repaired for swap in word.swaps}
    return any(letter in restored or letter in string for letter in _SERBIAN_LETTERS)


def _tells_alone(word: Repaired) -> bool:
    """Those who write in Cyrillic or Greek, or next to them, switch layouts all day and slip now and then."""
    script, language, _ = word.setting
    return script == LATIN and language not in (None, "sh") and word.margin >= _CLEAR_MARGIN
