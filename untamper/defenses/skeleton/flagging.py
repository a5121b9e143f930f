"""Decides whether repaired words show tampering, or only the habits of a keyboard."""

from collections.abc import Sequence
from typing import NamedTuple

from untamper.defenses.base import Evidence, evidence_from
from untamper.defenses.skeleton.candidates import Option
from untamper.defenses.skeleton.passages import Setting
from untamper.text.lookalikes import ACCENT, LATIN

LOOKALIKE_LETTERS = "look-alike-letters"
ENOUGH_WORDS = 3
_ENOUGH_SHARE = 0.1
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


def weigh_repairs(repaired: Sequence[Repaired], string: str, word_count: int) -> list[Evidence]:
    habits = _TYPED_AS_TWINS | _SERBIAN_LEFTOVERS if _is_serbian(repaired, string) else _TYPED_AS_TWINS
    telling = [word for word in repaired if not habits.issuperset(swap.reading for swap in word.swaps)]
    if len(telling) < min(ENOUGH_WORDS, _ENOUGH_SHARE * word_count) and not any(map(_tells_alone, telling)):
        return []
    accented = [all(swap.likeness == ACCENT for swap in word.swaps) for word in telling]
    spans = {False: [], True: []}  # type: dict[bool, list[tuple[int, int]]]
    for word, only_accents in zip(telling, accented, strict=True):
        spans[only_accents].append((word.start, word.end))
    return evidence_from(LOOKALIKE_LETTERS, spans[False]) + evidence_from("added-accents", spans[True])


def _is_serbian(repaired: Sequence[Repaired], string: str) -> bool:
    return any(letter in string for letter in _SERBIAN_LETTERS) or any(
        swap.reading in "јЈ" for word in repaired for swap in word.swaps
    )


def _tells_alone(word: Repaired) -> bool:
    """Those who write in Cyrillic or Greek, or next to them, switch layouts all day and slip now and then."""
    script, language, _ = word.setting
    return script == LATIN and language not in (None, "sh") and word.margin >= _CLEAR_MARGIN
