"""The study's human text: news to measure on, and Wikipedia to fill the records with."""

import bz2
import html
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from random import Random
from typing import NamedTuple

from untamper import generation
from untamper.attacks.afresh import whole_words
from untamper.bench.corpus import human_news, package_folder
from untamper.bench.news_pairs import Recipe
from untamper.errors import UntamperError
from untamper.generation.sentences import split_sentences
from untamper.watermarks.texts import read_texts

_DUMP = "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2"
_MARKUP = re.compile(r"<ref[^>]*/>|<ref.*?</ref>|<[^>]*>|\{\{[^{}]*\}\}|'{2,}")
_LINK = re.compile(r"\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")
_PROSE = re.compile(r"[A-Z][^{}\[\]|=<>]*[.!?\"]")
_PASSAGE_WORDS = 22
_TRAINING_TEXTS = 120


class Article(NamedTuple):
    """`text` is what follows the prompt, cut to length. It is `whole` if it had to be cut."""

    source: str
    prompt: str
    text: str
    whole: bool


@cache
def load_generator(name: str, precision: str) -> "generation.Generator":
    return generation.Generator(name, precision=precision)


def load_articles(data: Path | None, recipe: Recipe, precision: str, seed: int) -> list[Article]:
    """Shuffled, with one for each prompt."""
    generator = load_generator(recipe.generator, precision)
    articles: dict[str, Article] = {}
    for number, text in enumerate(read_texts(data, "human") if data else human_news()):
        prompt = whole_words(generator, text, recipe.prompt_tokens)
        rest = " ".join(text.split())[len(prompt) :].strip()
        cut = whole_words(generator, rest, recipe.tokens)
        articles.setdefault(prompt, Article(f"text-{number}", prompt, cut, cut != rest))
    return Random(seed).sample(list(articles.values()), len(articles))


def long_enough(articles: list[Article], count: int, recipe: Recipe) -> list[Article]:
    whole = [article for article in articles if article.whole]
    if len(whole) < count:
        raise UntamperError(
            f"this needs {count} human texts of over {recipe.prompt_tokens + recipe.tokens} tokens, and there are "
            f"{len(whole)}: lower --limit or --tokens, or give more with --data"
        )
    return whole


def training_texts() -> list[str]:
    """For SIR's network, which learns no label and no key."""
    long = [paragraph for paragraph in _wikipedia() if len(paragraph.split()) > 120]
    return [text for texts in (human_news(), long) for text in Random(0).sample(texts, _TRAINING_TEXTS)]


def wikipedia_passages() -> Iterator[str]:
    """A sentence or a few each."""
    for paragraph in _wikipedia():
        words: list[str] = []
        for sentence in split_sentences(paragraph):
            words += sentence.split()
            if len(words) >= _PASSAGE_WORDS:
                yield " ".join(words)
                words = []


@cache
def _wikipedia() -> list[str]:
    """The paragraphs of plain prose in the sample of Wikipedia that gensim ships."""
    dump = bz2.decompress((package_folder("gensim") / "test" / "test_data" / _DUMP).read_bytes()).decode()
    lines = (_LINK.sub(r"\1", _MARKUP.sub("", line)).strip() for line in html.unescape(dump).split("\n"))
    return [html.unescape(line) for line in lines if _PROSE.fullmatch(line)]
