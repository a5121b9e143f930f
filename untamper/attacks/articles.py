"""Drops a, an and the, as RAID's `article_deletion` does."""

import re
from random import Random

from untamper.attacks.base import PatternAttack


class Articles(PatternAttack):
    # A capital A inside a sentence is a name or a grade.
    pattern = re.compile(r"(?<![^\s\"“(])(?:an?|[Tt]he|An|(?<!\w )A) (?=\S)")
    share_of = "articles"

    def rewrite(self, found: re.Match[str], rng: Random) -> str:
        return ""
