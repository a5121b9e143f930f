"""Gives numbers random digits, as RAID's `number` does."""

import re
from random import Random
from string import digits

from untamper.attacks.base import PatternAttack


class Numbers(PatternAttack):
    pattern = re.compile(r"[0-9]+")
    share_of = "numbers"

    def rewrite(self, found: re.Match[str], rng: Random) -> str:
        first = rng.choice(digits[1:].replace(found[0][0], ""))
        return first + "".join(rng.choices(digits, k=len(found[0]) - 1))
