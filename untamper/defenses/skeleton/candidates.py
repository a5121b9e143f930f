"""What a word might have been, letter by letter."""

import re
from functools import lru_cache
from itertools import islice, product
from typing import NamedTuple

import unicodedata2

from untamper.defenses.skeleton.passages import Setting
from untamper.text import kinds
from untamper.text.languages import accent_rarity, alphabet
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import ACCENT, CYRILLIC, EXOTIC, LATIN, READINGS, RESEMBLANCE, STYLE, TWIN

_MARKS = "\u0300-\u034e\u0350-\u036f\u0483-\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20e2\u20e4-\u20f0\ufe20-\ufe2f"
_CLUSTER = re.compile(f".[{_MARKS}]*")
_STRESS_MARKS = "\u0300\u0301"
# No spelling puts this many marks on a letter, beyond those that Unicode composes with it.
_STACKED_MARKS = 3
_MOST_COMBINATIONS = 96

# All costs are in powers of ten, like Zipf frequencies.
_RARITY = {TWIN: 3.0, RESEMBLANCE: 1.5, STYLE: 4.0, EXOTIC: 4.0, ACCENT: 4.0}
_LATER_READING_COST = 0.3
_MISFIT_COST = 2.5
_NUMBER_ZIPF = 5.5
# In a word that is disguised anyway, plain characters can stand for each other too.
_ASCII_CONFUSIONS = {"I": "l", "l": "I", "1": "lI", "0": "O", "O": "0"}


class Option(NamedTuple):
    """One reading of a letter with its marks. `likeness` is None for the letter as written.

    `rarity` is how unlikely the written letter is in an honest word, and `cost` how unlikely this reading of it is.
    """

    written: str
    reading: str
    likeness: str | None
    rarity: float
    cost: float = 0.0


class Candidate(NamedTuple):
    options: tuple[Option, ...]
    zipf: float

    @property
    def swaps(self) -> list[Option]:
        return [option for option in self.options if option.likeness]


class Choices:
    """The options for each letter of a word in one setting, and the combinations of them that are known words."""

    def __init__(self, word: str, setting: Setting) -> None:
        self.setting = setting
        clusters = list(word) if word.isalnum() else _CLUSTER.findall(word)
        self.letters = [_options(cluster, setting) for cluster in clusters]
        self.known: list[Candidate] = []
        if self.possible:
            if any(len(options) > 1 for options in self.letters):
                self._weigh_by_fit()
            self.known = self._known_words()

    @property
    def possible(self) -> bool:
        return all(self.letters)

    @property
    def could_be_disguise(self) -> bool:
        return self.possible and (bool(self.known) or all(options[0].likeness == TWIN for options in self.letters))

    def _weigh_by_fit(self) -> None:
        """Where a shape can be I, l or 1, prefer the reading that is like the rest of the word."""
        settled = "".join(options[0].reading for options in self.letters[1:] if not _is_ambiguous(options))
        first = self.letters[0]
        if not settled and not _is_ambiguous(first) and not first[0].reading.isupper():
            settled = first[0].reading
        for index, options in enumerate(self.letters):
            if settled and _is_ambiguous(options):
                costs = [option.cost + _MISFIT_COST * (not _fits(option.reading, settled, index)) for option in options]
                self.letters[index] = tuple(
                    option._replace(cost=cost - min(costs)) for option, cost in zip(options, costs, strict=True)
                )

    def _known_words(self) -> list[Candidate]:
        zipfs = lexicon(self.setting.language) if self.setting.language else {}
        likely = [_worth_looking_up(options) for options in self.letters]
        found = []
        for options in islice(product(*likely), _MOST_COMBINATIONS):
            word = spell(options)
            if zipf := _NUMBER_ZIPF if word.isdigit() else zipfs.get(word.casefold()):
                found.append(Candidate(options, zipf))
        return found


def spell(options: tuple[Option, ...]) -> str:
    word = "".join([option.reading for option in options])
    return word if word.isalnum() else composed(word)


def composed(word: str) -> str:
    return unicodedata2.normalize("NFC", word) if len(word) < 200 else word  # Long runs of marks take quadratic time.


