"""What the words repaired so far say about the attack, and so how bold to be with the rest."""

import math
from collections import Counter

from untamper.defenses.skeleton.candidates import Option
from untamper.text.lookalikes import EXOTIC, RESEMBLANCE, TWIN

# How often each likeness, written letter and reading was found.
Swaps = Counter[tuple[str | None, str, str]]
# A letter not yet seen swapped in is one of about this many that could have been.
_VARIANTS = 8


class Damage:
    """Estimates the chance of each swap. Kinds of likeness are kept apart: twins are no reason to strip accents."""

    def __init__(self, swaps: Swaps, letters: str) -> None:
        self._seen = swaps
        self._letters = letters
        self._swaps: Counter[str | None] = Counter()
        self._disguised: Counter[str] = Counter()
        for (likeness, _, reading), count in swaps.items():
            self._swaps[likeness] += count
            self._disguised[reading] += count
        self._variety = Counter(likeness for likeness, _, _ in swaps)
        self._costs: dict[Option, float] = {}

    def cost(self, option: Option) -> float:
        """Minus the logarithm of the chance that the attacker wrote `option.written` for `option.reading`."""
        if not option.likeness:
            return option.cost
        if option not in self._costs:
            chance = min(1.0, self._chance(option))
            self._costs[option] = option.cost - math.log10(chance) if chance else math.inf
        return self._costs[option]

    def _chance(self, option: Option) -> float:
        likeness = option.likeness
        # Witten-Bell: the more different characters an attack has shown, the likelier is one more.
        novelty = self._variety[likeness] / (self._swaps[likeness] + 1)
        seen: float = self._seen[likeness, option.written, option.reading]
        if seen:
            seen /= self._letters.count(option.reading) + self._disguised[option.reading] + 1
        # There are few twins, and who swaps some swaps any. Who draws on exotic characters draws on every kind.
        unseen = self._swaps[likeness] if likeness == TWIN else self._variety[likeness] / _VARIANTS
        unseen += self._variety[EXOTIC] / _VARIANTS * (likeness != EXOTIC)
        unseen += self._variety[TWIN] / _VARIANTS * (likeness == RESEMBLANCE)
        return max((1 - novelty) * seen, unseen / len(self._letters))
