"""Picks out the words with a letter that their setting does not explain."""

from collections.abc import Iterator

from untamper.defenses.skeleton.candidates import Choices
from untamper.defenses.skeleton.judging import Suspect
from untamper.defenses.skeleton.passages import Setting
from untamper.defenses.skeleton.tokens import Words
from untamper.text import kinds
from untamper.text.languages import is_common
from untamper.text.lookalikes import LATIN

_UNUSUAL = kinds.LOOKALIKE | kinds.ACCENTED | kinds.LOOSE_MARK | kinds.CYRILLIC | kinds.GREEK


def suspect_indices(words: Words, settings: list[Setting]) -> list[int]:
    all_latin = not words.text.present & (kinds.CYRILLIC | kinds.GREEK) or all(s.script == LATIN for s in set(settings))
    indices = (words.kinds & (_UNUSUAL if all_latin else _UNUSUAL | kinds.LATIN)).nonzero()[0]
    found = zip(indices.tolist(), words.kinds[indices].tolist(), strict=True)
    return [index for index, present in found if _is_suspect(present, settings[index])]


def _is_suspect(present: int, setting: Setting) -> bool:
    if present & kinds.LOOSE_MARK:
        return bool(present & (kinds.ALPHABETIC | kinds.LOOKALIKE))
    if setting.script != LATIN:
        other_alphabets = kinds.ALPHABETIC & ~kinds.SCRIPT_KINDS[setting.script]
        return bool(present & (other_alphabets | kinds.FOREIGN | kinds.STYLED))
    odd = kinds.LOOKALIKE | kinds.ACCENTED if setting.certain else kinds.LOOKALIKE
    return bool(present & odd) or (present & kinds.ALPHABETIC).bit_count() > 1


def describe_suspects(words: Words, indices: list[int], settings: list[Setting]) -> Iterator[tuple[int, Suspect]]:
    """Each suspect with its start. Words alike in all that matters share one `Suspect`, and so one verdict."""
    made: dict[tuple[str, Setting, int, bool], Suspect] = {}
    for index in indices:
        start, present, setting = words.starts.item(index), words.kinds.item(index), settings[index]
        foreign = sum(
            _is_foreign(words, side, present, setting) for side in (index - 1, index + 1) if 0 <= side < len(words)
        )
        key = (words.strings[index], setting, foreign, bool(present & kinds.LATIN or words.text.at_home[start]))
        if key not in made:
            made[key] = Suspect(*key)
        yield start, made[key]


def _is_foreign(words: Words, neighbour: int, suspect_kinds: int, setting: Setting) -> bool:
    """Whether a neighbour suggests that the suspect is part of a quotation or a name from elsewhere."""
    own = kinds.SCRIPT_KINDS[setting.script]
    if other_alphabets := suspect_kinds & kinds.ALPHABETIC & ~own:
        present = words.kinds.item(neighbour)
        in_other_alphabet = present & other_alphabets and not present & own
        return bool(in_other_alphabet) and not Choices(words.strings[neighbour], setting).could_be_disguise
    word = words.plain(setting.script)[neighbour]
    return setting.language is not None and word.isalpha() and not is_common(word, setting.language)
