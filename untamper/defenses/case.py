"""Undoes flipped capitals in English."""

import re
from collections.abc import Iterator
from math import log, prod
from typing import NamedTuple

import numpy as np

from untamper.defenses.base import Defense
from untamper.defenses.grammar.in_context import DEFAULT_MODEL, InContext
from untamper.scoring.candidates.english import english_chances
from untamper.scoring.candidates.rates import damage_rates
from untamper.scoring.candidates.spelling import LETTERS, listed
from untamper.scoring.candidates.words import Option, Word, split_words

# How often a word at least this frequent has a capital inside a sentence.
_CAPITAL_SHARES = ((1e-3, 0.001), (1e-4, 0.03), (1e-5, 0.15), (0.0, 0.5))
_OFTEN_NAMES = {"may", "will", "new", "us", "it", "who", "a"}
_ENDS_A_SENTENCE = re.compile(r"(?<![A-Z])(?<![A-Z][a-z])[.!?][\"'”’)]*$")
_ALLOWS_A_CAPITAL = re.compile(r"(?:[^\w,;]|\d)$")
_FIRST_LETTER_SHARE = 0.8  # Of flips.
# The lexicon knows little of capitals. Given this much evidence from odd ones in so many words, the model is asked,
# and the damage is believed only if it finds more than a writer's stray slip.
_ODD_CAPITAL = 10
_WORTH_A_LOOK, _WORDS_PER_LOOK = 200, 150
_LEAST_RATE = 0.02


class _Place(NamedTuple):
    capital: float | None  # The chance of one, where the place decides that and not the word.
    in_title: bool = False


def case(kind: str = DEFAULT_MODEL) -> Defense:
    """The kind is the model that decides."""
    return InContext("case", find_flips, kind, _LEAST_RATE)


def find_flips(text: str) -> list[Word]:
    words, places = split_words(text)
    if not places:
        return words
    capitals, in_title = zip(*_places_in_sentences(text, words, places), strict=True)
    readings = [_readings(words[place].text, capital) for place, capital in zip(places, capitals, strict=True)]
    english = english_chances([word.text for word in words], places, 1.0)
    # Many people leave capitals out, so only one too many is evidence.
    evidence = np.array([_evidence_of_a_capital(found) for found in readings])
    evidence = np.where(in_title, np.minimum(evidence, 1), evidence)
    odd = np.log(evidence[evidence * english > _ODD_CAPITAL]).sum()
    if odd < log(_WORTH_A_LOOK) * max(1, len(places) / _WORDS_PER_LOOK):
        return words
    rates = np.maximum(damage_rates(evidence, english.round()), _LEAST_RATE) * english
    for place, rate, found in zip(places, rates.tolist(), readings, strict=True):
        if rate:
            words[place].options[:] = _weighed(found, rate)
    return words


def _places_in_sentences(text: str, words: list[Word], places: list[int]) -> Iterator[_Place]:
    prose = set(places)
    opens_with_capital = True
    for place in places:
        word = words[place]
        gap = text[words[place - 1].span.end : word.span.start] if place else "\n"
        before = words[place - 1].text if place - 1 in prose else ""
        if not place or _ENDS_A_SENTENCE.search(before):
            opens_with_capital = word.text != word.text.lower()
            yield _Place(0.9)
        elif gap != " " or not before or not word.text[0].isalpha() or _ALLOWS_A_CAPITAL.search(before):
            yield _Place(0.5)
        else:
            yield _Place(None, opens_with_capital and _is_in_title(words, place))


def _is_in_title(words: list[Word], place: int) -> bool:
    """Whether a neighbour has a capital that is not owed to starting a sentence."""
    starts_sentence = place == 1 or _ENDS_A_SENTENCE.search(words[place - 2].text)
    neighbours = words[place + 1 : place + 2] + ([] if starts_sentence else [words[place - 1]])
    return any(word.text.lstrip("\"'“‘(")[:1].isupper() for word in neighbours)


def _readings(word: str, first_capital: float | None) -> list[Option]:
    """The word as written, and then with each flip that would give it a usual shape."""
    flips = [(word, 1.0)]
    for run in LETTERS.finditer(word):
        letters = run[0]
        for place in range(len(letters)):
            flipped = letters[:place] + letters[place].swapcase() + letters[place + 1 :]
            if flipped != letters and (not place or _has_usual_shape(flipped)):
                chance = (1 - _FIRST_LETTER_SHARE) / len(letters) + (0 if place else _FIRST_LETTER_SHARE)
                flips.append((word[: run.start()] + flipped + word[run.end() :], chance))
    return [Option(text, log(chance), log(_shape_chance(text, first_capital))) for text, chance in flips]


def _has_usual_shape(letters: str) -> bool:
    return letters.isupper() or letters[1:] == letters[1:].lower()


def _shape_chance(word: str, first_capital: float | None) -> float:
    first, *others = LETTERS.findall(word)
    return _run_chance(first, first_capital) * prod(_run_chance(run, 0.4) for run in others)


def _run_chance(letters: str, capital: float | None) -> float:
    frequency = listed(letters)
    usual = next(share for least, share in _CAPITAL_SHARES if frequency >= least)
    if not _has_usual_shape(letters):  # McLeod and iPhone, unless the word is a common one.
        return 1e-5 if frequency >= 1e-4 or frequency < 1e-8 else 0.02 * usual
    if letters.isupper() and len(letters) > 1:
        return 0.05
    if letters.replace("’", "'").partition("'")[0] in ("i", "I"):
        capital = 0.9
    elif capital is None:
        capital = max(usual, 0.02 * (letters.lower() in _OFTEN_NAMES))
    return capital if letters[0].isupper() else 1 - capital


def _weighed(readings: list[Option], rate: float) -> list[Option]:
    written, *flips = readings
    odds = log(rate / (1 - rate))
    return [written, *(flip._replace(weight=flip.weight + odds) for flip in flips)]


def _evidence_of_a_capital(readings: list[Option]) -> float:
    written, *flips = readings
    evidence = sum(np.exp(flip.weight + flip.prior - written.prior) for flip in flips)
    return float(evidence if written.text != written.text.lower() else min(evidence, 1))
