"""What a marker may write: substitutes for each character, and invisible characters for the gaps between them."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

from untamper.errors import UntamperError
from untamper.text.languages import lexicon_language
from untamper.watermarks.characters import tables

# Each admits all that the one before it does. Characters that scripts share, such as 𝐚 and spaces, pass them all.
POLICIES = ("same-script", "usual-scripts", "any")
TRACKS = ("both", "substitution", "insertion")
FAMILIES = ("cross-script", "compatibility", "whitespace", "residual")

_SEPARATORS = "\u200b\u2060"
_JOINERS = "\u200c\u200d"
# A text that has this share of kana or Hangul among its ideographs is Japanese or Korean.
_SYLLABARY_SHARE = 0.1


@dataclass(frozen=True)
class Channel:
    """`script` is the main writing system, as an ISO 15924 code, and `usual_scripts` are all that the language uses."""

    script: str
    usual_scripts: frozenset[str]
    policy: str = "any"
    tracks: str = "both"

    @classmethod
    def for_text(cls, text: str, language: str | None = None, policy: str = "any", tracks: str = "both") -> "Channel":
        """Without a language that CLDR knows, the usual scripts are those of the text's main writing system."""
        check_settings(language, policy, tracks)
        script = main_script(text)
        listed = tables.table()["languages"].get(re.split("[-_]", language or "")[0].lower(), ())
        return cls(script, tables.parts_of(script).union(listed), policy, tracks)

    def forms(self, character: str) -> str:
        """The character itself, then its admissible substitutes."""
        return character if self.tracks == "insertion" else _forms(character, self.policy, self.usual_scripts)

    @property
    def invisibles(self) -> str:
        """Joiners can be seen where they change how letters join."""
        if self.tracks == "substitution":
            return ""
        return _SEPARATORS if self.script in tables.table()["joining"] else _SEPARATORS + _JOINERS


def check_settings(language: str | None, policy: str, tracks: str) -> None:
    for name, value, known in (("policy", policy, POLICIES), ("track", tracks, TRACKS)):
        if value not in known:
            raise UntamperError(f"unknown {name} {value!r}; choose from {', '.join(known)}")
    if language is not None:
        lexicon_language(language)  # Refuses a malformed tag.


def main_script(text: str) -> str:
    counts: Counter[str] = Counter()
    for character, count in Counter(text).items():
        if script := tables.script(character):
            counts[script] += count
    for system, syllabary in (("Jpan", ("Hira", "Kana")), ("Kore", ("Hang",))):
        if sum(counts[script] for script in syllabary) > _SYLLABARY_SHARE * counts["Hani"]:
            counts[system] = sum(counts[script] for script in tables.parts_of(system))
    return max(counts, key=lambda script: (counts[script], script in ("Jpan", "Kore"))) if +counts else "Zyyy"


def family(character: str, substitute: str) -> str:
    if character.isspace():
        return "whitespace"
    if substitute in tables.groups("compatible").get(character, ""):
        return "compatibility"
    theirs = tables.script(substitute)
    return "cross-script" if theirs and theirs != tables.script(character) else "residual"


@lru_cache(maxsize=1 << 16)
def _forms(character: str, policy: str, usual_scripts: frozenset[str]) -> str:
    alike = {other for relation in ("confusable", "compatible") for other in tables.groups(relation).get(character, "")}
    admitted = {None, tables.script(character), *(usual_scripts if policy == "usual-scripts" else ())}
    return character + "".join(
        s for s in sorted(alike - {character}) if policy == "any" or tables.script(s) in admitted
    )
