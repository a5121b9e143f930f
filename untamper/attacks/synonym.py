"""Swaps a share of a text's words for synonyms: from WordNet, from a masked model, or by asking a language model."""

import re
from abc import abstractmethod
from collections.abc import Iterable, Sequence
from itertools import islice
from random import Random

from untamper import generation, scoring
from untamper.attacks.base import Attack, Attacked, ModelAttack, Sample, edited, pick_kind, words_to_attack
from untamper.attacks.english import WORD, content_words, frequency, is_content
from untamper.attacks.models import THESAURUS, UNMASKER, WORDNET, load
from untamper.attacks.wordnet import load_wordnet
from untamper.text.edits import Edit, Span
from untamper.text.sentences import sentences

_STEM = 4  # A word that starts with this much of another is taken for a form of it.
_ANSWER_TOKENS = 6
_QUESTIONS_AT_ONCE = 64


class FromWordNet(Attack):
    """Takes no account of context, and so leaves inflected words alone."""

    roles = (WORDNET,)
    share_of = "words"

    def __call__(self, sample: Sample, rate: float, rng: Random) -> Attacked:
        wanted, wordnet = words_to_attack(sample.text, rate), load_wordnet(self.model(WORDNET))
        possible = [(word, others) for word in content_words(sample.text) if (others := wordnet.synonyms(word[0]))]
        chosen = rng.sample(possible, min(wanted, len(possible)))
        return edited(sample.text, [Edit(*word.span(), rng.choice(others)) for word, others in chosen], wanted)


class _InContext(ModelAttack):
    share_of = "words"

    @abstractmethod
    def suggest(self, questions: Sequence[tuple[str, list[Span]]]) -> Iterable[list[str]]:
        """For each word of each sentence in turn, what might take its place, best first."""

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        texts = [sample.text for sample in samples]
        chosen = [_choose(text, rate, rng) for text, rng in zip(texts, rngs, strict=True)]
        answers = iter(self.suggest([asked for pair in zip(texts, chosen, strict=True) for asked in _questions(*pair)]))
        return [
            edited(text, list(map(_replace, words, islice(answers, len(words)))), words_to_attack(text, rate))
            for text, words in zip(texts, chosen, strict=True)
        ]


class FromMaskedModel(_InContext):
    roles = (UNMASKER,)

    def suggest(self, questions: Sequence[tuple[str, list[Span]]]) -> Iterable[list[str]]:
        return load(scoring.Unmasker, self, UNMASKER).alternatives(questions)


class ByAsking(_InContext):
    """The prompt is the one in Table 13 of Stumbling Blocks."""

    roles = (THESAURUS,)

    def suggest(self, questions: Sequence[tuple[str, list[Span]]]) -> Iterable[list[str]]:
        prompts = [
            f'{sentence}\nSynonyms of the word "{sentence[start:end]}" in the above sentence are:\na)'
            for sentence, spans in questions
            for start, end in spans
        ]
        generator = load(generation.Generator, self, THESAURUS)
        for start in range(0, len(prompts), _QUESTIONS_AT_ONCE):
            batch = prompts[start : start + _QUESTIONS_AT_ONCE]
            answers = generator.generate(batch, list(map(Random, batch)), _ANSWER_TOKENS, temperature=0.5)
            yield from (WORD.findall(answer.lower())[:3] for answer in answers)


def synonym(kind: str = "") -> Attack:
    kinds: dict[str, type[Attack]] = {
        "": FromWordNet,
        "wordnet": FromWordNet,
        "model": FromMaskedModel,
        "prompt": ByAsking,
    }
    return pick_kind("synonym", kind, kinds)()


def _choose(text: str, rate: float, rng: Random) -> list[re.Match[str]]:
    words = content_words(text)
    return sorted(rng.sample(words, min(words_to_attack(text, rate), len(words))), key=re.Match.start)


def _questions(text: str, words: list[re.Match[str]]) -> Iterable[tuple[str, list[Span]]]:
    for start, end in sentences(text):
        if spans := [Span(word.start() - start, word.end() - start) for word in words if start <= word.start() < end]:
            yield text[start:end], spans


def _replace(word: re.Match[str], suggestions: list[str]) -> Edit:
    def is_other_word(other: str) -> bool:
        return other.isalpha() and other.islower() and other[:_STEM] != word[0][:_STEM] and frequency(other) > 0

    return Edit(*word.span(), next((s for s in suggestions if is_other_word(s) and is_content(s)), word[0]))
