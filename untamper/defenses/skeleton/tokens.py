"""Splits a text into the words that can be read as Latin, Cyrillic or Greek, or as numbers."""

import numpy as np

from untamper.text import kinds
from untamper.text.languages import plain
from untamper.text.scan import Text, pieces, run_edges

# Longer words are read in pieces, which keeps the cost of any one bounded.
LONGEST_WORD = 48


class Words:
    """Parallel sequences with an entry for each word. `kinds` holds the union of its characters' kinds."""

    def __init__(self, text: Text) -> None:
        self.text = text
        self.starts, self.ends = _word_spans(text)
        self.strings = pieces(text.string, self.starts, self.ends)
        edges = np.stack([self.starts, self.ends], axis=1).ravel()
        self.kinds = np.bitwise_or.reduceat(np.append(text.kinds, np.uint32(0)), edges)[::2]
        self._plain: dict[str, list[str]] = {}

    def __len__(self) -> int:
        return len(self.strings)

    def plain(self, script: str) -> list[str]:
        if script not in self._plain:
            self._plain[script] = plain(self.strings, script)
        return self._plain[script]


def _word_spans(text: Text) -> tuple[np.ndarray, np.ndarray]:
    readable = text.has(kinds.ALPHABETIC | kinds.LOOKALIKE | kinds.LOOSE_MARK) | (text.codes - ord("0") < 10)
    readable &= ~text.has(kinds.SIGN_LIKE)
    if text.present & kinds.ANCHOR:  # Other scripts that are really in use are not ours to read.
        readable &= ~(text.has(kinds.FOREIGN | kinds.STYLED) & text.at_home)
    if text.present & kinds.EMOJI:
        readable[:-1] &= ~(text.has(kinds.EMOJI)[:-1] & (text.codes[1:] == 0xFE0F))
    edges = run_edges(readable)
    starts, ends = edges[::2], edges[1::2]
    overlong = ends - starts > LONGEST_WORD
    if overlong.any():
        bases = ~text.has(kinds.LOOSE_MARK)
        spans = zip(starts[overlong].tolist(), ends[overlong].tolist(), strict=True)
        cuts = [start + bases[start:end].nonzero()[0][LONGEST_WORD::LONGEST_WORD] for start, end in spans]
        starts, ends = np.sort(np.concatenate([starts, *cuts])), np.sort(np.concatenate([ends, *cuts]))
    return starts, ends
