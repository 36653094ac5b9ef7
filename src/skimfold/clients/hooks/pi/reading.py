"""The actions of pi's `read`: outline, symbol and focus."""

import itertools
from pathlib import Path
from typing import Any

from skimfold.clients.hooks.pi.artifacts import save_artifact
from skimfold.clients.hooks.pi.bounds import UNBOUNDED, link_alone, most_that_fits, shrunk, size_of, written
from skimfold.core.anchors import line_range
from skimfold.core.errors import SourceError, UsageError
from skimfold.core.outline import Outline, Symbol
from skimfold.core.paging import Pager, split_place
from skimfold.core.regions import Note, Part, Request, Span, View
from skimfold.core.render import MAX_BUDGET, Renderer
from skimfold.core.replies import parse_reply
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import Call
from skimfold.operations.search import search
from skimfold.operations.sources import capture
from skimfold.readers import dispatch
from skimfold.readers.errors import UnreadableError

_DEFAULT_CONTEXT, _DEFAULT_MATCHES = 2, 20
_MAX_SAVED_MATCHES = 100_000
_MAX_NAME_CHARS = 120


def read(call: Call, path: Path, arguments: dict[str, Any], max_bytes: int) -> str:
    snapshot = capture(call, call.workspace.access.locate(str(path)))
    action = {"outline": _outline, "symbol": _symbol, "focus": _focus}[arguments["action"]]
    return action(call, snapshot, arguments, max_bytes)


def _outline(call: Call, snapshot: Snapshot, _: dict[str, Any], max_bytes: int) -> str:
    outline = _require_outline(snapshot)
    call.claim(snapshot)
    call.folded = True
    notes = [Note(note) for note in snapshot.origin.notes]
    folding, _fallbacks = dispatch.fold(snapshot, Request(MAX_BUDGET, "signatures"))
    complete = written([View(snapshot, folding.summary, [*notes, *folding.items(folding.levels)])])
    if size_of(complete) <= max_bytes:
        return complete
    symbols = outline.definitions

    def names(count: int, *ending: Note) -> list[Part]:
        summary = f"{plural(snapshot.text.line_count, 'line')}, {outline.language} names"
        return [View(snapshot, summary, [*notes, *_name_notes(outline, count), *ending])]

    # Even a complete outline leaves local names without a range, so the file has both.
    saved = save_artifact(call.workspace, complete + written(names(len(symbols))))

    def link(count: int) -> Note:
        left = (
            f"{plural(len(symbols) - count, 'more name')} and all signatures" if count < len(symbols) else "signatures"
        )
        return Note(f"{left} are over maxBytes; read {saved}")

    reply = most_that_fits(len(symbols), lambda count: names(count, link(count)), max_bytes)
    return reply or link_alone(link(0), max_bytes)


def _name_notes(outline: Outline, count: int) -> list[Note]:
    """The `count` outermost definitions with their ranges. One at the top that has members gets a note of its own."""
    shown = set(sorted(outline.definitions, key=lambda symbol: len(_ancestors(symbol)))[:count])
    members: dict[Symbol, list[str]] = {}
    for symbol in filter(shown.__contains__, outline.definitions):
        if ancestors := _ancestors(symbol):
            members[ancestors[-1]].append(_entry(symbol.path[len(ancestors[-1].path) :], symbol))
        else:
            members[symbol] = []
    lines = []
    for has_members, run in itertools.groupby(members, key=lambda top: bool(members[top])):
        if has_members:
            lines += [f"{_entry(top.path, top)}: {', '.join(members[top])}" for top in run]
        else:
            lines.append(", ".join(_entry(top.path, top) for top in run))
    return [Note(line) for line in lines]


def _ancestors(symbol: Symbol) -> list[Symbol]:
    """The definitions around it, the innermost first."""
    if not symbol.parent:
        return []
    return [symbol.parent] * (not symbol.parent.is_value) + _ancestors(symbol.parent)


def _entry(path: list[str], symbol: Symbol) -> str:
    return f"{shorten('.'.join(path), _MAX_NAME_CHARS)} {line_range(symbol.place.first, symbol.place.last)}"


def _symbol(call: Call, snapshot: Snapshot, arguments: dict[str, Any], max_bytes: int) -> str:
    call.asked = _required(arguments, "symbol")
    _require_outline(snapshot)
    places = [place for place, _ in dispatch.resolve(call.asked, snapshot)]
    call.claim(snapshot, places)
    notes = [Note(note) for note in snapshot.origin.notes]
    spans = [Span(snapshot, piece) for place in places for piece in split_place(place, snapshot.text)]
    if size_of(complete := written([*spans, *notes])) <= max_bytes:
        return complete
    link = Note(f"cut at maxBytes; for all of it read {save_artifact(call.workspace, complete)}")
    return shrunk(lambda budget: Pager(snapshot, Renderer(budget), notes).page(places), link, max_bytes)


def _focus(call: Call, snapshot: Snapshot, arguments: dict[str, Any], max_bytes: int) -> str:
    pattern = _required(arguments, "pattern")
    regex, ignore_case = not arguments.get("literal"), bool(arguments.get("ignoreCase"))
    context, max_matches = arguments.get("context", _DEFAULT_CONTEXT), arguments.get("maxMatches", _DEFAULT_MATCHES)

    def windows(matches: int, budget: int = UNBOUNDED) -> str:
        return search(call, snapshot.handle, pattern, regex, ignore_case, context, matches, budget).text

    reply = windows(max_matches)
    if size_of(reply) > max_bytes or windows(max_matches + 1) != reply:
        saved = save_artifact(call.workspace, windows(_MAX_SAVED_MATCHES))
        link = Note(f"cut at maxBytes or maxMatches; for all read {saved}")
        if size_of(reply := reply + written([link])) > max_bytes:
            reply = shrunk(lambda budget: windows(max_matches, budget), link, max_bytes)
    rows = parse_reply(reply)[0].rows  # grep would have printed as much
    call.claim(snapshot, [Place(row.line, row.line, *(row.columns or ())) for row in rows])
    return reply


def _required(arguments: dict[str, Any], name: str) -> str:
    if not arguments.get(name):
        raise UsageError(f"action {arguments['action']} needs {name}.")
    return str(arguments[name])


def _require_outline(snapshot: Snapshot) -> Outline:
    if outline := dispatch.outline_of(snapshot):
        return outline
    try:
        dispatch.read_outline(snapshot.text, snapshot.file_name)
        reason = "its language is not supported"
    except UnreadableError as error:
        reason = str(error)
    raise SourceError(f"{snapshot.title} has no outline: {reason}. Use action focus, or read it without an action.")
