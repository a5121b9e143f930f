"""Weighs a suspect word as written against what it might have been. Scores are Zipf frequencies less costs."""

import math
from collections.abc import Callable
from functools import cached_property
from string import digits
from typing import NamedTuple

from untamper.defenses.skeleton.candidates import Candidate, Choices, Option, composed, is_stacked
from untamper.defenses.skeleton.damage import Damage
from untamper.defenses.skeleton.passages import Setting
from untamper.text import kinds
from untamper.text.languages import LANGUAGES, accented_words, alphabet, alphabets
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import ACCENT, CYRILLIC, EXOTIC, GREEK, LATIN, RESEMBLANCE, STYLE, TWIN

# The frequency granted to a word that no lexicon has, by its length. Short strings are often symbols or foreign words.
_UNKNOWN_ZIPF = (0.0, 5.5, 4.3, 3.0, 2.2, 1.8, 1.5)
# The odds against an attack on a word, before any has been seen.
_FIRST_SIGHT_COST = 2.5
# How much rarer a word is when quoted in another language, by how many of its two neighbours are foreign too.
_QUOTED_COST = (2.5, 0.75, -1.0)
_QUOTED_UNDER_ATTACK_COST = 1.0
_HOPELESS_MARGIN = -1.0
# Allowances make an unknown word likelier to be honest as written, and costs less likely.
_NAME_ALLOWANCE = 0.9
_SCANT_ALLOWANCE = 1.0
_FOREIGN_NEIGHBOUR_ALLOWANCE = 0.4
_UNHEARD_OF_SPELLING_COST = 1.0
_INTRUSION_COST = 2.0
_QUOTED_SCRIPT_COST = 1.0
_QUOTED_LANGUAGES = {LATIN: "en", CYRILLIC: "ru", GREEK: "el"}


class Verdict(NamedTuple):
    """The best repair, and by how much it beats the word as written."""

    candidate: Candidate | None
    margin: float


