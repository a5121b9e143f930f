"""Prints a study's headings, notes and tables. Its pictures and sample texts are in the report."""

from collections.abc import Sequence
from pathlib import Path

from rich import box, table
from rich.console import Console

from untamper.bench.report import Block, Heading, Note, Table

_WIDTH_IN_A_PIPE = 200


def print_findings(blocks: Sequence[Block], files: Sequence[Path]) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = _WIDTH_IN_A_PIPE
    for block in blocks:
        if isinstance(block, Heading):
            console.print(f"\n{block.text}", style="bold")
        elif isinstance(block, Note):
            console.print(block.text)
        elif isinstance(block, Table) and block.printed:
            console.print(block.title, _drawn(block))
    console.print(f"Wrote {', '.join(map(str, files))}", soft_wrap=True)


def _drawn(block: Table) -> table.Table:
    drawn = table.Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for column, header in enumerate(block.headers):
        drawn.add_column(header, justify="left" if column < block.names else "right", overflow="fold")
    for section in block.sections:
        for cells in section:
            drawn.add_row(*cells)
        drawn.add_section()
    return drawn
