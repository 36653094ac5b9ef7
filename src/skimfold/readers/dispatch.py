"""The table of the kinds of text, and what is asked of it: a view, an anchor's places, or a line's owner."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from skimfold.core.errors import AnchorError, NothingAroundError, UnreadableError
from skimfold.core.outline import Outline, Symbol, parse_around, parse_place, unknown_name
from skimfold.core.regions import Folding, Note, Request, Snapshot
from skimfold.core.text import Place, Text
from skimfold.readers.history import read_history

Position = tuple[int, int]  # a line, and a column counted from 0
Target = tuple[Place, Symbol | None]

_MAX_INDENT_CHARS = 1000
_MAX_KEPT_OUTLINES = 32
_outlines: OrderedDict[tuple[str, ...], Outline | str | None] = OrderedDict()  # a string is why there is none
_lock = threading.Lock()


class Kind(NamedTuple):
    """What a reader can do. Each function returns None for text of another kind."""

    fold: Callable[[Snapshot, Request], Folding | None]  # raises `UnreadableError` for malformed text of its kind
    resolve: Callable[[Snapshot, str, bool], Sequence[Target] | None] = lambda *_: None  # (anchor, strict)
    locate: Callable[[Snapshot, Sequence[Position]], Sequence[Symbol | None] | None] = lambda *_: None


def _kinds() -> Iterator[Kind]:
    """In the order that they are tried. A reader is imported only once those before it have declined."""
    yield Kind(_fold_outline, _resolve_symbol, _locate_symbols)
    from skimfold.readers.data import reader as data

    yield Kind(data.fold_as_json, data.resolve_in_json, data.locate_in_json)
    yield Kind(data.fold_as_table, data.resolve_in_table, data.locate_in_table)
    from skimfold.readers.diff_view import fold_diff
    from skimfold.readers.hunks import locate_in_diff, resolve_in_diff

    yield Kind(fold_diff, resolve_in_diff, locate_in_diff)


def fold(snapshot: Snapshot, request: Request) -> tuple[Folding, list[Note]]:
    """The regions of the first kind that accepts the text, or else of a log, with a note if that is a fallback."""
    notes = []
    try:
        for kind in _kinds():
            if folding := kind.fold(snapshot, request):
                return folding, []
    except UnreadableError as error:
        notes.append(Note(f"fallback to a plain view: {error}"))
    from skimfold.readers.log.reader import fold_log

    return fold_log(snapshot.text, snapshot.file_name, request), notes


def resolve(anchor: str, snapshot: Snapshot, *, strict: bool = False) -> list[Target]:
    """Every place that an anchor names, with its symbol if it has one. Raises `AnchorError` for none.

    `strict` is for edits: a range must lie within the text, and a name that is only near does not count.
    """
    anchor = anchor.strip()
    if not anchor:
        raise AnchorError("An anchor is empty. Give lines (L120-180), a symbol, a heading or a JSON Pointer.")
    if line := parse_around(anchor, snapshot.text):
        return [_around(snapshot, line)]
    try:
        if place := parse_place(anchor, snapshot.text, clamp=not strict):
            return [(place, None), *((symbol.place, symbol) for symbol in _namesakes(anchor, snapshot, strict))]
    except AnchorError:
        if not _namesakes(anchor, snapshot, strict):
            raise
    answers = (kind.resolve(snapshot, anchor, strict) for kind in _kinds())
    if targets := next((answer for answer in answers if answer is not None), None):
        return list(targets)
    raise unknown_name(anchor, outline_of(snapshot), snapshot.title)


def subtables(snapshot: Snapshot, table: str) -> list[Symbol]:
    """What a TOML table holds under other headers, such as `[a.b]` for `a`."""
    outline = outline_of(snapshot)
    tops = [one for one in outline.symbols if not one.parent] if outline and outline.language == "toml" else []
    return [one for one in tops if one.qualified.startswith(f"{table}.")]


def locate(snapshot: Snapshot, positions: Sequence[Position]) -> Sequence[Symbol | None]:
    """The innermost definition, section or record around each position. Its `qualified` name is an anchor."""
    answers = (kind.locate(snapshot, positions) for kind in _kinds())
    return next(filter(None, answers), [None] * len(positions))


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
    key = (snapshot.digest, snapshot.file_name or snapshot.origin.kind, snapshot.text.decoding.codec)
    with _lock:
        if key in _outlines:
            _outlines.move_to_end(key)
            return _outlines[key]
    outline: Outline | str | None
    try:
        if snapshot.origin.kind == "history":
            outline = read_history(snapshot.text)
        else:
            outline = read_outline(snapshot.text, snapshot.file_name or _name_by_content(snapshot))
    except UnreadableError as error:
        outline = str(error)
    with _lock:
        _outlines[key] = outline
        if len(_outlines) > _MAX_KEPT_OUTLINES:
            _outlines.popitem(last=False)
    return outline


def _name_by_content(snapshot: Snapshot) -> str:
    """A file name for output that is a page of prose, and otherwise none."""
    from skimfold.readers.code.scanners.prose import sniff_prose

    language = sniff_prose(snapshot.text) if snapshot.origin.kind == "output" else None
    return f"output.{language}" if language else ""


def _fold_outline(snapshot: Snapshot, request: Request) -> Folding | None:
    if request.failed:  # what a failed command printed is a log, whatever it looks like
        return None
    if isinstance(outline := _cached_outline(snapshot), str):
        raise UnreadableError(outline)
    if outline is None:
        return None
    from skimfold.readers.code.outline_view import fold_outline

    if not snapshot.file_name and request.detail == "auto":  # a page was fetched to be read: add each first line
        request = replace(request, detail="docs")
    return fold_outline(snapshot.text, outline, request)


def _resolve_symbol(snapshot: Snapshot, anchor: str, strict: bool) -> list[Target] | None:
    if not (outline := outline_of(snapshot)):
        return None
    from skimfold.readers.code.languages import look_up

    return [(symbol.place, symbol) for symbol in look_up(anchor, outline, snapshot.text, strict)]


def _locate_symbols(snapshot: Snapshot, positions: Sequence[Position]) -> list[Symbol | None] | None:
    outline = outline_of(snapshot)
    return [outline.enclosing(*position) for position in positions] if outline else None


def _around(snapshot: Snapshot, line: int) -> Target:
    chars, outline = snapshot.text.line(line, _MAX_INDENT_CHARS), outline_of(snapshot)
    values = (one for one in (outline.symbols if outline else ()) if one.place.first <= line <= one.place.last)
    if symbol := locate(snapshot, [(line, len(chars) - len(chars.lstrip()))])[0] or next(values, None):
        return symbol.place, symbol
    raise NothingAroundError(f"Line {line} of {snapshot.title} is in no definition, section or record. Give lines.")


def _namesakes(anchor: str, snapshot: Snapshot, strict: bool) -> list[Symbol]:
    """Definitions whose name reads as lines, such as the function `l2` or the heading "2024"."""
    if anchor.startswith("L") and not strict:  # as our own notes spell lines, and reading them needs no parse
        return []
    outline = outline_of(snapshot)
    return [symbol for symbol in outline.symbols if symbol.name == anchor] if outline else []
