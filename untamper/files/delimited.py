"""CSV and TSV. A changed cell is replaced where it stands, so that every other byte stays."""

import csv
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import StringIO, TextIOWrapper
from itertools import chain, islice
from typing import BinaryIO, NamedTuple

from untamper.errors import UntamperError
from untamper.files.columns import plain_name
from untamper.files.records import LONGEST_RECORD, Changes, Chunk, Record, Verbatim, not_utf8
from untamper.files.spreadsheet import cleaned_cell
from untamper.text.edits import Edit, apply_edits

HEADER_WITHIN = 30  # Lines.
_SEPARATORS = ",;\t|"


class Header(NamedTuple):
    line: int  # Counted from 0.
    separator: str
    names: list[str]


class _Row(NamedTuple):
    line: int
    source: str
    cells: list[str]
    has_quoting: bool = True


@dataclass
class Delimited(Chunk):
    line: int
    content: str
    header: Header

    @cached_property
    def _rows(self) -> list[_Row]:
        return list(_read_rows(StringIO(self.content, newline=""), self.file, self.line, self.header))

    def records(self) -> Sequence[Record]:
        return [self._record(row) for row in self._rows if any(map(str.strip, row.cells))]

    def rewritten(self, changes: Changes) -> bytes:
        if not changes:
            return self.content.encode()
        rows = (self._changed(row, changes[row.line]) if row.line in changes else row.source for row in self._rows)
        return "".join(rows).encode()

    def _record(self, row: _Row) -> Record:
        names = self.header.names
        record = Record(self.file, row.line, dict(zip(names, row.cells, strict=False)))
        if any(map(str.strip, chain(names[len(row.cells) :], row.cells[len(names) :]))):
            cause = f"{len(row.cells)} cells, where the header has {len(names)}"
            raise record.error(f"{cause}; a cell that holds a separator or a line break must be in quotes")
        return record

    def _changed(self, row: _Row, values: Mapping[str, str]) -> str:
        edits, start = [], 0
        for name, cell in zip(self.header.names, row.cells, strict=False):
            is_quoted = row.has_quoting and row.source.startswith('"', start)
            end = start + len(_quoted(cell) if is_quoted else cell)
            if name in values:
                new = cleaned_cell(cell, values[name])
                # An empty cell is quoted too, or a row that holds no other would vanish.
                needs_quotes = not new or re.search(f'^"|[\r\n{self.header.separator}]', new)
                edits.append(Edit(start, end, _quoted(new) if row.has_quoting and (is_quoted or needs_quotes) else new))
            start = end + 1
        return apply_edits(row.source, edits)


def read_delimited(stream: BinaryIO, file: str, size: int, wanted: Collection[str], usual: str) -> Iterator[Chunk]:
    """Yields nothing unless there is a header with one of the `wanted` names. `usual` is the likeliest separator."""
    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    lines = _read_lines(stream, file)
    head = list(islice(lines, HEADER_WITHIN))
    if not (header := find_header(head, wanted, usual)):
        return
    mark = "\ufeff" * head[0].startswith("\ufeff")  # Excel needs it back.
    head[0] = head[0].removeprefix(mark)
    rows = _read_rows(chain(head[header.line :], lines), file, header.line + 1, header)
    opening = "".join([mark, *head[: header.line], next(rows).source]).encode()
    yield Verbatim(file, len(opening), opening)
    for first in rows:
        sources, length = [first.source], len(first.source)
        while length < size and (row := next(rows, None)):
            sources.append(row.source)
            length += len(row.source)
        yield Delimited(file, length, first.line, "".join(sources), header)


def find_header(lines: Sequence[str], wanted: Collection[str], usual: str = ",") -> Header | None:
    """The first row of several cells with a wanted name. A lone cell may be a title, so it is a last resort."""
    found = []
    for line in range(len(lines)):
        for separator in _SEPARATORS:
            reader = csv.reader([lines[line].removeprefix("\ufeff"), *lines[line + 1 :]], delimiter=separator)
            names = next(reader)
            if any(plain_name(name) in wanted for name in names):
                too_wide = sum(len(cells) > len(names) for cells in reader)
                is_lone = sum(map(bool, map(str.strip, names))) == 1
                found.append(((is_lone, line, too_wide, separator != usual), Header(line, separator, _distinct(names))))
    return min(found)[1] if found else None


def _distinct(names: list[str]) -> list[str]:
    """A repeated name gains a space, which keeps its column and lets the search for it see both."""
    return [name + " " * names[:place].count(name) for place, name in enumerate(names)]


def _read_lines(stream: BinaryIO, file: str) -> Iterator[str]:
    decoded = TextIOWrapper(stream, "utf-8", newline="")
    number = 1
    try:
        while line := decoded.readline(LONGEST_RECORD):
            if len(line) == LONGEST_RECORD:
                raise UntamperError(f"{file}, line {number}: the line is longer than {LONGEST_RECORD >> 20} MiB")
            yield line
            number += 1
    except UnicodeDecodeError as error:
        raise not_utf8(file, error, number) from None


def _read_rows(lines: Iterable[str], file: str, line: int, header: Header) -> Iterator[_Row]:
    taken: list[str] = []

    def take() -> Iterator[str]:
        for source in lines:
            taken.append(source)
            yield source

    csv.field_size_limit(max(csv.field_size_limit(), LONGEST_RECORD))
    reader = csv.reader(take(), delimiter=header.separator, strict=True)
    while True:
        try:
            cells, has_quoting = next(reader), True
        except StopIteration:
            return
        except csv.Error as error:
            # Many TSV files quote nothing, so a text that opens with a quotation is just that.
            cells, has_quoting = taken[0].rstrip("\r\n").split("\t"), False
            if header.separator != "\t" or len(taken) > 1 or len(cells) != len(header.names):
                raise UntamperError(f"{file}, line {line}: a cell's quotes do not close properly ({error})") from None
        yield _Row(line, "".join(taken), cells, has_quoting)
        line += len(taken)
        taken.clear()


def _quoted(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'
