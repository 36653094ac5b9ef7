"""Finds the records of a JSON text that a query means, and shows the lines that say so."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from skimfold.core.regions import Item, Note, Request, Row
from skimfold.core.wording import plural
from skimfold.readers.data.columns import label_of
from skimfold.readers.data.entries import (
    MAX_ROW_CHARS,
    Entry,
    Rank,
    examined_bytes,
    note,
    rows_of,
    step,
)
from skimfold.readers.data.pointer import records_within
from skimfold.readers.data.query import MAIN_TERM_SHARE, Best, Matches, Query, matching_rows
from skimfold.readers.data.scanner import Scanner, Source
from skimfold.readers.data.table import MENTION

# A record is a value that is searched as one text; a longer container is taken member by member. An array's items
# are rows, whose fields belong together even when they are long.
_MAX_ITEM_CHARS, _MAX_MEMBER_CHARS = 20_000, 2000
_WHOLE_RECORDS = 3  # the best ones come whole if they are short
_MAX_WHOLE_LINES, MAX_WHOLE_CHARS = 16, 600
_START_LINES = 4


class _Record(NamedTuple):
    pointer: str
    start: int
    stop: int


class Search:
    """`read` passes over the text once, and `entries` then shows what it found."""

    def __init__(self, source: Source, request: Request, *, is_output: bool) -> None:
        self.matches: Matches[_Record] = Matches(Query(request.query))
        self.stopped = False  # the text is too large to read to its end
        self._source, self._request = source, request
        self._is_output = is_output  # then a failure is reported whatever the query, as the model has not seen it yet
        self._max_chars = examined_bytes(source.text)
        self._failed: list[str] = []  # the pointer of the first record that says it failed
        self._failure_count = 0

    def read(self, scanner: Scanner, members: Iterator[str | int], passed: str = "") -> int:
        """Gives the number of members."""
        count = 0
        for key in members:
            count += 1
            start, pointer, is_item = scanner.offset, passed + step(key), isinstance(key, int)
            if (chars := scanner.take_text(_MAX_ITEM_CHARS if is_item else _MAX_MEMBER_CHARS)) is not None:
                self._add(_Record(pointer, start, scanner.offset), chars, "" if is_item else f'"{key}":')
            elif scanner.peek() in ("{", "["):
                self.read(scanner, scanner.members(), pointer)
            else:
                scanner.step_over()
                chars = self._source.read(start, min(scanner.offset, start + self._max_chars))
                self._add(_Record(pointer, start, scanner.offset), chars, "")
            if scanner.offset > self._max_chars:
                self.stopped = True
                break
        return count

    def _add(self, record: _Record, chars: str, key: str) -> None:
        if "\\u" in chars and len(chars) <= _MAX_ITEM_CHARS:
            chars = json.dumps(json.loads(chars), ensure_ascii=False)
        if strengths := self.matches.measure(chars.replace("\\n", "  "), record.pointer):
            self.matches.add(strengths, record)
        if self._is_output and MENTION.search((key + chars).lower()):
            self._failure_count += 1
            self._failed = self._failed or [record.pointer]

    def entries(self) -> list[Entry]:
        """Empty if the query singles out no record. That a file lacks what was asked for is itself an answer."""
        if not (best := self.matches.best(self._request.budget)):
            return self.matches.no_answer("record") if self.matches.absent and not self._is_output else []
        entries = [best.count_entry("record")]
        for pointer in self._failed:
            words = f"{plural(self._failure_count, 'record')} with an error or a failed status, from {pointer}"
            entries.append(note(Rank.HEADING, "", words))
        # The records that the query names lead, and the others follow in the text's order.
        for rank, record in sorted(enumerate(best.shown), key=lambda pair: (pair[0] >= best.named, pair[1].start)):
            items = self._items(record, best, is_first=rank < min(_WHOLE_RECORDS, best.named or _WHOLE_RECORDS))
            entries.append(Entry(Rank.DETAIL, "matching record", items, rank))
        return entries

    def _items(self, record: _Record, best: Best[_Record], *, is_first: bool) -> list[Item]:
        text, place = self._source.text, self._source.place(record.start, record.stop)
        size, lines = record.stop - record.start, place.last - place.first + 1
        if lines == 1 and text.length(place.first) <= MAX_ROW_CHARS:
            is_own_line = text.length(place.first) == size  # as in JSON Lines, where the number is its place
            return [Row(place.first)] if is_own_line else [Note(f"{record.pointer}:"), Row(place.first)]
        is_short = lines <= _MAX_WHOLE_LINES and size <= (MAX_WHOLE_CHARS if is_first else MAX_ROW_CHARS // 2)
        terms = [term for term in best.terms if is_first or term[0] >= MAIN_TERM_SHARE * best.terms[0][0]]
        if (is_short and (is_first or lines == 1)) or not (
            rows := matching_rows(text, place, terms) or matching_rows(text, place, best.terms)
        ):
            max_lines = _MAX_WHOLE_LINES if is_first else _START_LINES
            return [Note(f"{record.pointer}:"), *rows_of(text, place, max_lines, MAX_WHOLE_CHARS)]
        if is_first and best.named and lines > 1:  # its first fields say what it is
            start = {Row(row.line): 0 for row in rows_of(text, place, _START_LINES) if not row.columns}
            rows = dict(sorted((start | rows).items(), key=lambda pair: (pair[0].line, pair[1])))
        return list(self._in_their_places(record, rows))

    def _in_their_places(self, record: _Record, rows: dict[Row, int]) -> Iterator[Item]:
        """Each row under the pointer of the container that holds it. The first also names an array's item."""
        label = ""
        if record.pointer.rpartition("/")[2].isdecimal() and record.stop - record.start <= _MAX_ITEM_CHARS:
            label = label_of(json.loads(self._source.read(record.start, record.stop)))
        inner = records_within(self._source, *record, [(row.line, column) for row, column in rows.items()])
        previous = None
        for row, pointer in zip(rows, inner, strict=True):
            if pointer != previous:
                yield Note(f"{pointer} ({label}):" if label and not previous else f"{pointer}:")
            previous = pointer
            yield row
