"""Reports how far a long step has come."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

# Called with a step's name, the items done and the items in all.
Progress = Callable[[str, int, int], None]


def silent(step: str, done: int, total: int) -> None:
    pass


def in_batches(items: Sequence[T], size: int, step: str, progress: Progress) -> Iterator[Sequence[T]]:
    for start in range(0, len(items), size):
        progress(step, start, len(items))
        yield items[start : start + size]
        progress(step, min(start + size, len(items)), len(items))
