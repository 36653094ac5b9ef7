"""The view of JSON: its containers from the top down with failures first, unless a query has an answer."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any, NamedTuple

from skimfold.core.errors import UnreadableError
from skimfold.core.outline import format_place
from skimfold.core.regions import Folding, Note, Request, Row
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.text import Place
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.columns import ALARM, Batch, Record, label_of
from skimfold.readers.data.entries import (
    Entry,
    Rank,
    assemble,
    examined_bytes,
    name_of,
    note,
    partial_entry,
    partial_summary,
    quote,
    size_of,
    step,
    stray_entries,
)
from skimfold.readers.data.json_search import MAX_WHOLE_CHARS, Search
from skimfold.readers.data.scanner import LARGE, MAX_STRAY_LINES, MalformedError, Scanner, Source, is_series
from skimfold.readers.data.table import LEVEL_KEY, MAX_LISTED_ROWS, MENTION, Table
from skimfold.readers.data.table_view import TableView

_MIN_ARRAY_ROWS = 8
_MIN_MAP_ROWS = 20
_MIN_TOTALLED = 3  # arrays
_MAX_MEMBERS = 300  # an object with more is a table whatever they hold
_MAX_LARGE_NODES = 40  # each may keep a table's worth of memory
_MAX_INLINE_CHARS = 120
_MAX_STRING_CHARS = 160
_MAX_CURSOR_CHARS = 600  # it is of no use unless whole
_CURSOR_KEY = re.compile("cursor|next|continuation|page_?token", re.IGNORECASE)
_INDEX = re.compile(r"/\d+(?=/)")
_ALIKE_SHARE = 0.8
_COMPARED_KEYS = 20

_TOKENS_PER_NODE = 10  # no container's note is shorter, so more than budget / this cannot be shown
_TOKENS_PER_TABLE = 100
_MAX_NOTE_CHARS = 300
_BRIEF_ROW_CHARS = 140
_MAX_DEPTH = 30
_MAX_URGENT_NODES = 16
_MAX_LONG_STRINGS = 5
_MAX_KEYS_CHARS = 200  # for the keys of a long table; a listing gets four times as much
_MAIN_TABLE_SHARE = 0.1  # of the text; a smaller table is a detail
_PIECE_CHARS = 300
_TOKENS_PER_PIECE = 60
_MAX_BEST_PIECES = 3  # that come before the rest of the document

_MAX_LOG_BYTES = 32 << 20  # the log reader finds a longer one's errors in a tenth of the time
_FIRST_CHARS = 10_000  # that tell whether the JSON is a log
_MIN_JSON_CHARS = 2000  # less than this, with more text than itself after it, is JSON quoted in a log


class Member(NamedTuple):
    key: str | int
    start: int
    stop: int
    quoted: str  # the value, or its size if it is `folded`
    folded: bool = False
    keys: tuple[str, ...] = ()  # the first ones of an object
    node: "Node | None" = None  # for a large container
    large: bool = False
    arrays: tuple[tuple[str, int], ...] = ()  # the length of each of an object by its key, or its own by none


@dataclass
class Node:
    is_object: bool
    count: int = 0
    members: list[Member] = field(default_factory=list)  # of a table, only the first large ones
    table: Table | None = None


class _Document:
    """Reads one level of a container: as a table if its members are many and alike, otherwise member by member.

    Members too large to hold are read at once, so the text is passed only once. The others are opened on demand.
    """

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

    def read(self, scanner: Scanner, keys: Iterator[str | int], *, is_object: bool, by_line: bool = False) -> Node:
        node, first = Node(is_object), scanner.offset
        for name in keys:
            key = name if is_object else node.count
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
            # The first batch is left to fill as usual, since each field's type is learnt from it.
            while by_line and node.table and node.table.row_count and scanner.offset - first <= self._max_chars:
                if not (lines := scanner.objects_by_line()):
                    break
                rows, sizes, span = lines
                node.table.add_batch(Batch(range(node.count, node.count + len(rows)), span, rows), sizes)
                node.count += len(rows)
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
            inner = tuple((str(each.key), size) for each in node.members for name, size in each.arrays if not name)
            arrays = inner if node.is_object else (("", node.count),)
            size = size_of(node.is_object, node.count)
            return Member(key, start, scanner.offset, size, True, node=node, large=True, arrays=arrays)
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
    named = value.items() if isinstance(value, dict) else [("", value)]
    arrays = tuple((name, len(each)) for name, each in named if isinstance(each, list))
    quoted = quote(value, _MAX_INLINE_CHARS)
    if "…" not in quoted:
        return Member(key, start, stop, quoted, keys=keys, arrays=arrays)
    label = label_of(value) if isinstance(key, int) else ""
    quoted = size_of(isinstance(value, dict), len(value)) + (f" ({label})" if label else "")
    return Member(key, start, stop, quoted, True, keys, arrays=arrays)


def _are_alike(members: list[Member]) -> bool:
    """Whether an object's members are records that it keys by id or name."""
    if len(members) < _MIN_MAP_ROWS:
        return False
    shared = Counter(key for member in members for key in member.keys).most_common(1)
    return bool(shared) and shared[0][1] >= _ALIKE_SHARE * len(members)


