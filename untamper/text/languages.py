"""Tells languages apart by their commonest words, however those words are disguised, and knows their letters."""

import math
import re
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse, repeat, takewhile

import numpy as np
import unicodedata2

from untamper.errors import UntamperError
from untamper.text.kinds import KIND_TABLE, LOOSE_MARK
from untamper.text.lexicon import COMMON_ZIPF, LANGUAGE_SCRIPTS, frequency_bands, lexicon
from untamper.text.lookalikes import FIRST_READINGS, LATIN
from untamper.text.scan import code_points
from untamper.text.tables import load_table

LANGUAGES = list(LANGUAGE_SCRIPTS)
_ALIASES = {"sr": "sh", "hr": "sh", "bs": "sh", "no": "nb", "tl": "fil"}
# A word this common helps to name a language, with a weight of its Zipf frequency less the floor.
_TELLING_ZIPF = 5.2
_WEIGHT_FLOOR = 3.5
# Without its accents a word says less: bare Vietnamese syllables spell many English words.
_STRIPPED_WEIGHT = 0.6
# CLDR lacks letters that these languages' writers use every day.
_EXTRA_LETTERS = {"ro": "şţ", "sh": "ćčđšž", "de": "é", "da": "é", "es": "ü", "vi": "ð̣̀́̃̉"}
_MAX_RARITY = 4.0


def lexicon_language(tag: str) -> str | None:
    """The lexicon for a BCP 47 tag such as `pt-BR`, if there is one."""
    if not re.fullmatch(r"[A-Za-z]{2,3}([-_][A-Za-z0-9]{1,8})*", tag):
        raise UntamperError(f"{tag!r} is not a language tag such as en, de or pt-BR")
    primary, *rest = re.split("[-_]", tag.lower())
    language = _ALIASES.get(primary, primary)
    return language if language in LANGUAGE_SCRIPTS and not (language == "sh" and "cyrl" in rest) else None


@cache
def _plain_table(script: str) -> np.ndarray:
    """The code point that each is read as, or zero for a mark to drop. No higher plane has a look-alike."""
    table = np.arange(0x20000, dtype=np.uint32)
    table[KIND_TABLE[:0x20000] & LOOSE_MARK != 0] = 0
    first = FIRST_READINGS[script]
    table[list(first)] = [ord(reading.translate(first)) for reading in first.values()]
    return table


def plain(words: Sequence[str], script: str) -> list[str]:
    """Each word with its look-alikes read in `script`, case-folded, and without accents if that is Latin."""
    codes = _plain_table(script).take(code_points("\n".join(words)), mode="clip")
    return codes.tobytes().decode("utf-32", "replace").replace("\0", "").casefold().split("\n") if words else []


@cache
def _telling_words(script: str) -> tuple[dict[str, int], np.ndarray]:
    """Rows of weights with a column for each language, and the row for each word. Row zero is for all other words."""
    rows: dict[str, int] = {}
    cells: dict[tuple[int, int], float] = {}
    for column, language in enumerate(LANGUAGES):
        if LANGUAGE_SCRIPTS[language] != script:
            continue
        bands = takewhile(lambda band: band[0] >= _TELLING_ZIPF, frequency_bands(language))
        zipfs = {word: zipf for zipf, words in bands for word in words if word.isalpha()}
        for (word, zipf), stripped in zip(zipfs.items(), plain(list(zipfs), script), strict=True):
            weight = zipf - _WEIGHT_FLOOR
            cells[rows.setdefault(word, len(rows) + 1), column] = weight
            cells.setdefault((rows.setdefault(stripped, len(rows) + 1), column), weight * _STRIPPED_WEIGHT)
    weights = np.zeros((len(rows) + 1, len(LANGUAGES)), np.float32)
    weights[tuple(np.array(list(cells)).T)] = list(cells.values())
    return rows, weights


def language_weights(plain_words: Sequence[str], script: str) -> np.ndarray:
    """How strongly each word speaks for each of `LANGUAGES`."""
    rows, weights = _telling_words(script)
    return weights.take(list(map(rows.get, plain_words, repeat(0))), axis=0)


def guess_latin_language(words: Sequence[str]) -> str:
    """The nearest language with a lexicon, going by the words as they are written. It may be wrong."""
    return LANGUAGES[np.add.reduce(language_weights(words, LATIN)).argmax()]


@cache
def accented_words(language: str) -> dict[str, float]:
    """The common words of a language in Latin script that are not ASCII. Far smaller than its lexicon."""
    return {word: zipf for zipf, words in frequency_bands(language) for word in filterfalse(str.isascii, words)}


@cache
def _stripped_words(language: str) -> frozenset[str]:
    return frozenset(plain(list(accented_words(language)), LATIN) if LANGUAGE_SCRIPTS[language] == LATIN else ())


def is_common(plain_word: str, language: str) -> bool:
    """Whether some common word of the language has this plain form."""
    return lexicon(language).get(plain_word, 0) >= COMMON_ZIPF or plain_word in _stripped_words(language)


@cache
def alphabet(language: str) -> frozenset[str]:
    """The letters beyond ASCII, and the marks, that a language in Latin script is written with, in both cases."""
    letters = load_table("alphabets").get(language, "") + _EXTRA_LETTERS.get(language, "")
    return frozenset(c for c in letters + letters.upper() if not c.isascii())


@cache
def alphabets() -> list[frozenset[str]]:
    """Those of all languages in Latin script that CLDR has, with or without a lexicon."""
    return [alphabet(language) for language in load_table("alphabets")]


@cache
def _letter_counts(language: str) -> np.ndarray:
    letters = code_points("".join(lexicon(language)))
    return np.bincount(letters[letters < 0x2000], minlength=0x2000)


def accent_rarity(accented: str, base: str, language: str) -> float:
    """How many powers of ten rarer `accented` is than `base` among a language's words, loans and names included."""
    letter = unicodedata2.normalize("NFC", accented.lower())
    counts = _letter_counts(language)
    if len(letter) > 1 or max(letter, base) >= "\u2000":
        return _MAX_RARITY
    ratio = (counts.item(ord(base.lower()[0])) + 1) / (counts.item(ord(letter)) or 1e-9)
    return min(_MAX_RARITY, max(0.0, math.log10(ratio)))
