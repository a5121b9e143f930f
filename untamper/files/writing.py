"""Writes files so that they appear whole or not at all."""

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Self


class Outputs:
    """Files are written under hidden names, and all take their own once the block ends without an error."""

    def __init__(self) -> None:
        self._partials: dict[Path, Path] = {}
        self._stdout = sys.stdout  # Before a library redirects it.

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            for path, partial in self._partials.items() if failure is None else ():
                partial.replace(path)
        finally:
            for partial in self._partials.values():
                partial.unlink(missing_ok=True)

    @contextmanager
    def open(self, path: Path | None) -> Iterator[BinaryIO]:
        """None is standard output."""
        if path is None:
            yield self._stdout.buffer
            self._stdout.flush()
        elif path.exists() and not path.is_file():  # Renaming over a pipe or a device would replace it.
            with path.open("wb") as file:
                yield file
        else:
            path = path.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            partial = self._partials[path] = path.with_name(f".{path.name[:200]}.{os.getpid()}.partial")
            with partial.open("wb") as file:
                if path.exists():
                    shutil.copymode(path, partial)
                yield file


def write_whole(path: Path, data: bytes) -> None:
    with Outputs() as outputs, outputs.open(path) as file:
        file.write(data)
