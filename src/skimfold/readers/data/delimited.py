"""Reads CSV, TSV and their kin."""

import csv
import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate
from typing import TypeVar

from skimfold.core.errors import AnchorError, UnreadableError
from skimfold.core.outline import Symbol, format_place
from skimfold.core.regions import Folding, Request
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.columns import MAX_BATCH_ROWS, Batch, Record, spans
from skimfold.readers.data.entries import (
    MAX_ROW_CHARS,
    Entry,
    Rank,
    assemble,
    examined_bytes,
    note,
    partial_entry,
    partial_summary,
    rows_of,
    stray_entries,
)
from skimfold.readers.data.query import Matches, Query, matching_rows
from skimfold.readers.data.sniff import SEPARATORS, Layout, reader, with_line_feeds
from skimfold.readers.data.table import Table
from skimfold.readers.data.table_view import TableView

_MAX_RAGGED_SHOWN = 20  # in text that is not named as a table, more than these make it a log

_MAX_LINE_CHARS = 4_000_000
_QUOTED = "\1"  # stands for the text between two quotes, while NUL stands between cells
_ALL_BYTES = bytes(range(256))

_Result = TypeVar("_Result")

_FEW_RAGGED = 3  # so many fit in a short summary
_ROW_POINTER = re.compile(r"/(0|[1-9]\d{0,17})")


class _QuotingError(UnreadableError):
    pass


