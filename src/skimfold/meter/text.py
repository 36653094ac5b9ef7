"""The figures as a terminal shows them, once or live."""

import contextlib
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence

from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType
from rich.live import Live
from rich.measure import Measurement
from rich.table import Column, Table
from rich.text import Text

from skimfold.core.errors import StoreError
from skimfold.core.wording import plural, shorten
from skimfold.meter.figures import Figures, Watcher
from skimfold.store.home import Home
from skimfold.store.ledger import open_ledger
from skimfold.store.ledger_schema import SCHEMAS_TOOL

_MAX_ROWS = 8
_SPARKS = "▁▂▃▄▅▆▇█"
_EMPTY = (
    "No calls yet. The meter counts the tokens that skimfold keeps out of your agent's context, and those that it "
    "adds. Run `skimfold install` to set your agent up, or `skimfold doctor` to check it."
)
_POLL_SECONDS = 0.5
_LAST_DRAW_SECONDS = 2  # a terminal that has stopped reading must not keep the server from ending

_Draw = Callable[[Figures | StoreError], None]


def report(figures: Figures, whole_page: bool = False) -> RenderableType:
    """Everything, for printing once. Of the sessions it has the first few, or with `whole_page` all that were read."""
    if not figures["recent"]:
        return _stacked([Text(_EMPTY), _notes(figures)])
    chosen = figures["session"] or figures
    tables = [_tools(chosen), *_trimming(chosen), *_carried(chosen), _sessions(figures, whole_page), _calls(figures)]
    return _stacked([_totals(figures), *tables, _notes(figures)])


def dashboard(figures: Figures) -> RenderableType:
    """The totals beside one session's own. The calls come last, since a low terminal cuts off the end."""
    heading = Text.assemble(("skimfold", "bold"), " this session: ", _summary(figures["session"]))
    parts = [_tools(figures), _calls(figures)] if figures["session"] else []
    return _stacked([heading, Group(_totals(figures), _notes(figures)), *parts])


def status_line(figures: Figures) -> str:
    return f"skimfold: this session: {_summary(figures['session'])}; all sessions: {_summary(figures)}"


def _summary(sums: Figures | None) -> str:
    if not sums or not sums["calls"]:
        return "no calls yet"
    tokens = (
        f"{_count(sums, 'tokens_in')} tokens in, {_count(sums, 'tokens_out')} out, {_count(sums, 'tokens_saved')} saved"
    )
    return f"{_counted(sums['calls'], 'call')}, {tokens}"


def _stacked(parts: Sequence[RenderableType]) -> Group:
    return Group(*[piece for part in parts for piece in (Text(), part)][1:])


def _totals(figures: Figures) -> Group:
    grid = Table.grid(Column(no_wrap=True), Column(justify="right", no_wrap=True), Column(style="dim"), padding=(0, 2))
    for row in _total_rows(figures):
        grid.add_row(*row)
    return Group(grid, *_sparkline(figures))


def _total_rows(figures: Figures) -> Iterator[tuple[str, str | Text, str]]:
    saved, tokens_in = figures["tokens_saved"], figures["tokens_in"]
    share = f"{_percent(saved, tokens_in)} of tokens in" if tokens_in else ""
    yield "Saved", _saving(figures), share if saved >= 0 else "a loss: skimfold added more than it kept out"
    yield "Tokens in", _count(figures, "tokens_in"), "what the plain route would have put in context"
    yield "Tokens out", _count(figures, "tokens_out"), "all that skimfold put there"
    yield "Calls", f"{figures['calls']:,}", f"in {_counted(figures['session_count'], 'session')}"
    if views := figures["views"]:
        expanded, repeated = figures["expanded"], figures["repeated"]
        meaning = f"of {_counted(views, 'view')}: {expanded:,} expanded, {repeated:,} asked for again"
        yield "Needed more", _percent(min(views, expanded + repeated), views), meaning
    if figures["schema_tokens"]:
        yield "Schemas", f"{figures['schema_tokens']:,}", "kept out, but not in Saved: some clients hide them too"
    if (value := figures["value_saved"]) is not None:
        dollars = f"{'-' if value < 0 else ''}${abs(value):,.{2 if abs(value) >= 1 else 4}f}"
        yield "Value", f"≈{dollars}", f"the saved tokens, once each, at ${figures['price_per_mtok']:g} a million"


