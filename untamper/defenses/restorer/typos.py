"""Decides which keyboard damage to repair."""

from collections.abc import Iterator

import numpy as np

from untamper.defenses.restorer import Decoder, Scope, decode
from untamper.defenses.restorer.evidence import coverage, weigh_evidence
from untamper.defenses.restorer.screening import may_have_typos
from untamper.text import kinds
from untamper.text.languages import lexicon_language
from untamper.text.scan import Text

# In powers of ten: how much likelier a passage must be if a machine damaged it than if a person wrote it so.
_TO_REPAIR = 3.0
# The share of common words below which a passage is in some other language than the one that it is nearest to.
_SURE_ENGLISH, _SURE_LANGUAGE = 0.6, 0.8
_SURE_MISSPELLING = 0.8


def machine_typos(text: Text, tag: str | None) -> Iterator[Decoder]:
    """The passages whose damage is much better explained by a machine than by a person's misspelling."""
    for decoder in decode(text, tag, Scope.KEYBOARD, may_have_typos):
        if _is_in_its_language(decoder, tag) and weigh_evidence(decoder).total > _TO_REPAIR:
            yield decoder


def all_typos(text: Text, tag: str | None) -> Iterator[Decoder]:
    """Those, and in English the misspellings that a person makes too."""
    for decoder in decode(text, tag, Scope.MISSPELLINGS, lambda passage, _: bool(passage.present & kinds.ALPHABETIC)):
        if not _is_in_its_language(decoder, tag):
            continue
        if weigh_evidence(decoder).total > _TO_REPAIR:
            yield decoder
        elif decoder.words.language == "en":
            # With no sign of an attack, names and real words are as the writer meant them.
            decoder.keep_to_misspellings()
            yield decoder


def _is_in_its_language(decoder: Decoder, tag: str | None) -> bool:
    language = decoder.words.language
    if tag and lexicon_language(tag) != language:
        return False
    return coverage(decoder) > (_SURE_ENGLISH if language == "en" else _SURE_LANGUAGE)


def damage_chances(decoder: Decoder) -> np.ndarray:
    """The chance that each chosen span is not as it was meant."""
    chosen, count = decoder.belief.chosen, len(decoder.tokens)
    return np.where(chosen < count, 1 - decoder.belief.posterior.take(chosen, mode="clip"), 1)
