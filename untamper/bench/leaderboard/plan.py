"""Turns the user's settings into the grids to measure."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from untamper.attacks import load_attack
from untamper.attacks.adaptive import Adaptive
from untamper.attacks.afresh import REGENERATE
from untamper.attacks.checks import unchained
from untamper.bench import grid
from untamper.bench.grid import Grid, family
from untamper.bench.leaderboard.catalog import EDIT, RAID, attack_groups, entry
from untamper.bench.readings import uses_model
from untamper.errors import UntamperError
from untamper.watermarks import WATERMARKS

DEFAULT_PAIRS = 8
ENSEMBLE = "ensemble"
# The parts of the study. The quick rows are those on every pair, and the ensemble is made of their detectors.
QUICK, SLOW, MARKED = "quick", "slow", "marked"

_FAST = ["log-prob", "rank", "log-rank", "entropy", "fast-detectgpt", "roberta", ENSEMBLE]
_DETECTOR_GROUPS = {
    "fast": _FAST,
    "default": [*_FAST, "roberta:large", "detectgpt:1d", "detectgpt:10d", "detectgpt:10z", "kgw"],
}
_DEFENSES = ("standard", "full")


@dataclass(frozen=True)
class Settings(grid.Settings):
    slow_limit: int | None = None
    budget_models: tuple[tuple[str, str], ...] = ()

    @property
    def detector_names(self) -> list[str]:
        return _expand(self.detectors, _DETECTOR_GROUPS)

    @property
    def members(self) -> tuple[str, ...]:
        return tuple(name for name in self.detector_names if name != ENSEMBLE and _part(name) == QUICK)


def plan(settings: Settings, arrived: Sequence[str]) -> list[Grid]:
    """`arrived` names the attacks that the data came with, which take the place of the default ones."""
    if ENSEMBLE in settings.detector_names and not settings.members:
        raise UntamperError("the ensemble is fitted from the other detectors: add some, such as --detector fast")
    grids: list[Grid] = []
    for attack in _expand(settings.attacks, attack_groups(settings.sweep)) if settings.attacks or not arrived else ():
        rates = settings.rates or (entry(attack).swept if settings.sweep else entry(attack).rates)
        grids += _grids(settings, attack, tuple(sorted(set(rates))))
    grids += [found for attack in arrived for found in _grids(settings, attack, (None,))]
    if not grids:
        raise UntamperError("a watermark cannot be tried on these attacks, whose texts it did not mark")
    return grids


def _grids(settings: Settings, attack: str, rates: tuple[float | None, ...]) -> Iterator[Grid]:
    """The slow rows: slow detectors, an adaptive attack on a model, and a model's defense against what is no edit."""
    defenses = tuple(dict.fromkeys(["none", *(settings.defenses or _DEFENSES)]))
    links = [] if rates == (None,) else unchained(load_attack(attack))
    is_edit = bool(links) and entry(attack).category in (EDIT, RAID)
    is_slow = any(isinstance(link, Adaptive) and uses_model(link.defenses) for link in links)
    slow = Grid(attack, rates, defenses, (), SLOW, attacks_humans=False, pairs=settings.slow_limit)
    if settings.members:
        quick = slow._replace(detectors=settings.members, study=QUICK)
        rules = tuple(name for name in defenses if not uses_model(name))
        yield quick._replace(defenses=rules, attacks_humans=is_edit, pairs=slow.pairs if is_slow else None)
        if models := [name for name in defenses if uses_model(name)]:
            yield quick._replace(defenses=("none", *models), pairs=None if is_edit else slow.pairs)
    if detectors := tuple(name for name in settings.detector_names if _part(name) == SLOW):
        yield slow._replace(detectors=detectors)
    # As in the paper, a watermark cannot follow an attack to another generator.
    if links and links[0].baseline in (None, REGENERATE):
        marks = (name for name in settings.detector_names if _part(name) == MARKED)
        yield from (slow._replace(detectors=(_for_generator(name, settings),), study=MARKED) for name in marks)


def is_watermark(detector: str) -> bool:
    return family(detector) in WATERMARKS.names()


def _part(detector: str) -> str:
    if is_watermark(detector):
        return MARKED
    return SLOW if "detectgpt" in detector.split(":") or detector == "roberta:large" else QUICK


def _for_generator(scheme: str, settings: Settings) -> str:
    """A watermark is read in the generator's tokens."""
    generator = settings.recipe.generator
    if generator == settings.detector_settings.model or "model=" in scheme:
        return scheme
    return f"{scheme}{'+' if ':' in scheme else ':'}model={generator}"


def _expand(names: Sequence[str], groups: Mapping[str, list[str]]) -> list[str]:
    return list(dict.fromkeys(member for name in names or ["default"] for member in groups.get(name, [name])))
