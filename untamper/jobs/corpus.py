"""Runs a function over every chunk of some files, wherever the user chose."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from untamper.files.records import Chunk
from untamper.files.sources import Layout, read_chunks, total_size
from untamper.jobs.pools import open_pool, usable_cores

R = TypeVar("R")

# Chunks take a second or so at most, which keeps the workers even and the progress bar moving.
_CHUNK_BYTES, _MODEL_CHUNK_BYTES = 1 << 20, 24 << 10
_WORTH_PROCESSES = 4 << 20  # Bytes. Starting them takes half a second.


class Done(NamedTuple, Generic[R]):
    file: int  # Its place among the files.
    chunk: Chunk
    result: R


@dataclass(frozen=True)
class CorpusJob:
    """With no `workers`, a large input gets a process for each core, unless a model will use them all anyway."""

    files: Sequence[Path | None]
    layout: Layout
    workers: int | None = None
    ray: str | None = None
    progress: Callable[[int, int], None] = lambda done, total: None  # In bytes. A pipe's total is 0.

    def run(
        self, work: Callable[[Chunk], R], uses_model: bool, whole_texts: bool = True
    ) -> Generator[Done[R], None, None]:
        size = _MODEL_CHUNK_BYTES if uses_model else _CHUNK_BYTES
        chunks = (
            (place, chunk)
            for place, file in enumerate(self.files)
            for chunk in read_chunks(file, self.layout, size, whole_texts)
        )
        head: list[tuple[int, Chunk]] = []
        seen = 0
        while seen < _WORTH_PROCESSES and (found := next(chunks, None)):
            head.append(found)
            seen += found[1].size
        is_large = seen >= _WORTH_PROCESSES and len(head) > 1
        processes = self.workers or (usable_cores() if is_large and not uses_model else 1)
        sent: deque[tuple[int, Chunk]] = deque()

        def send() -> Iterator[Chunk]:
            for place, chunk in chain(head, chunks):
                sent.append((place, chunk))
                yield chunk

        done, total = 0, total_size(self.files)
        is_slow = is_large or (uses_model and len(head) > 2)
        with open_pool(processes, self.ray, uses_model) as pool:
            for result in pool.map(work, send()):
                place, chunk = sent.popleft()
                if is_slow:
                    self.progress(done, total)
                done += chunk.size
                yield Done(place, chunk, result)