def _sparkline(figures: Figures) -> list[Text]:
    savings = [step["tokens_saved"] for step in figures["history"]["steps"]]
    if not (peak := max(map(abs, savings))):
        return []
    line = Text("Over time   ")
    for saved in savings:
        if saved > 0:
            line.append(_SPARKS[(len(_SPARKS) - 1) * saved // peak], "green")
        else:
            line.append(*(("-", "red") if saved else ("·", "dim")))
    return [line]


def _tools(figures: Figures) -> Table:
    table = _table(["Tool"], ["Calls", "In", "Out", "Saved", "Expanded", "ms p50/p95"])
    for tool in figures["tools"]:
        expanded = _percent(tool["expanded"], tool["views"]) if tool["views"] else ""
        latency = f"{tool['median_ms']:.0f}/{tool['p95_ms']:.0f}"
        table.add_row(_Literal(tool["tool"]), f"{tool['calls']:,}", *_tokens(tool), expanded, latency)
    return table


def _trimming(figures: Figures) -> list[Table]:
    table = _table(["Trimming"], ["Results", "Saved"])
    for kind in figures["trimming"]:
        table.add_row(_Literal(kind["kind"]), f"{kind['results']:,}", _saving(kind))
    return [table] if figures["trimming"] else []


def _carried(figures: Figures) -> list[Table]:
    compaction, request = figures["compaction"], figures["per_request"]
    rows = [
        (f"Freed by {_counted(compaction['count'], 'compaction')}", compaction["tokens_freed"], "each later request"),
        ("History cached anew", -compaction["tokens_recached"], "once"),
        (f"Fetched again by {_counted(compaction['refetches'], 'call')}", -compaction["tokens_refetched"], "once"),
        ("The client's tools, deferred", request["tokens_deferred"], "each request"),
        ("skimfold's own tool list", -request["tokens_added"], "each request"),
    ]
    table = _table(["History and tool lists"], ["Saved", "When"])
    for label, saved, when in rows:
        if saved:
            table.add_row(label, _saving({"tokens_saved": saved}), when)
    if requests := compaction["requests_to_repay"]:
        table.add_row(f"At cache prices, a compaction pays after {_counted(requests, 'request')}", style="dim")
    return [table] if table.rows else []


def _sessions(figures: Figures, whole_page: bool) -> Table:
    table = _table(["Started", "Session"], ["Calls", "In", "Out", "Saved"])
    shown = figures["sessions"] if whole_page else figures["sessions"][:_MAX_ROWS]
    for session in shown:
        name = " · ".join(filter(None, [session["folder"], session["label"] or "(nothing touched)"]))
        table.add_row(_clock(session["started"]), _Literal(name), f"{session['calls']:,}", *_tokens(session))
    if (more := figures["session_count"] - len(shown)) > 0:
        table.add_row("", f"and {more:,} others: see --sort and --page", style="dim")
    return table


def _calls(figures: Figures) -> Table:
    table = _table(["Time", "Call"], ["In", "Out", "Saved"])
    for call in [call for call in figures["recent"] if call["tool"] != SCHEMAS_TOOL][:_MAX_ROWS]:
        failure = "(error)" if call["outcome"] == "error" else f"(exit {code})" if (code := call["exit_code"]) else ""
        words = (call["tool"], failure, call["origin"], call["asked"])
        table.add_row(_clock(call["time"]), _Literal(" ".join(filter(None, words))), *_tokens(call))
    return table


def _notes(figures: Figures) -> Text:
    notes = [*figures["warnings"], figures["caveat"]]
    if figures["estimated"]:
        notes.append(f"Estimated (≈) from characters or samples: {_counted(figures['estimated'], 'call')}.")
    if archives := figures["archives"]:
        archived = _counted(sum(archive["calls"] for archive in archives), "earlier call")
        notes.append(f"Cleared {_clock(archives[-1]['time'])}; the ledger keeps {archived}.")
    return Text("\n".join(notes), "dim")


def _table(words: Sequence[str], numbers: Sequence[str]) -> Table:
    """Only the last text column shrinks in a narrow terminal, so that no number is cut."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in words:
        table.add_column(name, no_wrap=name != words[-1])
    for name in numbers:
        table.add_column(name, justify="right", no_wrap=True)
    return table


class _Literal:
    """Users' text, which must act neither as markup nor as terminal codes. It gives way in the middle."""

    def __init__(self, text: str) -> None:
        self._text = "".join(char if char.isprintable() else " " for char in text)

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(1, cell_len(self._text))

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        yield Text(shorten(self._text, max(3, options.max_width)), no_wrap=True, overflow="ellipsis")


def _count(sums: Figures, name: str) -> str:
    return f"{'≈' if sums.get('estimated') else ''}{sums[name]:,}"


def _tokens(sums: Figures) -> tuple[str, str, Text]:
    return _count(sums, "tokens_in"), _count(sums, "tokens_out"), _saving(sums)


def _saving(sums: Figures) -> Text:
    return Text(_count(sums, "tokens_saved"), "red" if sums["tokens_saved"] < 0 else "green")


def _counted(count: int, noun: str) -> str:
    return plural(count, noun).replace(str(count), f"{count:,}", 1)


def _percent(part: int, whole: int) -> str:
    return f"{100 * part // whole}%"  # rounded down, so that 99.6 never reads as all


def _clock(seconds: float) -> str:
    moment = time.localtime(seconds)
    return time.strftime("%H:%M:%S" if moment[:3] == time.localtime()[:3] else "%Y-%m-%d %H:%M", moment)


@contextlib.contextmanager
def live(home: Home, session_id: str) -> Iterator[None]:
    """Draws a dashboard until the block ends; with no terminal, prints a line whenever the figures change.

    It uses standard error alone, because standard output carries the protocol.
    """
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
