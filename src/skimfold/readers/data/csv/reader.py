"""Reads CSV, TSV and their kin."""

import re
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from skimfold.core.anchors import format_place
from skimfold.core.errors import AnchorError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Folding, Request
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.csv.rows import MAX_RAGGED_SHOWN, QuotingError, Rows
from skimfold.readers.data.csv.sniff import SEPARATORS, Layout
from skimfold.readers.data.entries import MAX_ROW_CHARS, Entry, Rank, assemble, note, rows_of, stray_entries
from skimfold.readers.data.extent import partial_entry, partial_summary
from skimfold.readers.data.query import Matches, Query, matching_rows
from skimfold.readers.data.table.batch import Record
from skimfold.readers.data.table.table import Table
from skimfold.readers.data.table.table_view import TableView
from skimfold.readers.errors import UnreadableError

_Result = TypeVar("_Result")

_FEW_RAGGED = 3  # so many fit in a short summary
_ROW_POINTER = re.compile(r"/(0|[1-9]\d{0,17})")


def _with_either_quoting(layout: Layout, read: Callable[[Layout], _Result]) -> _Result:
    try:
        return read(layout)
    except QuotingError:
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
    """The rows that a query means under the header, or None if it singles out none."""
    rows = Rows(text, layout, request.check)
    for _, cells, first, last in rows.each(to_the_end=False):
        # In quotes, as in JSON, so that a term that is a whole cell counts for more.
        if strengths := matches.measure('"' + '","'.join(cells) + '"'):
            matches.add(strengths, Place(first, last))
        if len(cells) != len(layout.names):
            rows.fits(cells, first, last)
            _check_is_table(rows, named)
    if not (best := matches.best(request.budget)):
        return None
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
    if not named and rows.ragged_count > MAX_RAGGED_SHOWN:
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
    some = ", the first and the last" if rows.ragged_count > MAX_RAGGED_SHOWN else ""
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
