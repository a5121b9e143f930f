"""A text's words, each with the ways to read it."""

import re
from collections.abc import Sequence
from math import exp
from typing import NamedTuple

import numpy as np

from untamper.text.edits import Span

_MAX_LENGTH = 40
_HOPELESS = 13.0
# Backticks mark code, and a prompt marks a line of it.
_CODE_OR_WORD = re.compile(r"(?P<code>```[^`]{0,4000}```\S*|\S{0,3}`[^`\n]{1,200}`+\S*|^[ \t]*(?:>>>|\$) .*)|\S+", re.M)
# Addresses, paths, tags, identifiers and calls.
_TECHNICAL = re.compile(r"[_\\@=<>{}#|~^`]|\w\.\w[\w.]|\w[*+]\w|\w\(|::|^/|/.*/|^--?[a-z]")
_PLAIN = re.compile(r"[ -~‘’“”–—…£€]*")


class Option(NamedTuple):
    """One reading of a word. Both figures are natural logarithms."""

    text: str
    weight: float  # The odds of the damage that would have made the written word from this one.
    prior: float  # Its chance with no context.
    joins_next: bool = False  # It stands for the next word too.

    @property
    def score(self) -> float:
        return self.weight + self.prior


class Word(NamedTuple):
    """The first option is what was written, and if there is no other, the word stays."""

    span: Span
    options: list[Option]

    @property
    def text(self) -> str:
        return self.options[0].text


def split_words(text: str) -> tuple[list[Word], list[int]]:
    """Whatever stands between spaces, as written, and the places of those that are plain prose and may be repaired."""
    found = list(_CODE_OR_WORD.finditer(text))
    words = [Word(Span(*word.span()), [Option(word[0], 0.0, 0.0)]) for word in found]
    return words, [place for place, word in enumerate(found) if not word["code"] and _is_prose(word[0])]


def _is_prose(word: str) -> bool:
    if len(word) > _MAX_LENGTH or not _PLAIN.fullmatch(word) or _TECHNICAL.search(word):
        return False
    return word.lower() != word.upper()


def suspicion(word: Word) -> float:
    """The chance that the word is damaged, with no context."""
    best = max(option.score for option in word.options)
    return 1 - exp(word.options[0].score - best) / sum(exp(option.score - best) for option in word.options)


def worth_trying(options: list[Option]) -> list[Option]:
    """The word as written, and the other readings that some context could make the best."""
    floor = max(option.score for option in options) - _HOPELESS
    return [options[0], *(option for option in options[1:] if option.score > floor)]


def overlap(ranges: np.ndarray, spans: Sequence[Span]) -> np.ndarray:
    """Which rows of start and end share a character with one of the spans, which are in order."""
    starts, ends = np.array(spans, np.int64).reshape(-1, 2).T
    return np.searchsorted(starts, ranges[:, 1]) > np.searchsorted(ends, ranges[:, 0], "right")
