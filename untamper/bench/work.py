"""Runs a study's slow steps in batches, and keeps each finished batch so that a killed run resumes."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar

import orjson

from untamper.bench.progress import Progress
from untamper.bench.results import TIMED_ONLY, versions
from untamper.errors import UntamperError
from untamper.jobs import Pool, open_pool

T = TypeVar("T")


class Work:
    def __init__(self, database: sqlite3.Connection, pool: Pool, progress: Progress) -> None:
        self._database, self._pool, self._progress = database, pool, progress
        self._versions = {name: found for name, found in versions().items() if name not in TIMED_ONLY}

    def map(
        self, step: str, function: Callable[..., Sequence[Any]], settings: Sequence[Any], items: Sequence[T], size: int
    ) -> list[Any]:
        """The result of `function(*settings, batch)` for each item, as it reads back from JSON.

        A result is kept under a hash of the versions, the function's name, the settings and the item, so those must
        hold all that it depends on. Each distinct item is worked on once. On Ray, `function` runs in other processes.
        """
        keys = self._keys(function, settings, items)
        missing = self._missing(keys, items)
        batches = [list(missing)[start : start + size] for start in range(0, len(missing), size)]
        results = self._pool.map(partial(function, *settings), ([missing[key] for key in batch] for batch in batches))
        if missing:
            self._progress(step, 0, len(missing))
        for number, (batch, found) in enumerate(zip(batches, results, strict=True), start=1):
            with self._database:
                rows = zip(batch, map(_encode, found), strict=True)
                self._database.executemany("REPLACE INTO results VALUES (?, ?)", rows)
            self._progress(step, min(number * size, len(missing)), len(missing))
        return [orjson.loads(self._find(key)) for key in keys]

    def _keys(self, function: Callable[..., Any], settings: Sequence[Any], items: Sequence[Any]) -> list[bytes]:
        prefix = _encode([self._versions, function.__module__, function.__qualname__, settings])
        return [sha256(prefix + _encode(item)).digest() for item in items]

    def _missing(self, keys: list[bytes], items: Sequence[T]) -> dict[bytes, T]:
        return {key: item for key, item in zip(keys, items, strict=True) if not self._find(key)}

    def _find(self, key: bytes) -> bytes:
        row = self._database.execute("SELECT result FROM results WHERE key = ?", (key,)).fetchone()
        return row[0] if row else b""


@contextmanager
def open_work(out: Path, progress: Progress, ray: str | None = None) -> Iterator[Work]:
    """Results hold texts, so they stay in the run's own folder. Locally, one process's models use every core."""
    path = out / "work.sqlite"
    out.mkdir(parents=True, exist_ok=True)
    try:
        with open_pool(ray=ray, uses_model=True) as pool, closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS results (key BLOB PRIMARY KEY, result BLOB)")
            yield Work(database, pool, progress)
    except sqlite3.Error as error:
        raise UntamperError(f"cannot keep finished work in {path}: {error}") from None


def _encode(value: Any) -> bytes:
    return orjson.dumps(value, default=_plain, option=orjson.OPT_SERIALIZE_NUMPY)


def _plain(value: Any) -> Any:
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, tuple):  # orjson takes plain tuples alone.
        return list(value)
    raise TypeError