class _Branch(NamedTuple):
    ordinary: bool  # false when it holds a failure
    depth: int
    start: int
    pointer: str
    member: Member
    is_repeat: bool = False  # it is, or is inside, a value like one of an earlier item


class _TreeView:
    def __init__(self, document: _Document, request: Request) -> None:
        self._document = document
        self._source = document.source
        self._request = request
        self._tables: list[TableView] = []
        self._node_count = 0
        self._long_string_count = 0
        self._total_chars = 0
        self._shapes: set[tuple[str, tuple[str, ...]]] = set()
        self._failing: dict[int, bool] = {}

    @property
    def ceiling(self) -> int | None:
        """The lower budget of a table that has no more around it than an envelope."""
        return self._tables[0].ceiling if len(self._tables) == 1 and self._node_count <= 4 else None

    def entries(self, root: Member, *, by_line: bool) -> list[Entry]:
        """`by_line` says that the root is a series of documents, best named by their lines."""
        self._total_chars = root.stop - root.start
        waiting = [_Branch(False, 0, root.start, "", root)]
        opened: list[tuple[int, int, list[Entry]]] = []
        repeats = 0
        while waiting and self._has_room():
            branch = heapq.heappop(waiting)
            node = self._document.open(branch.member)
            self._node_count += 1
            urgent = {member.start for member in node.members if self._has_failure(member)}
            entries = [*self._members(node, branch, urgent), *self._long_strings(node, branch.pointer)]
            if node.table:
                entries[:0] = self._table(node, node.table, branch, by_line and not branch.depth)
            if branch.is_repeat and branch.ordinary:
                entries = [entry for entry in entries if entry.rank == Rank.ODD or entry.noun == "odd row"]
            opened.append((branch.start, branch.depth, entries))
            for member in node.members:
                if member.folded and branch.depth < _MAX_DEPTH:
                    pointer, ordinary = branch.pointer + step(member.key), member.start not in urgent
                    alike = branch.is_repeat or self._is_repeat(member, pointer)
                    repeats += alike and not branch.is_repeat
                    heapq.heappush(waiting, _Branch(ordinary, branch.depth + 1, member.start, pointer, member, alike))
        words = f"only what is odd is shown of {plural(repeats, 'value')} like an earlier item's; raise budget or query"
        ending = [note(Rank.HEADING, "", words)] if repeats else []
        return [*(entry for _, _, each in sorted(opened, key=lambda each: each[:2]) for entry in each), *ending]

    def _is_repeat(self, member: Member, pointer: str) -> bool:
        """Whether an earlier item has the same keys at this place. Rows too few for a table need one example too."""
        shape = _INDEX.sub("/*", pointer), member.keys
        is_known = shape in self._shapes and isinstance(member.key, str)
        self._shapes.add(shape)
        return is_known and member.stop - member.start > MAX_WHOLE_CHARS and self._request.budget <= VIEW_BUDGET

    def _has_room(self) -> bool:
        budget = self._request.budget
        return self._node_count <= budget // _TOKENS_PER_NODE and len(self._tables) <= budget // _TOKENS_PER_TABLE

    def _has_failure(self, member: Member) -> bool:
        if member.start not in self._failing:
            chars = member.quoted if member.large else self._source.read(member.start, member.stop)
            failed = MENTION.search(f'"{member.key}":{chars}'.lower()) is not None
            if node := member.node:
                failed |= any(map(self._has_failure, node.members))
                failed |= bool(node.table and node.table.profile.failures.total)
            self._failing[member.start] = failed
        return self._failing[member.start]

    def _members(self, node: Node, branch: _Branch, urgent: set[int]) -> Iterator[Entry]:
        for words in () if node.table else _totals(node):
            rank = Rank.DETAIL if branch.depth > 1 else Rank.HEADING
            yield note(rank, "", f"{branch.pointer or 'top level'}: {words}", self._node_count)
        for position, group in enumerate(_in_groups(node.members)):
            if self._node_count <= _MAX_URGENT_NODES and any(member.start in urgent for member in group):
                rank = Rank.URGENT
            elif branch.depth == 0 and position < 2:
                rank = Rank.HEADING
            else:
                rank = Rank.SHAPE if branch.depth < 2 else Rank.DETAIL
            words = f"{branch.pointer or 'top level'}: {', '.join(map(self._member_words, group))}"
            yield note(rank, "key list", words, self._node_count + 10 * position)  # breadth first

    def _long_strings(self, node: Node, pointer: str) -> Iterator[Entry]:
        for member in filter(_is_long_string, node.members):
            if self._request.detail == "auto" and self._long_string_count < _MAX_LONG_STRINGS:
                self._long_string_count += 1
                yield from _piece_entries(self._document, member, pointer + step(member.key), self._request.budget)

    def _member_words(self, member: Member) -> str:
        bare = self._request.detail == "names" and not member.folded
        return name_of(member.key) if bare else f"{name_of(member.key)} {member.quoted}"

    def _table(self, node: Node, table: Table, branch: _Branch, by_line: bool) -> list[Entry]:
        def place(record: Record) -> Place:
            return self._source.place(record.start, record.stop)

        def anchor(record: Record) -> str:
            if by_line and (found := place(record)).start == 0:
                return format_place(Place(found.first, found.last), self._source.text)
            return branch.pointer + step(record.key)

        def brief(record: Record) -> str:
            return quote(self._document.value(record.start, record.stop), _BRIEF_ROW_CHARS)

        view = TableView(table, self._source.text, self._request, place, anchor, brief)
        self._tables.append(view)
        entries = view.entries()
        if words := _heading(node, table, branch.pointer):
            entries.insert(0, note(Rank.HEADING, "table", words))
        if branch.member.stop - branch.start >= _MAIN_TABLE_SHARE * self._total_chars:
            return entries
        urgent = not branch.ordinary
        return [
            entry if urgent and entry.rank <= Rank.URGENT else _as_detail(entry, self._node_count) for entry in entries
        ]


