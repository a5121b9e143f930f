"""Finds the words that may be typos, from the lexicon alone, and weighs each reading by how damaged the text is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from math import log
from typing import NamedTuple

import numpy as np

from untamper.scoring.candidates.english import english_chances
from untamper.scoring.candidates.mentions import Mentions
from untamper.scoring.candidates.rates import Floats, damage_rates
from untamper.scoring.candidates.slips import USUAL_SLIPS, Source, slip_chance, sources
from untamper.scoring.candidates.spelling import LETTERS, listed, word_chance
from untamper.scoring.candidates.words import Option, Word, split_words, worth_trying

_ASSUMED_RATE = 0.1  # At least this much damage is allowed for in telling English from other languages.
_USUAL_SLIPS_WEIGHT = 6  # In typos: a text with more than this many mostly sets its own mix of slips.
_NAMES_RATE = 0.05  # Below this rate of damage, an odd word with a capital is ever more surely a name.
_MAX_BONUS = 6.0
# A margin against changing a word, since a needless change is worse than a missed one.
_CAUTION = 0.5


class _Reading(NamedTuple):
    source: Source
    chance: float  # With no context but the text's other mentions,
    boost: float = 1.0  # which make it this many times likelier.


def find_typos(text: str) -> list[Word]:
    words, places = split_words(text)
    if not places:
        return words
    written, prose = [word.text for word in words], set(places)
    mentions = Mentions(written[place] for place in places)
    known = {word: _readings(word, mentions) for word in {written[place] for place in places}}
    readings = []
    for place in places:
        may_be_half = place + 1 in prose and text[words[place].span.end : words[place + 1].span.start] == " "
        readings.append(known[written[place]] + (_joined(written[place], written[place + 1]) if may_be_half else []))
    rates, slips = _estimate_damage(written, places, readings)
    for place, rate, found in zip(places, rates.tolist(), readings, strict=True):
        if rate:
            words[place].options[:] = _options(found, rate, slips)
    return words


def _readings(word: str, mentions: Mentions) -> list[_Reading]:
    """The word as written, and then its sources."""
    found = {word: (Source(word, "", 1.0), mentions.boost(word))}
    found |= {source.text: (source, 1.0) for source in sources(word)}
    found |= {source.text: (source, boost) for source, boost in mentions.sources(word)}
    return [_Reading(source, word_chance(text) * boost, boost) for text, (source, boost) in found.items()]


def _joined(word: str, following: str) -> list[_Reading]:
    head, tail = LETTERS.findall(word)[-1], LETTERS.match(following)
    if not (tail and word.endswith(head) and listed(head + tail[0])) or word.removesuffix(head)[-1:].isdigit():
        return []
    text = word + following
    return [_Reading(Source(text, "split", slip_chance(text, "split")), word_chance(text) / word_chance(following))]


def _estimate_damage(
    written: Sequence[str], places: list[int], readings: Sequence[list[_Reading]]
) -> tuple[Floats, Mapping[str, float]]:
    """The rate of damage at each word, which is zero outside English, and the share of each kind of slip.

    Language, rate and shares each depend on the others, and two rounds settle them.
    """
    by_slip = np.array([_evidence_by_slip(found) for found in readings])
    novelty = _novelty([written[place] for place in places])
    usual = shares = np.array(list(USUAL_SLIPS.values()))
    rates = np.zeros(len(places))
    for _ in range(2):
        evidence, assumed = by_slip @ shares, np.maximum(rates, _ASSUMED_RATE)
        english = english_chances(written, places, 1 - assumed + assumed * evidence)
        rates = damage_rates(evidence, novelty * (english > 0.5)) * english
        seen = (rates / (1 - rates + rates * evidence)) @ by_slip * shares + _USUAL_SLIPS_WEIGHT * usual
        shares = seen / seen.sum()
    return rates, dict(zip(USUAL_SLIPS, shares.tolist(), strict=True))


def _evidence_by_slip(readings: list[_Reading]) -> list[float]:
    totals = dict.fromkeys(USUAL_SLIPS, 0.0)
    for source, chance, _ in readings[1:]:
        totals[source.slip] += source.chance * chance / readings[0].chance
    return list(totals.values())


def _novelty(words: Sequence[str]) -> Floats:
    """An odd word that recurs is one piece of evidence, not several."""
    letters = ["".join(LETTERS.findall(word)) for word in words]
    counts = Counter(letters)
    return np.array([1 / counts[word] if len(word) > 3 else 1 for word in letters])


def _options(readings: list[_Reading], rate: float, slips: Mapping[str, float]) -> list[Option]:
    if not readings[0].source.text.islower():
        rate *= min(1, rate / _NAMES_RATE)
    options = []
    for source, chance, boost in readings:
        damage = log(rate / (1 - rate) * slips[source.slip] * source.chance) - _CAUTION if source.slip else 0.0
        # The language model sees only the mentions that come shortly before, so it needs part of the boost too.
        bonus = min(log(boost), _MAX_BONUS)
        options.append(Option(source.text, damage + bonus, log(chance) - bonus, source.slip == "split"))
    return worth_trying(options)
