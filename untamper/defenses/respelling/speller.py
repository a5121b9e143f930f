"""Picks the likeliest characters for a word's shapes, by a beam search. Costs are in powers of ten."""

import re
from functools import cache, lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import unicodedata2

from untamper.defenses.respelling.languages import EAST_ASIAN, LEXICONS, Language, alphabets
from untamper.defenses.respelling.options import Kind, Option, options_for, rivalry_cost
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import LATIN

_BEAM_WIDTH = 8
_BEAM_DEPTH = 7.0
# A word or number pays this as it starts, so that readings of different lengths compare, and any rest as it ends.
_WORD_COST = 4.0
_ZIPF_CEILING = 9.0
_UNKNOWN_WORD_COST = 7.5
_UNLISTED_WORD_COST = 5.0  # In a language with no lexicon.
_QUOTED_COST = 1.0
_SIGN_COST = 1.5
_SWITCH_COST = 1.5
_MIXED_WORD_COST = 6.0
_MISFIT_COST = 3.5
_CAPITAL_COST = 1.8
_SENTENCE_END = re.compile(r"[.!?:][\"')]* \Z|\n\Z")
# Sinhala writes these conjuncts with a joiner all but always.
_SINHALA_CONJUNCT = re.compile("\u0dca[\u0dba\u0dbb]")
_UNSAYABLE = re.compile("l+[b-dfgkm-np-tv-xz]")  # So the l is an I or a 1.
_NON_JOINER = "\u200c"


class State(NamedTuple):
    """The kind of the last character, marks aside, and the script of the last letter."""

    kind: Kind
    script: str | None
    starts_sentence: bool = False


# The cost so far, the state, the word in progress, and the options taken as a linked list, last first.
_Reading = tuple[float, State, str, Any]


