"""The files that a user's path stands for, and the format of each."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader, BytesIO, RawIOBase
from pathlib import Path
from typing import Any, BinaryIO, Literal

from untamper.errors import UntamperError
from untamper.files.columns import TEXT_NAMES, no_text_column, plain_name
from untamper.files.delimited import HEADER_WITHIN, find_header, read_delimited
from untamper.files.json_lines import read_json_lines
from untamper.files.plain import read_plain
from untamper.files.records import LONGEST_RECORD, Chunk, Record

Format = Literal["text", "jsonl", "csv", "tsv", "parquet"]

FORMATS: dict[str, Format] = {
    ".txt": "text",
    ".md": "text",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
}
_SAVE_AS = dict.fromkeys([".doc", ".docx", ".odt", ".pages", ".pdf", ".rtf"], "plain text")
_SAVE_AS |= dict.fromkeys([".numbers", ".ods", ".xls", ".xlsx"], "CSV")
_HEAD_BYTES = 16 << 10


@dataclass(frozen=True)
class Layout:
    """What the user said of their files. All else is worked out."""

    format: Format | None = None
    text_columns: tuple[str, ...] = ()
    other_header_names: tuple[str, ...] = ()  # A header may have one of these in place of a text column.

    @property
    def header_names(self) -> set[str]:
        usual = [*(name for group in TEXT_NAMES for name in group), *self.other_header_names]
        return set(map(plain_name, self.text_columns or usual))


def find_files(path: Path | None, apart_from: Path | None = None) -> Sequence[Path | None]:
    """A folder stands for the files of known formats beneath it, hidden ones aside. None is standard input."""
    if path is None or str(path) == "-":
        return [None]
    if not path.is_dir():
        path.stat()
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in FORMATS and file.is_file()
        if not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
        if not (apart_from and apart_from.resolve() in file.resolve().parents)
    ]
    if not found:
        raise UntamperError(f"{path} holds no file that ends in {', '.join(FORMATS)}")
    return found


def read_chunks(path: Path | None, layout: Layout, size: int = 1 << 20, whole_texts: bool = True) -> Iterator[Chunk]:
    """At least one chunk. Those of a table hold about `size` bytes."""
    file = "standard input" if path is None else str(path)
    suffix = path.suffix.lower() if path else ""
    if suffix in _SAVE_AS and not layout.format:
        raise UntamperError(f"{file}: {suffix} files cannot be read; save it as {_SAVE_AS[suffix]} in UTF-8")
    with _opened(path) as stream:
        form = layout.format or FORMATS.get(suffix)
        if form is None:
            head = stream.read(_HEAD_BYTES) + stream.readline(LONGEST_RECORD)
            form = _guess_format(head, layout, suffix)
            stream = BufferedReader(_Rejoined(head, stream))
        if form == "text":
            yield from read_plain(stream, file, whole_texts)
        elif form == "jsonl":
            yield from read_json_lines(stream, file, size)
        elif form == "parquet":
            from untamper.files.parquet import read_parquet  # pyarrow is slow to import.

            yield from read_parquet(stream, file, size)
        else:
            chunks = read_delimited(stream, file, size, layout.header_names, "\t" if form == "tsv" else ",")
            if not (first := next(chunks, None)):
                raise no_text_column(f"{file}, in its first {HEADER_WITHIN} lines", layout.text_columns)
            yield first
            yield from chunks


def read_records(paths: Iterable[Path | None], layout: Layout) -> Iterator[Record]:
    for path in paths:
        for file in find_files(path):
            for chunk in read_chunks(file, layout):
                yield from chunk.records()


def total_size(files: Iterable[Path | None]) -> int:
    """Zero for a pipe."""
    return sum(file_status(file).st_size for file in files)


def file_status(file: Path | None) -> os.stat_result:
    return file.stat() if file else os.fstat(0)


@contextmanager
def _opened(path: Path | None) -> Iterator[BinaryIO]:
    if path is None:
        yield sys.stdin.buffer
    else:
        with path.open("rb") as stream:
            yield stream


def _guess_format(head: bytes, layout: Layout, suffix: str) -> Format:
    """For a pipe, or a name that does not tell. Cleaning a table as plain text would miss its escapes."""
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    lines = head.decode("utf-8-sig", "replace").lstrip().splitlines(keepends=True)[:HEADER_WITHIN]
    if suffix == ".json" or (lines and _is_json_object(lines[0])):
        return "jsonl"
    header = find_header(lines, layout.header_names)
    # Prose can hold ", text, " too, but a header's names are short and follow their separators with no space.
    if header and header.names[1:] and all(len(name) < 40 and not name.startswith(" ") for name in header.names):
        return "csv"
    return "csv" if layout.text_columns else "text"


def _is_json_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return line.startswith('{"')


class _Rejoined(RawIOBase):
    """A stream with its head put back, since a pipe cannot be rewound."""

    def __init__(self, head: bytes, rest: Any) -> None:
        self._head, self._rest = BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        return self._head.readinto(buffer) or self._rest.readinto(buffer)
