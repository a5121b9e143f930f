"""The progress bar of the bench commands. Off a terminal, it prints each step's name once."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TaskID, TextColumn, TimeRemainingColumn
from rich.progress import Progress as ProgressBars

from untamper.bench.progress import Progress


@contextmanager
def progress_bar() -> Iterator[Progress]:
    console = Console(stderr=True, markup=False, highlight=False)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn()
    tasks: dict[str, TaskID] = {}
    with ProgressBars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:

        def update(step: str, done: int, total: int) -> None:
            if step not in tasks:
                tasks[step] = bars.add_task(step)
            if not done:
                bars.reset(tasks[step])
                if bars.disable:
                    console.print(f"{step} ({total})")
            bars.update(tasks[step], completed=done, total=total, visible=done < total)

        yield update