class Speller:
    def __init__(self, languages: tuple[Language, ...]) -> None:
        self._languages = languages
        self._main = languages[0].script
        self._lexicons = {script: LEXICONS.get(tag or "") for script, tag in languages}
        self._options = lru_cache(maxsize=1 << 13)(lambda first: options_for(first, languages))
        self._step = cache(self._find_step)
        self.start = State(Kind.SPACE, self._main, True)
        self.own_letters = frozenset("".join(alphabets()[tag].letters for _, tag in languages if tag))

    def spell(self, token: str, state: State) -> tuple[tuple[str, ...], State]:
        """What to write at each position of `token`. A letter with its marks stands at the first of theirs."""
        return _spell(self, token, state)

    def search(self, token: str, start: State) -> tuple[list[Option], State]:
        readings: list[list[_Reading]] = [[(0.0, start, "", None)], *([] for _ in token)]
        padded = f"  {token} "
        for position, first in enumerate(token):
            beam = readings[position]
            if len(beam) > 1:
                beam.sort(key=itemgetter(0))
                beam = [reading for reading in beam[:_BEAM_WIDTH] if reading[0] < beam[0][0] + _BEAM_DEPTH]
            for option in self._options(first):
                shapes, written, kind, script, own_cost, rivalry = option
                end = position + len(shapes)
                if end > position + 1 and not token.startswith(shapes, position):
                    continue
                if rivalry:
                    own_cost += rivalry_cost(rivalry, written, padded[position : position + 2] + padded[end + 2])
                for cost, state, word, taken in beam:
                    step_cost, after, goes_on = self._step(state, kind, script, len(word) == 1)
                    if word and not goes_on:
                        cost, word = cost + self._closing_cost(word, state, written), ""
                    word += written if kind <= Kind.MARK else ""
                    readings[end].append((cost + own_cost + step_cost, after, word, (option, taken)))
        _, state, _, taken = min(readings[-1], key=lambda r: r[0] + (self._closing_cost(r[2], r[1], "") if r[2] else 0))
        options = []
        while taken:
            options.append(taken[0])
            taken = taken[1]
        return options[::-1], state._replace(starts_sentence=bool(_SENTENCE_END.search(token)))

    def with_joiners(self, written: list[str]) -> list[str]:
        """Puts back the joiners that the spelling of a word calls for."""
        joined = "".join(written)
        before = {found.start() + 1: "\u200d" for found in _SINHALA_CONJUNCT.finditer(joined)}
        if self._lexicons.get("Arabic") == "fa":
            for word in re.finditer(r"\w+", joined):
                before.update((word.start() + place, _NON_JOINER) for place in _half_spaces().get(word[0], ()))
        position = 0
        for index, piece in enumerate(written if before else ()):
            position += len(piece)
            written[index] += before.get(position, "") if piece else ""
        return written

    def _closing_cost(self, word: str, state: State, following: str) -> float:
        name = self._lexicons.get(state.script or "")
        cost = _UNKNOWN_WORD_COST if name else _UNLISTED_WORD_COST
        if len(word) == 1 and not name and state.kind == Kind.CASELESS:  # Likelier than the digit that it looks like.
            return 0.0
        if word in ("l", "O"):  # These are words in l'eau and O'Neill, and otherwise more likely digits.
            return -_QUOTED_COST if following in ("'", "’") else _UNKNOWN_WORD_COST * (word == "l")
        cost += _MISFIT_COST * bool(_UNSAYABLE.match(word))
        folded = (word.replace("İ", "i").replace("I", "ı") if name == "tr" else word).casefold()
        if name and (zipf := lexicon(name).get(folded)):
            cost = _ZIPF_CEILING - zipf
        elif state.script == LATIN and name != "en" and (zipf := lexicon("en").get(word.lower())):
            cost = min(cost, _ZIPF_CEILING - zipf + _QUOTED_COST)
        return cost - _WORD_COST

    def _find_step(self, state: State, kind: Kind, script: str | None, second: bool) -> tuple[float, State, bool]:
        """The cost of a character of this kind next, the state after it, and whether a word goes on through it."""
        in_word, in_number = state.kind < Kind.MARK, state.kind in (Kind.DIGIT, Kind.OWN_DIGIT)
        unspaced = EAST_ASIAN in (script, state.script)
        if kind == Kind.MARK:
            return _MIXED_WORD_COST * (script not in (None, state.script) or not in_word), state, in_word
        if kind < Kind.MARK:
            after = State(kind, script or state.script)
            if in_word and after.script == state.script:
                return _case_cost(state.kind, kind, second), after, True
            cost = _WORD_COST * (script != EAST_ASIAN) + _QUOTED_COST * (script != self._main)
            cost += _MIXED_WORD_COST / (1 + unspaced) if in_word else _SWITCH_COST * (script != state.script)
            cost += _MISFIT_COST * (in_number and script != EAST_ASIAN)
            return cost + _CAPITAL_COST * (kind == Kind.CAPITAL and not state.starts_sentence), after, False
        after = State(kind, state.script, state.starts_sentence and kind > Kind.OWN_DIGIT)
        if kind in (Kind.DIGIT, Kind.OWN_DIGIT):
            if in_number:
                return _MIXED_WORD_COST * (kind != state.kind), after, False
            return _WORD_COST + _MISFIT_COST * (in_word and not unspaced) + 0.5 * (kind == Kind.OWN_DIGIT), after, False
        if kind == Kind.OWN_SIGN:  # It is not for numbers such as 1,000, nor for quotations in other scripts.
            fits = not in_number and state.kind != Kind.SPACE and script == state.script
            return _SIGN_COST + (-0.5 if fits else 0.5), after, False
        return _SIGN_COST * (kind == Kind.SIGN), after, False


def _case_cost(previous: Kind, kind: Kind, second: bool) -> float:
    if kind == previous:
        return _CAPITAL_COST * (kind == Kind.CAPITAL and second)
    if {previous, kind} == {Kind.SMALL, Kind.CAPITAL}:
        return _MISFIT_COST * (kind == Kind.CAPITAL or not second)
    return 1.0 if Kind.KATAKANA in (previous, kind) else 0.5


@lru_cache(maxsize=128)
def speller_for(languages: tuple[Language, ...]) -> Speller:
    return Speller(languages)


@lru_cache(maxsize=1 << 15)
def _spell(speller: Speller, token: str, state: State) -> tuple[tuple[str, ...], State]:
    options, state = speller.search(token, state)
    written = [""] * len(token)
    position = base = 0
    for option in options:
        if option.kind == Kind.MARK and position:
            written[base] = unicodedata2.normalize("NFC", written[base] + option.written)
        else:
            base, written[position] = position, option.written
        position += len(option.shapes)
    return tuple(speller.with_joiners(written)), state


@cache
def _half_spaces() -> dict[str, list[int]]:
    """Where the Persian words that are mostly written with non-joiners have them."""
    zipfs = lexicon("fa")
    found = {}
    for word in reversed([word for word in zipfs if _NON_JOINER in word.strip(_NON_JOINER)]):
        parts = word.strip(_NON_JOINER).split(_NON_JOINER)
        if zipfs[word] > zipfs.get("".join(parts), 0):
            found["".join(parts)] = [len("".join(parts[:count])) for count in range(1, len(parts))]
    return found
