"""Finds where each character of a cover stands in a text, going by nothing that a key can change."""

from bisect import bisect_left
from collections import defaultdict
from functools import cache

import numpy as np
from numpy.typing import NDArray

from untamper.watermarks.characters.tables import groups

_SEED_LENGTH = 8


def align(cover: str, text: str) -> NDArray[np.int64]:
    """For each position in `cover`, that in `text`, or -1. Time is linear in their lengths."""
    cover, text = cover.translate(_labels()), text.translate(_labels())
    if cover == text:
        return np.arange(len(cover))
    sources = [-1] * len(cover)
    length = min(_SEED_LENGTH, len(text))
    seeds = defaultdict(list)
    for start in range(len(cover) - length + 1):
        seeds[cover[start : start + length]].append(start)
    place = 0
    for position, label in enumerate(text):
        if starts := seeds.get(text[position : position + length]):
            place = starts[min(bisect_left(starts, place), len(starts) - 1)]
            sources[place] = position
        elif place < len(cover) and sources[place] < 0:
            # Up to an edit, and past a replaced character, the texts still run side by side.
            in_step = cover[place] == label or cover[place + 1 : place + 3] == text[position + 1 : position + 3]
            sources[place] = position if in_step else -1
        place += 1
    return np.array(sources, np.int64)


@cache
def _labels() -> dict[int, str]:
    """One character for all that any chain of substitutions links."""
    relations = groups("confusable"), groups("compatible")
    labels: dict[int, str] = {}
    for first in (character for relation in relations for character in relation):
        pending = [first]
        while pending:
            if ord(character := pending.pop()) not in labels:
                labels[ord(character)] = first
                pending += "".join(relation.get(character, "") for relation in relations)
    return labels
