"""Where each input's result goes. No input is replaced unless that was asked for."""

import os
from collections.abc import Sequence
from pathlib import Path

from untamper.errors import UntamperError
from untamper.files.sources import FORMATS, file_status


def mirrored(path: Path | None, files: Sequence[Path | None], out: Path | None) -> list[Path | None]:
    """A file for each of `files`, which `path` stands for. None is standard output."""
    if path and path.is_dir():
        if out is None or out.is_file():
            raise UntamperError(f"{path} is a folder: name another folder with --out, or give --in-place or --json")
        return [out / file.relative_to(path) for file in files if file]
    file = files[0]
    if out and file and out.is_dir():
        return [out / file.name]
    formats = [FORMATS.get(given.suffix.lower()) if given else None for given in (file, out)]
    if all(formats) and formats[0] != formats[1]:
        raise UntamperError(f"{out} would hold {formats[0]}, as {file} does: give it the same ending, or add --json")
    return [out]


def check_apart(files: Sequence[Path | None], outs: Sequence[Path | None], advice: str = "") -> None:
    inputs = {_identity(file_status(file)) for file in files}
    for out in outs:
        if out and out.is_file() and _identity(out.stat()) in inputs:
            raise UntamperError(f"{out} is the input: choose another --out{advice}")


def _identity(status: os.stat_result) -> tuple[int, int]:
    return status.st_dev, status.st_ino
