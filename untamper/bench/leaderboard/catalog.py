"""The attacks on the leaderboard, by category and with their budgets."""

from typing import NamedTuple

from untamper.bench.grid import family

EDIT, PARAPHRASE, PROMPT, COGENERATE = PAPERS_CATEGORIES = "editing", "paraphrasing", "prompting", "co-generating"
RAID, ADAPTIVE, OTHER = "raid", "adaptive", "other"


class Entry(NamedTuple):
    category: str
    rates: tuple[float, ...]
    swept: tuple[float, ...]


_OF_WORDS = (0.02, 0.05, 0.1, 0.2)
_OF_FEW = (0.25, 0.5, 1.0)
_EDITING = Entry(EDIT, (0.05, 0.2), _OF_WORDS)
_REWORDING = Entry(PARAPHRASE, (0.1,), (0.05, 0.1, 0.2))

_PAPER = {
    "typo": _EDITING,
    "homoglyph": _EDITING,
    "format": _EDITING,
    "synonym": _REWORDING,
    "synonym:model": _REWORDING,
    "span": Entry(PARAPHRASE, (0.3,), (0.1, 0.3, 0.5)),
    "inner-sentence": Entry(PARAPHRASE, (0.5,), _OF_FEW),
    "inter-sentence": Entry(PARAPHRASE, (0.6,), (0.2, 0.6, 1.0)),
    "prompt-paraphrase": Entry(PROMPT, (1.0,), (0.5, 1.0)),
    "in-context": Entry(PROMPT, (1.0,), (0.5, 1.0)),
    "substituted-generation": Entry(PROMPT, (0.2,), (0.2, 0.6)),
    "typo-generation": Entry(COGENERATE, (0.5,), _OF_FEW),
    "emoji-generation": Entry(COGENERATE, (0.5,), _OF_FEW),
}
_KINDS = {f"typo:{kind}": _EDITING for kind in ("insert", "delete", "substitute", "swap")} | {
    f"format:{kind}": Entry(EDIT, (0.5,), _OF_FEW) for kind in ("newline", "return", "vertical-tab")
}
# At RAID's own rates. Its homoglyphs and zero-width spaces are the editing attacks at every character.
_RAID = {
    "whitespace": Entry(RAID, (0.2,), _OF_WORDS),
    "case": Entry(RAID, (0.05,), _OF_WORDS),
    "misspelling": Entry(RAID, (0.2,), (0.2, 0.5, 1.0)),
    "articles": Entry(RAID, (0.5,), _OF_FEW),
    "numbers": Entry(RAID, (0.5,), _OF_FEW),
    "paragraphs": Entry(RAID, (0.5,), _OF_FEW),
    "british": Entry(RAID, (1.0,), _OF_FEW),
}
_ADAPTIVE = dict.fromkeys(("adaptive", "adaptive:full"), Entry(ADAPTIVE, (0.05,), (0.02, 0.05, 0.1)))
_THROUGHOUT = dict.fromkeys(("cipher", "fancy"), Entry(OTHER, (1.0,), _OF_FEW))
_ENTRIES = _PAPER | _KINDS | _RAID | _ADAPTIVE | _THROUGHOUT | {"zero-width": _EDITING}


def entry(attack: str) -> Entry:
    other = Entry(OTHER, (0.2,), _OF_WORDS)
    return other if "+" in attack else _ENTRIES.get(attack) or _ENTRIES.get(family(attack), other)


def attack_groups(sweep: bool) -> dict[str, list[str]]:
    paper = [*_PAPER, *(_KINDS if sweep else ())]
    editing = [name for name in paper if entry(name).category == EDIT]
    return {"paper": paper, "editing": editing, "raid": list(_RAID), "default": [*paper, *_ADAPTIVE]}
