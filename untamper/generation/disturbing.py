"""Generates while a rule changes what the model reads of its own tokens."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

import torch

from untamper.generation.generator import Generator
from untamper.generation.sampling import SeededSampler

# Given the last of the text written and a new token, both as text, returns what the model reads in the token's place.
Rule = Callable[[str, str], str]

_RECENT_TOKENS = 6
_MOST_STEPS = 750  # After a prompt, this still fits GPT-2's window.


@dataclass
class _Text:
    rule: Rule
    ids: list[int]  # The prompt's, and then those that the model drew.
    stop: int
    unread: deque[int] = field(default_factory=deque)


def generate_disturbed(
    generator: Generator,
    prompts: Sequence[str],
    streams: Sequence[Random],
    rules: Sequence[Rule],
    tokens: int,
    temperature: float,
    top_p: float,
) -> list[str]:
    """What follows each prompt, as the model drew it and so with nothing of the rule left in it."""
    tokenizer, sampler = generator.tokenizer, SeededSampler(streams, temperature, top_p)
    starts = tokenizer(list(prompts), add_special_tokens=False).input_ids
    texts = [_Text(rule, list(ids), len(ids) + tokens) for rule, ids in zip(rules, starts, strict=True)]

    def decode(ids: list[int]) -> str:
        return tokenizer.decode(ids, skip_special_tokens=True, clean_up_tokenization_spaces=False)

    def steer(_: torch.Tensor, logits: torch.Tensor) -> torch.Tensor:
        """A changed token may be several, which are forced on the model one by one."""
        rows = [row for row, text in enumerate(texts) if not text.unread and len(text.ids) < text.stop]
        for row, token in zip(rows, sampler.draw(logits[rows], rows), strict=True):
            text = texts[row]
            before = decode(text.ids[-_RECENT_TOKENS:])
            written = decode([*text.ids[-_RECENT_TOKENS:], token])[len(before) :]
            read = text.rule(before, written)
            text.unread += [token] if read == written else tokenizer(read, add_special_tokens=False).input_ids
            text.ids.append(token)
        forced = [[text.unread.popleft() if text.unread else tokenizer.eos_token_id] for text in texts]
        return torch.full_like(logits, -torch.inf).scatter_(1, torch.tensor(forced, device=logits.device), 0.0)

    generator.generate(prompts, [], min(2 * tokens + _RECENT_TOKENS, _MOST_STEPS), steer=steer)
    return [decode(text.ids)[len(decode(ids)) :] for text, ids in zip(texts, starts, strict=True)]
