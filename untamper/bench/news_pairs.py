"""The default pairs: human news, against a model's continuations of its first tokens."""

from dataclasses import asdict, dataclass
from hashlib import sha256
from random import Random
from statistics import fmean

import orjson

from untamper import generation
from untamper.bench.corpus import human_news
from untamper.bench.documents import Corpus, Document, equalize_whitespace, from_sources, split_sources
from untamper.bench.progress import Progress, in_batches
from untamper.errors import UntamperError
from untamper.files.cache import cache_folder
from untamper.files.writing import write_whole

_BATCH = 64
_MAX_REPEATED_4GRAMS = 0.2


@dataclass(frozen=True)
class Recipe:
    generator: str = "openai-community/gpt2"
    temperature: float = 0.8
    top_p: float = 0.96
    prompt_tokens: int = 20
    tokens: int = 120


def news_pairs(recipe: Recipe, limit: int, seed: int, progress: Progress) -> Corpus:
    generator = generation.Generator(recipe.generator)
    articles = _articles(generator, recipe)
    measured, held_out = split_sources((article.source for article in articles), limit, seed)
    human = from_sources(articles, measured)
    texts = _continue(generator, [article.prompt or "" for article in human], recipe, seed, progress)
    machine = [
        article._replace(id=f"{article.source}-machine", text=_cut(generator, equalize_whitespace(text), recipe.tokens))
        for article, text in zip(human, texts, strict=True)
    ]
    repeated = fmean(repeated_4grams(document.text) for document in machine)
    if repeated >= _MAX_REPEATED_4GRAMS:
        raise UntamperError(f"{repeated:.0%} of the generated 4-grams are repeats: raise --temperature")
    description = {**asdict(recipe), "repeated_4grams": repeated}
    return Corpus(human, machine, from_sources(articles, held_out), description=description)


def repeated_4grams(text: str) -> float:
    """Welleck et al.'s seq-rep-4, over words."""
    words = text.split()
    grams = [tuple(words[start : start + 4]) for start in range(len(words) - 3)]
    return 1 - len(set(grams)) / len(grams) if grams else 0.0


def _articles(generator: "generation.Generator", recipe: Recipe) -> list[Document]:
    """Those that are long enough, cut to length. The corpus holds some articles twice."""
    by_prompt: dict[str, Document] = {}
    for number, article in enumerate(map(equalize_whitespace, human_news())):
        text, prompt = (_cut(generator, article, tokens) for tokens in (recipe.tokens, recipe.prompt_tokens))
        if text != article:
            by_prompt.setdefault(prompt, Document(f"news-{number}-human", f"news-{number}", text, prompt))
    return list(by_prompt.values())


def _cut(generator: "generation.Generator", text: str, tokens: int) -> str:
    """The whole words within the first tokens. Half a word would pass for a typo."""
    head = generator.first_tokens(text, tokens)
    return head if text[len(head) : len(head) + 1] in ("", " ") else head.rpartition(" ")[0] or head


def _continue(
    generator: "generation.Generator", prompts: list[str], recipe: Recipe, seed: int, progress: Progress
) -> list[str]:
    """Each prompt with its continuation, from the cache where it is there."""
    key = orjson.dumps([recipe, seed])
    folder = cache_folder() / "generations"
    files = {prompt: folder / f"{sha256(key + prompt.encode()).hexdigest()}.txt" for prompt in prompts}
    # Equalizing takes out the line breaks, so a few spare tokens keep both classes at one length.
    new_tokens = recipe.tokens - recipe.prompt_tokens + recipe.tokens // 10
    missing = [prompt for prompt, path in files.items() if not path.exists()]
    for batch in in_batches(missing, _BATCH, "Generating", progress):
        streams = [Random(f"{seed} {prompt}") for prompt in batch]
        texts = generator.generate(batch, streams, new_tokens, temperature=recipe.temperature, top_p=recipe.top_p)
        for prompt, text in zip(batch, texts, strict=True):
            write_whole(files[prompt], (prompt + text).encode())
    return [files[prompt].read_bytes().decode() for prompt in prompts]
