"""Turns the user's settings into the grids to measure."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from untamper.attacks import Unit
from untamper.bench.news_pairs import Recipe
from untamper.detectors import DetectorSettings

DEFAULT_PAIRS = 60
PROXY = "proxy"

_ATTACK = "homoglyph"
_RATE = 0.2
_SWEPT_RATES = (0.02, 0.05, 0.1, 0.2, 0.5)
_DETECTORS = ("log-prob", "rank", "log-rank", "entropy", "roberta")
_UNICODE_DEFENSES = ("nfkc-raw", "skeleton-raw", "unicode")
_SINGLE_DEFENSES = ("zero-width", "nfkc", "skeleton", "whitespace")


@dataclass(frozen=True)
class Settings:
    """An empty tuple stands for the default."""

    attacks: tuple[str, ...] = ()
    rates: tuple[float, ...] = ()
    unit: Unit = "words"
    defenses: tuple[str, ...] = ()
    detectors: tuple[str, ...] = ()
    data: tuple[Path, ...] = ()
    limit: int | None = None
    seed: int = 0
    sweep: bool = False
    proxy: str | None = None
    recipe: Recipe = field(default_factory=Recipe)
    detector_settings: DetectorSettings = field(default_factory=DetectorSettings)


class Grid(NamedTuple):
    """Each rate of one attack, against each defense and detector. Text that arrived attacked has no rate."""

    attack: str
    rates: tuple[float | None, ...]
    defenses: tuple[str, ...]
    detectors: tuple[str, ...]


def plan(settings: Settings, arrived: list[str]) -> list[Grid]:
    """`arrived` names the attacks that the data came with, which take the place of the default attack."""
    rates = settings.rates or (_SWEPT_RATES if settings.sweep else (_RATE,))
    attacks = dict.fromkeys(settings.attacks or (() if arrived else (_ATTACK,)))
    grids = [_grid(settings, attack, tuple(sorted(set(rates)))) for attack in attacks]
    return grids + [_grid(settings, attack, (None,)) for attack in arrived]


def _grid(settings: Settings, attack: str, rates: tuple[float | None, ...]) -> Grid:
    defenses = settings.defenses or _UNICODE_DEFENSES + (_SINGLE_DEFENSES if settings.sweep else ())
    listed = ["none", *defenses, *([PROXY] if settings.proxy else [])]
    return Grid(attack, rates, tuple(dict.fromkeys(listed)), tuple(dict.fromkeys(settings.detectors or _DETECTORS)))
