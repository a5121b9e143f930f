"""The sentences and words of English prose."""

import re
from collections.abc import Sequence
from itertools import pairwise

from untamper.text.edits import Span

_ABBREVIATIONS = ("Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Sen", "Gen", "Gov", "Rep", "Lt", "Col", "Maj", "No", "vs")
_NOT_ABBREVIATED = "".join(rf"(?<!\b{short}\.)" for short in (*_ABBREVIATIONS, "[A-Z]"))
_CLOSER = "[\"'”’)]"
SENTENCE_END = re.compile(rf"[.!?]{_NOT_ABBREVIATED}{_CLOSER}?\Z")
SENTENCE_GAP = re.compile(rf"(?:(?<=[.!?]){_NOT_ABBREVIATED}|(?<=[.!?]{_CLOSER}))\s++(?=[^a-z])|(?<=\S)\s*\n\s*+(?=\S)")
# Not a part of a contraction, a compound, a path or an address.
WORD = re.compile(r"(?<![\w'’\-/@.])[A-Za-z]+(?![\w'’\-/@]|\.\w)")

_COMMONEST_CONTENT_WORD = 5.9  # On the Zipf scale, which is the logarithm of uses in a billion words.


def sentences(text: str) -> list[Span]:
    start, end = len(text) - len(text.lstrip()), len(text.rstrip())
    gaps = (edge for gap in SENTENCE_GAP.finditer(text, start, end) for edge in gap.span())
    return [Span(*span) for span in list(pairwise([start, *gaps, end]))[::2]] if start < end else []


def frequency(word: str) -> float:
    """On the Zipf scale. 0 for a word that the lexicon lacks."""
    from wordfreq import zipf_frequency  # Slow to import.

    return zipf_frequency(word, "en")


def is_content(word: str) -> bool:
    return len(word) > 2 and frequency(word) < _COMMONEST_CONTENT_WORD


def content_words(text: str) -> list[re.Match[str]]:
    """Those that could have a synonym. Any with a capital might be a name."""
    return [word for word in WORD.finditer(text) if word[0].islower() and is_content(word[0])]


def in_the_case_of(written: str, word: str) -> str:
    return word.upper() if len(written) > 1 and written.isupper() else word.capitalize() if written.istitle() else word


def closest(text: str, others: Sequence[str]) -> str | None:
    """The other text that shares the most content words with this one."""
    words = {word for word in WORD.findall(text.lower()) if is_content(word)}
    return max(others, key=lambda other: len(words.intersection(WORD.findall(other.lower()))), default=None)
