"""Compares the decoded passage with the best honest account of it. Evidence is in powers of ten."""

from typing import NamedTuple

import numpy as np

from untamper.defenses.restorer.decoder import Decoder
from untamper.defenses.restorer.inference import Belief
from untamper.defenses.restorer.misspelling import misspelling_chances, misspelling_rate
from untamper.defenses.restorer.proposals import Scope
from untamper.defenses.restorer.tokens import count_between
from untamper.text.vocabulary import APOSTROPHE, NOTHING

# Ordinary prose that was attacked can be read again nearly word for word, and a formula or an unknown language cannot.
# Each strange word that stays unread is about five times likelier in those.
_UNREAD_EVIDENCE = -0.7
# A name is one slip from some word far more often than its spelling alone suggests.
_MOST_FROM_A_NAME = 0.7
# The chance of a word that a writer has used before, as a share of how often they used it.
_REUSE = 0.1
# Honest text may be in any language, so the usual share of unlisted words counts for only this many words.
_HONEST_WEIGHT = 30


class Evidence(NamedTuple):
    """Each has an entry for each chosen span."""

    repaired: np.ndarray  # How much likelier it is in an attacked passage than in an honest one.
    unread: np.ndarray  # What it takes away by being strange, and having no repair.

    @property
    def total(self) -> float:
        return float(self.repaired.sum() + self.unread.sum())


def weigh_evidence(decoder: Decoder) -> Evidence:
    spans, lattice, count = decoder.spans, decoder.lattice, len(decoder.tokens)
    honest, honest_unlisted = _as_honest(decoder)
    attacked = decoder.weigh(decoder.source, decoder.channel.cautious_chances())

    def log_likelihoods(belief: Belief, unlisted: np.ndarray) -> np.ndarray:
        # A hypothesis that expects one more rare word leaves a little less chance to all the others: a factor of e.
        changed = np.bincount(spans.firsts[lattice.candidates.spans], belief.posterior[count:], count)
        return (belief.likelihoods - unlisted - changed) / np.log(10)

    gains = log_likelihoods(attacked, decoder.unlisted) - log_likelihoods(honest, honest_unlisted)
    chosen, readings = decoder.belief.chosen, decoder.readings
    firsts = spans.firsts[chosen]
    gains = count_between(gains, firsts, spans.lasts[chosen] + 1)

    is_repaired = readings >= count
    is_plain = spans.count(~decoder.symbols.is_plain)[chosen] == 0
    is_name = lattice.has_capital[firsts] & ~lattice.is_mixed[firsts] & ~lattice.starts_sentence[chosen]
    is_word = (chosen < count) & is_plain & decoder.words.in_dictionary[decoder.honest.words[firsts]]
    most = np.where(is_name & is_plain & (chosen < count), _MOST_FROM_A_NAME, np.inf)
    most[~is_repaired | is_word | decoder.in_notation[chosen] | ~decoder.has(~_are_everyday_slips(decoder))] = 0

    if decoder.scope is Scope.ODD_CHARACTERS:
        is_strange = spans.count(decoder.symbols.is_foreign)[chosen] > 0
        is_strange |= decoder.unlisted[firsts] > 0.5
    else:
        is_strange = decoder.unlisted[firsts] > 0.5
    is_unread = is_strange & ~is_name & ~(is_repaired & (lattice.first_words[readings] > 0))
    is_unread &= spans.count(decoder.symbols.is_digit)[chosen] == 0
    # Words written alike count once.
    weights = 1 / spans.repeats[chosen]
    expected = decoder.words.unlisted_share * count
    unread = is_unread * weights
    unread *= _UNREAD_EVIDENCE * max(0, 1 - expected / (unread.sum() + 1e-9))
    return Evidence(np.minimum(gains, most) * weights, unread)


def _as_honest(decoder: Decoder) -> tuple[Belief, np.ndarray]:
    """The passage as a writer's own, with as many unlisted words, signs and misspellings as explain it best."""
    count, is_unlisted = len(decoder.tokens), decoder.tokens.is_word & (decoder.honest.words == 0)
    misspelt = misspelling_chances(decoder.lattice, decoder.honest)
    unlisted, mistakes = is_unlisted * 0.7, 0.3 * np.count_nonzero(is_unlisted)
    for _ in range(2):
        source, shares = decoder.source_chances(unlisted, np.ones(count), _HONEST_WEIGHT)
        source[:count] += _REUSE * is_unlisted * decoder.lattice.mentions[:count] / count
        belief = decoder.weigh(source, misspelt(misspelling_rate(mistakes, decoder.spans.letter_count)))
        unlisted, mistakes = belief.posterior[:count] * shares, belief.posterior[count:].sum()
    return belief, unlisted


def _are_everyday_slips(decoder: Decoder) -> np.ndarray:
    """Which changes only add an apostrophe or a hyphen, or leave out an apostrophe."""
    changes, symbols = decoder.lattice.changes, decoder.symbols
    is_sign = np.isin(symbols.codes[changes.symbols], (ord("'"), ord("’"), ord("-"))) & (changes.letters == NOTHING)
    return is_sign | (changes.letters == APOSTROPHE)


def coverage(decoder: Decoder) -> float:
    """The share of the passage's words that are common words of its language, once they are read as decoded."""
    lattice, spans, chosen, readings = decoder.lattice, decoder.spans, decoder.belief.chosen, decoder.readings
    # Every lexicon knows most strings of two or three letters, and names say little of a language.
    weights = np.minimum(spans.ends[chosen] - spans.starts[chosen], 4.0) ** 2
    weights *= np.where(lattice.has_capital[readings] & ~lattice.starts_sentence[chosen], 0.1, 1)
    weights *= (readings >= lattice.written) | (spans.count(decoder.symbols.is_letter)[chosen] > 0)
    return float(weights @ (decoder.words.chances[lattice.first_words[readings]] > 1e-6) / (weights.sum() + 1e-9))
