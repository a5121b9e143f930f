"""Reads a text word by word: first for repairs that are sure, then, as boldly as those warrant, for the rest."""

import re
from collections import Counter, defaultdict

import numpy as np

from untamper.defenses.base import NO_REPAIR, Repair
from untamper.defenses.skeleton.candidates import Candidate, composed
from untamper.defenses.skeleton.damage import Damage, Swaps
from untamper.defenses.skeleton.flagging import Repaired, own_accents_quorum, weigh_repairs
from untamper.defenses.skeleton.judging import Suspect, Verdict
from untamper.defenses.skeleton.obvious import Obvious, obvious_repairs
from untamper.defenses.skeleton.passages import find_settings
from untamper.defenses.skeleton.suspects import describe_suspects, suspect_indices
from untamper.defenses.skeleton.tokens import Words
from untamper.text.edits import Edit, Span
from untamper.text.languages import alphabet
from untamper.text.lookalikes import ACCENT, STYLED_FORMS
from untamper.text.scan import Text

_DOUBTFUL_MARGIN = -0.75
_PHONETIC = re.compile(r"/[^/\n]{0,60}[\u0250-\u02ff][^/\n]{0,60}/|\[[^][\n]{0,60}[\u0250-\u02ff][^][\n]{0,60}\]")


def repair_words(text: Text, language: str | None) -> Repair:
    words = Words(text)
    if not words:
        return NO_REPAIR
    settings = find_settings(words, language)
    indices = suspect_indices(words, settings)
    obvious = obvious_repairs(words, indices, settings)
    found = list(describe_suspects(words, sorted(set(indices) - set(obvious.indices)), settings))
    verdicts = first = {suspect: suspect.at_first_sight() for suspect in dict.fromkeys(s for _, s in found)}
    repairs = _sure_repairs(first, found, words)
    if repairs or obvious.indices:
        repairs, verdicts = _bolder_repairs(repairs, list(first), obvious, words)

    edits, repaired, doubtful = obvious.edits, [], []
    for start, suspect in found:
        end = start + len(suspect.word)
        if suspect not in repairs:
            if (verdicts[suspect].margin > _DOUBTFUL_MARGIN or suspect.hides_twin) and not suspect.is_known:
                doubtful.append(Span(start, end))
        elif word_edits := _edits(start, repairs[suspect]):
            edits += word_edits
            repaired.append(Repaired(start, end, repairs[suspect], suspect.setting, first[suspect].margin))
    return Repair(sorted(edits), weigh_repairs(repaired, obvious.indices, words), doubtful)


def _sure_repairs(
    first: dict[Suspect, Verdict], found: list[tuple[int, Suspect]], words: Words
) -> dict[Suspect, Candidate]:
    sure = {suspect: candidate for suspect, (candidate, margin) in first.items() if candidate and margin > 0}
    if sure and (phonetic := [match.span() for match in _PHONETIC.finditer(words.text.string)]):
        edges = np.array(phonetic).ravel()
        in_prose = {suspect for start, suspect in found if edges.searchsorted(start) % 2 == 0}
        sure = {suspect: candidate for suspect, candidate in sure.items() if suspect in in_prose}
    if len(sure) < own_accents_quorum(len(words)) and all(map(_strips_own_accents, sure, sure.values())):
        return {}
    return sure


def _strips_own_accents(suspect: Suspect, candidate: Candidate) -> bool:
    letters = alphabet(suspect.setting.language) if suspect.setting.language else frozenset()
    return all(swap.likeness == ACCENT and composed(swap.written) in letters for swap in candidate.swaps)


def _bolder_repairs(
    sure: dict[Suspect, Candidate], suspects: list[Suspect], obvious: Obvious, words: Words
) -> tuple[dict[Suspect, Candidate], dict[Suspect, Verdict]]:
    """Estimate the damage from the repairs so far, and judge every suspect by it. Again, if that found many more."""
    repairs = sure
    # Each different word counts once, or one honest name, often repeated, would look like an attack.
    letters = "".join(set(words.strings))
    for _ in range(2):
        swaps: defaultdict[str | None, Swaps] = defaultdict(Counter, {obvious.language: obvious.swaps.copy()})
        for suspect in {suspect.word: suspect for suspect in repairs}.values():
            swaps[suspect.setting.language].update((o.likeness, o.written, o.reading) for o in repairs[suspect].swaps)
        languages = {suspect.setting.language for suspect in suspects}
        damage = {language: Damage(_bearing_on(language, swaps), letters) for language in languages}
        verdicts = {suspect: suspect.under(damage[suspect.setting.language]) for suspect in suspects}
        known_before = len(repairs) + len(obvious.indices)
        repairs = sure | {s: c for s, (c, margin) in verdicts.items() if c and (margin > 0 or s in sure)}
        if len(repairs) + len(obvious.indices) < 1.2 * known_before:
            break
    return repairs, verdicts


def _bearing_on(language: str | None, swaps: dict[str | None, Swaps]) -> Swaps:
    """Accents added to English are no reason to strip those of a French passage beside it."""
    found: Swaps = Counter()
    for source, counts in swaps.items():
        found.update({swap: count for swap, count in counts.items() if source == language or swap[0] != ACCENT})
    return found


def _edits(start: int, candidate: Candidate) -> list[Edit]:
    edits = []
    for written, reading, likeness, _, _ in candidate.options:
        # A styled letter that stands for itself is left to `nfkc`, which must see them all to tell prose from formulas.
        if likeness and STYLED_FORMS.get(written) != reading:
            edits.append(Edit(start, start + len(written), reading, "skeleton"))
        start += len(written)
    return edits