def _totals(node: Node) -> Iterator[str]:
    """Of the arrays that most members are, or that most have under one key."""
    sizes: dict[str, dict[str | int, int]] = defaultdict(dict)
    for member in node.members:
        for name, size in member.arrays:
            sizes[name][member.key] = size
    for name, each in sizes.items():
        most, total = max(each, key=each.__getitem__), sum(each.values())
        if len(each) >= max(_MIN_TOTALLED, _ALIKE_SHARE * node.count) and each[most] >= _MIN_ARRAY_ROWS:
            yield f"{total} {name_of(name) if name else 'items'} in all, most in {name_of(most)} ({each[most]})"


def _in_groups(members: list[Member]) -> Iterator[list[Member]]:
    """As many at a time as make a short note."""
    start = length = 0
    for position, member in enumerate(members, 1):
        length += len(str(member.key)) + len(member.quoted)
        if length >= _MAX_NOTE_CHARS or position == len(members):
            yield members[start:position]
            start, length = position, 0


def _as_detail(entry: Entry, order: int) -> Entry:
    """Keeps the entries of a minor table together, so that none shows without its heading."""
    return entry if entry.rank == Rank.EXTRA else entry._replace(rank=Rank.DETAIL, order=order + entry.rank / 10)


def _heading(node: Node, table: Table, pointer: str) -> str:
    parts = []
    if node.is_object:
        room = _MAX_KEYS_CHARS * (4 if node.count <= MAX_LISTED_ROWS else 1)
        names = [name_of(record.key) for record in table.first_records]
        names = [name for name, used in zip(names, accumulate(map(len, names)), strict=True) if used <= room]
        keys = ", ".join(names if len(names) == node.count else [*names, "…"])
        parts.append(f"{plural(node.count, 'row')} under the keys {keys}")
    elif pointer:
        parts.append(plural(node.count, "row"))
    if node.count > table.row_count:
        parts.append(f"{node.count - table.row_count} too large to count in the fields")
    return f"{pointer or 'top level'}: {'; '.join(parts)}" if parts else ""


def _is_long_string(member: Member) -> bool:
    return member.quoted.startswith('"') and member.stop - member.start > 2 * _PIECE_CHARS


