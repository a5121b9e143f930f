"""Tells English, however damaged, from other languages, word by word."""

from collections.abc import Sequence

import numpy as np

from untamper.scoring.candidates.rates import Floats
from untamper.scoring.candidates.spelling import LETTERS, listed, word_chance
from untamper.text.languages import language_weights
from untamper.text.lookalikes import LATIN

_SWITCH = 0.0005  # The chance that the language changes from one word to the next.
_SURELY_FOREIGN = 0.2
# One word's odds of being English. Those of a word with a capital are never low: English is full of foreign names.
_LEAST_ODDS, _LEAST_ODDS_OF_A_NAME, _MOST_ODDS = 0.02, 0.4, 300.0
_ODDS_BEYOND_ASCII = 0.1
_RARE = 3e-6
_ZIPF_AT_NO_WEIGHT = 3.5


def english_chances(words: Sequence[str], places: list[int], allowance: Floats | float) -> Floats:
    """The chance that the word at each of `places` is English, or zero where it surely is not.

    `allowance` is how much likelier each is in English once damage is allowed for. A language lasts, so neighbours
    settle what one word leaves in doubt.
    """
    odds = np.array([_ODDS_BEYOND_ASCII if _has_foreign_letter(word) else 1.0 for word in words])
    least = [_LEAST_ODDS if words[place].islower() else _LEAST_ODDS_OF_A_NAME for place in places]
    odds[places] = np.clip(allowance * _odds_as_written([words[place] for place in places]), least, _MOST_ODDS)
    odds = (_odds_from_before(odds) * odds * _odds_from_before(odds[::-1])[::-1])[places]
    chances = odds / (1 + odds)
    return np.where(chances > _SURELY_FOREIGN, chances, 0)


def _has_foreign_letter(word: str) -> bool:
    return not word.isascii() and any(not character.isascii() and character.isalpha() for character in word)


def _odds_as_written(words: Sequence[str]) -> Floats:
    """A foreign word is a common word of some language, one that English has borrowed, or just any letters."""
    runs = [max(LETTERS.findall(word), key=len).lower() for word in words]
    weights = language_weights(runs, LATIN)[:, 1:].max(1).astype(np.float64)
    common = np.where(weights > 0, 10 ** (weights + _ZIPF_AT_NO_WEIGHT - 9), 0)
    borrowed = np.array([min(listed(run), _RARE) or 30 * word_chance(run) for run in runs])
    letters = np.array([0.2 * 18.0 ** -len(run) for run in runs])
    return np.array([word_chance(run) for run in runs]) / (0.3 * common + 5 * borrowed + 0.3 * letters)


def _odds_from_before(odds: Floats) -> Floats:
    carried = [1.0]
    for ratio in odds.tolist():
        after = carried[-1] * ratio
        carried.append((after + _SWITCH) / (after * _SWITCH + 1))
    return np.array(carried[:-1])