class Rows:
    """One pass over a table, through `each` or `batches`. Empty rows are only counted.

    It splits a chunk of lines at a time, so that Python code runs only for irregular rows.
    """

    def __init__(self, text: Text, layout: Layout, check: Callable[[], None] = lambda: None) -> None:
        self.count = self.ragged_count = self.empty_count = 0
        self.stopped_at: int | None = None  # the last line examined, if the text is too large for all
        self._first_ragged: list[Place] = []
        self._last_ragged: deque[Place] = deque(maxlen=_MAX_RAGGED_SHOWN // 2)
        self._text, self._layout, self._check = text, layout, check
        self._line = layout.first_line  # where the next row starts
        self._unfinished = ""  # the lines of a row whose quoted cell runs on into the next chunk
        if csv.field_size_limit() < _MAX_LINE_CHARS:
            csv.field_size_limit(_MAX_LINE_CHARS)

    @property
    def ragged(self) -> list[Place]:
        """The first and the last rows that have too few or too many cells."""
        return [*self._first_ragged, *self._last_ragged]

    def each(self, *, to_the_end: bool = True) -> Iterator[tuple[int, list[str], int, int]]:
        """Each row's index, cells, first line and last line."""
        for chunk in self._chunks(self._text.size if to_the_end else examined_bytes(self._text)):
            yield from self._numbered(*self._parse(chunk))

    def batches(self) -> Iterator[Batch]:
        """The rows that are not ragged."""
        names = self._layout.names
        for chunk in self._chunks(examined_bytes(self._text)):
            if columns := self._plain_columns(chunk):
                firsts = lasts = range(self._line, self._line + len(columns[0]))
                self._line += len(lasts)
                yield self._batch(columns, firsts, lasts)
                continue
            rows, *lines = self._parse(chunk)
            if set(map(len, rows)) == {len(names)} and all(map(any, rows)):
                yield self._batch(list(zip(*rows, strict=True)), *lines)
            elif regular := [row for row in self._numbered(rows, *lines) if self.fits(*row[1:])]:
                indexes, cells, starts, stops = zip(*regular, strict=True)
                by_column = list(zip(*cells, strict=True))
                yield Batch(indexes, spans(starts, stops), (), names, by_column, self._layout.separator)

    def _batch(self, columns: Sequence[Sequence[str]], firsts: Sequence[int], lasts: Sequence[int]) -> Batch:
        self.count += len(lasts)
        indexes = range(self.count - len(lasts), self.count)
        return Batch(indexes, spans(firsts, lasts), (), self._layout.names, columns, self._layout.separator)

    def _plain_columns(self, chunk: str) -> list[list[str]] | None:
        """The columns, if each line is one full row with no padding. String methods are then much faster than `csv`."""
        separator, width = self._layout.separator, len(self._layout.names)
        if "\0" in chunk or _QUOTED in chunk:
            return None
        parts = chunk.split('"') if self._layout.quoted and '"' in chunk else [chunk]
        outside, row = _QUOTED.join(parts[::2]), (separator * (width - 1) + "\n").encode()
        skeleton = outside.encode("utf-8", "replace").translate(None, _ALL_BYTES.translate(None, row))
        if len(parts) % 2 == 0 or skeleton != row * chunk.count("\n"):
            return None
        joined = outside.replace("\n", "\0").replace(separator, "\0")
        if " " in joined and (joined[0] == " " or "\0 " in joined):
            return None
        if len(parts) > 1 and not (joined := _with_quoted_cells(joined, parts)):
            return None
        cells = joined.split("\0")
        columns = [cells[at:-1:width] for at in range(width)]
        return columns if all(columns[0]) or all(map(any, zip(*columns, strict=True))) else None

    def _parse(self, chunk: str) -> tuple[list[list[str]], Sequence[int], Sequence[int]]:
        """The rows that end in a chunk, with the first and the last line of each."""
        rows: list[list[str]] = []
        parser, problem = reader(io.StringIO(chunk), self._layout.separator, self._layout.quoted), ""
        try:
            rows.extend(parser)  # those before an error are kept
        except csv.Error as error:
            problem = str(error)
        starts: Sequence[int] = range(self._line, self._line + len(rows) + 1)
        lasts = starts[:-1]
        if parser.line_num != len(rows):
            starts = list(accumulate((1 + "".join(cells).count("\n") for cells in rows), initial=self._line))
            lasts = [start - 1 for start in starts[1:]]
        self._unfinished = chunk.split("\n", starts[-1] - self._line)[-1] if problem else ""
        self._line = starts[-1]
        if problem and "end of data" not in problem:
            raise self._bad_quoting(problem)
        return rows, starts[:-1], lasts

    def _numbered(
        self, rows: list[list[str]], firsts: Sequence[int], lasts: Sequence[int]
    ) -> Iterator[tuple[int, list[str], int, int]]:
        for cells, first, last in zip(rows, firsts, lasts, strict=True):
            if any(cells):
                self.count += 1
                yield self.count - 1, cells, first, last
            else:
                self.empty_count += 1

    def fits(self, cells: list[str], first: int, last: int) -> bool:
        """Pads or trims a row that differs only in empty cells at its end, and sets any other ragged row aside."""
        width = len(self._layout.names)
        if len(cells) in self._layout.short_widths or (len(cells) > width and not any(cells[width:])):
            cells[:] = (cells + [""] * width)[:width]
        if len(cells) != width:
            self.ragged_count += 1
            is_early = self.ragged_count <= _MAX_RAGGED_SHOWN // 2
            (self._first_ragged if is_early else self._last_ragged).append(Place(first, last))
        return len(cells) == width

    def _chunks(self, max_bytes: int) -> Iterator[str]:
        """Whole lines, about a batch of them at a time, each ending in LF."""
        text, rest, to_skip = self._text, "", self._layout.first_line - 1
        chunk_chars = max(1, MAX_BATCH_ROWS * text.size // text.line_count)
        for block, chars in text.decoded_blocks():
            if block.start > max_bytes:
                self.stopped_at = self._line - 1
                return
            self._check()
            if len(rest) > _MAX_LINE_CHARS:
                raise UnreadableError(f"line {block.line} is over {_MAX_LINE_CHARS} characters, too long for a row")
            chars = rest + chars
            chars += text.newline if block is text.blocks[-1] and not chars.endswith(text.newline) else ""
            end = chars.rfind(text.newline) + 1
            chars, rest = with_line_feeds(chars[:end], text.newline), chars[end:]
            *skipped, chars = chars.split("\n", to_skip)
            to_skip, start = to_skip - len(skipped), 0
            while start < len(chars):
                stop = chars.find("\n", start + chunk_chars) + 1 or len(chars)
                yield self._unfinished + chars[start:stop]
                start = stop
        if self._unfinished:
            raise self._bad_quoting("a quote is not closed")

    def _bad_quoting(self, problem: str) -> _QuotingError:
        quoted = shorten(self._text.line(self._line, 200), 100)
        return _QuotingError(f"line {self._line} starts a row with bad quoting ({problem}): {quoted}")


def _with_quoted_cells(joined: str, parts: list[str]) -> str:
    """Puts the quoted parts back. Empty if a quote is neither at a cell's edge nor doubled."""
    doubled = parts[2:-1:2].count("")
    opening, closing = f"\0{joined}".count(f"\0{_QUOTED}"), joined.count(f"{_QUOTED}\0")
    if not opening == closing == len(parts) // 2 - doubled:
        return ""
    first, *others = joined.split(_QUOTED)
    parts[::2] = [first, *([part or '"' for part in others] if doubled else others)]
    return "".join(parts)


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
    matches: Matches[Place] = Matches(Query(request.query))
    if matches.query and (answer := _answer(text, layout, named, request, matches)):
        return answer
    rows, table = Rows(text, layout, request.check), Table()
    for batch in rows.batches():
        _check_is_table(rows, named)
        table.add_batch(batch)
    _check_is_table(rows, named)

    def place(record: Record) -> Place:
        return Place(record.start, record.stop)

    def anchor(record: Record) -> str:
        return format_place(place(record), text)

    # In command output the last row may be an error message that happens to have the right number of separators.
    view = TableView(table, text, request, place, anchor, shows_last=not named)
    entries = [*_top(text, layout), *matches.no_answer("row"), *view.entries(), *_ragged(text, rows, len(layout.names))]
    return _assembled(text, layout, rows, entries, view.ceiling if rows.ragged_count <= _FEW_RAGGED else None)


def _answer(text: Text, layout: Layout, named: bool, request: Request, matches: Matches[Place]) -> Folding | None:
    """The rows that a query means under the header, or that a file has none. Otherwise None."""
    rows = Rows(text, layout, request.check)
    for _, cells, first, last in rows.each(to_the_end=False):
        # In quotes, as in JSON, so that a term that is a whole cell counts for more.
        if strengths := matches.measure('"' + '","'.join(cells) + '"'):
            matches.add(strengths, Place(first, last))
        if len(cells) != len(layout.names):
            rows.fits(cells, first, last)
            _check_is_table(rows, named)
    if not (best := matches.best(request.budget)):
        return _assembled(text, layout, rows, matches.no_answer("row"), None) if named and matches.absent else None
    entries = [*_top(text, layout), best.count_entry("row")]
    for position, place in enumerate(best.shown):
        shown = rows_of(text, place, 1)
        if place.first < place.last or text.length(place.first) > MAX_ROW_CHARS:
            shown = list(matching_rows(text, place, best.terms, with_start=True))
        entries.append(Entry(Rank.DETAIL, "matching row", shown, position))
    if not named:  # in a command's output, a ragged row may be an error message
        entries += _ragged(text, rows, len(layout.names))
    return _assembled(text, layout, rows, entries, None)


def _check_is_table(rows: Rows, named: bool) -> None:
    if not named and rows.ragged_count > _MAX_RAGGED_SHOWN:
        raise UnreadableError(f"line {rows.ragged[0].first} and many more do not fit the table above them")


def _assembled(text: Text, layout: Layout, rows: Rows, entries: list[Entry], ceiling: int | None) -> Folding:
    summary = f"{SEPARATORS[layout.separator]}-separated, {plural(rows.count, 'row')}"
    summary += f" of {plural(len(layout.names), 'column')}"
    summary += f", {plural(rows.empty_count, 'empty row')}" if rows.empty_count else ""
    if rows.stopped_at:
        return assemble(partial_summary(summary), [*entries, partial_entry(text, rows.stopped_at)])
    return assemble(summary, entries, ceiling)


def _top(text: Text, layout: Layout) -> list[Entry]:
    above = range(1, layout.header_line or layout.first_line)
    titles = [Place(line, line) for line in above if text.line(line, 1000).strip(layout.separator + ' "')]
    entries = stray_entries(text, titles)
    if layout.header_line is None:
        return [*entries, note(Rank.HEADING, "warning", "no header found; columns are numbered from 1")]
    (header,) = stray_entries(text, [Place(layout.header_line, layout.first_line - 1)])
    return [*entries, header._replace(rank=Rank.SAMPLE, noun="header")]


def _ragged(text: Text, rows: Rows, width: int) -> list[Entry]:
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
        rows, wanted = Rows(text, chosen), int(pointer[1])
        # To the end, because a quote further on can change how the whole table is read.
        found = [Place(first, last) for index, _, first, last in rows.each() if index == wanted]
        if not found:
            raise AnchorError(f"No {anchor}: the table has {plural(rows.count, 'row')}, numbered from 0.")
        return found[0]

    return _with_either_quoting(layout, find)


def locate_rows(lines: Sequence[int], text: Text, layout: Layout) -> list[Symbol | None]:
    """The row around each line. Its `line` is the header, which says what its cells are."""
    wanted = sorted(set(lines))

    def find(chosen: Layout) -> list[Symbol | None]:
        found, waiting = {}, deque(wanted)
        for index, _, first, last in Rows(text, chosen).each():
            while waiting and waiting[0] <= last:
                if (line := waiting.popleft()) >= first:
                    header = layout.header_line or first
                    found[line] = Symbol(f"/{index}", "row", Place(first, last), header, header)
        return [found.get(line) for line in lines]

    return _with_either_quoting(layout, find)
