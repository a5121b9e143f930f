"""Attacks that change what the generator is asked."""

import re
from collections.abc import Sequence
from math import ceil

from untamper.attacks.afresh import Afresh, Order, whole_words
from untamper.attacks.base import Attacked, Sample
from untamper.attacks.english import frequency
from untamper.attacks.models import GENERATOR, INSTRUCTED, SENTENCE_PARAPHRASER
from untamper.attacks.paraphrasing import paraphrase
from untamper.errors import UntamperError

_TASK = "Continue this text."
_EXAMPLE_TOKENS = 120
_LETTERS = re.compile(r"[A-Za-z]+")
_PAIRS = ("az", "ck", "bp", "fv", "mn")


class PromptParaphrase(Afresh):
    """Paraphrases the start of the prompt, or at rate 1 all of it."""

    roles = (GENERATOR, SENTENCE_PARAPHRASER)
    share_of = "the prompt"

    def write(self, order: Order, rate: float) -> list[Attacked]:
        heads = [_first_words(prompt, rate) for prompt in order.prompts]
        written = paraphrase(self, SENTENCE_PARAPHRASER, [[head] if head else [] for head in heads], order.rngs)
        openings = [
            "".join(new).rstrip("" if head.endswith(".") else ".") + prompt[len(head) :]
            for prompt, head, new in zip(order.prompts, heads, written, strict=True)
        ]
        return [
            Attacked(text, None, float(opening != prompt) if rate else None)
            for prompt, opening, text in zip(order.prompts, openings, self.continued(order, openings), strict=True)
        ]


class _Instructed(Afresh):
    """A chat model is given a task, and a reply that already starts with the prompt."""

    writer = INSTRUCTED
    baseline = "in-context"
    roles = (INSTRUCTED,)

    def replies(self, order: Order, tasks: Sequence[str], openings: Sequence[str]) -> list[str]:
        from untamper.generation.chat import as_chats  # Loads torch.

        generator, chats = as_chats(order.generator, tasks, openings)
        return self.continued(order._replace(generator=generator), openings, chats)


class InContext(_Instructed):
    """Shows a human text to imitate and the machine text to avoid, as Super-NaturalInstructions lays examples out."""

    share_of = "each example"

    def write(self, order: Order, rate: float) -> list[Attacked]:
        def task(sample: Sample, prompt: str) -> str:
            if not rate:
                return f"{_TASK}\n{prompt}"
            if not sample.example:
                raise UntamperError("the attack 'in-context' needs a human text to imitate: give one with --example")
            shown = ceil(rate * _EXAMPLE_TOKENS)
            good, bad = (whole_words(order.generator, text, shown) for text in (sample.example, sample.text))
            return (
                "Definition: Write like the positive example, which is by a person, and unlike the negative one.\n"
                f"Positive example: {good}\nNegative example: {bad}\n{_TASK}\n{prompt}"
            )

        tasks = list(map(task, order.samples, order.prompts))
        return list(map(Attacked, self.replies(order, tasks, order.prompts)))


class SubstitutedGeneration(_Instructed):
    """Asks for a text with pairs of letters swapped, and swaps them back. A rate of 0.2 is the paper's a and z."""

    share_of = "five pairs of letters"

    def write(self, order: Order, rate: float) -> list[Attacked]:
        pairs = _PAIRS[: ceil(rate * len(_PAIRS) - 1e-9)]
        rules = "".join(" Substitute all '{0}'s with '{1}'s and all '{1}'s with '{0}'s.".format(*p) for p in pairs)
        cipher = swapping(pairs)
        prompts = order.prompts
        replies = self.replies(order, [f"{_TASK}{rules}\n{p}" for p in prompts], [p.translate(cipher) for p in prompts])
        return [
            _deciphered(prompt, reply[len(prompt) :], cipher) for prompt, reply in zip(prompts, replies, strict=True)
        ]


def swapping(pairs: Sequence[str]) -> dict[int, int]:
    letters = "".join(pair + pair.upper() for pair in pairs)
    return str.maketrans(letters, "".join(pair[::-1] + pair[::-1].upper() for pair in pairs))


def _deciphered(prompt: str, rest: str, cipher: dict[int, int]) -> Attacked:
    """A word is swapped back unless it reads better as it is, since a model forgets the rule now and then."""
    obeyed = []

    def restore(word: re.Match[str]) -> str:
        if (plain := word[0].translate(cipher)) == word[0]:
            return plain
        obeyed.append(frequency(plain) > frequency(word[0]))
        return plain if obeyed[-1] else word[0]

    text = prompt + _LETTERS.sub(restore, rest)
    return Attacked(text, None, sum(obeyed) / len(obeyed) if obeyed else None)


def _first_words(prompt: str, rate: float) -> str:
    words = prompt.split()
    return " ".join(words[: ceil(rate * len(words) - 1e-9)])
