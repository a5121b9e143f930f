"""Writes untamper/attacks/glyphs.json: each ASCII letter's nearest glyphs by image. Needs the [bench] extra.

This follows VIPER's ICES (Eger et al., 2019): draw every character, and compare the pixels by cosine similarity.
The font is the copy of DejaVu Sans that ships with matplotlib.
"""

import json
import string
from pathlib import Path

import matplotlib
import numpy as np
import unicodedata2
from matplotlib.ft2font import FT2Font
from PIL import Image, ImageDraw, ImageFont

TABLE = Path(__file__).parent.parent / "untamper" / "attacks" / "glyphs.json"
FONT = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
NEIGHBOURS = 20  # As many as VIPER draws from.
FONT_SIZE = 24
CANVAS = 2 * FONT_SIZE  # Room for wide glyphs, accents and descenders.
BASELINE = CANVAS * 2 // 3


def candidates() -> list[str]:
    """Letters, numbers, punctuation and symbols. Right-to-left ones are left out, since they move their neighbours."""
    characters = map(chr, sorted(FT2Font(str(FONT)).get_charmap()))
    visible = (c for c in characters if unicodedata2.category(c)[0] in "LNPS")
    return [c for c in visible if unicodedata2.bidirectional(c) not in ("R", "AL", "AN")]


def pixels(character: str, font: ImageFont.FreeTypeFont) -> np.ndarray:
    """The glyph, centred on a common baseline, as a vector of length 1. A blank glyph gives zeros."""
    image = Image.new("L", (CANVAS, CANVAS))
    ImageDraw.Draw(image).text((CANVAS // 2, BASELINE), character, fill=255, font=font, anchor="ms")
    vector = np.asarray(image, float).ravel()
    return vector / (np.linalg.norm(vector) or 1)


def nearest() -> dict[str, str]:
    font = ImageFont.truetype(FONT, FONT_SIZE, layout_engine=ImageFont.Layout.BASIC)
    characters = candidates()
    images = np.array([pixels(character, font) for character in characters])
    table = {}
    for letter in string.ascii_letters:
        # Rounding makes identical glyphs tie exactly, and the stable sort then orders them by code point.
        order = np.argsort(-(images @ pixels(letter, font)).round(6), kind="stable")
        table[letter] = "".join(characters[place] for place in order).replace(letter, "")[:NEIGHBOURS]
    return table


if __name__ == "__main__":
    table = {"font": "DejaVu Sans", "nearest": nearest()}
    TABLE.write_text(json.dumps(table, indent=1, ensure_ascii=False) + "\n", encoding="utf-8")
