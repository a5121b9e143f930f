"""What `bench defenses` and `bench leaderboard` are asked for, and the grids that they measure."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from untamper.attacks import AttackSettings, Unit, load_attack
from untamper.attacks.models import GENERATOR
from untamper.bench.labelled import DataColumns
from untamper.bench.news_pairs import Recipe
from untamper.detectors import DetectorSettings

PROXY = "proxy"
# The bench treats the detector `patched:NAME` as a defense of NAME, so that it is judged against NAME's own AUROC.
PATCHED = "patched"


@dataclass(frozen=True)
class Settings:
    """An empty tuple stands for the default."""

    attacks: tuple[str, ...] = ()
    rates: tuple[float, ...] = ()
    unit: Unit = "words"
    defenses: tuple[str, ...] = ()
    detectors: tuple[str, ...] = ()
    data: tuple[Path, ...] = ()
    columns: DataColumns = field(default_factory=DataColumns)
    limit: int | None = None
    seed: int = 0
    sweep: bool = False
    proxy: str | None = None
    attack_models: tuple[tuple[str, str], ...] = ()
    recipe: Recipe = field(default_factory=Recipe)
    detector_settings: DetectorSettings = field(default_factory=DetectorSettings)

    @property
    def attack_settings(self) -> AttackSettings:
        models = ((GENERATOR.name, self.recipe.generator), *self.attack_models)
        arithmetic, recipe = self.detector_settings, self.recipe
        return AttackSettings(models, arithmetic.precision, arithmetic.device, recipe.temperature, recipe.top_p)

    def with_precision(self) -> Self:
        """With `auto` settled."""
        if self.detector_settings.precision != "auto":
            return self
        from untamper.scoring.precision import fastest_precision  # Loads torch.

        return replace(self, detector_settings=replace(self.detector_settings, precision=fastest_precision()))


class Grid(NamedTuple):
    """Each rate of one attack, against each defense and detector. Text that arrived attacked has no rate."""

    attack: str
    rates: tuple[float | None, ...]
    defenses: tuple[str, ...]
    detectors: tuple[str, ...]
    study: str = "defenses"
    attacks_humans: bool = True
    sets_thresholds: bool = True
    pairs: int | None = None  # The first so many, or else all.


def family(name: str) -> str:
    return name.partition(":")[0]


def is_patch(defense: str) -> bool:
    return family(defense) == PATCHED


def last_cleaning(defenses: Iterable[str]) -> str:
    """The last of the defenses that give a text, which a patch does not."""
    return [name for name in defenses if not is_patch(name)][-1]


def share_of(attack: str, unit: Any) -> str:
    return load_attack(attack, unit).share_of


def describe(attack: str, rate: float | None, unit: str) -> str:
    return f"{attack}, as it arrived" if rate is None else f"{attack}, {100 * rate:g}% of {share_of(attack, unit)}"