class Suspect:
    """A word with a letter that its setting does not explain, with how many of its neighbours are foreign."""

    def __init__(self, word: str, setting: Setting, foreign_neighbours: int, script_in_use: bool) -> None:
        self.word = word
        self.setting = setting
        self._foreign_neighbours = foreign_neighbours
        self._script_in_use = script_in_use
        self._scripts = {
            kinds.SCRIPT_TABLE.item(ord(c)) for c in word if kinds.kinds_of(c) & (kinds.LETTER | kinds.LOOKALIKE)
        }
        if setting.script == LATIN and any(digit in word for digit in digits):
            self._scripts.add(kinds.SCRIPT_IDS[LATIN])
        self.is_mixed = len(self._scripts) > 1
        own = Choices(word, setting)
        self._choices = [(own, 0.0)] if own.possible else []
        if self.is_mixed:  # It may be a word quoted from another script.
            for script, language in _QUOTED_LANGUAGES.items():
                if script != setting.script and kinds.SCRIPT_IDS[script] in self._scripts:
                    quoted = Choices(word, Setting(script, language, False))
                    self._choices += [(quoted, _QUOTED_COST[foreign_neighbours])] * quoted.possible
        self._unknown_zipf = _UNKNOWN_ZIPF[min(len(own.letters), len(_UNKNOWN_ZIPF) - 1)]

    def at_first_sight(self) -> Verdict:
        """The verdict in a text that is not known to be attacked."""
        candidate, score = self._best(_first_sight_option_cost, _first_sight_cost)
        if candidate is None:
            return Verdict(None, -math.inf)
        if self._is_blatant(candidate):
            return Verdict(candidate, math.inf)
        margin = score - max(self._zipf_as_written, self._unknown_zipf + self._allowance(candidate))
        if margin > _HOPELESS_MARGIN:  # Other languages' lexicons are loaded only if they could matter.
            # A scant text may be wholly in the other language, which makes the word no quotation.
            refund = _QUOTED_COST[self._foreign_neighbours] * self.setting.scant
            margin = min(margin, score - self._quoted_zipf - refund)
        return Verdict(candidate, margin)

    def under(self, damage: Damage) -> Verdict:
        """The verdict, given the damage to the rest of the text."""
        candidate, score = self._best(damage.cost, lambda options: sum(map(damage.cost, options)))
        if candidate is None:
            return Verdict(None, -math.inf)
        oddness = sum(option.rarity for option in candidate.options) + self._intrusion(candidate)
        if self._is_whole_foreign(candidate) and self._script_in_use:
            oddness = min(oddness, _QUOTED_SCRIPT_COST)
        margin = score - max(self._zipf_as_written, self._unknown_zipf - oddness)
        if margin > _HOPELESS_MARGIN:
            margin = min(margin, score - self._quoted_zipf + _QUOTED_UNDER_ATTACK_COST * (not self._foreign_neighbours))
        return Verdict(candidate, margin)

    @property
    def is_known(self) -> bool:
        return max(self._zipf_as_written, self._quoted_zipf) > 0

    @property
    def hides_twin(self) -> bool:
        """Whether a twin from one alphabet stands between two letters of another."""
        found = [kinds.kinds_of(character) for character in self.word] if self.is_mixed else []
        return any(
            middle & kinds.TWIN and left & right & kinds.ALPHABETIC & ~middle
            for left, middle, right in zip(found, found[1:], found[2:], strict=False)
        )

    def _best(
        self, option_cost: Callable[[Option], float], word_cost: Callable[[tuple[Option, ...]], float]
    ) -> tuple[Candidate | None, float]:
        """The likeliest candidate that differs from the word as written."""
        best, best_score = None, -math.inf
        for choices, handicap in self._choices:
            guess = tuple(
                options[0] if len(options) == 1 else min(options, key=lambda o: option_cost(o) + _kept_rarity(o))
                for options in choices.letters
            )
            unknown = Candidate(guess, self._unknown_zipf - sum(map(_kept_rarity, guess)))
            for candidate in (*choices.known, unknown):
                score = candidate.zipf - handicap - word_cost(candidate.options)
                if score > best_score and any(map(_undoes_disguise, candidate.options)):
                    best, best_score = candidate, score
        return best, best_score

    def _is_blatant(self, candidate: Candidate) -> bool:
        """No one writes this way: a twin or exotic character in a word of another script, or a pile of marks."""
        swaps = candidate.swaps
        if any(is_stacked(swap.written) for swap in swaps):
            return True
        likenesses = {swap.likeness for swap in swaps if _undoes_disguise(swap)}
        # Resemblances prove nothing: with enough of them, any name with a suffix in another script can be misread.
        if not self.is_mixed or RESEMBLANCE in likenesses:
            return False
        return TWIN in likenesses or (len(candidate.options) > 2 and not likenesses.isdisjoint((STYLE, EXOTIC)))

    def _is_whole_foreign(self, candidate: Candidate) -> bool:
        return not self.is_mixed and candidate.swaps[0].likeness != ACCENT

    def _allowance(self, candidate: Candidate) -> float:
        """How much likelier than other unknown words this one is to be an honest name, loan or symbol."""
        allowance = _FOREIGN_NEIGHBOUR_ALLOWANCE * self._foreign_neighbours
        if self.setting.scant and not self.is_mixed:
            allowance += _SCANT_ALLOWANCE
        swaps = candidate.swaps
        if self._is_whole_foreign(candidate):
            if self._script_in_use:
                return allowance + _FIRST_SIGHT_COST
            likenesses = {swap.likeness for swap in swaps}
            if RESEMBLANCE in likenesses:
                return allowance + _NAME_ALLOWANCE
            if likenesses == {EXOTIC} and len(swaps) > 2:  # A whole word of a script that is not otherwise there.
                return allowance - _FIRST_SIGHT_COST
            return allowance - _UNHEARD_OF_SPELLING_COST * (likenesses == {TWIN})
        if self.word[0].isupper() and not self.word.isupper():
            allowance += _NAME_ALLOWANCE
        written = set(composed("".join(swap.written for swap in swaps if swap.likeness == ACCENT)))
        if len(swaps) > 2 and not any(letters >= written for letters in alphabets()):
            allowance -= _UNHEARD_OF_SPELLING_COST
        return allowance - self._intrusion(candidate)

    def _intrusion(self, candidate: Candidate) -> float:
        """Science puts Greek letters at the ends of words and among capitals, not in the middle of plain ones."""
        inner = any(option.likeness == RESEMBLANCE for option in candidate.options[1:-1])
        return _INTRUSION_COST * (inner and self.is_mixed and len(candidate.options) > 3 and self.word[1:].islower())

    @cached_property
    def _folded(self) -> str:
        return composed(self.word).casefold()

    @cached_property
    def _zipf_as_written(self) -> float:
        return lexicon(self.setting.language).get(self._folded, -math.inf) if self.setting.language else -math.inf

    @cached_property
    def _quoted_zipf(self) -> float:
        """Its frequency as a word quoted from another language."""
        if self.is_mixed:
            return -math.inf
        if kinds.SCRIPT_IDS[LATIN] in self._scripts and not self.word.isascii():
            accents = {letter for letter in self._folded if not letter.isascii()}
            lexicons = [accented_words(language) for language in LANGUAGES if alphabet(language) >= accents]
        else:
            quoted = [name for script, name in _QUOTED_LANGUAGES.items() if kinds.SCRIPT_IDS[script] in self._scripts]
            lexicons = list(map(lexicon, quoted))
        zipf = max((zipfs.get(self._folded, -math.inf) for zipfs in lexicons), default=-math.inf)
        return zipf - _QUOTED_COST[self._foreign_neighbours]


def _undoes_disguise(option: Option) -> bool:
    """Reading one ASCII character as another is never reason enough for a repair."""
    return option.likeness is not None and not (option.written.isascii() and option.reading.isascii())


def _kept_rarity(option: Option) -> float:
    return 0.0 if option.likeness else option.rarity


def _first_sight_option_cost(option: Option) -> float:
    """In a word that no lexicon knows, nothing speaks for stripping an accent."""
    return option.cost + (10.0 if option.likeness == ACCENT else 0.0)


def _first_sight_swap_cost(option: Option) -> float:
    """A character most likely stands for what it first looks like."""
    return 3 * option.cost + 0.01 * bool(option.likeness)


def _first_sight_cost(options: tuple[Option, ...]) -> float:
    """Paid once for accents and once for other look-alikes, since who swaps one letter may well swap them all."""
    attacks = {option.likeness == ACCENT for option in options if option.likeness}
    return _FIRST_SIGHT_COST * len(attacks) + sum(map(_first_sight_swap_cost, options))
