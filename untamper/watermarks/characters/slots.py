"""The places in a cover text that can carry a mark: each drawn character, and the gap after it.

Arrays here have two entries for each drawn character, its own and then its gap's, and hold code points.
"""

import re
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from untamper.watermarks.characters.alignment import align
from untamper.watermarks.characters.channel import Channel
from untamper.watermarks.characters.tables import is_invisible

Codes = NDArray[np.int64]

EMPTY = 0x110000  # A gap with nothing in it.
MISSING = 0x110001  # A slot that a text lacks, or in which it has several characters.
CODE_BITS = 21
# Gaps that follow a line end, or would part a flag, a skin tone or a keycap.
_UNPARTED = re.compile("[\r\n]|[\U0001f1e6-\U0001f1ff]|.(?=[\U0001f3fb-\U0001f3ff\u20e3])")


class Slots:
    def __init__(self, cover: str, channel: Channel) -> None:
        self.cover = cover
        self._codes = to_codes(cover)
        self._drawn = _drawn_positions(self._codes)
        # A cover's own invisible characters belong to an emoji or a spelling: what stands before them is left alone.
        followed = np.diff(self._drawn, append=len(cover)) > 1
        closed = followed | np.isin(self._drawn, [len(cover) - 1, *(m.start() for m in _UNPARTED.finditer(cover))])
        distinct, kinds = np.unique(self._codes[self._drawn] * 2 + followed, return_inverse=True)
        # What each kind of slot may hold, as it stands in the cover first. The last two kinds are gaps.
        self.choices = [
            to_codes(chr(code // 2) if code % 2 else channel.forms(chr(code // 2))) for code in distinct.tolist()
        ]
        self.choices += [np.append(EMPTY, to_codes(channel.invisibles)), np.array([EMPTY])]
        self.kinds = np.stack([kinds, len(distinct) + closed], axis=1).ravel()
        # Line ends carry nothing and are not numbered, so that a cover may be saved with either kind.
        self.numbering = np.isin(self._codes[self._drawn], (10, 13), invert=True).repeat(2).cumsum()
        lengths = np.array(list(map(len, self.choices)))
        self.sizes = lengths[self.kinds]
        self._firsts = (lengths.cumsum() - lengths)[self.kinds]
        self._all_choices = np.concatenate(self.choices)
        self.original = self._all_choices[self._firsts]

    def __len__(self) -> int:
        return len(self.kinds)

    def choose(self, numbers: np.ndarray) -> Codes:
        """What each slot holds, given a uniform number for each."""
        return self._all_choices[self._firsts + numbers % self.sizes]

    def write(self, chosen: Codes) -> str:
        cells = np.stack([self._codes, np.full(len(self._codes), EMPTY)], axis=1)
        cells[self._drawn] = chosen.reshape(-1, 2)
        return _to_text(cells[cells != EMPTY])

    def read(self, text: str) -> Codes:
        """What `text` has in each slot. It may be an excerpt of the marked cover, or an edited copy."""
        codes = to_codes(text)
        drawn = _drawn_positions(codes)
        sources = align(_to_text(self._codes[self._drawn]), _to_text(codes[drawn]))
        following = np.diff(drawn, append=len(codes)) - 1
        gaps = np.select([following == 0, following == 1], [EMPTY, codes.take(drawn + 1, mode="clip")], MISSING)
        # The last row is for the slots that have no source.
        return np.vstack([np.stack([codes[drawn], gaps], axis=1), [MISSING, MISSING]])[sources].ravel()

    def chances(self, found: Codes) -> NDArray[np.float64]:
        """How likely an unrelated key is to have chosen what was found. Zero where the slot says nothing.

        Nor does a track that is as in the cover throughout, as the gaps are once copying has emptied them.
        """
        valid = np.isin(self.kinds << CODE_BITS | found, self._possible) & (self.sizes > 1)
        in_use = (valid & (found != self.original)).reshape(-1, 2).any(0)
        return (valid.reshape(-1, 2) & in_use).ravel() / self.sizes

    @cached_property
    def _possible(self) -> Codes:
        return np.concatenate([kind << CODE_BITS | choices for kind, choices in enumerate(self.choices)])


def to_codes(text: str) -> Codes:
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), "<u4").astype(np.int64)


def _to_text(codes: Codes) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _drawn_positions(codes: Codes) -> Codes:
    invisible = [code for code in set(codes.tolist()) if is_invisible(chr(code))]
    return np.isin(codes, invisible, invert=True).nonzero()[0]
