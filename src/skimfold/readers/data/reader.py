"""Tells data from other text by its start, and hands it to the reader of its format.

Every log passes through here, so those readers are imported only once a text needs them.
"""

import re

from skimfold.core.errors import AnchorError
from skimfold.core.regions import Folding, Request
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


def fold_data(text: Text, file_name: str, request: Request) -> Folding | None:
    """None for text that is not data. Raises `UnreadableError` for data that is malformed."""
    head = _head(text)
    start = json_start(head, text.newline)
    if start is not None and (folding := _fold_json(text, head, start, _is_named(file_name, _JSON_ENDINGS), request)):
        return folding
    if layout := _layout(text, head, file_name):
        from skimfold.readers.data.csv.reader import fold_delimited

        return fold_delimited(text, layout, _is_named(file_name, _TABLE_ENDINGS), request)
    return None


def resolve_data(anchor: str, text: Text, file_name: str) -> Place | None:
    """The place of a JSON Pointer, a table's row or a notebook's cell. None for any other anchor or text."""
    cell = _CELL_ANCHOR.fullmatch(anchor)
    if not cell and not anchor.startswith("/"):
        if _is_named(file_name, _JSON_ENDINGS):
            steps = "/".join(re.findall(r"[^./\[\]]+", anchor.removeprefix("$")))
            raise AnchorError(f"No {shorten(anchor)!r}: parts of JSON are named by pointer. Try /{shorten(steps)}.")
        return None
    head = _head(text)
    if cell and not is_notebook(head):
        return None
    pointer = f"/cells/{int(cell[1])}/source" if cell else anchor
    start, layout = json_start(head, text.newline), _layout(text, head, file_name)
    try:
        if start is not None and not (layout and start):
            return with_or_without_comments(text, lambda: None, lambda source: resolve_pointer(pointer, source, start))
        if not layout:
            return None
        from skimfold.readers.data.csv.reader import resolve_row

        return resolve_row(anchor, text, layout)
    except UnreadableError as error:
        raise AnchorError(f"{shorten(anchor)!r} cannot be found, because {error}. Use lines (L120-180).") from None


def _fold_json(text: Text, head: str, start: int, named: bool, request: Request) -> Folding | None:
    from skimfold.readers.data.json.notebook import fold_notebook
    from skimfold.readers.data.json.reader import fold_json

    def fold(source: Source) -> Folding | None:
        return (is_notebook(head) and fold_notebook(source, request)) or fold_json(source, start, request)

    try:
        return with_or_without_comments(text, request.check, fold)
    except MalformedError as error:
        if named or error.offset - start >= (_MIN_LATE_JSON_CHARS if start else _MIN_JSON_CHARS):
            raise
        return None
    except RecursionError:
        raise UnreadableError("line 1 starts JSON that is nested too deeply to examine") from None


def _head(text: Text) -> str:
    start = len(text.decoding.mark)
    return text.decoding.decode(text.read_bytes(start, min(text.size, start + _HEAD_BYTES)))


def _layout(text: Text, head: str, file_name: str) -> Layout | None:
    *lines, rest = split_lines(head, text.newline)
    if text.size <= _HEAD_BYTES:
        lines.append(rest)
    return sniff_layout(lines, _is_named(file_name, _TABLE_ENDINGS))


def _is_named(file_name: str, endings: tuple[str, ...]) -> bool:
    return file_name.lower().endswith(endings)
