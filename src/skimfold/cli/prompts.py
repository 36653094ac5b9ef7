"""Questions in a terminal."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator, Sequence

_UP, _DOWN = ("\x1b[A", "\x1bOA", "\xe0H", "k"), ("\x1b[B", "\x1bOB", "\xe0P", "j")
_ENTER, _CANCEL = ("\r", "\n"), ("\x1b", "q", "\x03", "\x04", "")
_ESCAPE_WAIT_SECONDS = 0.05  # an arrow key is an escape with more bytes right behind it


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
    from rich.live import Live
    from rich.text import Text

    ticked, cursor = [True] * len(labels), 0

    def drawing() -> Text:
        rows = [
            f"{'>' if at == cursor else ' '} [{'x' if ticked[at] else ' '}] {label}" for at, label in enumerate(labels)
        ]
        return Text("\n".join([heading, *rows, "Space ticks, arrows move, Enter confirms, Esc cancels"]))

    with _keys() as read_key, Live(drawing(), auto_refresh=False) as live:
        while (key := read_key()) not in _ENTER:
            if key in _CANCEL:
                return []
            ticked[cursor] ^= key == " "
            cursor = (cursor + (key in _DOWN) - (key in _UP)) % len(labels)
            live.update(drawing(), refresh=True)
    return [position for position, is_ticked in enumerate(ticked) if is_ticked]


@contextlib.contextmanager
def _keys() -> Iterator[Callable[[], str]]:
    """Gives a function that waits for one key."""
    if sys.platform == "win32":
        import msvcrt

        yield lambda: "\xe0" + msvcrt.getwch() if (key := msvcrt.getwch()) in "\x00\xe0" else key
    else:
        import select
        import termios
        import tty

        descriptor = sys.stdin.fileno()

        def read_key() -> str:
            key = os.read(descriptor, 1)
            if key == b"\x1b" and select.select([descriptor], [], [], _ESCAPE_WAIT_SECONDS)[0]:
                key += os.read(descriptor, 2)
            return key.decode("latin-1")

        before = termios.tcgetattr(descriptor)
        try:
            tty.setcbreak(descriptor)
            yield read_key
        finally:
            termios.tcsetattr(descriptor, termios.TCSADRAIN, before)
