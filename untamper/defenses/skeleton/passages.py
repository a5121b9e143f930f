"""Finds the script and language that each word stands in, sentence by sentence."""

from collections import Counter
from collections.abc import Iterable
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np

from untamper.defenses.skeleton.tokens import Words
from untamper.text import kinds
from untamper.text.languages import (
    LANGUAGES,
    alphabet,
    alphabets,
    is_common,
    language_weights,
    lexicon_language,
)
from untamper.text.lexicon import LANGUAGE_SCRIPTS
from untamper.text.lookalikes import LATIN
from untamper.text.scan import Text

_ENDS_SENTENCE = np.isin(np.arange(0x2020), [ord(sign) for sign in '.!?\n:;"“”«»()'])
_LONGEST_SENTENCE = 60
_SAMPLE_WORDS = 150
_ENOUGH_PLAIN_WORDS = 3
_ENOUGH_WORDS = 8
# A sentence leaves the text's main language only if its words speak for another by this much: about three short words.
_SWITCH_COST = 7.0
_ENGLISH_HEAD_START = 2.0
# Shares of a passage's words that a lexicon must know: to be of use; to rule out other languages; and to rule out
# close relatives, as Galician is of Spanish, when some language has just the letters that the passage has.
_USABLE_COVERAGE = 0.5
_SURE_COVERAGE = 0.65
_SURE_AMONG_RELATIVES = 0.94
_SURE_ENGLISH = 0.8  # Its relatives that have accents, the creoles, are spelt very differently.
_ALPHABET_FIT = 0.85
# A list of names has few words that a lexicon knows. If this share of its letters, and this many, have accents that no
# one language explains, it is disguised all the same.
_RIDDLED_SHARE, _RIDDLED_COUNT, _RIDDLED_COVERAGE = 0.3, 40, 0.3


class Setting(NamedTuple):
    """`language` names a lexicon, if one fits. Accents are judged only if it is `certain` to be that very language.

    In a `scant` setting, a few words with hardly a plain one among them, the language is little more than a guess.
    """

    script: str
    language: str | None
    certain: bool
    scant: bool = False


def find_settings(words: Words, tag: str | None) -> list[Setting]:
    """A setting for each word. With a language tag, that is the main language, and sentences may still quote others."""
    firsts = _sentence_firsts(words)
    lengths = np.diff(firsts, append=len(words))
    stated = lexicon_language(tag) if tag else None
    languages = _sentence_languages(words, firsts, stated)
    written_scripts = _sentence_scripts(words.text, words.starts[firsts])

    settings = [Setting(script, None, False, len(words) < _ENOUGH_WORDS) for script in written_scripts]
    for index in set(languages.tolist()):
        language, script = LANGUAGES[index], LANGUAGE_SCRIPTS[LANGUAGES[index]]
        passage = _Passage(words, (languages == index).repeat(lengths).nonzero()[0].tolist(), language)
        # A stated language with no lexicon may be a close relative of the one found.
        certain = language == stated or (bool(stated) == bool(tag) and passage.is_certain())
        setting = Setting(script, language, certain, passage.scant and language != stated)
        for sentence in (languages == index).nonzero()[0].tolist():
            if script == written_scripts[sentence]:
                fits = language == stated or certain or passage.coverage >= _USABLE_COVERAGE
            else:  # It takes a lot to overrule the script that the letters themselves show.
                fits = passage.coverage >= _SURE_AMONG_RELATIVES and not passage.scant
            if fits:
                settings[sentence] = setting
    return list(chain.from_iterable(map(repeat, settings, lengths.tolist())))


def _sentence_firsts(words: Words) -> np.ndarray:
    """The index of the first word of each sentence, clause or quotation. Endless ones are cut up."""
    is_first = np.zeros(len(words) + 1, bool)
    is_first[words.starts.searchsorted(_ENDS_SENTENCE.take(words.text.codes, mode="clip").nonzero()[0])] = True
    is_first[0] = True
    indices = np.arange(len(words))
    place_in_sentence = indices - np.maximum.accumulate(indices * is_first[:-1])
    return (place_in_sentence % _LONGEST_SENTENCE == 0).nonzero()[0]


