"""The tables behind `strict`: the shape of each character, and what each language writes for a shape."""

import re
import string
from collections import Counter, defaultdict
from functools import cache
from typing import Any

import icu
from cldr import NFC, NFD, NFKC, NFKD, assigned, characters, exemplars, locales, phrases, script_of, skeleton

AUXILIARY, PUNCTUATION = 1, 3
# No font draws these like what they decompose to, and folding them would change their meaning.
KEPT_WHOLE = "[[:dt=Fraction:][:hst=LV:][:hst=LVT:]™№]"
UNSEEN = r"[[:DI:][:Cc:][:Cf:][:White_Space:]\u2800]"
EAST_ASIAN_SCRIPTS = ("Hans", "Hant", "Jpan", "Kore")
# Everyday writing that CLDR's exemplars lack.
EXTRA_SIGNS = "°±×÷£€¥¢©®«»„¡¿·•"
JAMO = "".join(map(chr, range(0x3131, 0x3164)))
EXTRA_LETTERS = {"hy": "և", "lo": "ໜໝຳ", "ur": "ںآئؤ", "ko": JAMO}
# Languages that write their own form of an ASCII sign. CLDR lists both forms, and does not say which is usual.
OWN_SIGNS = {"hy": "։՝", "ur": "۔", "ja": "（）：？！", **dict.fromkeys(("zh", "yue"), "（），：；？！")}
FEWEST_SIGHTINGS = 2
FEWEST_APOSTROPHES = 10  # With this many in its names, a language is taken to spell with the curly one.


def script_name(code: str) -> str:
    return "EastAsian" if code in EAST_ASIAN_SCRIPTS else icu.Script(icu.Script.getCode(code)[0]).getName()


@cache
def written_in(script: str) -> frozenset[str]:
    if script == "EastAsian":
        return characters(r"[[:scx=Hani:][:scx=Hira:][:scx=Kana:][:scx=Hang:][:scx=Bopo:]]")
    return characters(f"[[:scx={script}:][:sc=Inherited:]]")


@cache
def letters(locale: str, kind: int = 0) -> frozenset[str]:
    """In both cases, and composed. Georgian has capitals in name only."""
    listed = "".join(exemplars(locale, kind))
    capitals = "" if locales()[locale] == "Geor" else listed.upper() + "İ" * ("ı" in listed)
    found = {c for entry in listed + capitals + EXTRA_LETTERS.get(locale, "") for c in NFC(entry)} - characters(UNSEEN)
    found &= written_in(script_name(locales()[locale])) & characters("[[:L:][:M:]]") | set("ʼʻ")
    return frozenset(found).union(string.ascii_letters * (locales()[locale] == "Latn"))


@cache
def signs(locale: str) -> frozenset[str]:
    """The digits and punctuation that belong to the language's script."""
    digits = icu.NumberingSystem.createInstance(icu.Locale(locale, "", "", "numbers=native")).getDescription()
    found = {*digits, *exemplars(locale, PUNCTUATION)} & written_in(script_name(locales()[locale]))
    forms = characters("[[:dt=Vertical:][:dt=Small:][:dt=Narrow:][:dt=Compat:][:Lo:][:Nl:]]")
    like_ascii = {c for c in found if skeleton(c).isascii() and not c.isdigit()}
    apostrophes = len(re.findall(r"\w’\w", " ".join(phrases(locale))))
    own = OWN_SIGNS.get(locale.split("_")[0], "") + "’" * (apostrophes >= FEWEST_APOSTROPHES)
    return frozenset(found - forms - like_ascii - characters(UNSEEN)).union(own)


@cache
def repertoires() -> dict[str, frozenset[str]]:
    """What each script's languages write. Where CLDR has none, that is the whole script."""
    found: dict[str, frozenset[str]] = defaultdict(frozenset)
    for locale, code in locales().items():
        found[script_name(code)] |= letters(locale) | signs(locale)
        if code != "Latn":  # Latin's auxiliary letters include ª and º.
            found[script_name(code)] |= letters(locale, AUXILIARY)
    rest = defaultdict(set)
    for character in characters("[[[:L:][:M:][:Nd:][:P:]]&[:dt=None:]]") - characters(UNSEEN):
        rest[script_of(character)].add(character)
    covered = {"Common", "Inherited", "Han", "Hiragana", "Katakana", "Hangul", "Bopomofo", *found}
    return {**found, **{script: frozenset(rest[script]) for script in sorted(rest.keys() - covered)}}


@cache
def everyday() -> frozenset[str]:
    """What some language of CLDR writes."""
    scripts = (repertoires()[script_name(code)] for code in set(locales().values()))
    return frozenset(string.printable + EXTRA_SIGNS + "‘’“”–—…").union(*scripts)


@cache
def in_use() -> frozenset[str]:
    return everyday().union(*repertoires().values())


def rare_forms() -> set[str]:
    """Look-alikes that no script needs. CLDR lacks many languages, so any plain letter may be needed by one."""
    honest = characters(r"[[[:L:]&[:dt=None:]][\u02B0-\u02FF][:No:][:M:]]")
    return {c for c in assigned() if NFD(c) == c and shape(c) != c and c not in in_use() and c not in honest}


def commonness(character: str) -> tuple[bool, ...]:
    """Sorts the character that should stand for a shape first."""
    return (
        not character.isalpha() and character in "01|`",
        not (character.isascii() and character != "I"),
        character not in EXTRA_SIGNS + "—" and not "\u0300" <= character <= "\u036f",
        character not in everyday(),
        character not in JAMO and NFKD(character) != character,
        character not in characters("[:IdStatus=Allowed:]"),
        skeleton(character) != character,
    )


