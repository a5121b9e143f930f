"""Turns chosen readings into edits, with the capitals that they most likely had."""

import numpy as np

from untamper.defenses.restorer.damage import Damage
from untamper.defenses.restorer.lattice import Lattice
from untamper.text.edits import Edit, make_edits
from untamper.text.lookalikes import LATIN
from untamper.text.vocabulary import NOTHING

# The kinds whose tables say whether a character stands for a capital.
_KNOWS_CASE = np.isin(np.arange(len(Damage)), range(Damage.ACCENT, Damage.NAMED))


def changes_in(lattice: Lattice, readings: np.ndarray) -> np.ndarray:
    """The rows of the readings' changes, in the order of the text."""
    changes = lattice.changes
    is_chosen = np.zeros(len(lattice.owners), bool)
    is_chosen[readings] = True
    rows = is_chosen[changes.candidates + lattice.written].nonzero()[0]
    return rows[np.lexsort((changes.ends[rows], changes.starts[rows]))]


def write_changes(lattice: Lattice, rows: np.ndarray, defense: str, offset: int = 0) -> list[Edit]:
    changes, words = lattice.changes, lattice.vocabulary
    letters = changes.letters[rows]
    capitals = [
        "İ" if (letter, words.language) == ("i", "tr") else letter.upper() if len(letter.upper()) == 1 else letter
        for letter in words.alphabet
    ]
    forms = np.array([list(words.alphabet), capitals], object)
    forms[:, NOTHING] = ""
    offsets = lattice.spans.tokens.characters.offsets + offset
    replacements = forms[_are_capitals(lattice, rows).astype(int), letters]
    return make_edits(
        offsets[changes.starts[rows]].tolist(), offsets[changes.ends[rows]].tolist(), replacements.tolist(), defense
    )


def _are_capitals(lattice: Lattice, rows: np.ndarray) -> np.ndarray:
    changes, spans, symbols = lattice.changes, lattice.spans, lattice.spans.symbols
    tokens = spans.tokens
    readings = changes.candidates[rows] + lattice.written
    owners, listed = lattice.owners[readings], changes.listed[rows]
    is_first = changes.columns[rows] == 0
    written = changes.symbols[rows]
    first_symbol = symbols.of_character[spans.starts[owners]]

    # A letter that slipped keeps the case that was written there. Any other first letter goes by its place.
    is_slip = symbols.is_own[written] & (listed != Damage.LOOKALIKE_KEY)
    # Unless the slips write capitals anywhere.
    if np.count_nonzero(symbols.is_upper[written] & is_slip & ~is_first & ~lattice.is_capitals[readings]) > 0.1 * len(
        rows
    ):
        is_slip &= ~symbols.is_upper[written]
    moved = changes.general[rows] == Damage.SWAPPED
    next_is_upper = symbols.is_upper[symbols.of_character[spans.starts[owners] + 1]] & moved
    by_place = lattice.starts_sentence[owners] | _is_name(lattice, readings)
    first = np.where(is_slip, symbols.is_upper[first_symbol] | next_is_upper, by_place)
    first |= lattice.vocabulary.is_name[lattice.first_words[readings]] & _writes_capitals(lattice)
    first |= lattice.starts_sentence[owners] & _writes_capitals(lattice)
    is_shouted = (
        tokens.count(symbols.is_upper[symbols.of_character]).sum()
        > 10 * spans.count(symbols.is_lower & symbols.is_own).sum() + 3
    )
    guessed = lattice.is_capitals[readings] | is_shouted | (is_first & first)

    by_table = symbols.means_capital.take(changes.pairs[rows])
    # An attack that picks characters by their looks alone pays no heed to case.
    is_loose = np.count_nonzero(symbols.is_odd[written] & ~_KNOWS_CASE[listed]) > 0.1 * len(rows)
    if lattice.vocabulary.script != LATIN:  # Latin capitals pass for small Cyrillic letters too: H for н.
        by_table &= is_first | (spans.count(symbols.is_lower)[owners] == 0) | (lattice.first_words[readings] == 0)
    stands_out = is_first & by_table & (by_table.mean() < 0.3) if len(rows) else by_table
    return np.where(_KNOWS_CASE[listed] & (stands_out | (not is_loose)), by_table, guessed)


def _writes_capitals(lattice: Lattice) -> bool:
    count = lattice.written
    return bool(lattice.has_capital[:count][lattice.starts_sentence[:count]].any())


def _is_name(lattice: Lattice, readings: np.ndarray) -> np.ndarray:
    """Whether each reading is a name, or is not in the dictionary, or has a capital where it is mentioned."""
    count, words = lattice.written, lattice.vocabulary
    inside = ~lattice.starts_sentence[:count] & lattice.has_capital[:count]
    named = lattice.first_words[:count][inside]
    found = lattice.first_words[readings]
    is_common = words.chances[found] > 3e-4
    return (np.isin(found, named) & ~is_common) | ~words.in_dictionary[found] | words.is_name[found]
