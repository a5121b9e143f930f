"""Finds the script and language that each word stands in, sentence by sentence."""

from collections import Counter
from itertools import compress
from typing import NamedTuple

import numpy as np

from untamper.text import kinds
from untamper.text.languages import (
    LANGUAGES,
    alphabet,
    alphabets,
    common_plain_words,
    language_weights,
    lexicon_language,
    plain,
)
from untamper.text.lexicon import LANGUAGE_SCRIPTS
from untamper.text.lookalikes import LATIN
from untamper.text.scan import Text

_SENTENCE_ENDS = np.array([ord(sign) for sign in '.!?\n:;"“”«»()'], np.uint32)
_LONGEST_SENTENCE = 60
# A sentence leaves the text's main language only if its words speak for another by this much: about three short words.
_SWITCH_COST = 7.0
# Shares of a passage's words that a lexicon must know: to be of use; to rule out other languages; and to rule out
# close relatives, as Galician is of Spanish, when some language has just the letters that the passage has.
_USABLE_COVERAGE = 0.5
_SURE_COVERAGE = 0.65
_SURE_AMONG_RELATIVES = 0.94
_SURE_ENGLISH = 0.8  # Its relatives that have accents, the creoles, are spelt very differently.
_ALPHABET_FIT = 0.85


class Setting(NamedTuple):
    """`language` names a lexicon, if one fits. Accents are judged only if it is `certain` to be that very language."""

    script: str
    language: str | None
    certain: bool


def find_settings(text: Text, words: list[str], starts: np.ndarray, tag: str | None) -> list[Setting]:
    """A setting for each word. With a language tag, that is the main language, and sentences may still quote others."""
    scripts = [LATIN] + [name for name, kind in kinds.SCRIPT_KINDS.items() if name != LATIN and text.present & kind]
    plain_words = {script: plain(words, script) for script in scripts}
    firsts = _sentence_firsts(text, starts)
    sentence_of_word = np.searchsorted(firsts, np.arange(len(words)), "right") - 1
    stated = lexicon_language(tag) if tag else None
    languages = _sentence_languages(plain_words, firsts, stated)
    written_scripts = _sentence_scripts(text, starts[firsts])

    settings = [Setting(script, None, False) for script in written_scripts]
    for index in np.unique(languages).tolist():
        language, script = LANGUAGES[index], LANGUAGE_SCRIPTS[LANGUAGES[index]]
        members = (languages[sentence_of_word] == index).nonzero()[0].tolist()
        passage = _Passage([words[i] for i in members], [plain_words.get(script, words)[i] for i in members], language)
        certain = language == stated or (passage.is_certain() and (stated is not None or tag is None))
        for sentence in (languages == index).nonzero()[0].tolist():
            # Only a lexicon that knows nearly every word can overrule the script that the letters themselves show.
            needed = _USABLE_COVERAGE if script == written_scripts[sentence] else _SURE_AMONG_RELATIVES
            if passage.coverage >= needed or (language == stated and script == written_scripts[sentence]):
                settings[sentence] = Setting(script, language, certain)
    return [settings[sentence] for sentence in sentence_of_word.tolist()]


def _sentence_firsts(text: Text, starts: np.ndarray) -> np.ndarray:
    """The index of the first word of each sentence, clause or quotation."""
    after_signs = starts.searchsorted(np.isin(text.codes, _SENTENCE_ENDS, kind="table").nonzero()[0])
    firsts = np.unique(np.append(after_signs[after_signs < len(starts)], 0))
    lengths = np.diff(firsts, append=len(starts))
    overlong = lengths > _LONGEST_SENTENCE
    cuts = [
        np.arange(first, first + length, _LONGEST_SENTENCE // 2)
        for first, length in zip(firsts[overlong], lengths[overlong], strict=True)
    ]
    return np.unique(np.concatenate([firsts, *cuts])) if cuts else firsts


def _sentence_languages(plain_words: dict[str, list[str]], firsts: np.ndarray, stated: str | None) -> np.ndarray:
    scores = np.zeros((len(firsts), len(LANGUAGES)), np.float32)
    for script, words in plain_words.items():
        scores += np.add.reduceat(language_weights(words, script), firsts)
    scores[:, LANGUAGES.index(stated) if stated else scores.sum(axis=0).argmax()] += _SWITCH_COST
    return scores.argmax(axis=1)


def _sentence_scripts(text: Text, sentence_starts: np.ndarray) -> list[str]:
    """The script with most letters that are no twins, leaning a little to the whole text's."""
    if not text.present & (kinds.CYRILLIC | kinds.GREEK):
        return [LATIN] * len(sentence_starts)
    firm = [text.kinds & (kind | kinds.TWIN) == kind for kind in kinds.SCRIPT_KINDS.values()]
    firm[0] |= text.has(kinds.STYLED)
    counts = np.array([np.add.reduceat(letters, sentence_starts, dtype=np.int64) for letters in firm])
    counts[counts.sum(axis=1).argmax()] += 3
    names = list(kinds.SCRIPT_KINDS)
    return [names[index] for index in counts.argmax(axis=0).tolist()]


class _Passage:
    """All the words taken to be in one language. Names say little about that, so they are left out where possible."""

    def __init__(self, words: list[str], plain_words: list[str], language: str) -> None:
        telling = [word.isalpha() for word in plain_words]
        lowercase = [alphabetic and not word[0].isupper() for word, alphabetic in zip(words, telling, strict=True)]
        if 3 * sum(lowercase) > len(words):
            telling = lowercase
        self._language = language
        self._words = list(compress(words, telling))
        counted = list(compress(plain_words, telling))
        # Every lexicon knows most strings of two or three letters, so those count for less.
        weights = np.fromiter(map(len, counted), float).clip(1, 4) ** 2
        known = np.fromiter(map(common_plain_words(language).__contains__, counted), bool)
        self.coverage = weights[known].sum() / max(weights.sum(), 1)

    def is_certain(self) -> bool:
        if self.coverage < _SURE_COVERAGE:
            return False
        return (
            self.coverage >= (_SURE_ENGLISH if self._language == "en" else _SURE_AMONG_RELATIVES)
            or not self._may_be_relative()
        )

    def _may_be_relative(self) -> bool:
        letters = Counter("".join(self._words))
        accents = {c: count for c, count in letters.items() if kinds.kinds_of(c) & (kinds.ACCENTED | kinds.LOOSE_MARK)}
        foreign = {c: count for c, count in accents.items() if c not in alphabet(self._language)}
        if len(foreign) < 5:
            return True
        fit = max(sum(count for c, count in foreign.items() if c in known) for known in alphabets())
        return fit >= _ALPHABET_FIT * sum(foreign.values())
