"""Folds styled letters and presentation forms, and keeps the compatibility characters that carry meaning."""

import re

from untamper.defenses.base import NO_REPAIR, Evidence, Repair, RuleDefense, evidence_from
from untamper.text.edits import Edit
from untamper.text.kinds import EMOJI, LETTER, LOOKALIKE, PRESENTATION, STYLED, WORDLIKE, kinds_of
from untamper.text.lexicon import lexicon
from untamper.text.lookalikes import PRESENTATION_FORMS, STYLED_FORMS
from untamper.text.scan import Text, runs

_FOLD = str.maketrans(STYLED_FORMS)
# Italic, script and double-struck letters, which formulas string together: 𝑑𝑥, ℝ𝑛, 500mℓ.
_FORMULA = re.compile("[0-9]*[\x00-\x7f\u2100-\u214f\U0001d434-\U0001d467]{1,3}")
_LIST_NUMBERS = re.compile("[①-⑨⓪]")
_EVERYDAY_ZIPF = 5.0
_ATTACK_WORDS = 3


class Nfkc(RuleDefense):
    def repair(self, text: Text, language: str | None) -> Repair:
        if not text.present & (STYLED | PRESENTATION):
            return NO_REPAIR
        edits = [
            Edit(position, position + 1, PRESENTATION_FORMS[text.string[position]], "nfkc")
            for position in text.positions(PRESENTATION).tolist()
        ]
        evidence: list[Evidence] = []
        if text.present & STYLED:
            words, evidence = _styled_words(text)
            edits += [
                Edit(position, position + 1, STYLED_FORMS[text.string[position]], "nfkc")
                for start, end in words
                for position in range(start, end)
                if text.string[position] in STYLED_FORMS
            ]
        return Repair(sorted(edits), evidence)


def _styled_words(text: Text) -> tuple[list[tuple[int, int]], list[Evidence]]:
    """The words to fold. Lone letters may be mathematics, so they go only where prose around them is styled too."""
    # Full-width letters are at home in Chinese and Japanese. A letter before a variation selector is an emoji.
    wordlike = text.has(WORDLIKE) & ~text.at_home
    wordlike[:-1] &= text.codes[1:] != 0xFE0F
    words = [
        (start, end) for start, end in runs(wordlike) if not STYLED_FORMS.keys().isdisjoint(text.string[start:end])
    ]
    words = [(start, end) for start, end in words if not _is_emoji(text.string[start:end])]
    prose = [(start, end) for start, end in words if _is_prose(text.string[start:end])]
    # One heading or name in a fancy alphabet is decoration. One styled letter in a plain word is not.
    attacked = len(prose) >= _ATTACK_WORDS or any(_mixes_styles(text.string[start:end]) for start, end in prose)
    if len(prose) >= _ATTACK_WORDS or 2 * len(prose) >= len(words):
        prose = words
    return prose, evidence_from("styled-letters", prose) if attacked else []


def _is_emoji(word: str) -> bool:
    return all(kinds_of(character) & EMOJI for character in word)


def _is_prose(word: str) -> bool:
    if STYLED_FORMS.keys().isdisjoint(_LIST_NUMBERS.sub("", word)):
        return False
    if not _FORMULA.fullmatch(word):
        return len(word) > 1
    return len(word) == 3 and lexicon("en").get(word.translate(_FOLD).lower(), 0) >= _EVERYDAY_ZIPF


def _mixes_styles(word: str) -> bool:
    return any(kinds_of(character) & (LETTER | LOOKALIKE) == LETTER for character in word)
