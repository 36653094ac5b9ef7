"""Reads one level of a JSON container: as a table if its members are many and alike, otherwise member by member.

Members too large to hold are read at once, so the text is passed only once. The others are opened on demand.
"""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skimfold.readers.data.extent import examined_bytes
from skimfold.readers.data.json.scanner import LARGE, Scanner, Source
from skimfold.readers.data.quoting import quote, size_of
from skimfold.readers.data.table.batch import label_of
from skimfold.readers.data.table.table import Table

_MIN_ARRAY_ROWS = 8
_MIN_MAP_ROWS = 20
_MAX_MEMBERS = 300  # an object with more is a table whatever they hold
_MAX_LARGE_NODES = 40  # each may keep a table's worth of memory
_MAX_INLINE_CHARS = 120
_MAX_STRING_CHARS = 160
_MAX_CURSOR_CHARS = 600  # it is of no use unless whole
_CURSOR_KEY = re.compile("cursor|next|continuation|page_?token", re.IGNORECASE)
_ALIKE_SHARE = 0.8
_COMPARED_KEYS = 20


class Member(NamedTuple):
    key: str | int
    start: int
    stop: int
    quoted: str  # the value, or its size if it is `folded`
    folded: bool = False
    keys: tuple[str, ...] = ()  # the first ones of an object
    node: "Node | None" = None  # for a large container
    large: bool = False


@dataclass
class Node:
    is_object: bool
    count: int = 0
    members: list[Member] = field(default_factory=list)  # of a table, only the first large ones
    table: Table | None = None


class Document:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.stopped = False  # the text is too large to read to its end
        self._max_chars = examined_bytes(source.text)
        self._large_nodes = 0

    def open(self, member: Member) -> Node:
        if member.node:
            return member.node
        scanner = Scanner(self.source, member.start, member.stop)
        return self.read(scanner, scanner.members(), is_object=scanner.peek() == "{")

    def value(self, start: int, stop: int) -> Any:
        scanner = Scanner(self.source, start, stop)
        scanner.peek()
        return scanner.value(spelled=True)

    def read(self, scanner: Scanner, keys: Iterator[str | int], *, is_object: bool) -> Node:
        node, first = Node(is_object), scanner.offset
        for key in keys:
            node.count += 1
            start, value = scanner.offset, scanner.value(spelled=True)
            if value is LARGE:
                member = self._large(scanner, key)
                if len(node.members) < _MAX_MEMBERS:
                    node.members.append(member)
            elif node.table:
                node.table.add_row(value, key, start, scanner.offset)
            else:
                node.members.append(_member(key, start, scanner.offset, value))
            if node.count == (_MAX_MEMBERS if is_object else _MIN_ARRAY_ROWS):
                self._tabulate(node)
            if scanner.offset - first > self._max_chars or (self.stopped and value is LARGE):
                self.stopped = True
                break
        if not node.table and _are_alike(node.members):
            self._tabulate(node)
        if node.table:
            node.table.finish()
        return node

    def _tabulate(self, node: Node) -> None:
        node.table = Table()
        for member in node.members:
            if not member.large:
                node.table.add_row(self.value(member.start, member.stop), member.key, member.start, member.stop)
        node.members = [member for member in node.members if member.large]

    def _large(self, scanner: Scanner, key: str | int) -> Member:
        start, mark = scanner.offset, scanner.peek()
        if mark in ("{", "[") and self._large_nodes < _MAX_LARGE_NODES:
            self._large_nodes += 1
            node = self.read(scanner, scanner.members(), is_object=mark == "{")
            return Member(key, start, scanner.offset, size_of(node.is_object, node.count), True, node=node, large=True)
        opening = scanner.ahead(_MAX_INLINE_CHARS // 2)
        scanner.step_over()
        words = f"{' '.join(opening.split())}… ({scanner.offset - start} chars, not examined)"
        return Member(key, start, scanner.offset, words, large=True)


def _member(key: str | int, start: int, stop: int, value: Any) -> Member:
    if not isinstance(value, dict | list):
        max_chars = _MAX_CURSOR_CHARS if _CURSOR_KEY.search(str(key)) else _MAX_STRING_CHARS
        length = f" ({len(value)} chars)" if isinstance(value, str) and len(value) > max_chars else ""
        return Member(key, start, stop, quote(value, max_chars) + length)
    keys = tuple(value)[:_COMPARED_KEYS] if isinstance(value, dict) else ()
    quoted = quote(value, _MAX_INLINE_CHARS)
    if "…" not in quoted:
        return Member(key, start, stop, quoted, keys=keys)
    label = label_of(value) if isinstance(key, int) else ""
    quoted = size_of(isinstance(value, dict), len(value)) + (f" ({label})" if label else "")
    return Member(key, start, stop, quoted, True, keys)


def _are_alike(members: list[Member]) -> bool:
    """Whether an object's members are records that it keys by id or name."""
    if len(members) < _MIN_MAP_ROWS:
        return False
    shared = Counter(key for member in members for key in member.keys).most_common(1)
    return bool(shared) and shared[0][1] >= _ALIKE_SHARE * len(members)
