"""The words of English prose."""

import re
from collections.abc import Sequence

# Not a part of a contraction, a compound, a path or an address.
WORD = re.compile(r"(?<![\w'’\-/@.])[A-Za-z]+(?![\w'’\-/@]|\.\w)")

_COMMONEST_CONTENT_WORD = 5.9  # On the Zipf scale, which is the logarithm of uses in a billion words.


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
