"""Scores each case's texts behind each defense."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from untamper.bench.watermarks.marks import Mark
from untamper.bench.watermarks.plan import CLEAN, HUMAN, Case, Settings, translates
from untamper.bench.watermarks.steps import Steps
from untamper.bench.watermarks.texts import Texts, together
from untamper.defenses import clean_many
from untamper.detectors.back_translation import Calibration, in_each_language
from untamper.detectors.records import Records

Scores = list[float | None]
Reader = Callable[[str, Sequence[str]], Scores]  # Takes a scheme and texts.
Groups = Mapping[tuple[Case, str], Sequence[str]]


class Scored(NamedTuple):
    """A score for each article: first those of the test split, and then those of the validation split."""

    human: Scores
    machine: Scores


class Defender:
    def __init__(self, texts: Texts, marks: Mapping[str, Mark], records: list[str], settings: Settings, steps: Steps):
        self._texts, self._marks, self._records, self._settings, self._steps = texts, marks, records, settings, steps
        self._likenesses: dict[str, float] = {}

    def scores(self, defense: str) -> dict[tuple[Case, str], Scored]:
        """For each case in which the defense is tried, and each scheme. Both classes go through the defense."""
        cases = [case for case in self._settings.cases if defense in self._settings.defenses_of(case)]
        if not cases:
            return {}
        groups = {(case, writer): texts for case in cases for writer, texts in self._texts.attacked[case].items()}
        if defense == "unicode":
            groups = together(lambda texts: [result.text for result in clean_many(texts, defense)], groups)
        read = {"length-aware": self._surprise, "retrieval": self._retrieve}.get(defense.rpartition("+")[2], self._z)
        if translates(defense):
            by_scheme = self._back_translate(groups, read)
        else:
            by_scheme = {name: together(partial(read, name), _read_by(name, groups)) for name in self._marks}
        return {
            (case, name): Scored(found[case, HUMAN], found[case, name])
            for case in cases
            for name, found in by_scheme.items()
        }

    def _z(self, scheme: str, texts: Sequence[str]) -> Scores:
        return [evidence.z for evidence in self._steps.read(self._marks[scheme], texts)]

    def _surprise(self, scheme: str, texts: Sequence[str]) -> Scores:
        return [evidence.surprise for evidence in self._steps.read(self._marks[scheme], texts)]

    def _retrieve(self, _: str, texts: Sequence[str]) -> Scores:
        """A likeness does not depend on the scheme, and every scheme asks about the same human texts."""
        new = [text for text in dict.fromkeys(texts) if text not in self._likenesses]
        self._likenesses.update(zip(new, map(self._store.likeness, new, self._steps.embed(new)), strict=True))
        return [self._likenesses[text] for text in texts]

    @cached_property
    def _store(self) -> Records:
        return Records(self._records, self._steps.embed(self._records))

    def _back_translate(self, groups: Groups, read: Reader) -> dict[str, dict[tuple[Case, str], Scores]]:
        """Calibrated on the validation split's unattacked human texts, since a reader does not know the attack."""
        honest = self._texts.attacked[CLEAN][HUMAN][self._settings.limit :]
        languages, translate = self._settings.searched_languages, self._steps.translate
        versions = together(
            lambda texts: list(zip(*in_each_language(texts, languages, translate), strict=True)),
            {**groups, (CLEAN, HUMAN): honest},
        )
        of_honest = versions.pop((CLEAN, HUMAN))

        def search(scheme: str, of_texts: list[tuple[str, ...]]) -> Scores:
            human, found = ([read(scheme, v) for v in zip(*rows, strict=True)] for rows in (of_honest, of_texts))
            return Calibration(human).scores(found)

        return {name: together(partial(search, name), _read_by(name, versions)) for name in self._marks}


def _read_by(scheme: str, groups: Mapping[tuple[Case, str], Sequence]) -> dict[tuple[Case, str], Sequence]:
    return {(case, writer): texts for (case, writer), texts in groups.items() if writer in (HUMAN, scheme)}
