"""The entries for a JSON document: its containers from the top down, with failures and a query's matches first."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

from skimfold.core.anchors import format_place
from skimfold.core.regions import Request, plural
from skimfold.core.text import Place
from skimfold.readers.data.batch import Record
from skimfold.readers.data.document import Document, Member, Node
from skimfold.readers.data.entries import Entry, Rank, note
from skimfold.readers.data.failures import MENTION
from skimfold.readers.data.quoting import name_of, quote, step
from skimfold.readers.data.table import Table
from skimfold.readers.data.table_view import TableView

_TOKENS_PER_NODE = 10  # no container's note is shorter, so more than budget / this cannot be shown
_TOKENS_PER_TABLE = 100
_MAX_NOTE_CHARS = 300
_BRIEF_ROW_CHARS = 140
_MAX_DEPTH = 30
_SHOWN_KEYS = 8
_MAIN_TABLE_SHARE = 0.1  # of the text; a smaller table is a detail


class _Branch(NamedTuple):
    ordinary: bool  # false when it holds a failure or a match
    depth: int
    start: int
    pointer: str
    member: Member


class TreeView:
    def __init__(self, document: Document, request: Request) -> None:
        self._document = document
        self._source = document.source
        self._request = request
        self._tables: list[TableView] = []
        self._node_count = 0
        self._total_chars = 0

    @property
    def ceiling(self) -> int | None:
        """The lower budget of a table that has no more around it than an envelope."""
        return self._tables[0].ceiling if len(self._tables) == 1 and self._node_count <= 4 else None

    def entries(self, root: Member, *, by_line: bool) -> list[Entry]:
        """`by_line` says that the root is a series of documents, best named by their lines."""
        self._total_chars = root.stop - root.start
        waiting = [_Branch(False, 0, root.start, "", root)]
        opened: list[tuple[int, int, list[Entry]]] = []
        while waiting and self._has_room():
            branch = heapq.heappop(waiting)
            node = self._document.open(branch.member)
            self._node_count += 1
            urgent = {member.start for member in node.members if self._is_urgent(member)}
            entries = list(self._members(node, branch, urgent))
            if node.table:
                entries[:0] = self._table(node, node.table, branch, by_line and not branch.depth)
            opened.append((branch.start, branch.depth, entries))
            for member in node.members:
                if member.folded and branch.depth < _MAX_DEPTH:
                    pointer = branch.pointer + step(member.key)
                    heapq.heappush(
                        waiting, _Branch(member.start not in urgent, branch.depth + 1, member.start, pointer, member)
                    )
        return [entry for _, _, entries in sorted(opened, key=lambda each: each[:2]) for entry in entries]

    def _has_room(self) -> bool:
        budget = self._request.budget
        return self._node_count <= budget // _TOKENS_PER_NODE and len(self._tables) <= budget // _TOKENS_PER_TABLE

    def _is_urgent(self, member: Member) -> bool:
        if member.node:
            table = member.node.table
            found = table is not None and bool(table.matches.total or table.profile.failures.total)
            return found or any(map(self._is_urgent, member.node.members))
        chars = f'"{member.key}":{member.quoted if member.large else self._source.read(member.start, member.stop)}'
        query = self._document.query
        return query.score(chars) > 0 if query else MENTION.search(chars.lower()) is not None

    def _members(self, node: Node, branch: _Branch, urgent: set[int]) -> Iterator[Entry]:
        """A container's members, a few to a note."""
        names_only = self._request.detail == "names"
        groups: list[list[Member]] = []
        room = 0
        for member in node.members:
            if room <= 0:
                groups.append([])
                room = _MAX_NOTE_CHARS
            groups[-1].append(member)
            room -= len(str(member.key)) + len(member.quoted)
        for position, group in enumerate(groups):
            parts = [
                name_of(each.key) + ("" if names_only and not each.folded else f" {each.quoted}") for each in group
            ]
            if any(member.start in urgent for member in group) and self._node_count < 12:
                rank = Rank.URGENT
            else:
                rank = (
                    Rank.HEADING
                    if not branch.depth and position < 2
                    else Rank.SHAPE
                    if branch.depth < 2
                    else Rank.DETAIL
                )
            order = self._node_count + 10 * position
            yield note(rank, "group of keys", f"{branch.pointer or 'top level'}: {', '.join(parts)}", order)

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
        if self._document.query and not table.matches.total:
            entries = [entry for entry in entries if entry.noun]
        urgent = not branch.ordinary
        return [
            entry if urgent and entry.rank <= Rank.URGENT else _as_detail(entry, self._node_count) for entry in entries
        ]


def _as_detail(entry: Entry, order: int) -> Entry:
    """Keeps the entries of a minor table together, so that none shows without its heading."""
    return entry if entry.rank == Rank.EXTRA else entry._replace(rank=Rank.DETAIL, order=order + entry.rank / 10)


def _heading(node: Node, table: Table, pointer: str) -> str:
    parts = []
    if node.is_object:
        keys = ", ".join(name_of(record.key) for record in table.first_records[:_SHOWN_KEYS])
        parts.append(f"{plural(node.count, 'row')} under the keys {keys}, …")
    elif pointer:
        parts.append(plural(node.count, "row"))
    if node.count > table.row_count:
        parts.append(f"{node.count - table.row_count} too large to count in the fields")
    return f"{pointer or 'top level'}: {'; '.join(parts)}" if parts else ""
