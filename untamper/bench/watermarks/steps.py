"""The study's slow steps. Each is kept as it finishes, and may run on Ray."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random

import numpy as np

from untamper import generation, scoring
from untamper.attacks import AttackSettings, Sample, load_attack
from untamper.attacks.cross_lingual import Cwra
from untamper.bench.documents import equalize_whitespace
from untamper.bench.fingerprints import fingerprints
from untamper.bench.news_pairs import Recipe
from untamper.bench.watermarks.human import load_generator
from untamper.bench.watermarks.marks import Mark, load_mark
from untamper.bench.watermarks.plan import Case, Settings
from untamper.bench.work import Work
from untamper.detectors.records import Vectors, embed_sentences
from untamper.generation.languages import language_name
from untamper.watermarks import Evidence, Key
from untamper.watermarks.sir import MULTILINGUAL_MINILM

WRONG_KEYS = 20

_GENERATED_AT_ONCE = 96
_REWRITTEN_AT_ONCE = 48
_READ_AT_ONCE = 512


class Steps:
    def __init__(self, settings: Settings, work: Work) -> None:
        self._settings, self._work = settings, work
        self._files = fingerprints(*dict(settings.attack_settings.models).values())

    def write(self, mark: Mark | None, prompts: Sequence[str], tokens: int) -> list[str]:
        settings = self._settings
        arguments = mark, replace(settings.recipe, tokens=tokens), settings.precision, settings.seed, self._files
        step = f"Generating with {mark.scheme}" if mark else "Generating records"
        return self._work.map(step, write, arguments, prompts, _GENERATED_AT_ONCE)

    def attack(self, case: Case, texts: Sequence[str]) -> list[str]:
        arguments = case.name, self._settings.attack_settings, self._settings.seed, self._files
        return self._work.map(f"Attacking: {case.name}", _attack, arguments, texts, _REWRITTEN_AT_ONCE)

    def answer_in_pivot(self, mark: Mark, pivot: str, prompts: Sequence[str], texts: Sequence[str]) -> list[str]:
        arguments = mark, pivot, self._settings.attack_settings, self._settings.seed, self._files
        step, items = f"Generating in {language_name(pivot)} with {mark.scheme}", list(zip(texts, prompts, strict=True))
        return self._work.map(step, _answer_in_pivot, arguments, items, _GENERATED_AT_ONCE)

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        arguments = self._settings.translator, self._settings.precision, source, target, self._files
        step = f"Translating {language_name(source)} to {language_name(target)}"
        return self._work.map(step, _translate, arguments, texts, _REWRITTEN_AT_ONCE)

    def read(self, mark: Mark, texts: Sequence[str]) -> list[Evidence]:
        return [
            Evidence(*found) for found in self._work.map(f"Reading {mark.scheme}", _read, [mark], texts, _READ_AT_ONCE)
        ]

    def read_with_wrong_keys(self, mark: Mark, texts: Sequence[str]) -> list[list[Evidence]]:
        """For each key, the evidence in each text."""
        found = self._work.map(f"Reading {mark.scheme} with wrong keys", _read_wrongly, [mark], texts, _READ_AT_ONCE)
        return [[Evidence(*of_text) for of_text in of_key] for of_key in zip(*found, strict=True)]

    def embed(self, texts: Sequence[str]) -> list[Vectors]:
        found = self._work.map("Embedding", _embed, [self._settings.precision], texts, _READ_AT_ONCE)
        return [np.frombuffer(b64decode(data), "<f2").reshape(count, -1).astype(np.float32) for count, data in found]


def write(mark: Mark | None, recipe: Recipe, precision: str, seed: int, _: object, prompts: Sequence[str]) -> list[str]:
    """What follows each prompt, on one line as the human texts are."""
    generator = load_generator(recipe.generator, precision)
    generator = load_mark(mark).marking(generator) if mark else generator
    streams = [Random(f"{seed} {mark and mark.scheme} {prompt}") for prompt in prompts]
    texts = generator.generate(prompts, streams, recipe.tokens, temperature=recipe.temperature, top_p=recipe.top_p)
    return list(map(equalize_whitespace, texts))


def _attack(name: str, settings: AttackSettings, seed: int, _: object, texts: Sequence[str]) -> list[str]:
    streams = [Random(f"{seed} {text}") for text in texts]
    return [
        result.text for result in load_attack(name, "characters", settings).many(list(map(Sample, texts)), 1, streams)
    ]


def _answer_in_pivot(
    mark: Mark, pivot: str, settings: AttackSettings, seed: int, _: object, items: Sequence[tuple[str, str]]
) -> list[str]:
    attack = Cwra(pivot)
    attack.settings = settings
    generator = load_mark(mark).marking(load_generator(dict(settings.models)["generator"], settings.precision))
    samples = [Sample(text, prompt, generator) for text, prompt in items]
    return list(map(equalize_whitespace, attack.answers(samples, [Random(f"{seed} {text}") for text, _ in items])))


def _translate(model: str, precision: str, source: str, target: str, _: object, texts: Sequence[str]) -> list[str]:
    return _translator(model, precision).translate(texts, source, target)


def _read(mark: Mark, texts: Sequence[str]) -> list[Evidence]:
    return load_mark(mark).read(texts)


def _read_wrongly(mark: Mark, texts: Sequence[str]) -> list[tuple[Evidence, ...]]:
    keys = [Key(str(number)) for number in Key(mark.secret).numbers("wrong keys", WRONG_KEYS)]
    return list(zip(*load_mark(mark).read_with_keys(texts, keys), strict=True))


def _embed(precision: str, texts: Sequence[str]) -> list[tuple[int, str]]:
    embedded = embed_sentences(_embedder(precision), texts)
    return [(len(vectors), b64encode(vectors.astype("<f2").tobytes()).decode()) for vectors in embedded]


@cache
def _translator(model: str, precision: str) -> "generation.Translator":
    return generation.Translator(model, precision=precision)


@cache
def _embedder(precision: str) -> "scoring.Embedder":
    return scoring.Embedder(MULTILINGUAL_MINILM, precision=precision)
