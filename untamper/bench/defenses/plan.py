"""Turns the user's settings into the grids to measure."""

from untamper.bench.grid import PATCHED, PROXY, Grid, Settings, family

DEFAULT_PAIRS = 60
PAPERS_PATCH = "patched:7%"

_ATTACK = "homoglyph"
_RATE = 0.2
_SWEPT_RATES = (0.02, 0.05, 0.1, 0.2, 0.5)
_DETECTORS = ("log-prob", "rank", "log-rank", "entropy", "roberta")
_UNICODE_DEFENSES = ("nfkc-raw", "skeleton-raw", "unicode", "standard")
_SINGLE_DEFENSES = ("zero-width", "nfkc", "skeleton", "whitespace", "spelling")
# Attacks that leave no odd character behind, with the defenses that are meant for them.
_MODEL_DEFENSES = {
    "typo": ("unicode", "standard", "mask:7%", "mask", PAPERS_PATCH, PATCHED, "grammar", "full"),
    "case": ("standard", "case", "full"),
} | dict.fromkeys(
    ("leet", "ascii-lookalike", "ocr", "signs", "spaced", "punctuation", "misspelling", "nlpaug"),
    ("unicode", "standard", "full"),
)
_PATCHES = (*(f"{PATCHED}:{percent}%" for percent in (3, 7, 12, 20, 30, 40, 50)), PATCHED)
_DETECTGPT = ("detectgpt:10z", "detectgpt:10d", "detectgpt:1d")
_DETECTGPT_RATES = (0.02, 0.05, 0.1, 0.2)


def plan(settings: Settings, arrived: list[str]) -> list[Grid]:
    """`arrived` names the attacks that the data came with, which take the place of the default attack."""
    rates = settings.rates or (_SWEPT_RATES if settings.sweep else (_RATE,))
    attacks = dict.fromkeys(settings.attacks or (() if arrived else (_ATTACK,)))
    grids = [_grid(settings, attack, tuple(sorted(set(rates)))) for attack in attacks]
    if settings.sweep:
        grids += [study for grid in grids if family(grid.attack) == "typo" for study in _studies(settings, grid)]
    return grids + [_grid(settings, attack, (None,)) for attack in arrived]


def _grid(settings: Settings, attack: str, rates: tuple[float | None, ...]) -> Grid:
    unicode = _UNICODE_DEFENSES + (_SINGLE_DEFENSES if settings.sweep else ())
    defenses = settings.defenses or _MODEL_DEFENSES.get(family(attack), unicode)
    listed = ["none", *defenses, *([PROXY] if settings.proxy else [])]
    return Grid(attack, rates, tuple(dict.fromkeys(listed)), tuple(dict.fromkeys(settings.detectors or _DETECTORS)))


def _studies(settings: Settings, grid: Grid) -> list[Grid]:
    """The patch at each share of tokens, and the paper's own trial of it unless the user chose the detectors."""
    # They compare AUROC alone, and DetectGPT is slow.
    bare = grid._replace(attacks_humans=False, sets_thresholds=False)
    patch = bare._replace(defenses=("none", *_PATCHES), detectors=("log-rank",), study="patch")
    rates = grid.rates if settings.rates else _DETECTGPT_RATES
    detectgpt = bare._replace(
        rates=rates, defenses=("none", PAPERS_PATCH, PATCHED), detectors=_DETECTGPT, study="detectgpt"
    )
    return [patch] if settings.detectors else [patch, detectgpt]
