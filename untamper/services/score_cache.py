"""Keeps scores that cost money. It holds hashes and numbers, never text."""

import sqlite3
import time
from contextlib import closing
from typing import Any

from untamper.errors import UntamperError
from untamper.files.cache import cache_folder

_DAY = 86_400


class ScoreCache:
    """Scores last for this object's life, and on disk for `days`."""

    def __init__(self, days: int) -> None:
        self._days = days
        self._remembered: dict[bytes, float | None] = {}
        self._path = cache_folder() / "http-scores.sqlite"

    def __contains__(self, key: bytes) -> bool:
        if key not in self._remembered and self._days > 0:
            oldest = time.time() - self._days * _DAY
            self._remembered.update(self._execute("SELECT key, score FROM scores WHERE key=? AND made>?", key, oldest))
        return key in self._remembered

    def __getitem__(self, key: bytes) -> float | None:
        return self._remembered[key]

    def put(self, key: bytes, score: float | None, lasting: bool) -> None:
        self._remembered[key] = score
        if lasting and self._days > 0:
            self._execute("REPLACE INTO scores VALUES (?, ?, ?)", key, score, time.time())

    def _execute(self, statement: str, *values: Any) -> list[Any]:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self._path)) as database, database:
                database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, score REAL, made REAL)")
                return database.execute(statement, values).fetchall()
        except (OSError, sqlite3.Error) as error:
            raise UntamperError(f"cannot use the score cache {self._path}: {error}") from None
