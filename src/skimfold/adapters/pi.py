"""pi's tools in the terms of `trim`, and the actions that its extension, `pi.ts`, adds to `read` and `grep`."""

import contextlib
import itertools
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from skimfold.adapters import protocol
from skimfold.adapters.outline import WholeRead, is_large_whole_read, open_workspace, outline_once
from skimfold.adapters.protocol import NO_EXIT_CODE, Adapter, Json, ToolResult, Translation
from skimfold.core.errors import AccessError, AnchorError, SourceError, UnreadableError, UsageError
from skimfold.core.outline import Outline, Symbol, line_range
from skimfold.core.regions import Note, Origin, Part, Request, Snapshot, View
from skimfold.core.render import MAX_BUDGET, MIN_BUDGET, Rendered, Renderer
from skimfold.core.wording import plural, shorten, stub_refusal
from skimfold.permissions.user_hooks import hooks_on
from skimfold.readers import dispatch
from skimfold.store.blobs import digest_of
from skimfold.store.files import store_failure, write_private
from skimfold.tools.call import Call, Reply, Workspace
from skimfold.tools.expand import expand
from skimfold.tools.grep_view import view_printed_grep
from skimfold.tools.open import view_bytes
from skimfold.tools.search import search
from skimfold.tools.sources import capture

_CLIENT = "pi"
_DEFAULT_MAX_BYTES = 8000
_ADVICE = "or with action symbol; repeat the same read for all of it"
_DEFAULT_CONTEXT, _DEFAULT_MATCHES = 2, 20
_MAX_SAVED_MATCHES = 100_000
_MAX_NAME_CHARS = 120
_NAME_DIGITS = 12

# pi reports a timeout as bare text, so its closing words are the one source that every ending has.
_STATUS = re.compile(r"\n\nCommand (?:exited with code (\d+)|timed out after .*|aborted|terminated .*)\Z")
_CUT = re.compile(
    r"\n\n\[Showing (?:lines|last) .*\. "
    r"(?:Full output: (.*[/\\]pi-(?:bash|powershell)-[^/\\]*)|Could not save .*)\]\Z"
)
_READ_NOTICE = re.compile(r"\n\n\[(?:Showing lines \d|\d+ more lines in file).* to continue\.\]\Z")
_LIMIT_NOTICE = re.compile(r"\n\n\[.*(?:limit reached|truncated).*\]\Z")


class Pi(Adapter):
    def translate(self, result: ToolResult) -> Translation:
        """What the extension's own actions give has had its budget, and `exact` asks for pi's result."""
        given = result.arguments.get
        match result.name:
            case "read" if not given("action"):
                output, tail = protocol.split_tail(result.output, _READ_NOTICE)
                place = {"path": _path(result), "offset": given("offset"), "limit": given("limit")}
                return Translation([protocol.event(result, "read", place, output=output, numbering="")], tail=tail)
            case "bash" | "powershell":
                return _shell(result)
            case "grep" if given("mode") != "exact":
                return protocol.searched(result, "search", _path(result), _LIMIT_NOTICE)
            case "find" | "ls":
                return protocol.searched(result, "list", _path(result), _LIMIT_NOTICE)
            case "edit":
                edits = given("edits") if isinstance(given("edits"), list) else [result.arguments]
                changes = [(edit.get("oldText"), edit.get("newText")) for edit in edits or () if isinstance(edit, dict)]
                return protocol.edited(result, _path(result), *changes)
            case "write":
                return protocol.edited(result, _path(result), (None, given("content")))
        return protocol.untouched(result)

    def answer(self, event: Json, relay: Callable[[Json], Json]) -> Json:
        """`text` for the model, an `error` that the model can mend, or nothing to let the built-in tool answer."""
        tool, folder, arguments = event["tool"], Path(event["cwd"]), event["input"]
        if tool in ("edit", "write"):
            return {"error": stub_refusal(event["text"])}
        path = Path(os.path.abspath(folder / os.path.expanduser(arguments.get("path") or ".")))
        is_plain_read = tool == "read" and not arguments.get("action")
        if is_plain_read and not is_large_whole_read(path, arguments, "PI_SKIM", "SKIM"):
            return {}
        if tool != "grep" and not path.is_file():  # pi has its own guesses and words for that
            return {}
        # Our answers open other files than the one that a hook was asked about, and store text before one can mask it.
        if hooks_on("read", _CLIENT, folder):
            return {}
        if is_plain_read:
            text = outline_once(WholeRead(_CLIENT, "pi read", event["session"], "", folder, path, _ADVICE))
            return {"text": text} if text else {}
        perform, max_bytes = _index_grep if tool == "grep" else _act, arguments.get("maxBytes") or _DEFAULT_MAX_BYTES
        try:
            with open_workspace(_CLIENT, event["session"], folder) as workspace:
                call = Call(workspace)
                reply = call.recorded(f"pi {tool}", lambda: perform(call, event, path, max_bytes), str(path))
        except (AccessError, AnchorError, SourceError, UsageError) as error:
            return {"error": str(error)}
        return {"text": reply.text}


def _path(result: ToolResult) -> str:
    return str(result.arguments.get("path") or "")


def _shell(result: ToolResult) -> Translation:
    output, tail, code = result.output, "", 0
    if result.failed:
        if not (status := _STATUS.search(output)):  # it was blocked, or did not start
            return protocol.untouched(result)
        output, tail, code = output[: status.start()], status[0], int(status[1] or NO_EXIT_CODE)
    saved = None
    if cut := _CUT.search(output):
        # Where another extension has changed the text, say to hide a secret, pi's saved copy must not undo that.
        saved = None if result.details.get("changed") else cut[1]
        if not saved:
            output, tail = output[: cut.start()], cut[0] + tail
    return protocol.ran(result, output, code, saved, tail=tail)


