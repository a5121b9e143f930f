"""Turns American spellings into British ones, as RAID's `alternative_spelling` does."""

import re
from random import Random

from untamper.attacks.base import PatternAttack
from untamper.attacks.english import in_the_case_of

_PREFIX = "(?:un|dis|mis|re|multi|kilo|centi|milli)?"
_OR = (
    "arm|behavi|cand|clam|col|endeav|fav|ferv|flav|harb|hon|hum|lab|neighb|od|parl|rig|rum|savi|splend|tum|val|vap|vig"
)
_ER = "calib|cent|fib|lit|lust|meag|sab|somb|spect|theat|(?<=lo|ti|li)met"
_EL = "cance|channe|counse|dia|equa|fue|jewe|labe|leve|marve|mode|quarre|signa|tota|trave|tunne"
# What comes before, the American letters, what comes after, and the British letters.
_RULES = [
    (f"{_PREFIX}(?:{_OR})", "or", "|s|ed|ing|ers?|ful|less|abl[ey]|ites?|hoods?|al", "our"),
    (f"{_PREFIX}(?:{_ER})", "er", "s?", "re"),
    (f"{_PREFIX}(?:{_EL})", "l", "ed|ing|[eo]rs?|ous", "ll"),
    ("[a-z]{3,}(?<!s)(?<![ae])(?<!pr)i|emphasi|[a-z]+ly", "z", "e[sdr]?|ers|ing|ations?|ational", "s"),
    ("def|off|pret", "ense", "s?|less", "ence"),
    ("catal|dial|anal", "og", "s?", "ogue"),
    ("", "gray", "s?|ish", "grey"),
    ("", "skeptic", "s?|al|ism", "sceptic"),
    ("", "mold", "s?|y|ed|ing", "mould"),
    ("", "plow", "s?|ed|ing", "plough"),
    ("", "airplane", "s?", "aeroplane"),
    ("", "maneuver", "s?", "manoeuvre"),
    ("", "aluminum", "", "aluminium"),
    ("", "jewelry", "", "jewellery"),
    ("", "pajamas", "", "pyjamas"),
    ("", "aging", "", "ageing"),
    ("enro|fulfi|insta(?=llm)", "ll", "s?|ments?", "l"),
]
_ALTERNATIVES = "|".join(f"(?:{before})({american})(?:{after})" for before, american, after, _ in _RULES)


class British(PatternAttack):
    pattern = re.compile(rf"\b(?:{_ALTERNATIVES})\b", re.IGNORECASE | re.ASCII)
    share_of = "American spellings"

    def rewrite(self, found: re.Match[str], rng: Random) -> str:
        rule = found.lastindex or 0
        start, end = (edge - found.start() for edge in found.span(rule))
        return in_the_case_of(found[0], (found[0][:start] + _RULES[rule - 1][3] + found[0][end:]).lower())
