"""Decides what to repair in a decoded passage and, on stronger evidence, whether to flag it.

Evidence is in powers of ten: how much likelier the passage is if it was attacked than if it is honest.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from untamper.defenses.restorer import Decoder
from untamper.defenses.restorer.damage import Damage
from untamper.defenses.restorer.evidence import coverage, weigh_evidence
from untamper.defenses.restorer.symbols import NOTATION_LETTERS
from untamper.defenses.restorer.tokens import STACKED, character_set
from untamper.defenses.restorer.writing import changes_in, write_changes
from untamper.text import kinds
from untamper.text.edits import Edit, Span
from untamper.text.languages import alphabets
from collections import Counter
from untamper.text.lookalikes import LATIN

LOOKALIKE_LETTERS, ADDED_ACCENTS = "look-alike-letters", "added-accents"
ENOUGH_WORDS = 3

# No language writes a look-alike from Unicode's tables inside a word, so little evidence is enough to repair those.
# Accents and unknown signs have many honest uses, some of which the restorer has never heard of.
_TO_REPAIR_LISTED, _TO_REPAIR_ANY, _TO_FLAG_ANY = 1.5, 3.0, 5.0
_FROM_A_WORD = 0.5  # Towards the flag, for each different word that was repaired.
# Listed look-alikes show that a text was attacked, but say little of its other odd characters.
_MOST_FROM_LISTED, _SHARE_FROM_LISTED = 4.0, 0.1
# The share of common words that shows a passage to be in a language, and not in one related to it. English has few
# relatives that use accents, and they are spelt very differently.
_SURE_ENGLISH, _SURE_LANGUAGE = 0.75, 0.85
# Honest odd letters mostly come from one alphabet, which has this share of them. If they do not, that is evidence in
# itself, and no related language explains them.
_ALPHABET_FIT, _FROM_A_MOTLEY, _FROM_A_RARE_LETTER, _SURE_AMONG_A_MOTLEY = 0.75, 2.0, 1.0, 0.65
_READABLE_SHARE = 0.6  # The same, among the words that have odd characters.
_SHORT_TEXT_WORDS = 20
_DOUBTFUL = 0.15  # The chance of damage at which a word that is left as it is gets listed as doubtful.

# Letters that are missing from the Russian or English layout, and so get typed as their twins.
_TYPED_AS_TWINS = "іӏјѕһүёїәëïə"
# Converters from Latin to Serbian Cyrillic leave these as they were.
_SERBIAN_LEFTOVERS = "аеојкмт"
_IS_SERBIAN = character_set("ђјљњћџЂЈЉЊЋЏ")


class Verdict(NamedTuple):
    """`lookalikes` and `accents` are the words that raise the flag, which may be none of those repaired."""

    edits: Sequence[Edit] = ()
    lookalikes: Sequence[Span] = ()
    accents: Sequence[Span] = ()
    doubtful: Sequence[Span] = ()


def judge(decoder: Decoder) -> Verdict:
    changes, symbols, lattice = decoder.lattice.changes, decoder.symbols, decoder.lattice
    if (decoder.readings < lattice.written).all():
        return Verdict(doubtful=_doubtful(decoder))
    is_listed = (changes.listed >= Damage.TWIN) & (changes.listed < Damage.NAMED)
    is_listed |= symbols.marks[changes.symbols] == STACKED
    is_accent = ~is_listed & ((changes.listed == Damage.ACCENT) | (changes.listed == Damage.MARKS))
    is_guess = ~is_listed & ~is_accent & symbols.is_odd[changes.symbols]

    evidence = weigh_evidence(decoder)
    # Formulas are full of characters that merely resemble letters, so those do not count as listed here.
    is_blatant = (symbols.kinds & kinds.TWIN != 0) | symbols.is_rare | (symbols.marks == STACKED)
    listed = evidence.repaired[decoder.has(is_listed & is_blatant[changes.symbols]) & ~decoder.has(is_guess)].sum()
    others = evidence.total - listed + np.clip(listed, 0, _MOST_FROM_LISTED) + _SHARE_FROM_LISTED * max(listed, 0)
    is_odd = decoder.spans.count(symbols.is_foreign)[decoder.belief.chosen] > 0
    sure = _SURE_ENGLISH if decoder.words.language == "en" else _SURE_LANGUAGE
    is_doubted = (
        ~is_listed
        & symbols.is_foreign[changes.symbols]
        & ~decoder.in_notation[lattice.candidates.spans[changes.candidates]]
    )
    made = changes_in(lattice, decoder.readings)
    written = changes.symbols[made[is_doubted[made]]]
    if _fit_no_alphabet(symbols.codes[written]):
        rare = min(np.count_nonzero(symbols.is_rare[np.unique(written)]), ENOUGH_WORDS)
        others, sure = others + _FROM_A_MOTLEY + _FROM_A_RARE_LETTER * rare, _SURE_AMONG_A_MOTLEY
    if coverage(decoder) < sure or coverage(decoder, is_odd) < _READABLE_SHARE:
        others = 0
    if others <= _TO_REPAIR_ANY:
        is_ruled_out = changes.count(is_accent | is_guess) > 0
        decoder.rule_out(is_ruled_out | (listed <= _TO_REPAIR_LISTED))

    # A styled letter that stands for itself is left to `nfkc`, which must see them all to tell prose from formulas.
    is_made = changes.listed != Damage.STYLED
    rows = changes_in(lattice, decoder.readings)
    edits = write_changes(lattice, rows[is_made[rows]], "skeleton", decoder.offset)
    is_telling = is_made & symbols.is_odd[changes.symbols] & ~_are_habits(decoder, rows)
    telling = decoder.has(is_telling)
    by_accents = telling & ~decoder.has(is_telling & ~is_accent)
    count = len(np.unique(decoder.spans.spellings[decoder.belief.chosen[telling]]))
    # A sloppy typist may pile marks on one letter, but not on several in a word.
    is_stray = (symbols.marks[changes.symbols] > 0) & (changes.count()[changes.candidates] < ENOUGH_WORDS)
    is_foreign_letter = (symbols.is_rare & (symbols.kinds & kinds.FOREIGN != 0))[changes.symbols]
    if not _tells_alone(decoder, is_telling & (is_listed | is_foreign_letter) & ~is_stray) and (
        count < ENOUGH_WORDS - 1
        or np.count_nonzero(telling) < ENOUGH_WORDS
        or max(listed, others) + _FROM_A_WORD * count < _TO_FLAG_ANY
    ):
        return Verdict(edits, doubtful=_doubtful(decoder))
    return Verdict(edits, decoder.places(telling & ~by_accents), decoder.places(by_accents), _doubtful(decoder))


def _fit_no_alphabet(codes: np.ndarray) -> bool:
    """Whether no one language accounts for most of these characters, as it would if they were its writer's own."""
    counts = Counter(map(str.lower, map(chr, codes.tolist())))
    best = max(
        sum(counts[letter] for letter in letters & counts.keys()) for letters in (*alphabets(), *NOTATION_LETTERS)
    )
    return len(counts) >= 2 and len(codes) >= ENOUGH_WORDS and best < _ALPHABET_FIT * len(codes)


