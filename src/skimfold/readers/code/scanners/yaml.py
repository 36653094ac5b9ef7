"""YAML, by the keys of its block mappings. Going by indentation alone, it also reads templates and broken files."""

import re
from dataclasses import dataclass

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source

_DASH = re.compile(rb"-(?:[ \t]+|$)")
_KEY = re.compile(
    rb"""(?:[&!]\S*[ \t]+)*+(?:"((?:[^"\\]|\\.){0,400}+)"(?:, [^\n]*(?=:$))?|'((?:[^']|''){0,400}+)'"""
    rb"""|([^\s"'\[{#|>](?:(?! \#).){0,400}?))"""
    rb"[ \t]*:(?:[ \t]+|$)"
)
_NO_VALUE = re.compile(rb"(?:[&!]\S*[ \t]*)*+(?:#|$)")
_DOCUMENT_MARK = re.compile(rb"(?:---|\.\.\.)(?:\s|$)")
_LABEL_KEYS = ("name", "id")  # an item of a list goes by one of these, or else by its position
_MAX_LABEL_BYTES = 80


@dataclass
class _Node:
    column: int
    definition: Definition
    is_item: bool = False
    items: int = 0
    has_keys: bool = False


def scan(source: Source) -> Findings:
    scanner = _Scanner(source)
    for start, line in zip(source.starts, source.data.split(b"\n"), strict=True):
        scanner.feed(start, line.rstrip())
    scanner.close(0)
    return Findings(scanner.found)


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._open: list[_Node] = []
        self._scalar_column: int | None = None  # lines deeper than this go on with a value
        self._stop = 0  # of the last line that belongs to what is open
        self._comment: tuple[int, int] | None = None  # the run of comments just above
        self._top_items = 0
        self.found: list[Definition] = []

    def feed(self, start: int, line: bytes) -> None:
        column, stop = len(line) - len(line.lstrip()), start + len(line)
        if not line:
            self._comment = None
        elif self._scalar_column is not None and column > self._scalar_column:
            self._stop = stop
        elif line.startswith(b"#", column):
            self._scalar_column = None
            self._comment = (self._comment[0] if self._comment else start + column, stop)
        elif _DOCUMENT_MARK.match(line):
            self.close(0)
            self._comment, self._top_items = None, 0
        else:
            self._content(start, line, column)
            self._stop, self._comment = stop, None

    def close(self, column: int, keep_key: bool = False) -> None:
        """Ends whatever starts at or past a column. A list may stand in the same column as its key."""
        while self._open and self._open[-1].column >= column + (keep_key and not self._open[-1].is_item):
            closed = self._open.pop()
            closed.definition.stop = self._stop
            if closed.has_keys or not closed.is_item:
                self.found.append(closed.definition)

    def _content(self, start: int, line: bytes, column: int) -> None:
        self._scalar_column = None
        while dash := _DASH.match(line, column):
            self._open_item(start, column)
            column = dash.end()
        if key := _KEY.match(line, column):
            self.close(column)
            name = self._source.words(*(start + offset for offset in key.span(key.lastindex or 0)))
            self._label_parent(name, line[key.end() :])
            self._open.append(_Node(column, self._definition(name, start + column)))
            column = key.end()
        if self._open and not _NO_VALUE.match(line, column) and not line.lstrip().startswith(b"{{"):
            self._scalar_column = self._open[-1].column

    def _open_item(self, start: int, column: int) -> None:
        self.close(column, keep_key=True)
        if self._open:
            parent = self._open[-1]
            position, parent.items, parent.has_keys = parent.items, parent.items + 1, True
        else:
            position, self._top_items = self._top_items, self._top_items + 1
        self._open.append(_Node(column, self._definition(f"[{position}]", start + column), is_item=True))

    def _label_parent(self, key: str, value: bytes) -> None:
        if not self._open:
            return
        parent = self._open[-1]
        parent.has_keys = True
        if parent.is_item and key in _LABEL_KEYS and parent.definition.name.startswith("["):
            label = value.split(b" #")[0].strip(b" \"'")
            if 0 < len(label) <= _MAX_LABEL_BYTES and not label.startswith((b"|", b">")):
                parent.definition.name = label.decode()

    def _definition(self, name: str, offset: int) -> Definition:
        doc, self._comment = self._comment, None
        return Definition(
            name or '""', "key", offset, doc[0] if doc else offset, offset + 1, (offset, offset + 1), doc=doc
        )