def _sentence_languages(words: Words, firsts: np.ndarray, stated: str | None) -> np.ndarray:
    scores = np.zeros((len(firsts), len(LANGUAGES)), np.float32)
    for script, kind in kinds.SCRIPT_KINDS.items():
        if script == LATIN or words.text.present & kind:
            scores += np.add.reduceat(language_weights(words.plain(script), script), firsts)
    totals = scores.sum(axis=0)
    totals[LANGUAGES.index("en")] += _ENGLISH_HEAD_START
    scores[:, LANGUAGES.index(stated) if stated else totals.argmax()] += _SWITCH_COST
    return scores.argmax(axis=1)


def _sentence_scripts(text: Text, sentence_starts: np.ndarray) -> list[str]:
    """The script with most letters that are no twins, leaning a little to the whole text's."""
    if not text.present & (kinds.CYRILLIC | kinds.GREEK):
        return [LATIN] * len(sentence_starts)
    firm = [text.kinds & (kind | kinds.TWIN) == kind for kind in kinds.SCRIPT_KINDS.values()]
    firm[0] |= text.has(kinds.STYLED)
    counts = np.array([np.add.reduceat(letters, sentence_starts, dtype=np.int64) for letters in firm])
    totals = [
        (counts[row].sum(), np.count_nonzero(text.has(kind))) for row, kind in enumerate(kinds.SCRIPT_KINDS.values())
    ]
    counts[totals.index(max(totals))] += 3
    names = list(kinds.SCRIPT_KINDS)
    return [names[index] for index in counts.argmax(axis=0).tolist()]


class _Passage:
    """All the words taken to be in one language. Names say little about that, so they are left out where possible."""

    def __init__(self, words: Words, members: list[int], language: str) -> None:
        strings, plain_words = words.strings, words.plain(LANGUAGE_SCRIPTS[language])
        sample = [index for index in members[:: 1 + len(members) // _SAMPLE_WORDS] if plain_words[index].isalpha()]
        lowercase = [index for index in sample if not strings[index][0].isupper()]
        counted = [plain_words[index] for index in (lowercase if 3 * len(lowercase) > len(sample) else sample)]
        # Every lexicon knows most strings of two or three letters, so those count for less.
        weights = np.minimum(np.fromiter(map(len, counted), float), 4) ** 2
        known = np.fromiter(map(is_common, counted, repeat(language)), bool)
        self.coverage = float(weights[known].sum() / max(weights.sum(), 1))
        undisguised = sum(strings[index].isascii() and len(strings[index]) > 1 for index in sample[:_ENOUGH_WORDS])
        self.scant = len(sample) < _ENOUGH_WORDS and undisguised < _ENOUGH_PLAIN_WORDS
        if self.scant and LANGUAGE_SCRIPTS[language] == LATIN and language != "en":
            self.coverage = 0.0  # A few short words fit some language by chance. Only English is likely enough.
        self._strings, self._members = strings, members
        self._language = language

    @property
    def _words(self) -> Iterable[str]:
        return map(self._strings.__getitem__, self._members)

    def is_certain(self) -> bool:
        if self.coverage >= (_SURE_ENGLISH if self._language == "en" else _SURE_AMONG_RELATIVES):
            return True
        if self.coverage >= _SURE_COVERAGE and not self._may_be_relative():
            return True
        return self.coverage >= _RIDDLED_COVERAGE and self._is_riddled()

    def _may_be_relative(self) -> bool:
        foreign = self._foreign_accents(word for word in self._words if not word[1:].islower() or word[0].islower())
        return len(foreign) < 5 or _fit_an_alphabet(foreign)

    def _is_riddled(self) -> bool:
        words = list(self._words)
        foreign = self._foreign_accents(words)
        enough = max(_RIDDLED_COUNT, _RIDDLED_SHARE * sum(map(len, words)))
        return sum(foreign.values()) >= enough and not _fit_an_alphabet(foreign)

    def _foreign_accents(self, words: Iterable[str]) -> dict[str, int]:
        letters, own = Counter("".join(words)), alphabet(self._language)
        accented = kinds.ACCENTED | kinds.LOOSE_MARK
        return {c: count for c, count in letters.items() if kinds.kinds_of(c) & accented and c not in own}


def _fit_an_alphabet(accents: dict[str, int]) -> bool:
    fit = max(sum(count for c, count in accents.items() if c in known) for known in alphabets())
    return fit >= _ALPHABET_FIT * sum(accents.values())
