"""The first reply about a snapshot: all of it if that fits, and otherwise its reader's view."""

from collections.abc import Sequence

from skimfold.core.errors import SkimError
from skimfold.core.regions import Folding, Item, Note, Request, clipped_row, plural
from skimfold.core.render import MIN_BUDGET, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.operations.call import Call
from skimfold.readers import dispatch

READER_FAULT = "fallback to the last lines: skimfold's reader failed"
_MAX_ROW_CHARS = 300


def first_view(call: Call, snapshot: Snapshot, request: Request, hints: Sequence[Note] = ()) -> str:
    """Claims the snapshot for the ledger. `hints` are added only if something is folded."""
    call.claim(snapshot)
    notes = [Note(note) for note in snapshot.origin.notes]
    renderer = Renderer(request.budget)
    if (request.detail == "auto" or not snapshot.text.line_count) and (whole := renderer.whole(snapshot, notes)):
        return whole
    call.folded = True
    try:
        folding, fallbacks = dispatch.fold(snapshot, request)
        if folding.budget:
            renderer = Renderer(max(MIN_BUDGET, min(request.budget, folding.budget)))
        return renderer.view(snapshot, folding, [*notes, *fallbacks, *hints])
    except SkimError:
        raise
    except Exception as error:  # the text may be the only record of a run, so a fault of ours must not lose it
        fault = Note(f"{READER_FAULT} ({type(error).__name__})")
        return renderer.view(snapshot, _last_lines(snapshot.text), [*notes, fault, *hints])


def _last_lines(text: Text) -> Folding:
    def items(count: int) -> list[Item]:
        return [
            clipped_row(text, line, _MAX_ROW_CHARS) for line in range(text.line_count - count + 1, text.line_count + 1)
        ]

    return Folding(plural(text.line_count, "line"), text.line_count, items)
