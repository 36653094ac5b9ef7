"""The actions of pi's `read`: outline, symbol and focus."""

import itertools
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from skimfold.adapters.pi.artifacts import save_artifact, with_link
from skimfold.core.errors import SourceError, UnreadableError, UsageError
from skimfold.core.outline import Outline, Symbol, line_range
from skimfold.core.regions import Note, Part, Request, Snapshot, View
from skimfold.core.render import MAX_BUDGET, Rendered, Renderer
from skimfold.core.wording import plural, shorten
from skimfold.readers import dispatch
from skimfold.tools.call import Call, Reply
from skimfold.tools.expand import expand
from skimfold.tools.search import search
from skimfold.tools.sources import capture

_DEFAULT_CONTEXT, _DEFAULT_MATCHES = 2, 20
_MAX_SAVED_MATCHES = 100_000
_MAX_NAME_CHARS = 120


def read(call: Call, path: Path, arguments: dict[str, Any], max_bytes: int) -> Reply:
    snapshot = capture(call, call.workspace.access.locate(str(path)))
    action = {"outline": _outline, "symbol": _symbol, "focus": _focus}[arguments["action"]]
    return action(call, snapshot, arguments, max_bytes)


def _outline(call: Call, snapshot: Snapshot, _: dict[str, Any], max_bytes: int) -> Reply:
    outline = _require_outline(snapshot)
    notes = [Note(note) for note in snapshot.origin.notes]
    folding, _fallbacks = dispatch.fold(snapshot, Request(MAX_BUDGET, "signatures"))
    complete = _written([View(snapshot, folding.summary, [*notes, *folding.items(folding.levels)])])
    renderer = Renderer(max_bytes, in_bytes=True)
    if renderer.fits(complete.text):
        return Reply(complete, "view")
    symbols = outline.definitions

    def names(count: int, *ending: Note) -> list[Part]:
        summary = f"{plural(snapshot.text.line_count, 'line')}, {outline.language} names"
        return [View(snapshot, summary, [*notes, *_name_notes(outline, count), *ending])]

    # Even a complete outline leaves local names without a range, so the file has both.
    saved = save_artifact(call.workspace, complete.text + _written(names(len(symbols))).text)

    def link(count: int) -> Note:
        left = (
            f"{plural(len(symbols) - count, 'more name')} and all signatures" if count < len(symbols) else "signatures"
        )
        return Note(f"{left} are over maxBytes; read {saved}")

    if fitted := renderer.best(len(symbols), lambda count: names(count, link(count))):
        return Reply(fitted, "view")
    return with_link(lambda _: Reply(complete), link(0), max_bytes)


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


def _symbol(call: Call, snapshot: Snapshot, arguments: dict[str, Any], max_bytes: int) -> Reply:
    asked = _required(arguments, "symbol")
    _require_outline(snapshot)

    def page(room: int) -> Reply:
        return expand(call, snapshot.origin.source, [asked], budget=room, in_bytes=True)

    if len((reply := page(sys.maxsize)).text.encode()) <= max_bytes:
        return reply
    link = Note(f"cut at maxBytes; for all of it read {save_artifact(call.workspace, reply.text)}")
    return with_link(page, link, max_bytes)


def _focus(call: Call, snapshot: Snapshot, arguments: dict[str, Any], max_bytes: int) -> Reply:
    pattern = _required(arguments, "pattern")
    regex, ignore_case = not arguments.get("literal"), bool(arguments.get("ignoreCase"))
    context, max_matches = arguments.get("context", _DEFAULT_CONTEXT), arguments.get("maxMatches", _DEFAULT_MATCHES)

    def windows(matches: int, room: int = sys.maxsize) -> Reply:
        reply = search(call, snapshot.handle, pattern, regex, ignore_case, context, matches, room, in_bytes=True)
        return reply._replace(outcome="whole") if reply.replaced else reply  # grep would have printed as much

    reply = windows(max_matches)
    if len(reply.text.encode()) <= max_bytes and windows(max_matches + 1).text == reply.text:
        return reply
    saved = save_artifact(call.workspace, windows(_MAX_SAVED_MATCHES).text)
    link = Note(f"cut at maxBytes or maxMatches; for all read {saved}")
    return with_link(lambda room: windows(max_matches, room), link, max_bytes)


def _written(parts: Sequence[Part]) -> Rendered:
    return Renderer(sys.maxsize, in_bytes=True).fit(0, lambda _: parts)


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
