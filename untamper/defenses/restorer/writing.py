"""Turns chosen readings into edits, with the capitals that they most likely had."""

from functools import cache

import numpy as np

from untamper.defenses.restorer.damage import Damage
from untamper.defenses.restorer.lattice import Lattice
from untamper.text.edits import Edit, make_edits
from untamper.text.lookalikes import LATIN
from untamper.text.scan import pieces
from untamper.text.vocabulary import NOTHING, Vocabulary

# The kinds whose tables say whether a character stands for a capital.
_KNOWS_CASE = np.isin(np.arange(len(Damage)), range(Damage.ACCENT, Damage.NAMED))
_HABIT = 0.1  # What more than this share of the changes or letters shows is the attacker's or the writer's way.
_COMMONEST_NAME = 3e-4  # A commoner word with a capital elsewhere in the passage was only in a title there.


def changes_in(lattice: Lattice, readings: np.ndarray) -> np.ndarray:
    """The rows of the readings' changes, in the order of the text."""
    changes = lattice.changes
    is_chosen = np.zeros(len(lattice.owners), bool)
    is_chosen[readings] = True
    rows = is_chosen[changes.candidates + lattice.written].nonzero()[0]
    return rows[np.lexsort((changes.ends[rows], changes.starts[rows]))]


def write_changes(lattice: Lattice, rows: np.ndarray, defense: str, offset: int) -> list[Edit]:
    if not len(rows):
        return []
    changes, characters = lattice.changes, lattice.spans.tokens.characters
    replacements = _forms(lattice.vocabulary)[_are_capitals(lattice, rows).astype(int), changes.letters[rows]]
    starts, ends = characters.offsets[changes.starts[rows]], characters.offsets[changes.ends[rows]]
    # A capital in the middle of a word is a change, but may turn out to be right.
    differs = np.array(pieces(characters.text.string, starts, ends), object) != replacements
    starts, ends = starts[differs] + offset, ends[differs] + offset
    return make_edits(starts.tolist(), ends.tolist(), replacements[differs].tolist(), defense)


@cache
def _forms(words: Vocabulary) -> np.ndarray:
    """Each letter as it is written, in a row of small letters and a row of capitals."""
    capitals = [letter.upper() if len(letter.upper()) == 1 else letter for letter in words.alphabet]
    forms = np.array([list(words.alphabet), capitals], object)
    if words.language == "tr":
        forms[1, words.alphabet.index("i")] = "İ"
    forms[:, NOTHING] = ""
    return forms


def _are_capitals(lattice: Lattice, rows: np.ndarray) -> np.ndarray:
    """By the tables where they know the case of what a character stands for, and else by the word and its place."""
    changes, spans, symbols = lattice.changes, lattice.spans, lattice.spans.symbols
    readings, is_first = changes.candidates[rows] + lattice.written, changes.columns[rows] == 0
    knows_case, by_table = _KNOWS_CASE[changes.listed[rows]], symbols.means_capital.take(changes.pairs[rows])
    if lattice.vocabulary.script != LATIN:  # Latin capitals pass for small Cyrillic letters too: H for н.
        has_small = spans.count(symbols.is_lower)[lattice.owners[readings]] > 0
        by_table &= is_first | ~has_small | (lattice.first_words[readings] == 0)
    if np.mean(symbols.is_odd[changes.symbols[rows]] & ~knows_case) > _HABIT:
        # An attack that picks characters by their looks alone pays no heed to case. A capital that starts a word is
        # still believed, unless capitals are everywhere.
        knows_case &= is_first & by_table & (by_table.mean() < 3 * _HABIT)
    upper, lower = (spans.count(case)[: lattice.written].sum() for case in (symbols.is_upper, symbols.is_lower))
    in_capitals = lattice.is_capitals[readings] | (lower < _HABIT * (upper - 3))
    return np.where(knows_case, by_table, in_capitals | (is_first & _start_with_capitals(lattice, rows)))


def _start_with_capitals(lattice: Lattice, rows: np.ndarray) -> np.ndarray:
    """Whether the reading of each change would start with a capital, if the change is to its first letter."""
    changes, symbols, words, count = lattice.changes, lattice.spans.symbols, lattice.vocabulary, lattice.written
    readings, written = changes.candidates[rows] + count, changes.symbols[rows]
    owners, found = lattice.owners[readings], lattice.first_words[readings]
    is_known = lattice.starts_sentence[owners] | words.is_name[found]
    named = lattice.first_words[:count][lattice.has_capital[:count] & ~lattice.starts_sentence[:count]]
    is_named = np.isin(found, named) & (words.chances[found] < _COMMONEST_NAME)

    # A letter that slipped keeps the case that was written there, unless the slips write capitals anywhere.
    is_slip = symbols.is_own[written] & (changes.listed[rows] != Damage.LOOKALIKE_KEY)
    is_stray = is_slip & symbols.is_upper[written] & (changes.columns[rows] > 0) & ~lattice.is_capitals[readings]
    if is_stray.mean() > _HABIT:
        is_slip &= ~symbols.is_upper[written]
    is_upper, starts = symbols.is_upper[symbols.of_character], lattice.spans.starts[owners]
    as_written = is_upper[starts] | (is_upper[starts + 1] & (changes.general[rows] == Damage.SWAPPED))
    writes_capitals = lattice.has_capital[:count][lattice.starts_sentence[:count]].any()
    return np.where(
        is_slip, as_written | (is_known & writes_capitals), is_known | is_named | ~words.in_dictionary[found]
    )
