"""Adds letters that a backspace takes away again: the deletions of "Bad Characters" (Boucher et al., 2022)."""

import re
from collections.abc import Iterator
from random import Random

from untamper.attacks.base import LETTER, EditAttack
from untamper.attacks.keyboards import keyboard_for
from untamper.text.edits import Edit

_LETTER_AFTER_LETTER = re.compile(f"(?<={LETTER}){LETTER}")


class Backspace(EditAttack):
    def sites(self, text: str) -> Iterator[int]:
        return (found.start() for found in _LETTER_AFTER_LETTER.finditer(text))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        return Edit(site, site, rng.choice(keyboard_for(text).letters) + "\b")
