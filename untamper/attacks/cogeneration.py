"""Attacks that disturb what the generator reads of its own text as it writes, and leave no trace of that."""

import re
from abc import abstractmethod
from functools import partial
from random import Random

from untamper.attacks.afresh import Afresh, Order
from untamper.attacks.base import Attacked
from untamper.attacks.prompting import swapping
from untamper.errors import UntamperError
from untamper.text.sentences import SENTENCE_END

_FACES = [chr(code_point) for code_point in range(0x1F600, 0x1F650)]
_EMOJI = re.compile("[\U0001f000-\U0001faff\u2600-\u27bf\ufe0f\u200d\ufffd]")  # U+FFFD is half of one.
_RECENT = 16  # Characters that show whether a sentence has ended.


class _CoGeneration(Afresh):
    @abstractmethod
    def disturb(self, rate: float, rng: Random, before: str, token: str) -> str:
        """What the generator reads in place of the token that it has just written."""

    def tidy(self, text: str) -> str:
        return text

    def write(self, order: Order, rate: float) -> list[Attacked]:
        from untamper.generation.disturbing import generate_disturbed  # Loads torch.

        generator, _, prompts, tokens, rngs = order
        rules = [partial(self.disturb, rate, Random(rng.random())) for rng in rngs]
        rests = generate_disturbed(
            generator, prompts, rngs, rules, tokens, self.settings.temperature, self.settings.top_p
        )
        return [Attacked(prompt + self.tidy(rest)) for prompt, rest in zip(prompts, rests, strict=True)]


class TypoGeneration(_CoGeneration):
    """The kind is the two letters to swap. The paper's are c and k."""

    share_of = "tokens with those letters"

    def __init__(self, kind: str = "ck") -> None:
        if not re.fullmatch(r"([a-z])(?!\1)[a-z]", kind):
            raise UntamperError(f"the attack 'typo-generation' has no kind {kind!r}; write two letters, such as az")
        self._swap = swapping([kind])

    def disturb(self, rate: float, rng: Random, before: str, token: str) -> str:
        return token.translate(self._swap) if rng.random() < rate else token


class EmojiGeneration(_CoGeneration):
    share_of = "sentences"

    def disturb(self, rate: float, rng: Random, before: str, token: str) -> str:
        recent = before[-_RECENT:]
        ends = SENTENCE_END.search(recent + token) and not recent[-1:].isdigit()
        return f"{token} {rng.choice(_FACES)}" if ends and rng.random() < rate else token

    def tidy(self, text: str) -> str:
        """The generator soon writes emoji of its own."""
        return _EMOJI.sub("", text)
