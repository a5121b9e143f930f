"""Reads a whole UTF-8 text."""

import sys
from pathlib import Path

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
