"""The names of attacks."""

from collections.abc import Callable
from typing import get_args

from untamper.attacks.base import Attack, AttackSettings, Unit
from untamper.errors import UntamperError
from untamper.registry import Registry, make_kind

ATTACKS: Registry[Callable[..., Attack]] = Registry(
    "attack",
    {
        "homoglyph": "untamper.attacks.homoglyph:Homoglyph",
        "zero-width": "untamper.attacks.zero_width:ZeroWidth",
        "whitespace": "untamper.attacks.whitespace:Whitespace",
        "typo": "untamper.attacks.typo:Typo",
        "case": "untamper.attacks.case:Case",
        "paraphrase": "untamper.attacks.cross_lingual:Paraphrase",
        "translation": "untamper.attacks.cross_lingual:Translation",
        "cwra": "untamper.attacks.cross_lingual:Cwra",
        "clsa": "untamper.attacks.cross_lingual:Clsa",
        "clsa-back": "untamper.attacks.cross_lingual:ClsaBack",
        "truncate": "untamper.attacks.cross_lingual:Truncate",
    },
)


def load_attack(name: str, unit: Unit = "words", settings: AttackSettings | None = None) -> Attack:
    """The attack `NAME` or `NAME:KIND`, with its rate as a share of words or of the characters it can attack."""
    if unit not in get_args(Unit):
        raise UntamperError(f"unknown unit {unit!r}; choose from {', '.join(get_args(Unit))}")
    attack = make_kind(ATTACKS.load(name.partition(":")[0]), name)
    attack.unit, attack.settings = unit, settings or AttackSettings()
    return attack
