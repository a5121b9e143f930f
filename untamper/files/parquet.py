"""Parquet, through pyarrow. Columns that are not changed are never converted."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from untamper.errors import UntamperError
from untamper.files.records import Changes, Chunk, Record

_READ_ROWS = 256
_READ_BUFFER = 1 << 20
_ROW_GROUP_BYTES = 32 << 20


@dataclass
class Parquet(Chunk):
    row: int
    table: pa.Table
    compression: str

    def records(self) -> Sequence[Record]:
        names = self.table.column_names
        rows = zip(*map(_values, self.table.columns), strict=True)
        return [Record(self.file, n, dict(zip(names, row, strict=True))) for n, row in enumerate(rows, self.row)]

    def rewritten(self, changes: Changes) -> pa.Table:
        table = self.table
        for name in {name for values in changes.values() for name in values}:
            cells = [changes.get(n, {}).get(name, old) for n, old in enumerate(table[name].to_pylist(), self.row)]
            field = table.field(name)
            table = table.set_column(table.column_names.index(name), field, pa.array(cells, field.type))
        return table

    @contextmanager
    def writer(self, file: BinaryIO) -> Iterator[Callable[[Any], object]]:
        waiting = self.table.schema.empty_table()

        def write(table: pa.Table, least: int = _ROW_GROUP_BYTES) -> None:
            nonlocal waiting
            waiting = pa.concat_tables([waiting, table])
            if waiting.num_rows and waiting.get_total_buffer_size() >= least:
                parquet.write_table(waiting)
                waiting = waiting.schema.empty_table()

        with pq.ParquetWriter(file, self.table.schema, compression=self.compression) as parquet:
            yield write
            write(waiting.schema.empty_table(), 0)


def read_parquet(stream: BinaryIO, file: str, size: int) -> Iterator[Parquet]:
    with ExitStack() as stack:
        if not stream.seekable():  # Parquet's index is at its end.
            spooled = stack.enter_context(TemporaryFile())
            shutil.copyfileobj(stream, spooled)
            stream = spooled
        try:
            yield from _chunks(pq.ParquetFile(stream, buffer_size=_READ_BUFFER, pre_buffer=False), file, size)
        except (pa.ArrowException, OSError) as error:
            raise UntamperError(f"{file} is not readable Parquet: {str(error).splitlines()[0]}") from None


def _chunks(parquet: pq.ParquetFile, file: str, size: int) -> Iterator[Parquet]:
    metadata = parquet.metadata
    if not metadata.num_rows:
        yield Parquet(file, 0, 1, parquet.schema_arrow.empty_table(), "snappy")
        return
    columns = [
        metadata.row_group(g).column(c) for g in range(metadata.num_row_groups) for c in range(metadata.num_columns)
    ]
    stored = sum(column.total_compressed_size for column in columns)
    rows = size * metadata.num_rows // sum(column.total_uncompressed_size for column in columns)
    compression = columns[0].compression.replace("UNCOMPRESSED", "none")
    row = 1
    # Repeated texts are stored once, so the sizes on disk alone could ask for too many rows at a time.
    for batch in parquet.iter_batches(min(max(rows, 1), _READ_ROWS), use_threads=False):
        share = stored * batch.num_rows // metadata.num_rows
        yield Parquet(file, share, row, pa.Table.from_batches([batch], parquet.schema_arrow), compression)
        row += batch.num_rows


def _values(column: pa.ChunkedArray) -> list[Any]:
    """Times and nested values may have no form in Python, and none is a text or a label."""
    if pa.types.is_temporal(column.type) or pa.types.is_nested(column.type):
        return [column.type] * len(column)
    return column.to_pylist()
