"""Reads UTF-8 text and JSON Lines."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson

from untamper.errors import UntamperError


def read_text(path: Path | None) -> str:
    """A file's text with its line ends as they are. No path, or `-`, means standard input."""
    from_stdin = path is None or str(path) == "-"
    data = sys.stdin.buffer.read() if path is None or from_stdin else path.read_bytes()
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        name = "standard input" if from_stdin else path
        raise UntamperError(f"{name} is not UTF-8 (byte {error.start}): save it as UTF-8") from None


def read_jsonl(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object in a JSON Lines file, with its line number. Blank lines are passed over."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            record = orjson.loads(line)
        except orjson.JSONDecodeError as error:
            raise UntamperError(f"{path}, line {number}: malformed JSON ({error.msg})") from None
        if not isinstance(record, dict):
            raise UntamperError(f"{path}, line {number}: expected one JSON object on each line")
        yield number, record
