"""Text, progress bars and questions for the person at the terminal."""

import contextlib
import sys
from collections.abc import Iterator, Sequence

from skimfold.core.wording import Progress


def warn(message: object) -> None:
    print(f"skimfold: {message}", file=sys.stderr)


def plain(line: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in line)


def plain_lines(text: str, indent: int) -> str:
    """The lines after the first are indented."""
    return f"\n{' ' * indent}".join(map(plain, text.splitlines()))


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


def can_ask() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def confirm(question: str, *, default: bool) -> bool:
    while True:
        try:
            answer = input(f"{question} [{'Y/n' if default else 'y/N'}] ").strip().lower()
        except EOFError:
            return False
        if answer in ("", "y", "yes", "n", "no"):
            return answer.startswith("y") if answer else default


def checklist(heading: str, labels: Sequence[str]) -> list[int]:
    """The positions that stay ticked. Cancelling gives none."""
    import questionary

    choices = [questionary.Choice(label, position, checked=True) for position, label in enumerate(labels)]
    question = questionary.checkbox(heading, choices, instruction="(Space ticks, Enter confirms, Esc cancels)")
    for key in ("escape", "q", "c-d"):
        question.application.key_bindings.add(key)(lambda event: event.app.exit(result=[]))  # type: ignore[union-attr]
    return list(question.unsafe_ask())
