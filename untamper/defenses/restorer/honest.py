"""How likely each token is as honest writing: a listed word, a name, a quotation, a number, a sign or a notation."""

from functools import cache

import numpy as np

from untamper.defenses.restorer.damage import Damage
from untamper.defenses.restorer.spans import Spans
from untamper.defenses.restorer.tokens import MARKED, STACKED
from untamper.text import kinds
from untamper.text.hashing import hash_rows
from untamper.text.languages import commonest_elsewhere
from untamper.text.lookalikes import LATIN
from untamper.text.vocabulary import UNKNOWN, Vocabulary

# The share of all words that are names which no lexicon lists.
_UNLISTED_NAMES = 0.025
# What the neighbours add, nearest first, if they are unlisted too: foreign phrases and full names come in runs.
_NEIGHBOUR_SHARES = np.array([0.03, 0.1, 0, 0.1, 0.03])
_QUOTED_SHARE = 0.05  # Of unlisted words: those that are common words of another language.

# The chance that an unlisted word has such a character in the place of a plain letter.
_UNUSUAL_LETTER = np.full(len(Damage), 1e-4)
_UNUSUAL_LETTER[[Damage.TWIN, Damage.EXOTIC, Damage.STYLED, Damage.RESEMBLANCE]] = 1e-8, 1e-7, 1e-7, 1e-6
_RAREST_ACCENT, _ONE_MORE_ACCENT, _MARKS_CHANCES = 3e-5, 0.02, {MARKED: 1e-4, STACKED: 1e-12}
_SCRIPT_GOES_ON = 0.1
# An unusual letter mostly takes the place of a vowel, and each vowel is about this share of all letters. Of a writer's
# accents, about this share is any one that they have not used elsewhere.
_VOWEL_SHARE, _NEW_ACCENT = 0.1, 0.03
# A word wholly in another script: the chance of its first letter if all are twins, if not, and of each later one.
_TWIN_WORD, _FOREIGN_WORD, _FOREIGN_LETTER = 1e-7, 2e-5, 1 / 15
# The chance of a sign inside a word or on its own, for each word of ordinary text.
_SIGN_CHANCES = np.full(128, 2e-4)
_SIGN_CHANCES[[*b"-'./,&"]] = 0.1, 3e-3, 2e-3, 1e-3, 5e-4, 1e-3
# Beyond ASCII: of a sign of Latin-1, punctuation, currency, mathematics or emoji, and of any other.
_EVERYDAY_SIGN, _RARE_SIGN = 1e-5, 3e-7
_GLUED = 0.03  # Those others seldom touch a word.
# After another: of a letter of the same alphabet, and of any other sign or an ideograph.
_LETTER_IN_A_RUN, _SIGN_IN_A_RUN = 1 / 60, 1 / 1000


