"""The texts on which one attack, at one rate, is measured."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import NamedTuple

from untamper import generation
from untamper.attacks import AttackSettings, Sample, Unit, load_attack
from untamper.attacks.afresh import REGENERATE
from untamper.attacks.base import ModelAttack, check_rate
from untamper.attacks.checks import check_attacks
from untamper.attacks.english import closest
from untamper.attacks.models import GENERATOR, load
from untamper.bench.documents import MIN_HELD_OUT, Corpus, Document
from untamper.bench.fingerprints import fingerprints
from untamper.bench.grid import Grid, Settings
from untamper.bench.work import Work
from untamper.errors import UntamperError
from untamper.watermarks import Key, load_watermark

_BATCH = 32

# A text, its prompt, and a human text to imitate.
_Item = tuple[str, str | None, str | None]


class Mark(NamedTuple):
    """The watermark that the generator applies."""

    scheme: str
    secret: str


class Trial(NamedTuple):
    attack: str
    rate: float | None
    human: Sequence[Document]
    machine: Sequence[Document]
    attacked_machine: Sequence[Document]
    attacked_human: Sequence[Document]
    held_out: Sequence[Document]
    baseline: str | None = None  # What wrote `machine`, where that is not the corpus's own machine text.
    carried_out: float | None = None

    @property
    def measured(self) -> list[Document]:
        """The documents that defenses are applied to."""
        return [*self.human, *self.machine, *self.attacked_machine, *self.attacked_human]


def check_grids(grids: Sequence[Grid], settings: Settings) -> None:
    rates = [(grid.attack, rate) for grid in grids for rate in grid.rates if rate is not None]
    for _, rate in rates:
        check_rate(rate)
    names = dict.fromkeys(name for name, _ in rates)
    check_attacks(
        [load_attack(name, settings.unit, settings.attack_settings) for name in names], settings.attack_models
    )


class Trials:
    """With a mark, the machine texts are written again with it, and so are those of attacks that generate."""

    def __init__(self, corpus: Corpus, settings: Settings, work: Work, mark: Mark | None = None) -> None:
        self._corpus, self._settings, self._work, self._mark = corpus, settings, work, mark

    def of(self, grid: Grid) -> list[Trial]:
        whole = self._corpus
        held_out = whole.held_out[: grid.pairs and max(grid.pairs, MIN_HELD_OUT)] if grid.sets_thresholds else []
        bare = Trial(grid.attack, None, whole.human[: grid.pairs], whole.machine[: grid.pairs], [], [], held_out)
        return [self._arrived(grid, bare) if rate is None else self._attacked(grid, rate, bare) for rate in grid.rates]

    def apply(self, name: str, rate: float, documents: Sequence[Document]) -> tuple[list[Document], float | None]:
        """The attacked documents, and the share of its changes that the attack carried out."""
        settings = self._settings
        attack = load_attack(name, settings.unit, settings.attack_settings)
        mark = self._mark if attack.baseline else None
        items = [(d.text, d.prompt, self._example(d) if attack.baseline else None) for d in documents]
        # Only the models of this attack are in its key, so that another's can change at no cost.
        roles = {role.name for role in attack.roles}
        models = tuple(pair for pair in attack.settings.models if not roles or pair[0] in roles)
        own = replace(attack.settings, models=models)
        arguments = name, rate, settings.unit, own, settings.seed, mark, fingerprints(name, *dict(models).values())
        if isinstance(attack, ModelAttack):
            found = self._work.map(f"Attacking: {name} at {rate:g}", _attack_batch, arguments, items, _BATCH)
        else:
            found = _attack_batch(*arguments, items)
        shares = [share for _, share in found if share is not None]
        attacked = [d._replace(text=text, original=d.text) for d, (text, _) in zip(documents, found, strict=True)]
        return attacked, fmean(shares) if shares else None

    def _attacked(self, grid: Grid, rate: float, trial: Trial) -> Trial:
        if not trial.machine:
            raise UntamperError(f"the data has no unattacked machine text to apply {grid.attack!r} to")
        baseline = load_attack(grid.attack).baseline
        # The default pairs are already the work of the generator that the attack uses.
        writer = REGENERATE if self._mark else None if baseline == REGENERATE and self._corpus.description else baseline
        machine = self.apply(writer, 0, trial.machine)[0] if writer else trial.machine
        attacked, carried_out = self.apply(grid.attack, rate, machine)
        return trial._replace(
            rate=rate,
            machine=machine,
            attacked_machine=attacked,
            attacked_human=self.apply(grid.attack, rate, trial.human)[0]
            if grid.attacks_humans and not baseline
            else [],
            baseline=self._mark.scheme if self._mark else writer,
            carried_out=carried_out,
        )

    def _arrived(self, grid: Grid, trial: Trial) -> Trial:
        attacked = self._corpus.attacked[grid.attack][: grid.pairs]
        originals = [
            Document(d.original_id or f"{d.id}-original", d.source, d.original) for d in attacked if d.original
        ]
        human = self._corpus.attacked_human.get(grid.attack, [])[: grid.pairs]
        return trial._replace(machine=originals or trial.machine, attacked_machine=attacked, attacked_human=human)

    def _example(self, document: Document) -> str | None:
        """Never the human half of the pair, which a generator would copy."""
        humans = (self._corpus.held_out or self._corpus.human)[:MIN_HELD_OUT]
        return closest(document.text, [human.text for human in humans if human.source != document.source])


def _attack_batch(
    name: str,
    rate: float,
    unit: Unit,
    settings: AttackSettings,
    seed: int,
    mark: Mark | None,
    _: tuple[str, ...],
    items: Sequence[_Item],
) -> list[tuple[str, float | None]]:
    attack, generator = load_attack(name, unit, settings), None
    if mark:
        watermark = load_watermark(mark.scheme, Key(mark.secret), model=attack.model(GENERATOR))
        generator = watermark.marking(load(generation.Generator, attack, GENERATOR))
    samples = [Sample(text, prompt, generator, example) for text, prompt, example in items]
    # Seeded by the text, so that a sample meets the same edits whatever else is in the run.
    attacked = attack.many(samples, rate, [Random(f"{seed} {sample.text}") for sample in samples])
    return [(result.text, result.carried_out) for result in attacked]
