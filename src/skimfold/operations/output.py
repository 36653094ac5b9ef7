"""Views of text that has no file: a command's output, a pipe, an upstream tool's result."""

from collections.abc import Sequence

from skimfold.core.decoding import detect_stream
from skimfold.core.errors import StoreError
from skimfold.core.regions import Note, Request
from skimfold.core.snapshot import Origin
from skimfold.operations.call import Call
from skimfold.operations.views import first_view
from skimfold.store.spool import Spool


def view_output(call: Call, origin: Origin, spool: Spool, request: Request, hints: Sequence[Note] = ()) -> str:
    """Saves the spooled text and gives its first view. Raises `StoreError` if it cannot be saved."""
    call.origin = origin.source
    decoding = detect_stream(spool.head)
    snapshot = call.workspace.store.save_spool(origin._replace(notes=origin.notes + decoding.notes), spool, decoding)
    return first_view(call, snapshot, request, hints)


def view_bytes(call: Call, origin: Origin, data: bytes, request: Request, hints: Sequence[Note] = ()) -> str:
    """`view_output` for text that is in memory already."""
    with call.workspace.store.spool() as spool:
        spool.write(data)
        return view_output(call, origin, spool, request, hints)


def view_unsaved(call: Call, origin: Origin, spool: Spool, request: Request, error: StoreError) -> str:
    """A view of the end of output that could not be saved, since it cannot be had again for free."""
    tail = spool.tail()
    lost = f"only the last {len(tail)} of {spool.size} bytes are here, and " if len(tail) < spool.size else ""
    origin = origin._replace(notes=(*origin.notes, f"not saved: {lost}nothing can be expanded. {error}"))
    snapshot = call.workspace.store.unsaved(origin, tail, detect_stream(spool.head))
    return first_view(call, snapshot, request)


def label_of(ending: str, seconds: float | None) -> str:
    """How a header names a command's output: its ending, and its duration if that is known."""
    return ending if seconds is None else f"{ending}, {seconds:.1f} s"
