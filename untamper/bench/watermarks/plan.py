"""What the study is asked for, and the cases that it measures."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from untamper.attacks import Attack, AttackSettings, load_attack
from untamper.attacks.cross_lingual import DEFAULT_PIVOT, SUMMARIZER, TRANSLATOR
from untamper.bench.news_pairs import Recipe
from untamper.generation.languages import ENGLISH

HUMAN = "human"
SCHEMES = ("kgw", "unigram", "sir", "x-sir")
ATTACKS = ("homoglyph", "paraphrase", "truncate", "translation", "cwra", "clsa", "clsa-back")
PIVOTING = ("translation", "cwra", "clsa", "clsa-back")
DEFENSES = ("none", "unicode", "length-aware", "back-translation", "retrieval", "back-translation+retrieval")
RECIPE = Recipe(tokens=200)  # Not counting the prompt, which a reader seldom has.

_OTHER_LANGUAGES = ("de", "fr")
_FEWEST_VALIDATION = 4


class Configuration(NamedTuple):
    languages: tuple[str, ...]
    models: tuple[tuple[str, str], ...]


CONFIGURATIONS = {
    "small": Configuration((DEFAULT_PIVOT,), ()),
    "paper": Configuration(
        ("am", "zh", "hi", "es", "sw"),
        (
            ("translator", "facebook/m2m100_418M"),
            ("pivot-summarizer", "csebuetnlp/mT5_multilingual_XLSum"),
            ("sentence-paraphraser", "tuner007/pegasus_paraphrase"),
        ),
    ),
}


class Case(NamedTuple):
    """`language` is the pivot, or English where there is none."""

    attack: str
    language: str = ENGLISH

    @property
    def name(self) -> str:
        return f"{self.attack}:{self.language}" if self.attack in PIVOTING else self.attack


CLEAN = Case("none")


def translates(defense: str) -> bool:
    return defense.startswith("back-translation")


@dataclass(frozen=True)
class Settings:
    """It holds no key, since it is written into the results."""

    schemes: tuple[str, ...] = SCHEMES
    attacks: tuple[str, ...] = ATTACKS
    defenses: tuple[str, ...] = DEFENSES
    languages: tuple[str, ...] = (DEFAULT_PIVOT,)
    models: tuple[tuple[str, str], ...] = ()
    limit: int = 20
    stored: int = 10_000
    data: Path | None = None
    records: Path | None = None
    seed: int = 0
    precision: str = "fp32"
    recipe: Recipe = field(default=RECIPE)

    @property
    def validation(self) -> int:
        return max(self.limit // 2, _FEWEST_VALIDATION)

    @property
    def retrieves(self) -> bool:
        return any(defense.endswith("retrieval") for defense in self.defenses)

    @property
    def cases(self) -> list[Case]:
        plain = [Case(attack) for attack in self.attacks if attack not in PIVOTING]
        pivoting = [Case(attack, pivot) for pivot in self.languages for attack in self.attacks if attack in PIVOTING]
        return list(dict.fromkeys([CLEAN, *plain, *pivoting]))

    @property
    def searched_languages(self) -> list[str]:
        """Back-translation is not told the pivot, so it searches three languages or more."""
        return list(dict.fromkeys([ENGLISH, *self.languages, *_OTHER_LANGUAGES]))[: max(len(self.languages) + 1, 3)]

    @property
    def attack_settings(self) -> AttackSettings:
        models = ("generator", self.recipe.generator), *self.models
        return AttackSettings(models, self.precision, temperature=self.recipe.temperature, top_p=self.recipe.top_p)

    @property
    def translator(self) -> str:
        return self.attack_settings.model(TRANSLATOR.name, TRANSLATOR.default)

    def attack(self, case: Case) -> Attack:
        return load_attack(case.name, "characters", self.attack_settings)

    def defenses_of(self, case: Case) -> list[str]:
        """Back-translation is by far the slowest, and is tried where a pivot was used."""
        wanted = dict.fromkeys(["none", *self.defenses])
        return [defense for defense in wanted if not translates(defense) or case.attack in PIVOTING]

    def stand_ins(self, case: Case) -> list[str]:
        if case == CLEAN:
            return []
        attack = self.attack(case)
        labels = [role.stand_in(attack.model(role)) for role in attack.roles if role.name != "generator"]
        order = ["summarizing before translating"] if SUMMARIZER in attack.roles else []
        return [*filter(None, labels), *order]
