"""X-SIR's clusters: tokens that translate each other, and so share a colour."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from untamper.errors import UntamperError
from untamper.files.reading import read_text
from untamper.watermarks.vocabulary import Vocabulary

_LARGEST = 250
_LEAST_COSINE = 0.8
_NEIGHBOURS = 3
_ROWS_AT_ONCE = 512

Link = tuple[str, str]


def dictionary_links(path: Path) -> list[Link]:
    """Each line has a word and its translations, divided by tabs or else by spaces, as in MUSE's dictionaries."""
    links: list[Link] = []
    for number, line in enumerate(read_text(path).casefold().splitlines(), start=1):
        words = [word.strip() for word in line.split("\t" if "\t" in line else None) if word.strip()]
        if len(words) == 1:
            raise UntamperError(f"{path}, line {number}: expected a word and its translation")
        links += [(words[0], other) for other in words[1:]]
    if not links:
        raise UntamperError(f"the dictionary {path} is empty")
    return links


def embedding_links(vocabulary: Vocabulary, embed: Callable[[Sequence[str]], NDArray[np.float32]]) -> list[Link]:
    """Words that are among each other's nearest. A word's later pieces have no meaning to compare."""
    usable = np.flatnonzero(vocabulary.is_telling).tolist()
    pairs = ((vocabulary.words[token], vocabulary.starts_word[token]) for token in usable)
    words = sorted({word for word, starts in pairs if word.isalpha() and (starts or not word.isascii())})
    vectors = embed(words)
    nearest: set[tuple[int, int]] = set()
    for start in range(0, len(words), _ROWS_AT_ONCE):
        for place, cosines in enumerate(vectors[start : start + _ROWS_AT_ONCE] @ vectors.T, start=start):
            close = np.flatnonzero(cosines >= _LEAST_COSINE)
            nearest.update((place, other) for other in close[np.argsort(-cosines[close])[: _NEIGHBOURS + 1]].tolist())
    return [(words[one], words[other]) for one, other in sorted(nearest) if one < other and (other, one) in nearest]


def cluster(words: Sequence[str], links: Iterable[Link]) -> NDArray[np.int32]:
    """For each token, the first token of its cluster. Tokens that differ in case or spacing alone are one word."""
    groups = {word: min(group) for group in _groups(nx.Graph(list(links))) for word in group}
    first: dict[str, int] = {}
    return np.array([first.setdefault(groups.get(word, word), token) for token, word in enumerate(words)], np.int32)


def _groups(graph: nx.Graph) -> Iterator[set[str]]:
    for component in nx.connected_components(graph):
        if len(component) <= _LARGEST:
            yield component
            continue
        # Rebuilt in order, since a subgraph's order follows the hashes of strings, which differ between processes.
        part = nx.Graph(sorted(map(sorted, graph.subgraph(component).edges)))
        communities = nx.community.louvain_communities(part, seed=0)
        for community in communities:
            yield from _groups(part.subgraph(community)) if len(communities) > 1 else [community]
