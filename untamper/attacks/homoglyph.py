"""Swaps characters for others that look like them."""

from collections.abc import Callable, Iterator
from random import Random

from untamper.attacks import look_alikes
from untamper.attacks.base import EditAttack, pick_kind
from untamper.text.edits import Edit

_KINDS: dict[str, list[Callable[[], look_alikes.Table]]] = {
    "": [look_alikes.twins, look_alikes.accents],
    "twins": [look_alikes.twins],
    "accents": [look_alikes.accents],
    "any-accent": [look_alikes.any_accent],
    "confusables": [look_alikes.confusables],
    "styled": [look_alikes.styled],
    "latin-twins": [look_alikes.latin_twins],
    "glyphs": [look_alikes.nearest_glyphs],
    "wide": [look_alikes.named_variants, look_alikes.similar_shapes],
    "everything": [look_alikes.confusables, look_alikes.confusable_spaces],
    "marks": [],
}
_COMBINING_MARKS = [chr(code_point) for code_point in range(0x300, 0x34F)]
_MARKS_IN_A_STACK = (2, 4)


class Homoglyph(EditAttack):
    def __init__(self, kind: str = "") -> None:
        self._tables = [make() for make in pick_kind("homoglyph", kind, _KINDS)]
        self._stacks_marks = kind == "marks"
        self._attackable = frozenset().union(*self._tables)

    def sites(self, text: str) -> Iterator[int]:
        can_attack = str.isalpha if self._stacks_marks else self._attackable.__contains__
        return (site for site, character in enumerate(text) if can_attack(character))

    def edit(self, text: str, site: int, rng: Random) -> Edit:
        character = text[site]
        if self._stacks_marks:
            marks = rng.choices(_COMBINING_MARKS, k=rng.randint(*_MARKS_IN_A_STACK))
            return Edit(site, site + 1, character + "".join(marks))
        table = rng.choice([table for table in self._tables if character in table])
        return Edit(site, site + 1, rng.choice(table[character]))
