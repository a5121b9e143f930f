"""Turns look-alike letters, accented ones too, back into the word that was meant.

Most texts end at `triage`, and the commonest attack at `twins`. The rest are read word by word: `passages` finds each
word's language, `candidates` lists what it might have been, and `judging` weighs those against the word as written.
`strays` takes what is left in a text that is riddled with look-alikes.
"""

from untamper.defenses.base import NO_REPAIR, Repair, RuleDefense
from untamper.defenses.skeleton.punctuation import repair_punctuation
from untamper.defenses.skeleton.strays import STRAY_KINDS, repair_strays
from untamper.defenses.skeleton.triage import has_suspect_words
from untamper.defenses.skeleton.twins import sweep_twins
from untamper.defenses.skeleton.words import repair_words
from untamper.text import kinds
from untamper.text.scan import Text

_OF_INTEREST = (
    kinds.LOOKALIKE | kinds.ACCENTED | kinds.LOOSE_MARK | kinds.ODD_PUNCTUATION | kinds.CYRILLIC | kinds.GREEK
)


class Skeleton(RuleDefense):
    def repair(self, text: Text, language: str | None) -> Repair:
        found = _repair_alphabetic(text, language) if text.present & _OF_INTEREST else NO_REPAIR
        if found.edits or not text.present & STRAY_KINDS:
            return found
        strays = repair_strays(text, language)
        return strays if strays.edits else found


def _repair_alphabetic(text: Text, language: str | None) -> Repair:
    if swept := sweep_twins(text):
        return swept
    words = repair_words(text, language) if has_suspect_words(text, language) else NO_REPAIR
    signs = repair_punctuation(text, words.edits)
    if signs is NO_REPAIR:
        return words
    return Repair(sorted([*words.edits, *signs.edits]), [*words.evidence, *signs.evidence], words.doubtful)
