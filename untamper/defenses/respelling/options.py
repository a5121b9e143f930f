"""The characters that a language may write for a shape. Costs are in powers of ten, like Zipf frequencies."""

import math
import string
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum, auto
from functools import cache, lru_cache
from typing import NamedTuple

import unicodedata2

from untamper.defenses.respelling.languages import EAST_ASIAN, LEXICONS, Language, alphabets, script_of
from untamper.text.kinds import EMOJI, LETTER, MARK, kinds_of
from untamper.text.shapes import UNDECIDED, shape
from untamper.text.tables import load_table

_BORROWED_COST = 1.5  # Of a letter that only other languages of the script write.
_UNLISTED_COST = 5.0
_RIVAL_SIGN_COST = 3.0  # Of a sign whose shape is also a letter of the language, as ' is in Hebrew.
_SIGN_LIKE_MARK_COST = 2.5  # The visarga is far rarer than the colon.
_SECOND_READING_COST = 0.5
_UNSEEN_RIVAL_COST = 3.0
_BESIDE_LEXICON_WEIGHT = 0.3
# Among equals, one letter with its accent beats two characters, and katakana beats the ideograph that it came from.
_MARK_COST = 0.3
_KATAKANA_COST = -0.2
_DIGIT_SHAPES = {"l": "1", "O": "0"}


class Kind(IntEnum):
    """Letters come first, so that one comparison tells them from the rest."""

    SMALL = auto()
    CAPITAL = auto()
    CASELESS = auto()
    KATAKANA = auto()
    HIRAGANA = auto()
    MARK = auto()
    DIGIT = auto()
    OWN_DIGIT = auto()
    OWN_SIGN = auto()
    SIGN = auto()
    SPACE = auto()


class Option(NamedTuple):
    """`written` for the whole of `shapes`. `rivalry` names the language if neighbours must choose among its letters."""

    shapes: str
    written: str
    kind: Kind
    script: str | None
    cost: float
    rivalry: str | None = None


def options_for(first: str, languages: tuple[Language, ...]) -> list[Option]:
    """All that starts with this character of a shape. There is always one for that character alone."""
    if first in UNDECIDED:
        return [
            option._replace(shapes=first, cost=option.cost + _SECOND_READING_COST * rank, rivalry=None)
            for rank, reading in enumerate(UNDECIDED[first])
            for option in options_for(reading, languages)
            if option.shapes == reading
        ]
    found = [option for language in languages for option in _repertoire(language).get(first, ())]
    single = [option for option in found if option.shapes == first]
    if first in _DIGIT_SHAPES:
        found.append(_option(_DIGIT_SHAPES[first], None, 0))
    elif not kinds_of(first) & (LETTER | MARK):
        rivalled = any(option.kind < Kind.KATAKANA and not option.cost for option in single)
        found.append(_option(first, None, _RIVAL_SIGN_COST * rivalled))
    elif not any(option.written == first for option in single):
        is_loose_mark = kinds_of(first) & MARK and script_of(first) in (None, EAST_ASIAN)
        found.append(_option(first, script_of(first), _UNLISTED_COST * bool(single or is_loose_mark)))
    return found + _sequences().get(first, [])


def _option(written: str, script: str | None, cost: float) -> Option:
    kind = _kind(written)
    cost += {Kind.MARK: _MARK_COST, Kind.KATAKANA: _KATAKANA_COST}.get(kind, 0)
    return Option(shape(written), written, kind, script, cost)


def _kind(character: str) -> Kind:
    category = unicodedata2.category(character[0])
    if category == "Nd":
        return Kind.DIGIT if character.isascii() else Kind.OWN_DIGIT
    if "ぁ" <= character <= "ヿ" and category[0] == "L":
        return Kind.HIRAGANA if character < "ァ" else Kind.KATAKANA
    cased = {"Ll": Kind.SMALL, "Lu": Kind.CAPITAL}.get(category)
    if cased and not "Ꭰ" <= character <= "Ᏽ":  # Cherokee is mostly written in its capitals alone.
        return cased
    return Kind.SPACE if character.isspace() else {"L": Kind.CASELESS, "M": Kind.MARK}.get(category[0], Kind.SIGN)


@cache
def _repertoire(language: Language) -> dict[str, list[Option]]:
    script, tag = language
    characters = load_table("spellings")["scripts"].get(script, "")  # Braille, for one, has no letters.
    options = {c: _option(c, script, _BORROWED_COST * bool(tag)) for c in characters}
    if tag:
        _, letters, signs, contexts = alphabets()[tag]
        # A letter of another language is of use only for a shape that neither this one nor ASCII's signs have.
        covered = {*map(shape, letters + signs), *string.punctuation}
        options = {c: option for c, option in options.items() if option.shapes not in covered}
        rivalled = set(map(shape, contexts))
        for letter in letters:
            option = _option(letter, script, _UNLISTED_COST * ("ㄱ" <= letter <= "ㅣ" and shape(letter) != letter))
            if option.kind == Kind.MARK and option.shapes == ":":
                option = option._replace(cost=_SIGN_LIKE_MARK_COST)
            options[letter] = option._replace(rivalry=tag if option.shapes in rivalled else None)
        for sign in signs:
            option = _option(sign, script, 0)
            options[sign] = option._replace(kind=Kind.OWN_SIGN) if option.kind == Kind.SIGN else option
    return _by_first(options.values())


@cache
def _sequences() -> dict[str, list[Option]]:
    """Emoji with the joiners and selectors that they need, and rare letters whose shape has several parts."""
    emoji = [Option(shape(found), found, Kind.SIGN, None, -0.1) for found in load_table("shapes")["emoji"].split()]
    rare = (_option(letter, script_of(letter), _BORROWED_COST + 1) for letter in load_table("spellings")["spare"])
    pictures = (option for option in emoji if kinds_of(option.shapes[0]) & EMOJI or option.shapes[-1] == "\u20e3")
    return _by_first([*pictures, *rare])


def _by_first(options: Iterable[Option]) -> dict[str, list[Option]]:
    found = defaultdict(list)
    for option in options:
        if option.shapes:
            found[option.shapes[0]].append(option)
    return dict(found)


@lru_cache(maxsize=1 << 16)
def rivalry_cost(tag: str, letter: str, nearby: str) -> float:
    """How much less likely a letter is than the likeliest of its shape, given the two shapes before and one after."""
    around = [neighbour if neighbour in _letter_shapes(tag) else " " for neighbour in nearby]
    odds = {
        rival: count * math.prod((side.get(c, 0) + 0.5) / (count + 20) for side, c in zip(sides, around, strict=True))
        for rival, (count, sides) in alphabets()[tag].contexts.items()
        if shape(rival) == shape(letter)
    }
    cost = math.log10(max(odds.values()) / odds[letter]) if letter in odds else _UNSEEN_RIVAL_COST
    return cost * (_BESIDE_LEXICON_WEIGHT if tag in LEXICONS else 1)


@cache
def _letter_shapes(tag: str) -> frozenset[str]:
    return frozenset(shape(alphabets()[tag].letters))