@cache
def by_skeleton() -> dict[str, list[str]]:
    groups = defaultdict(list)
    for character in assigned():
        if character not in characters(UNSEEN):
            groups[skeleton(character)].append(character)
    return {key: sorted(group, key=commonness) for key, group in groups.items()}


def is_atom(character: str) -> bool:
    """m is no more rn than æ is ae, or Telugu మ is వు: a reader tells them apart."""
    parts = skeleton(character)
    bases = [c for c in parts if c not in characters("[:M:]") or parts[0] in characters("[:InSC=Consonant:]")]
    return len(bases) > 1 and character in in_use() and NFKD(character) == character


@cache
def readings(character: str) -> tuple[str, ...]:
    """Its shape, as prototypes. There are two where its looks and its compatibility form disagree, as for ſ."""
    if character in characters(KEPT_WHOLE) or character in characters(UNSEEN):
        return (character,)
    if NFD(character) != character:
        return (_joined(NFD(character)),)
    meaning = NFKC(character) if " " not in NFKC(character) else {"￣": "¯"}.get(character, character)
    by_look = _look(character)
    if meaning == character:
        return (by_look,)
    by_meaning = _joined(meaning)
    likeliest = by_skeleton()[skeleton(character)][0]
    if by_look in (character, by_meaning) or likeliest == character or likeliest not in in_use():
        return (by_meaning,)
    is_open = len(by_look) == len(by_meaning) == 1 and stand_in(by_meaning) in everyday()
    return (by_meaning, by_look) if is_open else (by_look,)


def _look(character: str) -> str:
    prototype = skeleton(character)
    group = by_skeleton()[prototype]
    if composed := [
        member for member in group if NFD(member) != member and member in everyday() and len(NFD(member)) > 1
    ]:
        return readings(composed[0])[0]
    return next(filter(is_atom, group), None) or (_joined(prototype) if prototype != character else character)


def _joined(text: str) -> str:
    return "".join(readings(character)[0] for character in text)


@cache
def stand_in(prototype: str) -> str:
    """The commonest character that looks like this one, which names the shape."""
    group = by_skeleton().get(skeleton(prototype), [])
    if prototype in characters(KEPT_WHOLE) or len(group) < 2:
        return prototype
    return next((c for c in group if NFD(c) == c and (NFKD(c) == c or c in JAMO)), prototype)


@cache
def shape(text: str) -> str:
    """A character with two readings is a shape of its own, which the speller settles."""
    return "".join(c if len(readings(c)) > 1 else "".join(map(stand_in, readings(c)[0])) for c in text)


def shapes() -> dict[str, Any]:
    """Only what canonical decomposition does not give."""
    simple = [c for c in assigned() if NFD(c) == c]
    emoji = [sequence for sequence in icu.UnicodeSet("[:RGI_Emoji:]") if re.search("[\u200d\ufe0f]", sequence)]
    return {
        "shapes": {c: shape(c) for c in simple if shape(c) != c},
        "undecided": {c: "".join(map(stand_in, readings(c))) for c in simple if len(readings(c)) > 1},
        # Below U+2600, and in keycaps, a character without its selector is more often text than emoji: ™, ↔.
        "emoji": " ".join(sorted(sequence for sequence in emoji if sequence >= "\u2600" or "\u20e3" in sequence)),
    }


def contexts(locale: str) -> dict[str, Any]:
    """For letters that share a shape with another of the language: how often each has each shape nearby."""
    sharing = Counter(map(shape, letters(locale)))
    rivals = {c for c in letters(locale) if sharing[shape(c)] > 1 and locales()[locale] not in EAST_ASIAN_SCRIPTS}
    rivals -= set("Il")  # Their case tells them apart.
    text = "".join(c if c in letters(locale) else " " for c in NFC(" ".join(phrases(locale)))) if rivals else ""
    counts: dict[str, list[Counter[str]]] = {c: [Counter(), Counter(), Counter()] for c in sorted(rivals)}
    for word in set(text.split()):
        for place, letter in enumerate(word):
            if letter in rivals:
                nearby = f"  {shape(word[:place])}"[-2:] + f"{shape(word[place + 1 :])} "[0]
                for side, neighbour in zip(counts[letter], nearby, strict=True):
                    side[neighbour] += 1
    return {
        letter: [sides[0].total(), [{c: n for c, n in sorted(s.items()) if n >= FEWEST_SIGHTINGS} for s in sides]]
        for letter, sides in counts.items()
        if sides[0]
    }


def spellings() -> dict[str, Any]:
    languages = {}
    for locale, code in locales().items():
        tag = locale.replace("_", "-")
        if icu.Locale(locale).getScript() and locales().get(icu.Locale(locale).getLanguage()) == code:
            continue
        # Of the thousands of ideographs and syllables, only those with a look-alike need listing.
        own = [c for c in sorted(letters(locale)) if code not in EAST_ASIAN_SCRIPTS or _is_telling(c)]
        languages[tag] = [script_name(code), "".join(own), "".join(sorted(signs(locale))), contexts(locale)]
    all_signs = characters("[[:P:][:S:][:dt=Super:]]")
    scripts = {
        script: "".join(sorted(filter(_is_telling, sorted(found - all_signs)), key=commonness))
        for script, found in sorted(repertoires().items())
    }
    rare = [group[0] for group in by_skeleton().values() if len(shape(group[0])) > 1 and NFKD(group[0]) == group[0]]
    spare = "".join(c for c in sorted(rare) if c not in everyday() and shape(c)[-1] in characters("[:M:]"))
    return {"languages": languages, "scripts": scripts, "spare": spare}


def _is_telling(character: str) -> bool:
    """Any other character is its own shape, and its script can be looked up."""
    return shape(character) != character or len(by_skeleton()[skeleton(character)]) > 1
