"""Rewrites random spans of a text with T5, as DetectGPT does."""

import re
from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from untamper.text.edits import Edit, Span, apply_edits, overlap

if TYPE_CHECKING:
    from untamper.generation.infiller import Infiller

_SPAN_WORDS = 2
_BLANKED_SHARE = 0.15  # Of words.
_PASSAGE_WORDS = 200  # T5 reads a long text in parts.
_MAX_WORD = 40


class Variant(NamedTuple):
    text: str
    kept: list[Span]  # No word that touches one of these is rewritten.


def perturb(variants: Sequence[Variant], streams: Sequence[Random], infiller: "Infiller") -> list[Variant]:
    """Each with some spans of words written afresh."""
    return list(map(_edited, variants, refill(variants, streams, infiller)))


def refill(
    variants: Sequence[Variant], streams: Sequence[Random], infiller: "Infiller", share: float = _BLANKED_SHARE
) -> list[list[Edit]]:
    """For each text, an edit for each blank in that share of its words. A blank that T5 passed over stays as it was."""
    passages = [(i, *passage) for i, v in enumerate(variants) for passage in _blanked_passages(v, streams[i], share)]
    fills = infiller.fill([pieces for _, pieces, _ in passages], [Random(streams[i].random()) for i, _, _ in passages])
    edits: list[list[Edit]] = [[] for _ in variants]
    for (index, _, blanks), filled in zip(passages, fills, strict=True):
        text = variants[index].text
        edits[index] += [Edit(*at, fill or text[at.start : at.end]) for at, fill in zip(blanks, filled, strict=True)]
    return edits


def _blanked_passages(variant: Variant, rng: Random, share: float) -> list[tuple[list[str], list[Span]]]:
    """For each passage, the pieces of it that stay and the blanks between them."""
    words = np.array([word.span() for word in re.finditer(rf"\S{{1,{_MAX_WORD}}}", variant.text)]).reshape(-1, 2)
    passages = []
    for part in np.array_split(words, len(words) // _PASSAGE_WORDS + 1):
        blanks = [
            Span(int(part[at, 0]), int(part[at + _SPAN_WORDS - 1, 1]))
            for at in _starts(~overlap(part, variant.kept), rng, share)
        ]
        if blanks:
            edges = [int(part[0, 0]), *(edge for blank in blanks for edge in blank), int(part[-1, 1])]
            passages.append(([variant.text[start:end] for start, end in list(pairwise(edges))[::2]], blanks))
    return passages


def _starts(is_free: np.ndarray, rng: Random, share: float) -> list[int]:
    """The first words of random spans of free words, with at least a word between any two."""
    wanted = max(1, int(share * len(is_free) / _SPAN_WORDS))
    possible = [at for at in range(len(is_free) - _SPAN_WORDS + 1) if is_free[at : at + _SPAN_WORDS].all()]
    starts: list[int] = []
    for at in rng.sample(possible, len(possible)):
        if len(starts) < wanted and all(abs(at - other) > _SPAN_WORDS for other in starts):
            starts.append(at)
    return sorted(starts)


def _edited(variant: Variant, edits: list[Edit]) -> Variant:
    """No edit touches a kept span, so those only move."""
    growth = np.cumsum([0, *(len(edit.replacement) - (edit.end - edit.start) for edit in edits)])
    moves = growth[np.searchsorted([edit.end for edit in edits], [span.start for span in variant.kept], "right")]
    moved = [Span(start + move, end + move) for (start, end), move in zip(variant.kept, moves.tolist(), strict=True)]
    return Variant(apply_edits(variant.text, edits), moved)
