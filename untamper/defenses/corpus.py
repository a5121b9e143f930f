"""Cleans users' files."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from untamper.defenses.pipeline import clean_many
from untamper.defenses.registry import load_defenses
from untamper.defenses.result import CleanResult
from untamper.files.columns import record_id, text_columns
from untamper.files.json_source import json_bytes
from untamper.files.plain import Plain
from untamper.files.records import Chunk, Record
from untamper.files.writing import Outputs
from untamper.jobs.corpus import CorpusJob

_EXPLAINED_CHARACTERS = 1 << 20


class Cell(NamedTuple):
    record: Record
    column: str
    text: str
    result: CleanResult

    @property
    def origin(self) -> dict[str, Any]:
        return {
            "file": self.record.file,
            "line": self.record.number,
            "id": record_id(self.record),
            "column": self.column,
        }


@dataclass(frozen=True)
class Cleaning:
    defenses: str = "standard"
    language: str | None = None

    @property
    def uses_model(self) -> bool:
        return any(defense.uses_model for defense in load_defenses(self.defenses))

    def cells(self, chunk: Chunk, named: Sequence[str]) -> list[Cell]:
        """Each text in the chunk, cleaned. A missing one counts as empty."""
        named = () if isinstance(chunk, Plain) else named
        places = [(record, column) for record in chunk.records() for column in text_columns(record, named)]
        texts = [record.string(column) or "" for record, column in places]
        results = clean_many(texts, self.defenses, self.language)
        return [Cell(*place, text, result) for place, text, result in zip(places, texts, results, strict=True)]


@dataclass
class Tally:
    texts: int = 0
    changed: int = 0
    tampered: int = 0
    only: tuple[str, CleanResult] | None = field(default=None, repr=False)  # If all there was is one plain text.

    def add(self, other: "Tally") -> None:
        self.only = None if self.texts else other.only
        self.texts += other.texts
        self.changed += other.changed
        self.tampered += other.tampered


def rewrite_files(job: CorpusJob, cleaning: Cleaning, outs: Sequence[Path | None]) -> Tally:
    """Write each of the job's files to its place in `outs`, in its own format."""
    tally = Tally()
    work = partial(_rewrite, cleaning, job.layout.text_columns, len(job.files) == 1)
    with Outputs() as outputs, closing(job.run(work, cleaning.uses_model, whole_texts=False)) as results:
        for place, of_file in groupby(results, lambda done: done.file):
            first = next(of_file)
            with outputs.open(outs[place]) as file, first.chunk.writer(file) as write:
                for _, chunk, (rewritten, counted) in chain([first], of_file):
                    write(chunk.rewritten({}) if rewritten is None else rewritten)
                    tally.add(counted)
    return tally


def explain_files(job: CorpusJob, cleaning: Cleaning, out: Path | None) -> None:
    """Write a line of JSON for each text, with its edits and evidence."""
    work = partial(_explain, cleaning, job.layout.text_columns)
    with Outputs() as outputs, outputs.open(out) as file:
        file.writelines(done.result for done in job.run(work, cleaning.uses_model))


def _rewrite(cleaning: Cleaning, named: Sequence[str], is_only_file: bool, chunk: Chunk) -> tuple[Any, Tally]:
    """An unchanged chunk is not sent back."""
    cells = cleaning.cells(chunk, named)
    changes: dict[int, dict[str, str]] = {}
    for record, column, text, result in cells:
        if result.text != text:
            changes.setdefault(record.number, {})[column] = result.text
    tally = Tally(len(cells), sum(map(len, changes.values())), sum(cell.result.tampered for cell in cells))
    if is_only_file and isinstance(chunk, Plain) and len(chunk.text) < _EXPLAINED_CHARACTERS:
        tally.only = chunk.text, cells[0].result
    return chunk.rewritten(changes) if changes else None, tally


def _explain(cleaning: Cleaning, named: Sequence[str], chunk: Chunk) -> bytes:
    def lines() -> Iterator[bytes]:
        for cell in cleaning.cells(chunk, named):
            yield json_bytes(cell.origin | cell.result.as_json()) + b"\n"

    return b"".join(lines())
