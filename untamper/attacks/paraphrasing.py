"""Paraphrases sentences one by one, or several at a time and out of order."""

import re
from collections.abc import Sequence
from itertools import islice
from random import Random

from untamper import generation
from untamper.attacks.base import Attack, Attacked, ModelAttack, Role, Sample, check_rate, edited, some_of
from untamper.attacks.models import PASSAGE_PARAPHRASER, SENTENCE_PARAPHRASER, load
from untamper.text.edits import Edit, Span
from untamper.text.sentences import sentences

_PASSAGE_SENTENCES = 3  # As DIPPER reads them.
_DIPPER_STEP = 20
_MOST_WORDS = 120  # A longer sentence goes in parts.
_PART = re.compile(rf"\S+(?:\s+\S+){{0,{_MOST_WORDS - 1}}}")
_LEAST_KEPT = 0.4  # Of the length. Less is a headline or a refusal, not a paraphrase.


class InnerSentence(ModelAttack):
    roles = (SENTENCE_PARAPHRASER,)
    share_of = "sentences"

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        chosen = [some_of(_pieces(sample.text), rate, rng) for sample, rng in zip(samples, rngs, strict=True)]
        inputs = [[sample.text[slice(*span)] for span in spans] for sample, spans in zip(samples, chosen, strict=True)]
        return list(map(_replaced, samples, chosen, paraphrase(self, SENTENCE_PARAPHRASER, inputs, rngs)))


class InterSentence(ModelAttack):
    """Rewrites the whole text. The rate is DIPPER's lexical and order diversity.

    Other models have no such controls and cut a passage short. For them the rate is the share of passages that are
    shuffled, and of sentences that are merged with the next, and it raises the temperature.
    """

    roles = (PASSAGE_PARAPHRASER,)
    share_of = "full diversity"

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        check_rate(rate)
        passages = [_passages(sample.text) if rate else [] for sample in samples]
        spans = [[Span(passage[0].start, passage[-1].end) for passage in found] for found in passages]
        rewrite = (
            self._by_stand_in if PASSAGE_PARAPHRASER.stand_in(self.model(PASSAGE_PARAPHRASER)) else self._by_dipper
        )
        return list(map(_replaced, samples, spans, rewrite([sample.text for sample in samples], passages, rate, rngs)))

    def _by_dipper(
        self, texts: list[str], passages: list[list[list[Span]]], rate: float, rngs: Sequence[Random]
    ) -> list[list[str]]:
        inputs = [
            [dipper_input(text, found, place, rate) for place in range(len(found))]
            for text, found in zip(texts, passages, strict=True)
        ]
        return _rewrite(self, PASSAGE_PARAPHRASER, inputs, rngs, 1.0, 0.75)

    def _by_stand_in(
        self, texts: list[str], passages: list[list[list[Span]]], rate: float, rngs: Sequence[Random]
    ) -> list[list[str]]:
        plans = [
            [_reordered([text[slice(*span)] for span in passage], rate, rng) for passage in found]
            for text, found, rng in zip(texts, passages, rngs, strict=True)
        ]
        inputs = [[piece for passage in plan for piece in passage] for plan in plans]
        written = map(iter, paraphrase(self, PASSAGE_PARAPHRASER, inputs, rngs, 0.7 + rate / 2))
        return [
            [" ".join(islice(pieces, len(passage))) for passage in plan]
            for plan, pieces in zip(plans, written, strict=True)
        ]


def dipper_input(text: str, passages: list[list[Span]], place: int, rate: float) -> str:
    """DIPPER's codes count similarity, in steps of 20. It reads the passage before as context."""
    code = 100 - _DIPPER_STEP * round(100 * rate / _DIPPER_STEP)
    start, end = passages[place][0].start, passages[place][-1].end
    before = text[passages[max(place - 1, 0)][0].start : start]
    return " ".join(f"lexical = {code}, order = {code} {before} <sent> {text[start:end]} </sent>".split())


def paraphrase(
    attack: Attack, role: Role, inputs: list[list[str]], rngs: Sequence[Random], temperature: float = 1.0
) -> list[list[str]]:
    """Each sample's pieces in other words. A piece stays as it is where the model loses most of it."""
    model = attack.model(role).lower()
    instruction = "" if "pegasus" in model or "bart" in model else "paraphrase: "
    asked = [[instruction + piece for piece in pieces] for pieces in inputs]
    return [
        [new if len(new) >= _LEAST_KEPT * len(old) else old for old, new in zip(*pair, strict=True)]
        for pair in zip(inputs, _rewrite(attack, role, asked, rngs, temperature, 0.9), strict=True)
    ]


def _rewrite(
    attack: Attack, role: Role, inputs: list[list[str]], rngs: Sequence[Random], temperature: float, top_p: float
) -> list[list[str]]:
    flat = [piece for pieces in inputs for piece in pieces]
    streams = [Random(rng.random()) for pieces, rng in zip(inputs, rngs, strict=True) for _ in pieces]
    rewriter = load(generation.Rewriter, attack, role)
    written = iter(rewriter.rewrite(flat, streams, temperature=temperature, top_p=top_p, growth=1.3))
    return [list(islice(written, len(pieces))) for pieces in inputs]


def _pieces(text: str) -> list[Span]:
    return [Span(*part.span()) for start, end in sentences(text) for part in _PART.finditer(text, start, end)]


def _passages(text: str) -> list[list[Span]]:
    """Runs of sentences, none of which crosses a line break."""
    passages: list[list[Span]] = []
    for span in _pieces(text):
        if passages and len(passages[-1]) < _PASSAGE_SENTENCES and "\n" not in text[passages[-1][-1].end : span.start]:
            passages[-1].append(span)
        else:
            passages.append([span])
    return passages


def _reordered(passage: list[str], rate: float, rng: Random) -> list[str]:
    pieces: list[str] = []
    for sentence in rng.sample(passage, len(passage)) if rng.random() < rate else passage:
        if len(pieces) == 1 and pieces[0] in passage and pieces[0].endswith(".") and rng.random() < rate:
            pieces[0] = f"{pieces[0][:-1]}; {sentence}"
        else:
            pieces.append(sentence)
    return pieces


def _replaced(sample: Sample, spans: list[Span], written: list[str]) -> Attacked:
    edits = [Edit(*span, new or sample.text[slice(*span)]) for span, new in zip(spans, written, strict=True)]
    return edited(sample.text, edits, len(edits))
