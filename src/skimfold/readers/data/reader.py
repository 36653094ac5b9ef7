"""JSON and tables as kinds of text: tells each by its start, and hands it to its reader.

Every log passes through here, so those readers are imported only once a text needs them.
"""

import re
from collections.abc import Callable
from functools import partial

from skimfold.core.errors import AnchorError
from skimfold.core.regions import Folding, Request
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import shorten
from skimfold.readers.data.csv.sniff import Layout, sniff_layout, split_lines
from skimfold.readers.data.json.pointer import resolve_pointer
from skimfold.readers.data.json.scanner import MalformedError, Source
from skimfold.readers.data.json.sniff import is_notebook, json_start, with_or_without_comments
from skimfold.readers.errors import UnreadableError

_JSON_ENDINGS = (".json", ".jsonc", ".jsonl", ".ndjson", ".geojson", ".ipynb")
_TABLE_ENDINGS = (".csv", ".tsv", ".tab", ".psv")
_CELL_ANCHOR = re.compile(r"cell[ :#_-]?(\d{1,9})", re.IGNORECASE)
_HEAD_BYTES = 1 << 16
_MIN_JSON_CHARS = 200  # text that stops being JSON sooner only happened to start like it
_MIN_LATE_JSON_CHARS = 5000  # after other lines, less than this is JSON quoted in a log


def fold_as_json(snapshot: Snapshot, request: Request) -> Folding | None:
    head = _head(snapshot.text)
    if (start := json_start(head, snapshot.text.newline)) is None:
        return None
    from skimfold.readers.data.json.notebook import fold_notebook
    from skimfold.readers.data.json.reader import fold_json

    def fold(source: Source) -> Folding | None:
        return (is_notebook(head) and fold_notebook(source, request)) or fold_json(source, start, request)

    try:
        return with_or_without_comments(snapshot.text, request.check, fold)
    except MalformedError as error:
        min_chars = _MIN_LATE_JSON_CHARS if start else _MIN_JSON_CHARS
        if _is_named(snapshot, _JSON_ENDINGS) or error.offset - start >= min_chars:
            raise
        return None
    except RecursionError:
        raise UnreadableError("line 1 starts JSON that is nested too deeply to examine") from None


def resolve_in_json(snapshot: Snapshot, anchor: str, _strict: bool) -> list[tuple[Place, None]] | None:
    """The place of a JSON Pointer or a notebook's cell."""
    cell = _CELL_ANCHOR.fullmatch(anchor)
    if not cell and not anchor.startswith("/"):
        if _is_named(snapshot, _JSON_ENDINGS):
            steps = "/".join(re.findall(r"[^./\[\]]+", anchor.removeprefix("$")))
            raise AnchorError(f"No {shorten(anchor)!r}: parts of JSON are named by pointer. Try /{shorten(steps)}.")
        return None
    text, head = snapshot.text, _head(snapshot.text)
    start = json_start(head, text.newline)
    if start is None or (start and _layout(snapshot)) or (cell and not is_notebook(head)):
        return None
    resolve = partial(resolve_pointer, f"/cells/{int(cell[1])}/source" if cell else anchor)
    return _found(anchor, lambda: with_or_without_comments(text, lambda: None, lambda source: resolve(source, start)))


def fold_as_table(snapshot: Snapshot, request: Request) -> Folding | None:
    if not (layout := _layout(snapshot)):
        return None
    from skimfold.readers.data.csv.reader import fold_delimited

    return fold_delimited(snapshot.text, layout, _is_named(snapshot, _TABLE_ENDINGS), request)


def resolve_in_table(snapshot: Snapshot, anchor: str, _strict: bool) -> list[tuple[Place, None]] | None:
    if not anchor.startswith("/") or not (layout := _layout(snapshot)):
        return None
    from skimfold.readers.data.csv.reader import resolve_row

    return _found(anchor, lambda: resolve_row(anchor, snapshot.text, layout))


def _found(anchor: str, find: Callable[[], Place]) -> list[tuple[Place, None]]:
    try:
        return [(find(), None)]
    except UnreadableError as error:
        raise AnchorError(f"{shorten(anchor)!r} cannot be found, because {error}. Use lines (L120-180).") from None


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
