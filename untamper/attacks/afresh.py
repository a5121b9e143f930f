"""What the attacks share that write a new text from the sample's prompt, to the length of the sample's text."""

from abc import abstractmethod
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from untamper import generation
from untamper.attacks.base import Attacked, ModelAttack, Role, Sample, check_rate
from untamper.attacks.models import GENERATOR, load
from untamper.errors import UntamperError

REGENERATE = "regenerate"

_PROMPT_TOKENS = 20
_SPARE = 1.1  # Line breaks are dropped, and so is the last word, which may be unfinished.
_MOST_TOKENS = 512  # With a prompt and examples, more would not fit a small model's window.


class Order(NamedTuple):
    """The texts to write: each starts with its prompt and goes on for `tokens` tokens."""

    generator: "generation.Generator"
    samples: Sequence[Sample]
    prompts: list[str]
    tokens: int
    rngs: Sequence[Random]


class Afresh(ModelAttack):
    """With no prompt, the start of the text serves as one. The samples of a batch share a generator."""

    writer = GENERATOR
    baseline = REGENERATE
    roles: tuple[Role, ...] = (GENERATOR,)

    @abstractmethod
    def write(self, order: Order, rate: float) -> list[Attacked]: ...

    def many(self, samples: Sequence[Sample], rate: float, rngs: Sequence[Random]) -> list[Attacked]:
        check_rate(rate)
        if not samples:
            return []
        generator = (self.writer is GENERATOR and samples[0].generator) or load(generation.Generator, self, self.writer)
        prompts = [
            whole_words(generator, s.prompt or s.text, _MOST_TOKENS // 2 if s.prompt else _PROMPT_TOKENS)
            for s in samples
        ]
        if not all(prompts):
            raise UntamperError("an attack that generates afresh needs a prompt, or a text that is not blank")
        lengths = [min(generator.count_tokens(sample.text), _MOST_TOKENS) for sample in samples]
        news = [
            max(length - generator.count_tokens(p), _PROMPT_TOKENS) for length, p in zip(lengths, prompts, strict=True)
        ]
        written = self.write(Order(generator, samples, prompts, int(_SPARE * max(news)), rngs), rate)
        return [
            attacked._replace(text=whole_words(generator, attacked.text, generator.count_tokens(prompt) + new))
            for attacked, prompt, new in zip(written, prompts, news, strict=True)
        ]

    def continued(self, order: Order, openings: Sequence[str], asked: Sequence[str] | None = None) -> list[str]:
        """Each opening with what the generator writes after it, or after `asked`, which ends with it."""
        temperature, top_p = self.settings.temperature, self.settings.top_p
        rests = order.generator.generate(
            asked or openings, order.rngs, order.tokens, temperature=temperature, top_p=top_p
        )
        return [opening + rest for opening, rest in zip(openings, rests, strict=True)]


class Regenerate(Afresh):
    """The control: a new text from the same prompt, whatever the rate."""

    def write(self, order: Order, rate: float) -> list[Attacked]:
        return list(map(Attacked, self.continued(order, order.prompts)))


def whole_words(generator: "generation.Generator", text: str, tokens: int) -> str:
    """The words within the first tokens, on one line. Half a word would pass for a typo."""
    text = " ".join(text.split())
    head = generator.first_tokens(text, tokens)
    return head if text[len(head) : len(head) + 1] in ("", " ") else head.rpartition(" ")[0] or head
