"""Live figures on standard error. Standard output is never touched, because it carries the protocol."""

import contextlib
import os
import sys
import threading
from collections.abc import Callable, Iterator

from rich.console import Console
from rich.live import Live
from rich.text import Text

from skimfold.core.errors import StoreError
from skimfold.meter.figures import Figures, Watcher
from skimfold.meter.text import dashboard, status_line
from skimfold.store.home import Home
from skimfold.store.ledger import open_ledger

_POLL_SECONDS = 0.5
_LAST_DRAW_SECONDS = 2  # a terminal that has stopped reading must not keep the server from ending

_Draw = Callable[[Figures | StoreError], None]


@contextlib.contextmanager
def live(home: Home, session_id: str) -> Iterator[None]:
    """Draws a dashboard until the block ends; with no terminal, prints a line whenever the figures change."""
    stopping = threading.Event()
    thread = threading.Thread(target=_watch, args=(home, session_id, stopping), name="meter", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(_LAST_DRAW_SECONDS)


def _watch(home: Home, session_id: str, stopping: threading.Event) -> None:
    console = Console(stderr=True)
    display = _redrawn(console) if sys.stderr.isatty() and not console.is_dumb_terminal else _line_by_line()
    # A closed standard error ends the display, and nothing else.
    with contextlib.suppress(OSError), contextlib.closing(open_ledger(home)) as ledger, display as draw:
        watcher = Watcher(ledger)
        while True:
            last = stopping.is_set()
            try:
                draw(watcher.figures(session=session_id))
            except StoreError as error:
                draw(error)
            if last:
                return
            stopping.wait(_POLL_SECONDS)


@contextlib.contextmanager
def _redrawn(console: Console) -> Iterator[_Draw]:
    shown: object = None
    with Live(console=console, auto_refresh=False, redirect_stdout=False, redirect_stderr=False) as screen:
        console.show_cursor()  # clients often end a server by killing it, which would leave the cursor hidden

        def draw(state: Figures | StoreError) -> None:
            nonlocal shown
            if shown != (shown := (repr(state), console.size)):
                screen.update(Text(_line(state)) if isinstance(state, StoreError) else dashboard(state), refresh=True)

        yield draw


@contextlib.contextmanager
def _line_by_line() -> Iterator[_Draw]:
    shown = ""

    def draw(state: Figures | StoreError) -> None:
        nonlocal shown
        if shown != (shown := _line(state)):
            # Not `sys.stderr.write`: blocking on a full pipe with its lock held would stall every thread that logs.
            os.write(sys.stderr.fileno(), f"{shown}\n".encode(errors="replace"))

    yield draw


def _line(state: Figures | StoreError) -> str:
    return f"skimfold: no figures. {state}" if isinstance(state, StoreError) else status_line(state)
