"""Reads CSV, TSV and their kin."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeVar

from skimfold.core.anchors import format_place
from skimfold.core.errors import AnchorError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Folding, Request
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.csv.sniff import SEPARATORS, Layout, reader, split_lines
from skimfold.readers.data.entries import Entry, Rank, assemble, note, stray_entries
from skimfold.readers.data.extent import examined_bytes, partial_entry, partial_summary
from skimfold.readers.data.table.batch import MAX_BATCH_ROWS, Batch, Record
from skimfold.readers.data.table.query import Query
from skimfold.readers.data.table.table import Table
from skimfold.readers.data.table.table_view import TableView
from skimfold.readers.errors import UnreadableError

_Result = TypeVar("_Result")

_MAX_LINE_CHARS = 4_000_000
_MAX_RAGGED_SHOWN = 20  # in text that is not named as a table, more than these make it a log
_FEW_RAGGED = 3  # so many fit in a short summary
_ROW_POINTER = re.compile(r"/(0|[1-9]\d{0,17})")


class _Rows:
    """The rows of a table in batches, with the ragged and the empty ones set aside."""

    def __init__(self, text: Text, layout: Layout, check: Callable[[], None]) -> None:
        self.count = self.ragged_count = self.empty_count = 0
        self.stopped_at: int | None = None  # the last line examined, if the text is too large for all
        self._first_ragged: list[Place] = []
        self._last_ragged: deque[Place] = deque(maxlen=_MAX_RAGGED_SHOWN // 2)
        self._text, self._layout, self._check = text, layout, check
        self._blocks_read = 0

    @property
    def ragged(self) -> list[Place]:
        return [*self._first_ragged, *self._last_ragged]

    def each(self) -> Iterator[tuple[list[str], int, int]]:
        """Every row that is not empty, with its first and last line."""
        layout = self._layout
        skipped = last = layout.first_line - 1
        rows = reader(islice(chain.from_iterable(self._lines()), skipped, None), layout.separator, layout.quoted)
        if csv.field_size_limit() < _MAX_LINE_CHARS:
            csv.field_size_limit(_MAX_LINE_CHARS)
        try:
            for cells in rows:
                first, last = last + 1, skipped + rows.line_num
                if any(cells):
                    yield cells, first, last
                else:
                    self.empty_count += 1
        except csv.Error as error:
            quoted = shorten(self._text.line(last + 1, 200), 100)
            raise _QuotingError(f"line {last + 1} starts a row with bad quoting ({error}): {quoted}") from None

    def batches(self) -> Iterator[Batch]:
        names = self._layout.names
        batch, width, blocks_read = Batch(header=names), len(names), 0
        for index, (cells, first, last) in enumerate(self.each()):
            self.count = index + 1
            if len(cells) != width and not self._pad_or_trim(cells):
                self._set_aside(Place(first, last))
                continue
            batch.rows.append(cells)
            batch.spots.append((index, first, last))
            if len(batch.rows) >= MAX_BATCH_ROWS or self._blocks_read > blocks_read + 1:
                if self._text.blocks[self._blocks_read - 1].start > examined_bytes(self._text):
                    self.stopped_at = last
                    break
                yield batch
                batch, blocks_read = Batch(header=names), self._blocks_read
        yield batch

    def _pad_or_trim(self, cells: list[str]) -> bool:
        width = len(self._layout.names)
        if len(cells) in self._layout.short_widths or (len(cells) > width and not any(cells[width:])):
            cells[:] = (cells + [""] * width)[:width]
        return len(cells) == width

    def _set_aside(self, place: Place) -> None:
        self.ragged_count += 1
        (self._first_ragged if self.ragged_count <= _MAX_RAGGED_SHOWN // 2 else self._last_ragged).append(place)

    def _lines(self) -> Iterator[list[str]]:
        rest = ""
        for block, chars in self._text.decoded_blocks():
            self._check()
            self._blocks_read += 1
            if len(rest) > _MAX_LINE_CHARS:
                raise UnreadableError(f"line {block.line} is over {_MAX_LINE_CHARS} characters, too long for a row")
            *lines, rest = split_lines(rest + chars, self._text.newline)
            yield lines
        yield [rest] if rest else []


class _QuotingError(UnreadableError):
    pass


def _with_either_quoting(layout: Layout, read: Callable[[Layout], _Result]) -> _Result:
    try:
        return read(layout)
    except _QuotingError:
        if layout.separator != "\t" or not layout.quoted:
            raise
        return read(layout._replace(quoted=False))


def fold_delimited(text: Text, layout: Layout, named: bool, request: Request) -> Folding:
    return _with_either_quoting(layout, lambda chosen: _fold(text, chosen, named, request))


def _fold(text: Text, layout: Layout, named: bool, request: Request) -> Folding:
    rows, table = _Rows(text, layout, request.check), Table(Query(request.query))
    for batch in rows.batches():
        if not named and rows.ragged_count > _MAX_RAGGED_SHOWN:
            raise UnreadableError(f"line {rows.ragged[0].first} and many more do not fit the table above them")
        table.add_batch(batch)

    def place(record: Record) -> Place:
        return Place(record.start, record.stop)

    def anchor(record: Record) -> str:
        return format_place(place(record), text)

    # In command output the last row may be an error message that happens to have the right number of separators.
    view = TableView(table, text, request, place, anchor, shows_last=not named)
    entries = [*_top(text, layout), *view.entries(), *_ragged(text, rows, len(layout.names))]
    summary = f"{SEPARATORS[layout.separator]}-separated, {plural(rows.count, 'row')}"
    summary += f" of {plural(len(layout.names), 'column')}"
    summary += f", {plural(rows.empty_count, 'empty row')}" if rows.empty_count else ""
    if rows.stopped_at:
        return assemble(partial_summary(summary), [*entries, partial_entry(text, rows.stopped_at)])
    return assemble(summary, entries, view.ceiling if rows.ragged_count <= _FEW_RAGGED else None)


def _top(text: Text, layout: Layout) -> list[Entry]:
    above = range(1, layout.header_line or layout.first_line)
    titles = [Place(line, line) for line in above if text.line(line, 1000).strip(layout.separator + ' "')]
    entries = stray_entries(text, titles)
    if layout.header_line is None:
        return [*entries, note(Rank.HEADING, "warning", "no header found; columns are numbered from 1")]
    (header,) = stray_entries(text, [Place(layout.header_line, layout.first_line - 1)])
    return [*entries, header._replace(rank=Rank.SAMPLE, noun="header")]


def _ragged(text: Text, rows: _Rows, width: int) -> list[Entry]:
    if not rows.ragged_count:
        return []
    some = ", the first and the last" if rows.ragged_count > _MAX_RAGGED_SHOWN else ""
    words = f"{plural(rows.ragged_count, 'row')} without {plural(width, 'cell')}{some}:"
    return [note(Rank.STRAY, "warning", words, -1), *stray_entries(text, rows.ragged)]


def resolve_row(anchor: str, text: Text, layout: Layout) -> Place:
    pointer = _ROW_POINTER.fullmatch(anchor)
    if not pointer:
        raise AnchorError(f"No {shorten(anchor)!r} in a table. Name a row as /N, from 0, or by its lines (L120).")

    def find(chosen: Layout) -> Place:
        found, count, wanted = None, 0, int(pointer[1])
        # To the end, because a quote further on can change how the whole table is read.
        for count, (_, first, last) in enumerate(_Rows(text, chosen, lambda: None).each(), 1):
            if count == wanted + 1:
                found = Place(first, last)
        if found is None:
            raise AnchorError(f"No {anchor}: the table has {plural(count, 'row')}, numbered from 0.")
        return found

    return _with_either_quoting(layout, find)


def locate_rows(lines: Sequence[int], text: Text, layout: Layout) -> list[Symbol | None]:
    """The row around each line. Its `line` is the header, which says what its cells are."""
    wanted = sorted(set(lines))

    def find(chosen: Layout) -> list[Symbol | None]:
        found, waiting = {}, deque(wanted)
        for index, (_, first, last) in enumerate(_Rows(text, chosen, lambda: None).each()):
            while waiting and waiting[0] <= last:
                if (line := waiting.popleft()) >= first:
                    header = layout.header_line or first
                    found[line] = Symbol(f"/{index}", "row", Place(first, last), header, header)
        return [found.get(line) for line in lines]

    return _with_either_quoting(layout, find)
