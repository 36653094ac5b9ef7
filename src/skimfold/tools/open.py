"""The first reply about a file or an output: all of it if that fits, and otherwise its reader's view."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from skimfold.core.decoding import detect_stream
from skimfold.core.errors import SkimError, StoreError
from skimfold.core.regions import MAX_ROW_CHARS, Detail, Folding, Item, Note, Origin, Request, Snapshot, clipped_row
from skimfold.core.render import MIN_BUDGET, VIEW_BUDGET, Renderer
from skimfold.core.text import Text
from skimfold.core.wording import plural
from skimfold.readers import dispatch
from skimfold.store.blobs import Spool
from skimfold.store.files import keep_traceback
from skimfold.tools.call import Call, Reply
from skimfold.tools.sources import snapshot_of
from skimfold.tools.table import BUDGET, QUERY, Param, checked

READER_FAULT = "fallback to the last lines: skimfold's reader failed"

FOLD_PARAMS = (
    QUERY,
    BUDGET,
    Param("exit_code", "integer", "how the command ended, if that is known", minimum=-(2**31)),
)
# Whoever reads this view may never have seen the tool list.
EXPAND_HINT = Note("for folded lines use skim_expand, or: skimfold expand HANDLE L120-180")


def first_view(snapshot: Snapshot, request: Request, hints: Sequence[Note] = ()) -> Reply:
    """`hints` are added only if something is folded."""
    notes = [Note(note) for note in snapshot.origin.notes]
    renderer = Renderer(request.budget, request.in_bytes)
    if (request.detail == "auto" or not snapshot.text.line_count) and (whole := renderer.whole(snapshot, notes)):
        return Reply(whole, "whole")
    try:
        folding, fallbacks = dispatch.fold(snapshot, request)
        if request.query and snapshot.origin.on_disk and folding.levels <= 1:
            said = [*notes, *fallbacks, *folding.items(folding.levels)]
            if len(clauses := [item.text for item in said if isinstance(item, Note)]) == len(said):  # nothing matches
                return Reply(renderer.note(*clauses), "view")
        if folding.budget and not request.in_bytes:
            renderer = Renderer(max(MIN_BUDGET, min(request.budget, folding.budget)))
        return Reply(renderer.view(snapshot, folding, [*notes, *fallbacks, *hints]), "view")
    except SkimError:
        raise
    except Exception as error:  # the text may be the only record of a run, so a fault of ours must not lose it
        fault = Note(f"{READER_FAULT} ({type(error).__name__}); see {keep_traceback(error)}")
        return Reply(renderer.view(snapshot, _last_lines(snapshot.text), [*notes, fault, *hints]), "view")


def _last_lines(text: Text) -> Folding:
    def items(count: int) -> list[Item]:
        return [
            clipped_row(text, line, MAX_ROW_CHARS) for line in range(text.line_count - count + 1, text.line_count + 1)
        ]

    return Folding(plural(text.line_count, "line"), text.line_count, items)


def view_output(call: Call, origin: Origin, spool: Spool, request: Request, hints: Sequence[Note] = ()) -> Reply:
    """Saves the spooled text and gives its first view. Raises `StoreError` if it cannot be saved."""
    decoding = detect_stream(spool.head)
    snapshot = call.workspace.store.save_spool(origin._replace(notes=origin.notes + decoding.notes), spool, decoding)
    return first_view(snapshot, request, hints)


def view_bytes(call: Call, origin: Origin, data: bytes, request: Request, hints: Sequence[Note] = ()) -> Reply:
    """`view_output` for text that is in memory already."""
    with call.workspace.store.spool() as spool:
        spool.write(data)
        return view_output(call, origin, spool, request, hints)


def view_unsaved(call: Call, origin: Origin, spool: Spool, request: Request, error: StoreError) -> Reply:
    """A view of the end of output that could not be saved, since it cannot be had again for free."""
    tail = spool.tail()
    lost = f"only the last {len(tail)} of {spool.size} bytes are here, and " if len(tail) < spool.size else ""
    origin = origin._replace(notes=(*origin.notes, f"not saved: {lost}nothing can be expanded. {error}"))
    snapshot = call.workspace.store.unsaved(origin, tail, detect_stream(spool.head))
    return first_view(snapshot, request)


def label_of(ending: str, seconds: float | None) -> str:
    """How a header names a command's output: its ending, and its duration if that is known."""
    return ending if seconds is None else f"{ending}, {seconds:.1f} s"


def open_path(
    call: Call, path: str, query: str = "", detail: Detail = "auto", encoding: str = "", budget: int = VIEW_BUDGET
) -> Reply:
    if os.path.isdir(call.workspace.access.locate(path)):
        from skimfold.tools.repo import repo

        return repo(call, path=path, query=query, budget=budget)
    return first_view(snapshot_of(call, path, encoding), Request(budget, detail, query, check=call.check))


def fold(call: Call, spool: Spool, arguments: Mapping[str, Any], notes: tuple[str, ...] = ()) -> Reply:
    values = checked(FOLD_PARAMS, arguments, "fold")
    code = values.get("exit_code")
    origin = Origin("output", "standard input", "input" if code is None else f"exit {code}", notes)
    failed = None if code is None else code != 0
    request = Request(values.get("budget", VIEW_BUDGET), query=values.get("query", ""), failed=failed)
    reply = call.recorded("fold", lambda: view_output(call, origin, spool, request, [EXPAND_HINT]), origin.source)
    return reply._replace(exit_code=code)
