"""The words that are one slip away from what was written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from string import ascii_lowercase
from typing import NamedTuple

from untamper.scoring.candidates.spelling import FUNCTION_WORD, LETTERS, RAREST, listed, word_chance
from untamper.text.lexicon import lexicon

# The share of each kind of slip, before a text has shown its own.
USUAL_SLIPS = {"substitute": 0.47, "delete": 0.24, "insert": 0.2, "swap": 0.05, "join": 0.02, "split": 0.02}

_MAX_SOURCES = 24
# Some attacks hit punctuation, or write a small letter for a capital, and others never do.
_PUNCTUATION_HIT = 0.3
_CAPITAL_LOST = 0.3
_CAPITAL_GAINED = 0.02
_MAYBE_A_COMPOUND = 0.1  # Two content words with no space between them are often meant so.
_ORDINAL = re.compile(r"(?:(?<!1)(?:1st|2nd|3rd)|(?:[04-9]|1\d)th)\b")
_LOST_CLITIC = re.compile(r"[A-Za-z]+(?<!s)['’](?![A-Za-z])")
# Spellings that differ by one letter between countries: colour, organise, travelled, defence and judgement.
_DIALECT = re.compile(
    r"(?<=\w{2}o)u(?=r)|(?<=\w{3}[iy])[sz](?=[eia])|(?<=\w{3}l)l|(?<=en)[cs](?=es?$)|(?<=dg)e(?=ment)"
)


class Source(NamedTuple):
    """`chance` is that of the written word, given `text` and one slip of this kind in it."""

    text: str
    slip: str
    chance: float


@lru_cache(maxsize=1 << 14)
def sources(word: str) -> tuple[Source, ...]:
    """The likeliest sources of a word, which may have punctuation and hyphens. Each is made of listed words."""
    places: dict[tuple[str, str], float] = defaultdict(float)
    for run in LETTERS.finditer(word):
        before, after = word[: run.start()], word[run.end() :]
        if len(run[0]) == 1 and run[0].isupper() and LETTERS.search(before + after):
            continue  # An initial, or part of an acronym.
        for letters, slip, weight in _undo(run[0], bool(before), bool(after)):
            text = before + letters + after
            # Next to a digit, a letter may be a unit, a model's name or an amount, so only ordinals are repaired.
            if not (before[-1:].isdigit() or after[:1].isdigit()) or (len(run[0]) > 1 and _ORDINAL.search(text)):
                places[text, slip] += weight
    for stub in _LOST_CLITIC.finditer(word):
        for letter in "stmd":
            if listed(stub[0] + letter) > RAREST:
                places[word[: stub.end()] + letter + word[stub.end() :], "delete"] = 1.0
    found = [Source(text, slip, weight * slip_chance(text, slip)) for (text, slip), weight in places.items()]
    found.sort(key=lambda source: -USUAL_SLIPS[source.slip] * source.chance * word_chance(source.text))
    return tuple(found[:_MAX_SOURCES])


def slip_chance(text: str, slip: str) -> float:
    """The chance of one particular slip, among all those of its kind that `text` could suffer."""
    length = sum(map(str.isalpha, text)) or 1
    ways = {"substitute": 25 * length, "insert": 26 * (length + 1), "delete": length, "join": 1}
    return 1 / ways.get(slip, max(length - 1, 1))


def one_slip(text: str, written: str) -> str | None:
    """The kind of slip that turns `text` into `written`, if one does."""
    start = shared_start(text, written)
    text, written = text[start:], written[start:]
    undone = {
        "substitute": text[:1] + written[1:] if text and written else None,
        "insert": written[1:],
        "delete": text[:1] + written,
        "swap": written[1:2] + written[:1] + written[2:],
    }
    return next((slip for slip, result in undone.items() if result == text != written), None)


def shared_start(first: str, second: str) -> int:
    differing = (place for place, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
    return next(differing, min(len(first), len(second)))


def _undo(letters: str, mark_before: bool, mark_after: bool) -> Iterator[tuple[str, str, float]]:
    """What a run of letters may have been, with the slip and a weight."""
    shortest = 1 if mark_before or mark_after else 2  # Attacks pass over words of one character.
    for result, slip, weight in _letter_slips(letters):
        if LETTERS.fullmatch(result) and len(result) >= shortest and not _is_dialect(letters, result):
            yield result, slip, weight
    for cut in range(1, len(letters)):
        head, tail = letters[:cut], letters[cut:]
        if listed(head) and listed(tail):
            weight = 1.0 if max(listed(head), listed(tail)) > FUNCTION_WORD else _MAYBE_A_COMPOUND
            yield f"{head} {tail}", "join", weight
            yield f"{head}-{tail}", "delete", weight * _PUNCTUATION_HIT
        if cut > 1 and tail[0].isalpha() and len(tail) > 2 and listed(head) and listed(tail[1:]):
            yield f"{head}-{tail[1:]}", "substitute", _PUNCTUATION_HIT
    if len(letters) > 2 and letters[-1].islower() and not mark_after and listed(letters[:-1]):
        yield from ((letters[:-1] + mark, "substitute", _PUNCTUATION_HIT) for mark in ",.")
    if len(letters) == 1 and letters.islower() and mark_before and not mark_after:
        yield "", "insert", _PUNCTUATION_HIT


def _letter_slips(letters: str) -> Iterator[tuple[str, str, float]]:
    words = lexicon("en")
    plain = letters.lower().replace("’", "'")
    is_listed = listed if "'" in plain else words.__contains__
    for place in range(len(plain) + 1):
        head, tail, rest = plain[:place], plain[place:], plain[place + 1 :]
        before, after = letters[:place], letters[place:]
        for new in ascii_lowercase + "'":
            weight = _PUNCTUATION_HIT if new == "'" else 1.0
            if is_listed(head + new + tail):
                yield from ((before + cased + after, "delete", weight) for cased in _cases(new, before, after))
            if tail[:1].isalpha() and new != tail[0] and is_listed(head + new + rest):
                same_case = new.upper() if after[0].isupper() else new
                for cased in dict.fromkeys([*_cases(new, before, after[1:]), same_case]):
                    yield before + cased + after[1:], "substitute", weight * _case_weight(cased, after[0])
        if tail[:1].isalpha() and is_listed(head + rest):
            yield before + after[1:], "insert", _CAPITAL_GAINED if after[0].isupper() else 1.0
        if rest and tail[0] != rest[0] and is_listed(head + rest[0] + tail[0] + rest[1:]):
            yield before + after[1] + after[0] + after[2:], "swap", 1.0
            if not before and after[:2].istitle():  # A typist's shift key stays on the first letter.
                yield after[1].upper() + after[0].lower() + after[2:], "swap", _CAPITAL_LOST


def _cases(letter: str, before: str, after: str) -> Iterable[str]:
    """The cases that a letter could have between these others."""
    others = before + after
    if others.isupper() and len(others) > 1 and (after != "" or len(before) > 2):
        return [letter.upper()]
    return dict.fromkeys([letter, letter.upper()]) if not before or others.isupper() else [letter]


def _case_weight(letter: str, written: str) -> float:
    if letter.isupper() == written.isupper():
        return 1.0
    return _CAPITAL_LOST if letter.isupper() else _CAPITAL_GAINED


def _is_dialect(first: str, second: str) -> bool:
    if min(listed(first), listed(second)) < 0.02 * max(listed(first), listed(second)):
        return False
    return _DIALECT.sub("", first) == _DIALECT.sub("", second)
