"""Puts visible signs and spaces where they do not belong, so that a tokenizer cuts the words differently."""

import re
from random import Random

from untamper.attacks.base import LETTER, MatchAttack

_SIGNS = ".,-_'*/|~^:;!+#"


class Signs(MatchAttack):
    """`shoppers` becomes `shoppe.rs`."""

    pattern = re.compile(f"{LETTER}(?={LETTER})")

    def rewrite(self, found: str, rng: Random) -> str:
        return found + rng.choice(_SIGNS)


class Spaced(MatchAttack):
    """`spaced` becomes `s p a c e d`."""

    pattern = re.compile(f"{LETTER}{{2,}}")

    def rewrite(self, found: str, rng: Random) -> str:
        return " ".join(found)


class Punctuation(MatchAttack):
    """`word, word` becomes `word ,word`."""

    pattern = re.compile(r"(?<=\w)[,.;:!?] (?=\w)")

    def rewrite(self, found: str, rng: Random) -> str:
        return found[::-1]
