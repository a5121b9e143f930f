"""The texts on which one attack, at one rate, is measured."""

from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from untamper.attacks import Sample, load_attack
from untamper.bench.defenses.plan import Grid, Settings
from untamper.bench.documents import Corpus, Document
from untamper.errors import UntamperError


class Trial(NamedTuple):
    attack: str
    rate: float | None
    human: Sequence[Document]
    machine: Sequence[Document]
    attacked_machine: Sequence[Document]
    attacked_human: Sequence[Document]
    held_out: Sequence[Document]

    @property
    def measured(self) -> list[Document]:
        """The documents that defenses are applied to."""
        return [*self.human, *self.machine, *self.attacked_machine, *self.attacked_human]


def make_trials(grid: Grid, corpus: Corpus, settings: Settings) -> list[Trial]:
    return [
        _arrived(grid.attack, corpus) if rate is None else _attacked(grid, rate, corpus, settings)
        for rate in grid.rates
    ]


def _attacked(grid: Grid, rate: float, corpus: Corpus, settings: Settings) -> Trial:
    if not corpus.machine:
        raise UntamperError(f"the data has no unattacked machine text to apply {grid.attack!r} to")
    attack = load_attack(grid.attack, settings.unit)

    def apply(document: Document) -> Document:
        # Seeded by the text, so that a sample meets the same edits whatever else is in the run.
        rng = Random(f"{settings.seed} {document.text}")
        text = attack(Sample(document.text, document.prompt), rate, rng).text
        return document._replace(text=text, original=document.text)

    machine = list(map(apply, corpus.machine))
    if grid.study != "defenses":  # The studies of the patch compare AUROC alone, and DetectGPT is slow.
        return Trial(grid.attack, rate, corpus.human, corpus.machine, machine, [], [])
    human = list(map(apply, corpus.human))
    return Trial(grid.attack, rate, corpus.human, corpus.machine, machine, human, corpus.held_out)


def _arrived(attack: str, corpus: Corpus) -> Trial:
    attacked = corpus.attacked[attack]
    originals = [
        Document(f"{document.id}-original", document.source, document.original)
        for document in attacked
        if document.original
    ]
    return Trial(attack, None, corpus.human, originals or corpus.machine, attacked, [], corpus.held_out)