class HonestModel:
    def __init__(self, spans: Spans, words: Vocabulary) -> None:
        tokens, symbols = spans.tokens, spans.symbols
        first_readings = symbols.first_readings[0]
        self._spans, count = spans, len(tokens)
        written = symbols.of_character[spans.places[:count]]
        padding = spans.places[:count] == spans.end
        rows = symbols.letter[written] * ~padding
        self._usual_shares = words.unlisted_share + np.array([0, _UNLISTED_NAMES])
        self.hashes = hash_rows(rows)
        self.words = words.find(self.hashes) * tokens.is_word

        # An unlisted word is spelt like the language's own, once its unusual characters are read as plain letters.
        likeness = symbols.listed[np.arange(len(first_readings)), first_readings]
        self._is_unusual = symbols.is_foreign
        self.unusual = np.where(self._is_unusual, _UNUSUAL_LETTER[likeness], 1)
        self._is_accent = self._is_unusual & np.isin(likeness, (Damage.ACCENT, Damage.MARKS))
        is_accented = likeness == Damage.ACCENT
        rarity = _letter_counts(words)[symbols.base] / _letter_counts(words)[first_readings]
        self.unusual[is_accented] = np.clip(3 * rarity, _RAREST_ACCENT, _ONE_MORE_ACCENT)[is_accented]
        for marks, chance in _MARKS_CHANCES.items():
            self.unusual[symbols.marks == marks] = chance
        # Letters that a script's smaller languages borrow, as Ossetian does æ, can be usual in a text. Twins cannot.
        borrowed = (likeness == Damage.NONE) | (symbols.codes == ord("I"))
        self._may_be_usual = self._is_unusual & (self._is_accent | borrowed) & (symbols.marks != STACKED)
        self._spelling = words.spelling_chances(
            np.where(self._is_unusual, first_readings, symbols.letter)[written] * ~padding
        )
        self._lengths = tokens.ends - tokens.starts
        upper, lower = spans.count(symbols.is_upper)[:count], spans.count(symbols.is_lower)[:count]
        self._has_capital = (upper > 0).astype(int)
        self._is_small_word, self._rarest = lower == self._lengths, words.rarest
        self.spelling = self._spelling.copy()
        self._spelling *= np.where((upper > symbols.is_upper[written[:, 0]]) & (lower > 0), 0.01, 1) * tokens.is_word
        # An acronym or a code, such as IPv6, may be any string that is mostly capitals and digits.
        is_code = (upper > 0) & (2 * lower < self._lengths) & tokens.is_word
        self._spelling += is_code * 0.3 * 30.0**-self._lengths * 0.1**lower

        rows_of_unusual, columns = (self._is_unusual[written] & ~padding & tokens.is_word[:, None]).nonzero()
        self._unusual_tokens, self._unusual_symbols = rows_of_unusual, written[rows_of_unusual, columns]
        # Writing in another script is unusual once, where it starts, and not again at each of its letters.
        scripts = kinds.SCRIPT_TABLE[symbols.codes] * (self._is_unusual & ~self._is_accent)
        before = written[rows_of_unusual, columns - 1]
        self._goes_on = (columns > 0) & (scripts[before] > 0) & (scripts[before] == scripts[self._unusual_symbols])
        self._own_symbols = np.unique(
            spans.spellings[rows_of_unusual] * len(symbols.codes) + self._unusual_symbols, return_inverse=True
        )[1]
        self._quoted = np.zeros(count)
        doubtful = (tokens.is_word & (words.chances[self.words] < 1e-5)).nonzero()[0]
        self._quoted[doubtful] = commonest_elsewhere(tokens.strings(tokens.starts[doubtful], tokens.ends[doubtful]))
        self._fixed = self._foreign_words(words, written, padding)
        self._sign_tokens, self._sign_places = (~tokens.is_word[:, None] & ~padding).nonzero()
        self._sign_symbols = written[self._sign_tokens, self._sign_places]
        self._first_signs = self._signs_at_first_sight(written[self._sign_tokens, self._sign_places - 1])

    def _signs_at_first_sight(self, before: np.ndarray) -> np.ndarray:
        symbols, tokens = self._spans.symbols, self._spans.tokens
        codes, scripts = symbols.codes[self._sign_symbols], kinds.SCRIPT_TABLE[symbols.codes]
        is_everyday = (codes < 0x100) | (codes >> 8 == 0x20) | (codes >> 8 == 0x22)
        is_everyday |= symbols.kinds[self._sign_symbols] & kinds.EMOJI != 0
        alone = np.where(
            codes < 128, _SIGN_CHANCES.take(codes, mode="clip"), np.where(is_everyday, _EVERYDAY_SIGN, _RARE_SIGN)
        )
        is_glued = tokens.touches | np.roll(tokens.touches, -1)
        alone[is_glued[self._sign_tokens] & ~is_everyday] *= _GLUED
        own = scripts[self._sign_symbols]
        is_writing = (own > 0) & (own == scripts[before]) & (own != kinds.SCRIPT_IDS["EastAsian"])
        return np.maximum(alone, np.where(is_writing, _LETTER_IN_A_RUN, _SIGN_IN_A_RUN) * (self._sign_places > 0))

    def _foreign_words(self, words: Vocabulary, written: np.ndarray, padding: np.ndarray) -> np.ndarray:
        """The chance of each token as a word of another script."""
        symbols, tokens = self._spans.symbols, self._spans.tokens
        is_foreign = (symbols.kinds & kinds.LETTER != 0) & (symbols.kinds & kinds.SCRIPT_KINDS[words.script] == 0)
        scripts = kinds.SCRIPT_TABLE[symbols.codes] * is_foreign
        first = scripts[written[:, 0]]
        is_whole = tokens.is_word & (first > 0) & ((scripts[written] == first[:, None]) | padding).all(1)
        if not is_whole.any():
            return np.zeros(len(tokens))
        # Only a letter that passes for none of this language's shows that its script is really being written.
        passes = np.isin(symbols.listed, (Damage.TWIN, Damage.EXOTIC, Damage.STYLED, Damage.RESEMBLANCE)).any(1)
        is_real = is_whole & (tokens.count((is_foreign & ~passes)[symbols.of_character]) > 0)
        is_twins = (
            tokens.count(np.isin(symbols.listed, (Damage.TWIN, Damage.EXOTIC)).any(1)[symbols.of_character])
            == self._lengths
        )
        elsewhere = np.bincount(first, is_real)[first] > 0
        opening = np.where(is_twins & ~elsewhere, _TWIN_WORD, _FOREIGN_WORD) * (1 if words.script == LATIN else 30)
        self._quoted[is_whole & is_twins & ~elsewhere] = 0
        opening += _FOREIGN_LETTER * 3 * _smooth(is_real, _NEIGHBOUR_SHARES)
        return is_whole * opening * _FOREIGN_LETTER ** (self._lengths - 1.0)

    def unlisted_rates(self, unlisted: np.ndarray, weight: float) -> np.ndarray:
        """For each token, how often a word like it is unlisted, given how likely each of the others is to be so."""
        counts = np.bincount(self._has_capital, unlisted, 2)[self._has_capital]
        others = np.maximum(counts - unlisted * self._spans.repeats[: len(unlisted)], 0)
        prior = self._usual_shares[self._has_capital] * weight
        return (others + prior) / (len(unlisted) + weight) + _smooth(unlisted, _NEIGHBOUR_SHARES)

    def unlisted_chances(self, unlisted: np.ndarray, rates: np.ndarray) -> np.ndarray:
        """The chance of each token as anything but a listed word. It learns which unusual characters the writer uses."""
        count = len(unlisted)
        chances = self._spelling
        if len(owners := self._unusual_tokens):
            used, weights = self._unusual_symbols, unlisted[owners]
            same = np.bincount(used, weights)[used] - np.bincount(self._own_symbols, weights)[self._own_symbols]
            accents = weights * self._is_accent[used]
            others = accents.sum() - np.bincount(owners, accents, count)[owners] * self._spans.repeats[owners]
            same, others, letters = np.maximum(same, 0), np.maximum(others, 0), unlisted @ self._lengths + 10
            seen = same / (_VOWEL_SHARE * letters + same) + _NEW_ACCENT * self._is_accent[used] * others / letters
            each = self.unusual[used] + self._may_be_usual[used] * seen
            # Who writes one foreign accent in a word is likely to write another.
            is_further = (np.diff(owners, prepend=-1) == 0) & self._is_accent[used] & np.roll(self._is_accent[used], 1)
            each = np.where(is_further & self._may_be_usual[used], np.maximum(each, 0.1 * _ONE_MORE_ACCENT), each)
            each[self._goes_on] = _SCRIPT_GOES_ON
            chances = chances * np.exp(np.bincount(owners, np.log(each), count))
        # A word of ordinary prose that was any commoner than the lexicon's rarest would be in it.
        usual = np.minimum(rates, self._usual_shares[0]) * self._is_small_word
        excess = usual * np.maximum(chances - 3 * self._rarest / self._usual_shares[0], 0)
        return -excess + rates * (chances + _QUOTED_SHARE * self._quoted) + self._fixed

    def sign_chances(self, standing: np.ndarray) -> np.ndarray:
        """The chance of each token of signs, given how likely each token is to be honest. It is zero for a word."""
        used, count = self._sign_symbols, len(standing)
        weights = standing[self._sign_tokens]
        others = np.maximum(np.bincount(used, weights)[used] - weights - 1, 0)
        each = self._first_signs + others / (count + len(used))
        return np.exp(np.bincount(self._sign_tokens, np.log(each), count)) * ~self._spans.tokens.is_word


def _smooth(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return np.convolve(values, weights)[len(weights) // 2 :][: len(values)]


@cache
def _letter_counts(words: Vocabulary) -> np.ndarray:
    counts = np.bincount(words.letters.ravel(), minlength=len(words.alphabet)) + 1e-3
    counts[UNKNOWN] = 1e-3
    return counts