def is_stacked(cluster: str) -> bool:
    return len(cluster) > _STACKED_MARKS and len(composed(cluster)) > _STACKED_MARKS


def _worth_looking_up(options: tuple[Option, ...]) -> tuple[Option, ...]:
    if len(options) == 1:
        return options
    return tuple(option for option in options if option.likeness or option.rarity < _RARITY[ACCENT]) or options


def _is_ambiguous(options: tuple[Option, ...]) -> bool:
    return len(options) > 1 and len({(o.reading.isupper(), o.reading.isdigit()) for o in options}) > 1


def _fits(reading: str, rest: str, index: int) -> bool:
    if rest.isdigit() or reading.isdigit():
        return reading.isdigit() == any(map(str.isdigit, rest))
    if reading == "Ӏ":  # The palochka of Caucasian languages has no case.
        return True
    return reading.isupper() if rest.isupper() else index == 0 or reading.islower()


def _options(cluster: str, setting: Setting) -> tuple[Option, ...]:
    return _cached_options(cluster, setting) if len(cluster) < 8 else _find_options(cluster, setting)


def _find_options(cluster: str, setting: Setting) -> tuple[Option, ...]:
    """Likeliest first. There are none if the letter cannot be part of a word in this script."""
    letter = composed(cluster)
    if len(cluster) == 1:
        return _letter_options(cluster, setting)
    if len(letter) == 1:
        options = _letter_options(letter, setting)
        return tuple(o._replace(written=cluster, reading=o.reading if o.likeness else cluster) for o in options)
    return _marked_options(cluster, setting)


_cached_options = lru_cache(maxsize=1 << 14)(_find_options)


def _letter_options(letter: str, setting: Setting) -> tuple[Option, ...]:
    script, language, certain, _ = setting
    letter_kinds = kinds.kinds_of(letter)
    readings = READINGS[script].get(letter, {})
    if letter.isascii() and (script == LATIN or letter.isdigit()):
        confused = _ASCII_CONFUSIONS.get(letter, "") if script == LATIN else ""
        return Option(letter, letter, None, 0), *(Option(letter, other, EXOTIC, 0, _MISFIT_COST) for other in confused)
    if script == LATIN and letter_kinds & kinds.ACCENTED:
        if not (language and certain):
            return (Option(letter, letter, None, 0),)
        rarity = accent_rarity(letter, next(iter(readings)), language)
        kept, swaps = Option(letter, letter, None, rarity), _swaps(letter, readings, rarity)
        return (kept, *swaps) if letter in alphabet(language) else (*swaps, kept)
    if letter_kinds & kinds.SCRIPT_KINDS[script] and not readings:
        return (Option(letter, letter, None, 0),)
    return _swaps(letter, readings)


def _swaps(letter: str, readings: dict[str, str], rarity: float | None = None) -> tuple[Option, ...]:
    usual = next(iter(readings.values()), ACCENT)
    return tuple(
        Option(
            letter, reading, likeness, _RARITY[usual] if rarity is None else rarity, _LATER_READING_COST * min(rank, 1)
        )
        for rank, (reading, likeness) in enumerate(readings.items())
    )


def _marked_options(cluster: str, setting: Setting) -> tuple[Option, ...]:
    """Options for a letter with marks that do not compose with it: keep the marks, or drop them."""
    marks = cluster[1:]
    bare = _letter_options(cluster[0], setting)
    stacked = is_stacked(cluster)
    stressed = setting.script == CYRILLIC and marks in _STRESS_MARKS
    judged = stacked or (setting.certain and not stressed)
    rarity = _RARITY[ACCENT] if judged else 0
    kept = [
        Option(cluster, o.reading + marks, o.likeness, o.rarity + rarity, o.cost + rarity * bool(o.likeness))
        for o in bare[:1]
    ]
    dropped = [Option(cluster, o.reading, ACCENT, o.rarity + rarity, o.cost + 0.1 * bool(o.likeness)) for o in bare]
    return tuple(dropped * judged + kept * (not stacked))
