"""The misspellings that people make, as in RAID's `perplexity_misspelling`.

In place of RAID's list, a misspelling is a common confusion of letters whose result wordfreq has seen, but seldom.
"""

import re
from collections.abc import Sequence
from functools import lru_cache
from random import Random

from untamper import scoring
from untamper.attacks.base import Attack, Attacked, ModelAttack, Sample, edited, pick_kind, some_of
from untamper.attacks.english import WORD, frequency, in_the_case_of
from untamper.attacks.models import RANKER, load
from untamper.text.edits import Edit

_SWAPS = "ie:ei ance:ence ant:ent able:ible ary:ery ate:ite er:or ar:er se:ce ur:er au:ua el:le al:el ara:era"
_CONFUSIONS = [
    *((old, new) for pair in _SWAPS.split() for old, new in (pair.split(":"), pair.split(":")[::-1])),
    (r"([b-df-hj-np-tv-z])\1", r"\1"),
    (r"(?<=[aeiou])([clmnprst])(?=[aeiou]|$)", r"\1\1"),
    (r"(?<=..)e(?=ly|ment|ful)", ""),
    (r"(?<=..)(?=ly$|ment$|ing$)", "e"),
    (r"ally$", "ly"),
    (r"(?<=[ro])n(?=m)", ""),
    (r"sc(?=[ei])", "s"),
]
_SHORTEST = 5
# On the Zipf scale. A commoner result is a word in its own right.
_COMMONEST_MISSPELLING = 2.9
_LEAST_GAP = 1.8


class Misspelling(Attack):
    share_of = "words that have one"

    def __call__(self, sample: Sample, rate: float, rng: Random) -> Attacked:
        return edited(sample.text, some_of(_possible(sample.text), rate, rng))


class LikeliestMisspelling(ModelAttack):
    """Takes the words that a language model expected most, where a misspelling costs the most likelihood."""

    share_of = Misspelling.share_of
    roles = (RANKER,)

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        texts = [sample.text for sample in samples]
        results = []
        for text, stats, rng in zip(texts, load(scoring.Scorer, self, RANKER).score(texts), rngs, strict=True):
            starts, ends = stats.offsets.T
            surprise = {e: -stats.logprob[(starts < e.end) & (ends > e.start)].sum() for e in _possible(text)}
            count = len(some_of(list(surprise), rate, rng))
            results.append(edited(text, sorted(surprise, key=surprise.__getitem__)[:count]))
        return results


def misspelling(kind: str = "") -> Attack:
    kinds: dict[str, type[Attack]] = {"": Misspelling, "likeliest": LikeliestMisspelling}
    return pick_kind("misspelling", kind, kinds)()


def _possible(text: str) -> list[Edit]:
    found = ((word, _misspelt(word[0].lower())) for word in WORD.finditer(text) if len(word[0]) >= _SHORTEST)
    return [Edit(*word.span(), in_the_case_of(word[0], wrong)) for word, wrong in found if wrong]


@lru_cache(maxsize=1 << 16)
def _misspelt(word: str) -> str | None:
    """The commonest misspelling of a word."""
    ceiling = min(_COMMONEST_MISSPELLING, frequency(word) - _LEAST_GAP)
    if ceiling <= 0:
        return None
    confused = [
        word[: found.start()] + found.expand(new) + word[found.end() :]
        for old, new in _CONFUSIONS
        for found in re.finditer(old, word)
    ]
    return max((wrong for wrong in confused if 0 < frequency(wrong) <= ceiling), key=frequency, default=None)
