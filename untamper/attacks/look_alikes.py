"""The attacks' own tables: for each character, the characters that can stand in for it."""

import re
import string
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from importlib.resources import files
from itertools import chain

import orjson
import unicodedata2

Table = Mapping[str, str]

# Pairs that common fonts draw alike: a Latin letter, then its twin.
_CYRILLIC_TWINS = "aа cс eе iі jј oо pр sѕ xх yу AА BВ CС EЕ HН IІ JЈ KК MМ OО PР SЅ TТ XХ"
_GREEK_TWINS = "oο vν AΑ BΒ EΕ HΗ IΙ KΚ MΜ NΝ OΟ PΡ TΤ XΧ YΥ ZΖ"
# In the manner of VIPER's "easy" table: mostly a circumflex or a caron, and a hook where no accented form exists.
_ACCENTED_LOWER = "âḃĉḑêḟĝĥîĵǩᶅḿňôṕʠřŝẗûṽŵẍŷẑ"
_ACCENTED_UPPER = "ÂḂĈĎÊḞĜĤÎĴǨĹḾŇÔṔꝖŘŜŤÛṼŴẌŶẐ"

_LATIN_BLOCKS = [(0xC0, 0x2AF), (0x1D00, 0x1EFF), (0x2C60, 0x2C7F), (0xA720, 0xA7FF), (0xAB30, 0xAB6F)]
_LETTER_WITH_MARK = re.compile(r"LATIN (SMALL|CAPITAL) LETTER ([A-Z]) WITH (?!SMALL LETTER)")
# Letterlike symbols, circled, fullwidth, mathematical and squared forms.
_STYLED_BLOCKS = [(0x2100, 0x214F), (0x2460, 0x24FF), (0xFF10, 0xFF5A), (0x1D400, 0x1D7FF), (0x1F130, 0x1F149)]


def twins() -> Table:
    return _table((pair[0], pair[1]) for pair in f"{_CYRILLIC_TWINS} {_GREEK_TWINS}".split())


def latin_twins() -> Table:
    return {twin: latin for latin, found in twins().items() for twin in found}


def accents() -> Table:
    return dict(zip(string.ascii_letters, _ACCENTED_LOWER + _ACCENTED_UPPER, strict=True))


@cache
def any_accent() -> Table:
    named = ((_LETTER_WITH_MARK.match(unicodedata2.name(c, "")), c) for c in _characters(_LATIN_BLOCKS))
    return _table((name[2].lower() if name[1] == "SMALL" else name[2], c) for name, c in named if name)


@cache
def styled() -> Table:
    folded = ((unicodedata2.normalize("NFKC", c), c) for c in _characters(_STYLED_BLOCKS))
    return _table((plain, c) for plain, c in folded if len(plain) == 1 and plain.isascii() and plain.isalnum())


@cache
def confusables() -> Table:
    return orjson.loads(files(__package__).joinpath("confusables.json").read_bytes())["confusables"]


def _characters(blocks: Iterable[tuple[int, int]]) -> Iterable[str]:
    return map(chr, chain.from_iterable(range(first, last + 1) for first, last in blocks))


def _table(pairs: Iterable[tuple[str, str]]) -> Table:
    table: dict[str, str] = defaultdict(str)
    for original, stand_in in pairs:
        table[original] += stand_in
    return dict(table)
