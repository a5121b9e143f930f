"""The attacks on watermarks from the paper on cross-lingual summarization (CLSA), and a control for length.

They rewrite a whole English text at any rate above 0. KIND is the pivot language.
"""

import math
import re
from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from random import Random

from untamper import generation
from untamper.attacks.afresh import REGENERATE
from untamper.attacks.base import Attack, Attacked, ModelAttack, Role, Sample, check_rate
from untamper.attacks.models import GENERATOR, SENTENCE_PARAPHRASER, load
from untamper.errors import UntamperError
from untamper.generation.languages import ENGLISH, FLAN_T5, check_languages
from untamper.generation.sentences import by_sentence
from untamper.text.edits import Edit

DEFAULT_PIVOT = "es"
SHORTEST_SUMMARY, LONGEST_SUMMARY = 0.15, 0.25

TRANSLATOR = Role("translator", FLAN_T5, "M2M100", "m2m100")
# With no model for the second of these roles, the first summarizes the English text before it is translated.
SUMMARIZER = Role("summarizer", FLAN_T5, "mT5 XLSum", "xlsum")
PIVOT_SUMMARIZER = Role("pivot-summarizer", "", "mT5 XLSum", "xlsum")

_PROMPT_TOKENS = 20
_MOST_TOKENS = 512
_LONGEST_COPY = 4  # In tokens. Left alone, Flan-T5 gives most sentences back unchanged.
_LAST_SENTENCE_END = re.compile(r".*(?:[.!?][\"”]?(?=\s|$)|[。।።])", re.DOTALL)


class _Rewriting(ModelAttack):
    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        check_rate(rate)
        self.check()
        places = [place for place, sample in enumerate(samples) if rate and sample.text.strip()]
        texts = self.rewrite([samples[p] for p in places], [rngs[p] for p in places]) if places else []
        written = dict(zip(places, texts, strict=True))
        return [Attacked(written.get(place, sample.text)) for place, sample in enumerate(samples)]

    def check(self) -> None:
        """Refuses settings that cannot work, without loading a model."""

    @abstractmethod
    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]: ...


class Paraphrase(_Rewriting):
    roles = (SENTENCE_PARAPHRASER,)

    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]:
        return by_sentence([sample.text for sample in samples], self._sentences)

    def _sentences(self, sentences: list[str]) -> list[str]:
        rewriter = load(generation.Rewriter, self, SENTENCE_PARAPHRASER)
        inputs = [_instruction(rewriter, "Paraphrase this sentence: ") + sentence for sentence in sentences]
        return rewriter.rewrite(inputs, growth=1.3, encoder_no_repeat_ngram_size=_LONGEST_COPY + 1)


class _Pivoting(_Rewriting):
    roles: tuple[Role, ...] = (TRANSLATOR,)

    def __init__(self, kind: str = DEFAULT_PIVOT) -> None:
        if kind == ENGLISH:
            raise UntamperError("the texts are in English, so the pivot must be another language")
        self.pivot = kind

    def check(self) -> None:
        check_languages([self.pivot], self.model(TRANSLATOR))

    def _translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        return load(generation.Translator, self, TRANSLATOR).translate(texts, source, target)


class Translation(_Pivoting):
    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]:
        return self._translate([sample.text for sample in samples], ENGLISH, self.pivot)


class Cwra(_Pivoting):
    """He et al. (2024): prompt the generator in the pivot language, and translate its answer into English."""

    roles = (GENERATOR, TRANSLATOR)
    baseline = REGENERATE

    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]:
        return self.into_english(self.answers(samples, rngs))

    def answers(self, samples: Sequence[Sample], rngs: Sequence[Random]) -> list[str]:
        """What the samples' generator itself writes: as many tokens as each text has.

        With no prompt, the start of the text serves as one.
        """
        generator, settings = samples[0].generator or load(generation.Generator, self, GENERATOR), self.settings
        prompts = [sample.prompt or generator.first_tokens(sample.text, _PROMPT_TOKENS) for sample in samples]
        counts = [min(generator.count_tokens(sample.text), _MOST_TOKENS) for sample in samples]
        texts = generator.generate(
            self._translate(prompts, ENGLISH, self.pivot),
            rngs,
            max(counts),
            temperature=settings.temperature,
            top_p=settings.top_p,
        )
        return list(map(generator.first_tokens, texts, counts))

    def into_english(self, texts: Sequence[str]) -> list[str]:
        return self._translate(texts, self.pivot, ENGLISH)


class Clsa(_Pivoting):
    """Translate, and then summarize to between 15 and 25% of the length. The summary is in the pivot language."""

    @cached_property
    def roles(self) -> tuple[Role, ...]:  # type: ignore[override]
        return TRANSLATOR, PIVOT_SUMMARIZER if self.model(PIVOT_SUMMARIZER) else SUMMARIZER

    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]:
        texts = [sample.text for sample in samples]
        if SUMMARIZER in self.roles:
            return self._translate(_summarize(load(generation.Rewriter, self, SUMMARIZER), texts), ENGLISH, self.pivot)
        translations = self._translate(texts, ENGLISH, self.pivot)
        return _summarize(load(generation.Rewriter, self, PIVOT_SUMMARIZER), translations)


class ClsaBack(Clsa):
    def rewrite(self, samples: list[Sample], rngs: list[Random]) -> list[str]:
        return self._translate(super().rewrite(samples, rngs), self.pivot, ENGLISH)


class Truncate(Attack):
    """Keeps as much of the start as a summary would be long, and rewrites nothing."""

    def __call__(self, sample: Sample, rate: float, rng: Random) -> Attacked:
        check_rate(rate)
        text = sample.text
        if not (rate and text):
            return Attacked(text, [])
        middle = round(len(text) * (SHORTEST_SUMMARY + LONGEST_SUMMARY) / 2)
        spaces = [space.start() for space in re.finditer(r"(?<=\S)\s", text)]
        end = min(spaces, key=lambda space: abs(space - middle), default=middle)
        end = end if SHORTEST_SUMMARY * len(text) <= end <= LONGEST_SUMMARY * len(text) else middle
        return Attacked(text[:end], [Edit(end, len(text), "")])


def _instruction(rewriter: "generation.Rewriter", words: str) -> str:
    """T5 is told its task. Pegasus, BART and mT5 XLSum are trained for one, and would take the words for text."""
    return words if rewriter.config.model_type == "t5" else ""


def _summarize(rewriter: "generation.Rewriter", texts: list[str]) -> list[str]:
    counts = rewriter.count_tokens(texts)
    lengths = [(math.ceil(SHORTEST_SUMMARY * n), max(math.floor(LONGEST_SUMMARY * n), 1)) for n in counts]
    inputs = [_instruction(rewriter, "summarize: ") + text for text in texts]
    summaries = rewriter.rewrite(inputs, lengths=lengths, no_repeat_ngram_size=3)
    # One that the limit cut off ends at its last whole sentence, if that leaves enough.
    whole = [found[0] if (found := _LAST_SENTENCE_END.match(summary)) else summary for summary in summaries]
    choices = zip(summaries, whole, rewriter.count_tokens(whole), lengths, strict=True)
    return [ended if count >= fewest else summary for summary, ended, count, (fewest, _) in choices]
