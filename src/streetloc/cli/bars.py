"""Progress bars on stderr."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from streetloc.progress import Progress


@contextmanager
def bars() -> Iterator[Progress]:
    """Show a bar for each running job while the block runs, if stderr is a terminal."""
    from rich import console, progress

    stderr = console.Console(stderr=True)
    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
    )
    with progress.Progress(
        *columns, console=stderr, transient=True, redirect_stdout=False, disable=not stderr.is_terminal
    ) as display:

        def track[T](items: Iterable[T], label: str, total: int | None = None) -> Iterator[T]:
            task = display.add_task(label, total=total)
            for item in items:
                yield item
                display.advance(task)
            display.remove_task(task)

        yield track
