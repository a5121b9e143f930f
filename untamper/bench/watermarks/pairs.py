"""Marked texts for `untamper watermark generate`, in the form that `--data` reads."""

from collections.abc import Iterator, Sequence
from random import Random

from untamper.bench.documents import equalize_whitespace
from untamper.bench.news_pairs import Recipe
from untamper.bench.progress import Progress, in_batches
from untamper.bench.watermarks.human import Article, load_generator
from untamper.watermarks import Watermark

_BATCH = 64


def marked_texts(
    prompts: Sequence[str],
    watermarks: Sequence[Watermark],
    recipe: Recipe,
    precision: str,
    seed: int,
    progress: Progress,
) -> Iterator[str]:
    """What follows each prompt, with every one of the marks on it."""
    generator = load_generator(recipe.generator, precision)
    for watermark in watermarks:
        generator = watermark.marking(generator)
    for batch in in_batches(list(enumerate(prompts)), _BATCH, "Generating", progress):
        asked, streams = [prompt for _, prompt in batch], [Random(f"{seed} {n} {prompt}") for n, prompt in batch]
        yield from generator.generate(asked, streams, recipe.tokens, temperature=recipe.temperature, top_p=recipe.top_p)


def as_pair(article: Article, marked: str) -> dict[str, str]:
    """Neither text includes the prompt."""
    return {
        "pair": article.source,
        "prompt": article.prompt,
        "human": article.text,
        "machine": equalize_whitespace(marked),
    }
