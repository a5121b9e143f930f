"""Reads a text word by word: first for repairs that are sure, then, as boldly as those warrant, for the rest."""

import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from untamper.defenses.base import NO_REPAIR, Repair
from untamper.defenses.skeleton.candidates import Candidate, Choices, spell
from untamper.defenses.skeleton.damage import Damage
from untamper.defenses.skeleton.flagging import ENOUGH_WORDS, Repaired, weigh_repairs
from untamper.defenses.skeleton.judging import Suspect
from untamper.defenses.skeleton.passages import Setting, find_settings
from untamper.text import kinds
from untamper.text.edits import Edit, Span
from untamper.text.languages import alphabet, common_plain_words, plain
from untamper.text.lookalikes import ACCENT, LATIN, STYLED_FORMS
from untamper.text.scan import Text, run_edges

# Longer words are read in pieces, which keeps the cost of any one bounded.
_LONGEST_WORD = 48
_DOUBTFUL_MARGIN = -0.75
# Honest writers misplace their own language's accents, so those count only if this share of the words has one.
_OWN_ACCENTS_SHARE = 0.03
_PHONETIC = re.compile(r"/[^/\n]{0,60}[\u0250-\u02ff][^/\n]{0,60}/|\[[^][\n]{0,60}[\u0250-\u02ff][^][\n]{0,60}\]")


def repair_words(text: Text, language: str | None) -> Repair:
    starts, ends = _word_spans(text)
    if not len(starts):
        return NO_REPAIR
    words = [text.string[start:end] for start, end in zip(starts.tolist(), ends.tolist(), strict=True)]
    found = list(_suspects(text, words, starts, ends, find_settings(text, words, starts, language)))
    first = {suspect: suspect.at_first_sight() for suspect in dict.fromkeys(suspect for _, suspect in found)}
    margins = {suspect: margin for suspect, (_, margin) in first.items()}
    repairs = _sure_repairs(first, found, text, len(words))
    if repairs:
        repairs, margins = _bolder_repairs(repairs, margins, set(words))

    edits: list[Edit] = []
    repaired, doubtful = [], []
    for start, suspect in found:
        end = start + len(suspect.word)
        if suspect not in repairs:
            if _is_doubtful(suspect, margins[suspect]):
                doubtful.append(Span(start, end))
        elif word_edits := _edits(start, repairs[suspect]):
            edits += word_edits
            repaired.append(Repaired(start, end, repairs[suspect].swaps, suspect.setting, first[suspect][1]))
    return Repair(edits, weigh_repairs(repaired, text.string, len(words)), doubtful)


def _word_spans(text: Text) -> tuple[np.ndarray, np.ndarray]:
    """Runs of what could be Latin, Cyrillic or Greek letters, or digits. Other scripts in use are not ours to read."""
    readable = text.has(kinds.ALPHABETIC | kinds.LOOKALIKE | kinds.LOOSE_MARK) | (text.codes - ord("0") < 10)
    readable &= ~text.has(kinds.SIGN_LIKE)
    readable &= ~(text.has(kinds.FOREIGN | kinds.STYLED) & text.at_home)
    readable[:-1] &= ~(text.has(kinds.EMOJI)[:-1] & (text.codes[1:] == 0xFE0F))
    edges = run_edges(readable)
    starts, ends = edges[::2], edges[1::2]
    overlong = ends - starts > _LONGEST_WORD
    if overlong.any():
        bases = ~text.has(kinds.LOOSE_MARK)
        pieces = zip(starts[overlong].tolist(), ends[overlong].tolist(), strict=True)
        cuts = [start + bases[start:end].nonzero()[0][_LONGEST_WORD::_LONGEST_WORD] for start, end in pieces]
        starts, ends = np.sort(np.concatenate([starts, *cuts])), np.sort(np.concatenate([ends, *cuts]))
    return starts, ends


def _suspects(
    text: Text, words: list[str], starts: np.ndarray, ends: np.ndarray, settings: list[Setting]
) -> Iterator[tuple[int, Suspect]]:
    """Each suspect word with its start. Words alike in all that matters share one `Suspect`, and so one verdict."""
    word_kinds = np.bitwise_or.reduceat(np.append(text.kinds, 0), np.stack([starts, ends], axis=1).ravel())[
        ::2
    ].tolist()
    made: dict[tuple[str, Setting, int, bool], Suspect] = {}
    for index, (word, setting, present) in enumerate(zip(words, settings, word_kinds, strict=True)):
        if not _is_suspect(present, setting):
            continue
        start = starts.item(index)
        sides = [side for side in (index - 1, index + 1) if 0 <= side < len(words)]
        foreign = sum(_is_foreign(words[side], word_kinds[side], present, setting) for side in sides)
        in_use = bool(present & kinds.LATIN or text.at_home[start])
        key = (word, setting, foreign, in_use)
        if key not in made:
            made[key] = Suspect(*key)
        yield start, made[key]


