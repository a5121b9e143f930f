"""Writes the character watermark's table, and the text that `bench channels` falls back on. Needs the [icu] extra.

The watermark is an attacker: this reads Unicode's data afresh, and shares no choice with the defenses' tables.
"""

import sys
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any

import icu
from cldr import NFC, NFKC, assigned, characters, locales, phrases, ranges, skeleton, write

PACKAGE = Path(__file__).parent.parent / "untamper"
INVISIBLE = "[[:DI:][:Cc:]-[:White_Space:]]"
# Line separators pass for spaces in UTS #39, but break the line.
UNMARKABLE = f"[{INVISIBLE}[:Cc:][:Zl:][:Zp:]]"
JOINING = "[[:InSC=Virama:][:InSC=Invisible_Stacker:][:jt=D:]]"
VARIETIES = (
    "en es fr de pl cs sw yo vi tr sr_Latn sr ru uk kk el hy ka he ar fa ur am hi mr bn ta te kn ml si gu pa or th lo "
    "km my dz zh zh_Hant ja ko chr zgh syr ff_Adlm nqo"
)
PARAGRAPHS, SENTENCES, NAMES = 6, 4, 5


def groups(key: Callable[[str], str]) -> dict[str, str]:
    """Characters with one key, under the first of them."""
    found: dict[str, str] = defaultdict(str)
    for character in assigned():
        if character not in characters(UNMARKABLE):
            found[key(character)] += character
    return {group[0]: group[1:] for group in found.values() if len(group) > 1}


def script_code(character: str) -> str:
    return icu.Script.getScript(ord(character)).getShortName()


def language_scripts() -> dict[str, list[str]]:
    found: dict[str, set[str]] = defaultdict(set)
    for name in locales():
        codes = icu.Script.getCode(icu.Locale(name).addLikelySubtags().getName())
        found[icu.Locale(name).getLanguage()] |= {icu.Script(code).getShortName() for code in codes}
    return {language: sorted(scripts) for language, scripts in found.items()}


def mark_table() -> dict[str, Any]:
    scripts, extensions = defaultdict(set), defaultdict(set)
    for character in assigned():
        scripts[script_code(character)].add(character)
        extended = [icu.Script(code).getShortName() for code in icu.Script.getScriptExtensions(ord(character))]
        if extended != [script_code(character)]:
            extensions[" ".join(sorted(extended))].add(character)
    return {
        "unicode": icu.UNICODE_VERSION,
        "confusable": groups(skeleton),
        "compatible": groups(NFKC),
        "scripts": {code: ranges(members) for code, members in sorted(scripts.items()) if code not in ("Zyyy", "Zinh")},
        "extensions": {codes: ranges(members) for codes, members in sorted(extensions.items())},
        "joining": sorted(set(map(script_code, characters(JOINING))) - {"Zyyy", "Zinh"}),
        "languages": language_scripts(),
        "invisible": ranges(characters(INVISIBLE)),
        "allowed": ranges(characters("[:Identifier_Status=Allowed:]")),
    }


def paragraphs(locale: str) -> list[str]:
    """Sentences of a date and a list of names, drawn from those that the locale has translated."""
    random = Random(locale)
    is_latin = locales()[locale] == "Latn"
    names = [
        name
        for name in phrases(locale, ("lang", "region", "curr"))
        if len(name) > 2 and "{" not in name and (is_latin or not any(c.isascii() and c.isalpha() for c in name))
    ]
    listed = icu.ListFormatter.createInstance(icu.Locale(locale))
    dates = icu.DateFormat.createDateInstance(icu.DateFormat.FULL, icu.Locale(locale))
    dates.setTimeZone(icu.TimeZone.getGMT())

    def sentence() -> str:
        return f"{dates.format(random.uniform(0, 2e9))}: {listed.format(random.sample(names, NAMES))}."

    return [NFC(" ".join(sentence() for _ in range(SENTENCES))) for _ in range(PARAGRAPHS)]


if __name__ == "__main__":
    package = Path(sys.argv[1]) if len(sys.argv) > 1 else PACKAGE
    texts = {name.replace("_", "-"): paragraphs(name) for name in VARIETIES.split()}
    for name, table in (("watermarks/characters/tables.json", mark_table()), ("bench/channels/cldr_text.json", texts)):
        (package / name).parent.mkdir(parents=True, exist_ok=True)
        write(package / name, table)