def _piece_entries(document: _Document, member: Member, pointer: str, budget: int) -> list[Entry]:
    """Pieces that speak of a failure come first, and then those nearest to either end."""
    room, offsets = max(1, budget // _TOKENS_PER_PIECE), range(member.start, member.stop, _PIECE_CHARS)
    ends = [offset for pair in zip(offsets[:room], reversed(offsets), strict=False) for offset in pair]
    best = [] if member.large else _alarming_pieces(document, member)[:_MAX_BEST_PIECES]
    chosen = list(dict.fromkeys([*best, *ends]))[:room]
    line, column = document.source.position(member.start)
    entries = [Entry(Rank.ODD if best else Rank.EXTRA, "long string", [Note(f"pieces of {pointer}:")], -1)]
    for offset in sorted(chosen):
        start, stop = (column + at - member.start for at in (offset, min(offset + _PIECE_CHARS, member.stop)))
        rank = Rank.ODD if offset in best else Rank.EXTRA
        entries.append(Entry(rank, "", [Row(line, columns=(start, stop))], chosen.index(offset)))
    return entries


def _alarming_pieces(document: _Document, member: Member) -> list[int]:
    # Escapes become as many blanks, so that words stand apart and offsets hold.
    chars = document.source.read(member.start, member.stop).replace("\\n", "  ").replace("\\t", "  ").lower()
    starts = range(0, len(chars), _PIECE_CHARS)
    return [
        member.start + at for at in starts if ALARM.search(chars[at : at + _PIECE_CHARS].encode("utf-8", "replace"))
    ]


def fold_json(source: Source, start: int, request: Request, *, is_output: bool) -> Folding | None:
    """None if the JSON is the smaller part of the text."""
    text, scanner, document = source.text, Scanner(source, start), _Document(source)
    is_long = text.size > _MAX_LOG_BYTES and text.line_count > 1
    if is_long and scanner.peek() and LEVEL_KEY.search(scanner.ahead(_FIRST_CHARS)):
        raise UnreadableError(f"line 1 starts a JSON log of over {_MAX_LOG_BYTES >> 20} MB")
    search = Search(source, request, is_output=is_output)
    if search.matches.query and (answer := _answer(search, source, start)):
        return answer
    documents = document.read(scanner, scanner.documents(), is_object=False, by_line=True)
    if _is_quoted(scanner, start):
        return None
    if documents.count == 1:
        root = documents.members[0]
        root = root._replace(node=document.open(root))
    else:
        root = Member("", start, scanner.offset, "", node=documents)
    view, node = _TreeView(document, request), root.node or documents
    entries = [*search.matches.no_answer("record"), *view.entries(root, by_line=documents.count > 1)]
    kind = _kind(node.count, "{" if node.is_object else "[" if documents.count == 1 else "", bool(node.table))
    return _framed(scanner, start, kind, entries, document.stopped, view.ceiling)


def _answer(search: Search, source: Source, start: int) -> Folding | None:
    scanner = Scanner(source, start)
    opening = "" if is_series(source, start) else scanner.peek()
    count = search.read(scanner, scanner.members() if opening else scanner.documents())
    if _is_quoted(scanner, start) or not (entries := search.entries()):
        return None
    return _framed(scanner, start, _kind(count, opening), entries, search.stopped, None)


def _is_quoted(scanner: Scanner, start: int) -> bool:
    """Whether the JSON that has been read is only a small part of some other text."""
    is_small = scanner.offset - start < min(_MIN_JSON_CHARS, scanner.source.text.size / 2)
    return is_small and bool(scanner.peek())


def _kind(count: int, opening: str, is_table: bool = False) -> str:
    if opening == "{":
        return f"JSON object of {plural(count, 'key')}"
    return f"JSON array of {plural(count, 'row' if is_table else 'item')}" if opening else f"{count} JSON values"


def _framed(
    scanner: Scanner, start: int, kind: str, entries: list[Entry], stopped: bool, ceiling: int | None
) -> Folding:
    """Adds the lines before and after the JSON, which `scanner` has passed."""
    source, text = scanner.source, scanner.source.text
    before = _before(source, start)
    after = [partial_entry(text, *source.position(scanner.offset))] if stopped else _after(source, scanner)
    summary = f"{plural(text.line_count, 'line')}, {kind}{', comments folded' if source.commented else ''}"
    summary = partial_summary(summary) if stopped else summary
    return assemble(summary, [*before, *entries, *after], None if before or after else ceiling)


def _before(source: Source, start: int) -> list[Entry]:
    line, column = source.position(start)
    lines = [Place(each, each) for each in range(1, line + bool(source.read(start - column, start).strip()))]
    return stray_entries(source.text, [place for place in lines if source.text.line(place.first, 200).strip()])


def _after(source: Source, scanner: Scanner) -> list[Entry]:
    if not scanner.peek():
        return []
    text, (line, column) = source.text, source.position(scanner.offset)
    if text.line_count - line >= MAX_STRAY_LINES:
        found = scanner.ahead(200).partition(text.newline)[0].rstrip()
        raise MalformedError(f"line {line} is not JSON: {shorten(found, 200)}", scanner.offset, found)
    rest = [Place(each, each) for each in range(line + 1, text.line_count + 1) if text.line(each, 200).strip()]
    heading = note(Rank.STRAY, "warning", f"line {line} is not JSON:", -1)
    return [heading, *stray_entries(text, [Place(line, line, column), *rest])]