def _is_suspect(present: int, setting: Setting) -> bool:
    if present & kinds.LOOSE_MARK:
        return bool(present & (kinds.ALPHABETIC | kinds.LOOKALIKE))
    if setting.script == LATIN:
        return bool(present & (kinds.LOOKALIKE | kinds.ACCENTED * setting.certain)) or _mixes(present)
    return bool(present & (kinds.ALPHABETIC ^ kinds.SCRIPT_KINDS[setting.script] | kinds.FOREIGN | kinds.STYLED))


def _mixes(present: int) -> bool:
    return (present & kinds.ALPHABETIC).bit_count() > 1


def _is_foreign(neighbour: str, its_kinds: int, suspect_kinds: int, setting: Setting) -> bool:
    """Whether a neighbour suggests that the suspect is part of a quotation or a name from elsewhere."""
    own = kinds.SCRIPT_KINDS[setting.script]
    if suspect_kinds & kinds.ALPHABETIC & ~own:
        in_other_script = its_kinds & suspect_kinds & kinds.ALPHABETIC & ~own and not its_kinds & own
        return bool(in_other_script) and not Choices(neighbour, setting).has_twin_reading
    if setting.language is None or its_kinds & kinds.DIGIT:
        return False
    return plain([neighbour], setting.script)[0] not in common_plain_words(setting.language)


def _sure_repairs(
    first: dict[Suspect, tuple[Candidate | None, float]], found: list[tuple[int, Suspect]], text: Text, word_count: int
) -> dict[Suspect, Candidate]:
    sure = {suspect: candidate for suspect, (candidate, margin) in first.items() if candidate and margin > 0}
    if sure and (notation := [match.span() for match in _PHONETIC.finditer(text.string)]):
        bounds = np.array(notation).ravel()
        in_prose = {suspect for start, suspect in found if bounds.searchsorted(start) % 2 == 0}
        sure = {suspect: candidate for suspect, candidate in sure.items() if suspect in in_prose}
    own_accents = [suspect for suspect, candidate in sure.items() if _strips_own_accents(suspect, candidate)]
    if len(own_accents) == len(sure) and len(sure) < max(ENOUGH_WORDS, _OWN_ACCENTS_SHARE * word_count):
        return {}
    return sure


def _strips_own_accents(suspect: Suspect, candidate: Candidate) -> bool:
    letters = alphabet(suspect.setting.language) if suspect.setting.language else frozenset()
    return all(
        swap.likeness == ACCENT and spell((swap._replace(reading=swap.written),)) in letters for swap in candidate.swaps
    )


def _bolder_repairs(
    sure: dict[Suspect, Candidate], margins: dict[Suspect, float], words: set[str]
) -> tuple[dict[Suspect, Candidate], dict[Suspect, float]]:
    """Estimate the damage from the repairs so far, and judge every suspect by it. Twice, as the first misses some."""
    repairs = sure
    for _ in range(2):
        # Each different word counts once, or one honest name, often repeated, would look like an attack.
        by_word = {suspect.word: candidate for suspect, candidate in repairs.items()}
        restored = "".join(spell(by_word[word].options) if word in by_word else word for word in words)
        damage = Damage(chain.from_iterable(candidate.swaps for candidate in by_word.values()), restored)
        verdicts = {suspect: suspect.under(damage) for suspect in margins}
        margins = {suspect: margin for suspect, (_, margin) in verdicts.items()}
        earlier = repairs
        repairs = sure | {s: c for s, (c, margin) in verdicts.items() if c and (margin > 0 or s in sure)}
        if len(repairs) == len(earlier):
            break
    return repairs, margins


def _is_doubtful(suspect: Suspect, margin: float) -> bool:
    return (margin > _DOUBTFUL_MARGIN or suspect.hides_twin) and not suspect.is_known


def _edits(start: int, candidate: Candidate) -> list[Edit]:
    edits = []
    for written, reading, likeness, _, _ in candidate.options:
        # A styled letter that stands for itself is left to `nfkc`, which needs to see them all to tell prose from formulas.
        if likeness and STYLED_FORMS.get(written) != reading:
            edits.append(Edit(start, start + len(written), reading, "skeleton"))
        start += len(written)
    return edits
