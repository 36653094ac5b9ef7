"""A progress bar on standard error, in a terminal only."""

import contextlib
import sys
from collections.abc import Iterator

from skimfold.core.progress import Progress


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """The bar appears at its first call and vanishes at the end."""
    with contextlib.ExitStack() as stack:
        bar = None

        def report(done: float, total: float | None, message: str) -> None:
            nonlocal bar
            if not sys.stderr.isatty():
                return
            if bar is None:
                from rich.console import Console
                from rich.progress import BarColumn, TaskProgressColumn, TextColumn
                from rich.progress import Progress as Bar

                columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn())
                bar = Bar(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
                stack.enter_context(bar).add_task(message, total=total)
            bar.update(bar.task_ids[0], completed=done, total=total, description=message)

        yield report
