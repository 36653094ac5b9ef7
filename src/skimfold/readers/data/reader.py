"""JSON and tables as kinds of text: tells each by its start, and hands it to its reader.

Every log passes through here, so those readers are imported only once a text needs them.
"""

import contextlib
import re
from collections.abc import Iterator, Sequence

from skimfold.core.errors import AnchorError, UnreadableError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Folding, Request, Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten
from skimfold.readers.data.pointer import locate_records, resolve_pointer
from skimfold.readers.data.scanner import MalformedError, Source, json_start, with_or_without_comments
from skimfold.readers.data.sniff import Layout, sniff_layout, split_lines

_Targets = list[tuple[Place, Symbol | None]]
_Positions = Sequence[tuple[int, int]]

_JSON_ENDINGS = (".json", ".jsonc", ".jsonl", ".ndjson", ".geojson", ".ipynb")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_CELL_ANCHOR = re.compile(r"cell[ :#_-]?(\d{1,9})", re.IGNORECASE)
_CELLS = re.compile(r'"cells"\s*:\s*\[\s*\{')
_HEAD_BYTES = 1 << 16
_MAX_LOCATED_BYTES = 32 << 20  # finding a line's record reads the whole text, at about 30 MB a second
_MIN_JSON_CHARS = 200  # text that stops being JSON sooner only happened to start like it
_MIN_LATE_JSON_CHARS = 5000  # after other lines, less than this is JSON quoted in a log


def fold_as_json(snapshot: Snapshot, request: Request) -> Folding | None:
    head = _head(snapshot.text)
    if (start := json_start(head, snapshot.text.newline)) is None:
        return None
    from skimfold.readers.data.json_view import fold_json
    from skimfold.readers.data.notebook import fold_notebook

    def fold(source: Source) -> Folding | None:
        notebook = _is_notebook(head) and fold_notebook(source, request)
        return notebook or fold_json(source, start, request, is_output=not snapshot.file_name)

    try:
        return with_or_without_comments(snapshot.text, request.check, fold)
    except MalformedError as error:
        min_chars = _MIN_LATE_JSON_CHARS if start else _MIN_JSON_CHARS
        if _is_named(snapshot, _JSON_ENDINGS) or error.offset - start >= min_chars:
            raise
        return None
    except RecursionError:
        raise UnreadableError("line 1 starts JSON that is nested too deeply to examine") from None


def resolve_in_json(snapshot: Snapshot, anchor: str, _strict: bool) -> _Targets | None:
    """The places of a JSON Pointer or a notebook's cell."""
    cell = _CELL_ANCHOR.fullmatch(anchor)
    if not cell and not anchor.startswith("/"):
        if _is_named(snapshot, _JSON_ENDINGS):
            steps = "/".join(re.findall(r"[^./\[\]]+", anchor.removeprefix("$")))
            raise AnchorError(f"No {shorten(anchor)!r}: parts of JSON are named by pointer. Try /{shorten(steps)}.")
        return None
    text, start = snapshot.text, _json_start(snapshot)
    if start is None or (cell and not _is_notebook(_head(text))):
        return None
    pointer = f"/cells/{int(cell[1])}/source" if cell else anchor
    with _as_anchor_error(anchor):
        return with_or_without_comments(text, lambda: None, lambda source: resolve_pointer(pointer, source, start))


def locate_in_json(snapshot: Snapshot, positions: _Positions) -> list[Symbol | None] | None:
    if snapshot.text.size > _MAX_LOCATED_BYTES or (start := _json_start(snapshot)) is None:
        return None
    with contextlib.suppress(UnreadableError, RecursionError):
        return with_or_without_comments(
            snapshot.text, lambda: None, lambda source: locate_records(source, start, positions)
        )
    return None


def fold_as_table(snapshot: Snapshot, request: Request) -> Folding | None:
    if not (layout := _layout(snapshot)):
        return None
    from skimfold.readers.data.delimited import fold_delimited

    return fold_delimited(snapshot.text, layout, _is_named(snapshot, _TABLE_ENDINGS), request)


def resolve_in_table(snapshot: Snapshot, anchor: str, _strict: bool) -> _Targets | None:
    if not anchor.startswith("/") or not (layout := _layout(snapshot)):
        return None
    from skimfold.readers.data.delimited import resolve_row

    with _as_anchor_error(anchor):
        return [(resolve_row(anchor, snapshot.text, layout), None)]


def locate_in_table(snapshot: Snapshot, positions: _Positions) -> list[Symbol | None] | None:
    if snapshot.text.size > _MAX_LOCATED_BYTES or not (layout := _layout(snapshot)):
        return None
    from skimfold.readers.data.delimited import locate_rows

    with contextlib.suppress(UnreadableError):
        return locate_rows([line for line, _ in positions], snapshot.text, layout)
    return None


@contextlib.contextmanager
def _as_anchor_error(anchor: str) -> Iterator[None]:
    try:
        yield
    except UnreadableError as error:
        raise AnchorError(f"{shorten(anchor)!r} cannot be found, because {error}. Use lines (L120-180).") from None


def _json_start(snapshot: Snapshot) -> int | None:
    """None also for a table, a later line of which starts with a JSON cell."""
    start = json_start(_head(snapshot.text), snapshot.text.newline)
    return None if start and _layout(snapshot) else start


def _is_notebook(head: str) -> bool:
    return bool(_CELLS.search(head)) and ('"cell_type"' in head or '"attachments"' in head)


def _head(text: Text) -> str:
    start = len(text.decoding.mark)
    return text.decoding.decode(text.read_bytes(start, min(text.size, start + _HEAD_BYTES)))


def _layout(snapshot: Snapshot) -> Layout | None:
    *lines, rest = split_lines(_head(snapshot.text), snapshot.text.newline)
    if snapshot.text.size <= _HEAD_BYTES:
        lines.append(rest)
    return sniff_layout(lines, _is_named(snapshot, _TABLE_ENDINGS))


def _is_named(snapshot: Snapshot, endings: tuple[str, ...]) -> bool:
    return snapshot.file_name.lower().endswith(endings)
