"""Cuts text into the sentences that translators and sentence embedders are trained on."""

import textwrap
from collections.abc import Callable, Sequence
from itertools import islice

from untamper.text.sentences import sentences

_SHORTEST = 20
_LONGEST = 320


def split_sentences(text: str) -> list[str]:
    """Short ones are joined to the next, and one that runs on is cut into even parts."""
    pieces, start = [], 0
    for following, _ in sentences(text)[1:]:
        if following - start >= _SHORTEST:
            pieces.append(text[start:following])
            start = following
    pieces.append(text[start:])
    spaced = [" ".join(piece.split()) for piece in pieces]
    return [part for piece in spaced if piece for part in _even_parts(piece)]


def _even_parts(sentence: str) -> list[str]:
    if len(sentence) <= _LONGEST:
        return [sentence]
    return textwrap.wrap(sentence, len(sentence) // -(-len(sentence) // _LONGEST) + _SHORTEST)


def by_sentence(texts: Sequence[str], rewrite: Callable[[list[str]], list[str]], joiner: str = " ") -> list[str]:
    """Each text with its sentences rewritten, all in one batch in which each distinct sentence occurs once."""
    split = [split_sentences(text) for text in texts]
    every = [sentence for pieces in split for sentence in pieces]
    distinct = list(dict.fromkeys(every))
    written = dict(zip(distinct, rewrite(distinct) if distinct else [], strict=True))
    outputs = map(written.__getitem__, every)
    return [joiner.join(filter(None, islice(outputs, len(pieces)))) for pieces in split]