def _are_habits(decoder: Decoder, made: np.ndarray) -> np.ndarray:
    """Which changes come from a keyboard's layout or a converter, and so are no sign of tampering."""
    letters = decoder.lattice.changes.letters
    alphabet = np.array(list(decoder.words.alphabet))
    is_serbian = _IS_SERBIAN.take(decoder.symbols.codes, mode="clip").any() or "ј" in alphabet[letters[made]]
    habits = _TYPED_AS_TWINS + _SERBIAN_LEFTOVERS * bool(is_serbian)
    return np.isin(alphabet, list(habits))[letters]


def _tells_alone(decoder: Decoder, is_listed: np.ndarray) -> bool:
    """Whether one word with such a change is enough to flag the passage."""
    changes, lattice = decoder.lattice.changes, decoder.lattice
    if decoder.words.script == LATIN and decoder.words.language != "sh":
        text = decoder.tokens.characters.text
        if np.count_nonzero(text.has(kinds.CYRILLIC | kinds.GREEK) & text.at_home) < decoder.spans.letter_count:
            is_word = decoder.words.chances[lattice.candidates.words[changes.candidates, 0]] > 0
            return bool(
                decoder.has(is_listed & (is_word | (decoder.symbols.kinds[changes.symbols] & kinds.TWIN != 0))).any()
            )
    # Those who write in Cyrillic or Greek, or next to them, switch layouts all day. They slip now and then, mostly on a
    # word's first or last letter.
    is_inner = (changes.columns > 0) & (changes.columns < lattice.lengths[changes.candidates] - 1)
    is_short = decoder.tokens.characters.text.word_count <= _SHORT_TEXT_WORDS
    return is_short and bool(decoder.has(is_listed & is_inner).any())


def _doubtful(decoder: Decoder) -> list[Span]:
    """The words left as they are although they may well be damaged, or have a twin among another script's letters."""
    chosen, lattice, symbols = decoder.belief.chosen, decoder.lattice, decoder.symbols
    is_twin = (symbols.is_foreign & (symbols.listed == Damage.TWIN).any(1))[symbols.of_character]
    is_own = symbols.is_own[symbols.of_character]
    hides_twin = decoder.tokens.count(is_twin & np.roll(is_own, 1) & np.roll(is_own, -1)) > 0
    is_odd = decoder.spans.count(symbols.is_foreign & (symbols.kinds & kinds.STYLED == 0))[: lattice.written] > 0
    is_doubtful = hides_twin | (is_odd & (decoder.standing < 1 - _DOUBTFUL) & ~decoder.in_notation[: lattice.written])
    is_left = decoder.readings < lattice.written
    return decoder.places(is_left & is_doubtful.take(chosen, mode="clip"))
