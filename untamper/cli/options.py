"""Options that several commands share."""

from collections.abc import Sequence
from typing import Annotated

import typer

Ray = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Work on this Ray cluster: HOST:PORT, or auto.")]


def split_names(names: Sequence[str] | None) -> tuple[str, ...]:
    """An option may be repeated, or list its names with commas."""
    return tuple(name.strip() for listed in names or () for name in listed.split(","))
