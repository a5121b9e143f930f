"""The default pairs: human news, against a model's continuations of its first tokens."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from hashlib import sha256
from random import Random
from statistics import fmean

import orjson

from untamper import generation
from untamper.attacks.afresh import whole_words
from untamper.bench.corpus import human_news
from untamper.bench.documents import Corpus, Document, equalize_whitespace, split_sources
from untamper.bench.fingerprints import fingerprints
from untamper.bench.progress import Progress, in_batches
from untamper.bench.work import Work
from untamper.errors import UntamperError
from untamper.files.cache import cache_folder
from untamper.files.writing import write_whole

_BATCH = 64
_LARGEST_RUN_SPARED = 100
_MAX_REPEATED_4GRAMS = 0.2


@dataclass(frozen=True)
class Recipe:
    generator: str = "openai-community/gpt2"
    temperature: float = 0.8
    top_p: float = 0.96
    prompt_tokens: int = 20
    tokens: int = 120


def news_pairs(recipe: Recipe, limit: int, seed: int, progress: Progress, work: Work | None = None) -> Corpus:
    """A run with a lower limit has the first of these pairs and of these held-out texts."""
    articles = _articles(recipe)
    measured, held_out = split_sources(articles, limit, seed)
    corpus = _paired([articles[source] for source in measured], recipe, seed, progress, work)
    corpus.held_out = [articles[source] for source in reversed(held_out)]
    return corpus


def spare_pairs(recipe: Recipe, limit: int | None, seed: int, progress: Progress) -> Corpus:
    """Pairs to train on, which no run of up to 100 pairs with this seed measures or holds out."""
    articles = _articles(recipe)
    used = {source for part in split_sources(articles, _LARGEST_RUN_SPARED, seed) for source in part}
    spare = [article for source, article in articles.items() if source not in used]
    return _paired(spare[:limit], recipe, seed, progress, None)


def _paired(human: list[Document], recipe: Recipe, seed: int, progress: Progress, work: Work | None) -> Corpus:
    generator = _generator(recipe.generator)
    texts = _continue([article.prompt or "" for article in human], recipe, seed, progress, work)
    machine = [
        article._replace(
            id=f"{article.source}-machine", text=whole_words(generator, equalize_whitespace(text), recipe.tokens)
        )
        for article, text in zip(human, texts, strict=True)
    ]
    repeated = fmean(repeated_4grams(document.text) for document in machine)
    if repeated >= _MAX_REPEATED_4GRAMS:
        raise UntamperError(f"{repeated:.0%} of the generated 4-grams are repeats: raise --temperature")
    description = {**asdict(recipe), "repeated_4grams": repeated}
    return Corpus(human, machine, [], description=description)


def repeated_4grams(text: str) -> float:
    """Welleck et al.'s seq-rep-4, over words."""
    words = text.split()
    grams = [tuple(words[start : start + 4]) for start in range(len(words) - 3)]
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _articles(recipe: Recipe) -> dict[str, Document]:
    """Those that are long enough, cut to length, by source. The corpus holds some articles twice."""
    generator = _generator(recipe.generator)
    by_prompt: dict[str, Document] = {}
    for number, article in enumerate(map(equalize_whitespace, human_news())):
        text, prompt = (whole_words(generator, article, tokens) for tokens in (recipe.tokens, recipe.prompt_tokens))
        if text != article:
            by_prompt.setdefault(prompt, Document(f"news-{number}-human", f"news-{number}", text, prompt))
    return {article.source: article for article in by_prompt.values()}


def _continue(prompts: list[str], recipe: Recipe, seed: int, progress: Progress, work: Work | None) -> list[str]:
    """Each prompt with its continuation, from the cache that all runs share where it is there."""
    settings = [recipe, seed, *fingerprints(recipe.generator)]
    key, folder = orjson.dumps(settings), cache_folder() / "generations"
    files = {prompt: folder / f"{sha256(key + prompt.encode()).hexdigest()}.txt" for prompt in prompts}
    missing = [prompt for prompt, path in files.items() if not path.exists()]
    if work:
        texts = work.map("Generating", _generate, (recipe, seed, settings[2:]), missing, _BATCH)
    else:
        batches = in_batches(missing, _BATCH, "Generating", progress)
        texts = [text for batch in batches for text in _generate(recipe, seed, (), batch)]
    for prompt, text in zip(missing, texts, strict=True):
        write_whole(files[prompt], (prompt + text).encode())
    return [files[prompt].read_bytes().decode() for prompt in prompts]


def _generate(recipe: Recipe, seed: int, _: object, prompts: Sequence[str]) -> list[str]:
    # Equalizing takes out the line breaks, so a few spare tokens keep both classes at one length.
    tokens = recipe.tokens - recipe.prompt_tokens + recipe.tokens // 10
    streams = [Random(f"{seed} {prompt}") for prompt in prompts]
    generator = _generator(recipe.generator)
    return generator.generate(prompts, streams, tokens, temperature=recipe.temperature, top_p=recipe.top_p)


@cache
def _generator(name: str) -> "generation.Generator":
    return generation.Generator(name)
