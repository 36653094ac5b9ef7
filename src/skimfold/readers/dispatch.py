"""Chooses the reader for a snapshot. Readers are imported on first use, so that a short reply loads none."""

import threading
from collections import OrderedDict

from skimfold.core.anchors import find_symbols, parse_place, unknown_name
from skimfold.core.errors import AnchorError
from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import Folding, Note, Request
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.readers.errors import UnreadableError

_MAX_KEPT_OUTLINES = 32
_outlines: OrderedDict[tuple[str, ...], Outline | str | None] = OrderedDict()  # a string is why there is none
_lock = threading.Lock()


def read_outline(text: Text, file_name: str) -> Outline | None:
    """The outline of code or prose, or None for any other text. Raises `UnreadableError`."""
    if not file_name:
        return None
    from skimfold.readers.code.reader import read_code

    return read_code(text, file_name)


def outline_of(snapshot: Snapshot) -> Outline | None:
    outline = _cached_outline(snapshot)
    return None if isinstance(outline, str) else outline


def _cached_outline(snapshot: Snapshot) -> Outline | str | None:
    key = (snapshot.digest, snapshot.file_name, snapshot.text.decoding.codec)
    with _lock:
        if key in _outlines:
            _outlines.move_to_end(key)
            return _outlines[key]
    outline: Outline | str | None
    try:
        outline = read_outline(snapshot.text, snapshot.file_name)
    except UnreadableError as error:
        outline = str(error)
    with _lock:
        _outlines[key] = outline
        if len(_outlines) > _MAX_KEPT_OUTLINES:
            _outlines.popitem(last=False)
    return outline


def fold(snapshot: Snapshot, request: Request) -> tuple[Folding, list[Note]]:
    """The regions of the best reader that accepts the text, and a note if that one is a fallback."""
    outline = _cached_outline(snapshot)
    if isinstance(outline, Outline):
        from skimfold.readers.code.view.outline_view import fold_outline

        return fold_outline(snapshot.text, outline, request), []
    from skimfold.readers.data.reader import fold_data
    from skimfold.readers.log.reader import fold_log

    reason = outline
    if reason is None:
        try:
            if folding := fold_data(snapshot.text, snapshot.file_name, request):
                return folding, []
        except UnreadableError as error:
            reason = str(error)
    notes = [Note(f"fallback to a plain view: {reason}")] if reason else []
    return fold_log(snapshot.text, snapshot.file_name, request), notes


def resolve(anchor: str, snapshot: Snapshot, *, strict: bool = False) -> list[tuple[Place, Symbol | None]]:
    """Every place that an anchor names, with its symbol if it has one. Raises `AnchorError` for none.

    `strict` is for edits: a range must lie within the text, and a name that is only near does not count.
    """
    anchor = anchor.strip()
    if not anchor:
        raise AnchorError("An anchor is empty. Give lines (L120-180), a symbol, a heading or a JSON Pointer.")
    try:
        if place := parse_place(anchor, snapshot.text, clamp=not strict):
            return [(place, None), *((symbol.place, symbol) for symbol in _namesakes(anchor, snapshot, strict))]
    except AnchorError:
        if not _namesakes(anchor, snapshot, strict):
            raise
    outline = outline_of(snapshot)
    if outline and (symbols := find_symbols(anchor, outline, strict=strict)):
        return [(symbol.place, symbol) for symbol in symbols]
    if not outline:
        from skimfold.readers.data.reader import resolve_data

        if place := resolve_data(anchor, snapshot.text, snapshot.file_name):
            return [(place, None)]
    raise unknown_name(anchor, outline, snapshot.title)


def _namesakes(anchor: str, snapshot: Snapshot, strict: bool) -> list[Symbol]:
    """Definitions whose name reads as lines, such as the function `l2` or the heading "2024"."""
    if anchor.startswith("L") and not strict:  # as our own notes spell lines, and reading them needs no parse
        return []
    outline = outline_of(snapshot)
    return [symbol for symbol in outline.symbols if symbol.name == anchor] if outline else []
