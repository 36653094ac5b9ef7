"""Questions in a terminal."""

import sys
from collections.abc import Sequence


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
