"""The names of attacks."""

from collections.abc import Callable
from inspect import signature
from typing import get_args

from untamper.attacks.base import Attack, Unit
from untamper.errors import UntamperError
from untamper.registry import Registry

ATTACKS: Registry[Callable[..., Attack]] = Registry(
    "attack",
    {
        "homoglyph": "untamper.attacks.homoglyph:Homoglyph",
        "zero-width": "untamper.attacks.zero_width:ZeroWidth",
        "whitespace": "untamper.attacks.whitespace:Whitespace",
        "typo": "untamper.attacks.typo:Typo",
        "case": "untamper.attacks.case:Case",
    },
)


def load_attack(name: str, unit: Unit = "words") -> Attack:
    """The attack `NAME` or `NAME:KIND`, with its rate as a share of words or of the characters it can attack."""
    if unit not in get_args(Unit):
        raise UntamperError(f"unknown unit {unit!r}; choose from {', '.join(get_args(Unit))}")
    family, _, kind = name.partition(":")
    make = ATTACKS.load(family)
    if kind and not signature(make).parameters:
        raise UntamperError(f"the attack {family!r} has no kinds, so {name!r} is unknown")
    attack = make(kind) if kind else make()
    attack.unit = unit
    return attack
