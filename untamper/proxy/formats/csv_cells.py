"""CSV, cell by cell. The csv module cannot say where a cell stands, and would write every other cell afresh."""

import re

from untamper.proxy.formats.reading import Field, Reading
from untamper.services.selector import Path
from untamper.text.edits import Edit, apply_edits

_CELL = re.compile(r'(?:"(?P<quoted>[^"]*(?:""[^"]*)*)"|(?P<bare>[^,\r\n]*))(?P<end>,|\r\n?|\n|\Z)')
_NEEDS_QUOTES = re.compile('[",\r\n]')


class CsvCells:
    """The first row is taken for names. A cell's path is `rows`, its row and its column's name."""

    def __init__(self, source: str, path: Path, reading: Reading, loose: bool) -> None:
        self._cells: list[tuple[re.Match[str], Field]] = []
        names: list[str] = []
        row = column = 0
        for cell in _CELL.finditer(source, source.startswith("\ufeff")):
            text = cell["bare"] if cell["quoted"] is None else cell["quoted"].replace('""', '"')
            if row == 0:
                names.append(text)
                reading.pass_over_name(text)
            elif text:
                name = names[column] if column < len(names) else column
                self._cells.append((cell, reading.add((*path, "rows", row - 1, name), text, loose)))
            row, column = (row, column + 1) if cell["end"] == "," else (row + 1, 0)

    @property
    def edits(self) -> list[Edit]:
        return [_rewritten(cell, apply_edits(field.value, field.edits)) for cell, field in self._cells if field.edits]


def _rewritten(cell: re.Match[str], text: str) -> Edit:
    # An empty cell is quoted too, or a row that holds no other would vanish.
    if cell["quoted"] is not None or not text or _NEEDS_QUOTES.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return Edit(cell.start(), cell.start("end"), text)