def _index_grep(call: Call, event: Json, searched: Path, max_bytes: int) -> Reply:
    text, arguments = event["output"], event["input"]
    data, source = text.encode(errors="replace"), f"grep {arguments['pattern']}"
    base = searched if searched.is_dir() else searched.parent
    link = Note(f"for the exact result read {_save_artifact(call.workspace, text)}, or grep with mode exact")

    def index(room: int) -> Reply:
        request = Request(min(room, len(data)), in_bytes=True)  # with room for all of it, it would come back whole
        found = view_printed_grep(call, source, data, base, request, max_per_file=arguments.get("maxPerFile"))
        return found or view_bytes(call, Origin("grep", source, "grep"), data, request)

    return _with_link(index, link, max_bytes)


def _act(call: Call, event: Json, path: Path, max_bytes: int) -> Reply:
    arguments = event["input"]
    snapshot = capture(call, call.workspace.access.locate(str(path)))
    action = {"outline": _outline, "symbol": _symbol, "focus": _focus}[arguments["action"]]
    return action(call, snapshot, arguments, max_bytes)


def _outline(call: Call, snapshot: Snapshot, _: Json, max_bytes: int) -> Reply:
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
    saved = _save_artifact(call.workspace, complete.text + _written(names(len(symbols))).text)

    def link(count: int) -> Note:
        left = (
            f"{plural(len(symbols) - count, 'more name')} and all signatures" if count < len(symbols) else "signatures"
        )
        return Note(f"{left} are over maxBytes; read {saved}")

    if fitted := renderer.best(len(symbols), lambda count: names(count, link(count))):
        return Reply(fitted, "view")
    return _with_link(lambda _: Reply(complete), link(0), max_bytes)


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
    outer = _ancestors(symbol.parent)
    return outer if symbol.parent.is_value else [symbol.parent, *outer]


def _entry(path: list[str], symbol: Symbol) -> str:
    return f"{shorten('.'.join(path), _MAX_NAME_CHARS)} {line_range(symbol.place.first, symbol.place.last)}"


def _symbol(call: Call, snapshot: Snapshot, arguments: Json, max_bytes: int) -> Reply:
    asked = _required(arguments, "symbol")
    _require_outline(snapshot)

    def page(room: int) -> Reply:
        return expand(call, snapshot.origin.source, [asked], budget=room, in_bytes=True)

    if len((reply := page(sys.maxsize)).text.encode()) <= max_bytes:
        return reply
    link = Note(f"cut at maxBytes; for all of it read {_save_artifact(call.workspace, reply.text)}")
    return _with_link(page, link, max_bytes)


def _focus(call: Call, snapshot: Snapshot, arguments: Json, max_bytes: int) -> Reply:
    pattern = _required(arguments, "pattern")
    regex, ignore_case = not arguments.get("literal"), bool(arguments.get("ignoreCase"))
    context, max_matches = arguments.get("context", _DEFAULT_CONTEXT), arguments.get("maxMatches", _DEFAULT_MATCHES)

    def windows(matches: int, room: int = sys.maxsize) -> Reply:
        reply = search(call, snapshot.handle, pattern, regex, ignore_case, context, matches, room, in_bytes=True)
        return reply._replace(outcome="whole") if reply.replaced else reply  # grep would have printed as much

    reply = windows(max_matches)
    if len(reply.text.encode()) <= max_bytes and windows(max_matches + 1).text == reply.text:
        return reply
    saved = _save_artifact(call.workspace, windows(_MAX_SAVED_MATCHES).text)
    link = Note(f"cut at maxBytes or maxMatches; for all read {saved}")
    return _with_link(lambda room: windows(max_matches, room), link, max_bytes)


def _written(parts: Sequence[Part]) -> Rendered:
    return Renderer(sys.maxsize, in_bytes=True).fit(0, lambda _: parts)


def _required(arguments: Json, name: str) -> str:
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


def _save_artifact(workspace: Workspace, text: str) -> Path:
    """A file with a complete result, for pi's own `read` to open.

    It lasts for `PI_SKIM_ARTIFACT_TTL_MS`, or else as long as a snapshot.
    """
    data = text.encode(errors="replace")
    path = workspace.home.indexes / "pi" / f"{digest_of(data)[:_NAME_DIGITS]}.txt"
    store_seconds, chosen = workspace.settings.limits.ttl_seconds, os.environ.get("PI_SKIM_ARTIFACT_TTL_MS", "").strip()
    seconds = int(chosen) / 1000 if chosen.isdecimal() else store_seconds
    # The store expires files by their date, so one that must outlive a snapshot is dated ahead.
    date = time.time() + max(0, seconds - store_seconds)
    _remove_older(path.parent, date - seconds)
    try:
        write_private(path, data)
        os.utime(path, (date, date))
    except OSError as error:
        raise store_failure(path.parent, error) from error
    return path


def _with_link(reply_within: Callable[[int], Reply], link: Note, max_bytes: int) -> Reply:
    """The reply for the bytes that the link leaves, and then the link."""
    if not (ending := Renderer(max_bytes, in_bytes=True).write([link])):
        raise UsageError(f"Nothing fits in {max_bytes} bytes. Raise maxBytes.")
    room = max_bytes - len(ending.text.encode()) - 1  # a span may need a line ending before the link
    if room < MIN_BUDGET or len((reply := reply_within(room)).text.encode()) > room:
        return Reply(ending)
    return reply._replace(shown=Rendered(reply.text.removesuffix("\n") + "\n" + ending.text, reply.shown.parts))


def _remove_older(folder: Path, date: float) -> None:
    for path in folder.glob("*.txt"):
        with contextlib.suppress(OSError):  # another process was quicker
            if path.stat().st_mtime < date:
                path.unlink()
