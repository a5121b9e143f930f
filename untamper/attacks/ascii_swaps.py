"""Swaps letters for ASCII characters that a reader takes for them, so that the text holds nothing unusual."""

import re
from random import Random

from untamper.attacks.base import MatchAttack, pick_kind

# Each entry is a letter or a pair of letters, and after the colon the things that it may become.
_LEET = "a:4,@ b:8 e:3 g:9 i:1,! l:1 o:0 s:5,$ t:7"
_LOOK_ALIKES = {"": "m:rn rn:m l:I I:l w:vv W:VV d:cl cl:d O:0", "rn": "m:rn", "capital-i": "l:I"}
_OCR = (
    # A stroke is lost or gained.
    "a:o,s b:h,6 c:e,o e:c,o f:t g:q,9 h:b i:l,1 l:1,I,i n:u o:0,c s:5 t:f,l u:n v:y y:v z:2 "
    "B:8 C:G D:O E:F G:C,6 I:l,1 O:0,Q S:5 Z:2 "
    # One letter breaks in two, or two run together.
    "d:cl h:li k:lc m:rn,in n:ri u:ii w:vv cl:d in:m li:h ri:n rn:m"
)


class AsciiSwap(MatchAttack):
    def __init__(self, entries: str) -> None:
        self._table: dict[str, list[str]] = {}
        for entry in entries.split():
            original, stand_ins = entry.split(":")
            self._table.setdefault(original, []).extend(stand_ins.split(","))
        self.pattern = re.compile("|".join(sorted(self._table, key=len, reverse=True)))

    def rewrite(self, found: str, rng: Random) -> str:
        return rng.choice(self._table[found])


def leet() -> AsciiSwap:
    return AsciiSwap(f"{_LEET} {_LEET.upper()}")


def ascii_lookalike(kind: str = "") -> AsciiSwap:
    return AsciiSwap(pick_kind("ascii-lookalike", kind, _LOOK_ALIKES))


def ocr() -> AsciiSwap:
    return AsciiSwap(_OCR)
