"""YAML, by the keys of its block mappings. Going by indentation alone, it also reads templates and broken files."""

import re
from dataclasses import dataclass

from skimfold.readers.code.source import Definition, Findings, Source

_DASH = re.compile(rb"-(?:[ \t]+|$)")
_KEY = re.compile(
    rb"""(?:[&!]\S*[ \t]+)*+(?:"((?:[^"\\]|\\.){0,400}+)"(?:, [^\n]*(?=:$))?|'((?:[^']|''){0,400}+)'"""
    rb"""|([^\s"'\[{#|>](?:(?! \#).){0,400}?))"""
    rb"[ \t]*:(?:[ \t]+|$)"
)
_NO_VALUE = re.compile(rb"(?:[&!]\S*[ \t]*)*+(?:#|$)")
_EXPLICIT = re.compile(rb"([?:])(?:[ \t]+|$)")  # `? key`, and below it `: value`
_ODD_KEY = re.compile(rb":(?:[ \t](?!.*,$)|$)")  # such as a list, or one that is too long for a name
_FLOW_OR_QUOTE = re.compile(rb"""(?:[&!]\S*[ \t]+)*+[\[{"']""")
_TEMPLATE = re.compile(
    rb"(?:\{\{|\{%|<%)[-+ ]*+"
    rb"(?:(?P<opens>if|range|with|for|define|block|macro)\b|(?P<ends>end(?:if|for|block|macro)?\b))?"
)
_KEY_AFTER_TAG = re.compile(rb"[}%][}>][\w./-]{0,200}:(?:[ \t]|$)")
_TEMPLATE_INDENT = re.compile(rb"\| *n?indent (\d{1,3})")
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
    awaits_value: bool = False  # after `? key`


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
        self._may_go_on = False  # the last value starts with a bracket or quote, so parsers forgive its indentation
        self._template_blocks: list[int] = []  # where each `if` or loop that has not ended starts
        self._comment: tuple[int, int] | None = None  # the run of comments just above
        self._top_items = 0
        self.found: list[Definition] = []

    def feed(self, start: int, line: bytes) -> None:
        column, stop = len(line) - len(line.lstrip()), start + len(line)
        if not line:
            self._comment = None
        elif self._scalar_column is not None and column > self._scalar_column:
            self._extend(self._open, stop)
        elif line.startswith(b"#", column):
            self._scalar_column = None
            self._comment = (self._comment[0] if self._comment else start + column, stop)
        elif _DOCUMENT_MARK.match(line):
            self.close(0)
            self._comment, self._top_items = None, 0
        elif (tag := _TEMPLATE.match(line, column)) and not _KEY_AFTER_TAG.search(line):
            self._extend(self._around_template(tag, start), stop)
            self._scalar_column = self._comment = None
        else:
            self._content(start, line, column)
            self._extend(self._open, stop)
            self._comment = None

    def close(self, column: int, keep_key: bool = False) -> None:
        """Ends whatever starts at or past a column. A list may stand in the same column as its key."""
        while self._open and self._open[-1].column >= column + (keep_key and not self._open[-1].is_item):
            closed = self._open.pop()
            self._extend(self._open, closed.definition.stop)
            if closed.has_keys or not closed.is_item:
                self.found.append(closed.definition)

    def _extend(self, nodes: list[_Node], stop: int) -> None:
        """Only the innermost is told: each hands its end to its parent when it closes."""
        if nodes:
            nodes[-1].definition.stop = max(nodes[-1].definition.stop, stop)

    def _around_template(self, tag: re.Match[bytes], start: int) -> list[_Node]:
        """A template's line may stand in any column. It is part of an entry only where that is sure."""
        indent = _TEMPLATE_INDENT.search(tag.string)
        column = int(indent[1]) if indent else tag.start()
        if tag["opens"] and not re.search(rb"\bend(?:if|for)?[- ]*[%}]", tag.string):
            self._template_blocks.append(start)
        elif tag["ends"] and self._template_blocks:
            opened = self._template_blocks.pop()
            if self._open and self._open[-1].definition.name_at > opened:
                return [node for node in self._open if node.definition.name_at < opened]
        return [node for node in self._open if node.column < column]

    def _content(self, start: int, line: bytes, column: int) -> None:
        self._scalar_column, first_column = None, column
        if (mark := _EXPLICIT.match(line, column)) and mark[1] == b":":
            self.close(column + 1)
            if self._open and self._open[-1].awaits_value and self._open[-1].column == column:
                self._open[-1].awaits_value, column = False, mark.end()
        while dash := _DASH.match(line, column):
            self._open_item(start, column)
            column = dash.end()
        if (mark := _EXPLICIT.match(line, column)) and mark[1] == b"?":
            name = line[mark.end() :].split(b" #")[0].strip(b" \"'")[:_MAX_LABEL_BYTES].decode(errors="ignore")
            self._open_key(name or "?", b"", start, column)
            self._open[-1].awaits_value = True
        elif key := _KEY.match(line, column):
            name = self._source.words(*(start + offset for offset in key.span(key.lastindex or 0)))
            self._open_key(name, line[key.end() :], start, column)
            column = key.end()
        elif column == first_column:
            if self._may_go_on and not _ODD_KEY.search(line):
                return
            self.close(column)  # an entry that has no name here is still no part of the one above
        if self._open and not _NO_VALUE.match(line, column):
            self._scalar_column, self._may_go_on = self._open[-1].column, bool(_FLOW_OR_QUOTE.match(line, column))

    def _open_key(self, name: str, value: bytes, start: int, column: int) -> None:
        self.close(column)
        self._label_parent(name, value)
        self._open.append(_Node(column, self._definition(name, start + column)))
        self._may_go_on = False

    def _open_item(self, start: int, column: int) -> None:
        self.close(column, keep_key=True)
        self._may_go_on = False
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
