"""Sample texts for a report, with what the attack and the defense changed in them."""

import re
from collections.abc import Iterator
from itertools import accumulate

from rapidfuzz.distance import Levenshtein

from untamper.attacks import load_attack
from untamper.bench.grid import Grid, describe, last_cleaning
from untamper.bench.readings import Readings
from untamper.bench.report import EditedText
from untamper.bench.trials import Trial
from untamper.text.edits import Edit, shared_start

_PIECE = re.compile(r"[^ ]+ *| +")
_MOST_CHARACTERS = 700
_SMALL_CHANGE = 2  # Characters. A larger one is shown as whole words.


def examples(grid: Grid, trial: Trial, readings: Readings, unit: str) -> Iterator[EditedText]:
    """The trial's first text under attack, and then behind the last of the defenses that edit."""
    document, title = trial.attacked_machine[0], describe(trial.attack, trial.rate, unit)
    if document.original and (trial.rate is None or not load_attack(trial.attack).baseline):
        yield _compared(title, document.original, document.text)
    else:
        yield _compared(title, document.text, document.text)
    defense = last_cleaning(grid.defenses)
    if (defended := readings.defended[defense][document.text].text) != document.text:
        yield _compared(f"The same, behind {defense}", document.text, defended)


def differences(before: str, after: str) -> list[Edit]:
    old, new = _PIECE.findall(before), _PIECE.findall(after)
    places = [0, *accumulate(map(len, old))]
    edits: list[Edit] = []
    for tag, a, b, c, d in Levenshtein.opcodes(old, new).as_list():
        if tag == "replace":  # Word for word.
            edits += map(_narrowed, places[a:b], old[a:b], new[c:d])
        elif tag != "equal":
            edits.append(Edit(places[a], places[b], "".join(new[c:d])))
    return edits


def _narrowed(start: int, old: str, new: str) -> Edit:
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    if max(len(old), len(new)) - head - tail > _SMALL_CHANGE:
        head = tail = 0
    return Edit(start + head, start + len(old) - tail, new[head : len(new) - tail])


def _compared(title: str, before: str, after: str) -> EditedText:
    if len(before) <= _MOST_CHARACTERS:
        return EditedText(title, before, differences(before, after))
    edits = differences(before[: 3 * _MOST_CHARACTERS], after[: 3 * _MOST_CHARACTERS])
    shown = [edit for edit in edits if edit.start < _MOST_CHARACTERS]
    return EditedText(title, before[: max(_MOST_CHARACTERS, *(edit.end for edit in shown), 0)] + "…", shown)
