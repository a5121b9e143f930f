"""Has T5 rewrite random spans of two words, as DetectGPT does to judge a text."""

from collections.abc import Sequence
from random import Random

from untamper import generation
from untamper.attacks.base import Attacked, ModelAttack, Sample, check_rate, edited
from untamper.attacks.models import INFILLER, load
from untamper.generation.perturbation import Variant, refill


class SpanPerturbation(ModelAttack):
    roles = (INFILLER,)
    share_of = "words"

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        check_rate(rate)
        if not rate:
            return [Attacked(sample.text, []) for sample in samples]
        variants = [Variant(sample.text, []) for sample in samples]
        found = refill(variants, rngs, load(generation.Infiller, self, INFILLER), rate)
        return [edited(sample.text, edits, len(edits)) for sample, edits in zip(samples, found, strict=True)]
