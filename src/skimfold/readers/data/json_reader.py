"""Folds a text that is JSON but for a few lines around it, or answers a query about it."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from skimfold.core.errors import UnreadableError
from skimfold.core.regions import Folding, Item, Note, Request, Row
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.text import Place
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.batch import label_of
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
    step,
    stray_entries,
)
from skimfold.readers.data.json_view import Document, Member, TreeView
from skimfold.readers.data.pointer import records_within
from skimfold.readers.data.query import MAIN_TERM_SHARE, Best, Matches, Query, matching_rows
from skimfold.readers.data.scanner import MalformedError, Scanner, Source
from skimfold.readers.data.sniff import MAX_STRAY_LINES, is_series
from skimfold.readers.data.table import LEVEL_KEY, MENTION

# --- Answers a query about JSON: the records that match, each under its pointer, and nothing else.

# A record is a value that is searched as one text; a longer container is taken member by member. An array's items
# are rows, whose fields belong together even when they are long.
_MAX_ITEM_CHARS, _MAX_MEMBER_CHARS = 20_000, 2000
_WHOLE_RECORDS = 3  # the best ones come whole if they are short
_MAX_WHOLE_LINES, _MAX_WHOLE_CHARS = 16, 600
_START_LINES = 4


class _Record(NamedTuple):
    pointer: str
    start: int
    stop: int


class Finder:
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
        """Empty if the query singles out no record."""
        if not (best := self.matches.best(self._request.budget)):
            return []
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
        is_short = lines <= _MAX_WHOLE_LINES and size <= (_MAX_WHOLE_CHARS if is_first else MAX_ROW_CHARS // 2)
        terms = [term for term in best.terms if is_first or term[0] >= MAIN_TERM_SHARE * best.terms[0][0]]
        if (is_short and (is_first or lines == 1)) or not (
            rows := matching_rows(text, place, terms) or matching_rows(text, place, best.terms)
        ):
            max_lines = _MAX_WHOLE_LINES if is_first else _START_LINES
            return [Note(f"{record.pointer}:"), *rows_of(text, place, max_lines, _MAX_WHOLE_CHARS)]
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


# --- Folds a text that is JSON but for a few lines around it.

_MAX_LOG_BYTES = 32 << 20  # the log reader finds a longer one's errors in a tenth of the time
_NO_MATCH_BUDGET = 400
_FIRST_CHARS = 10_000  # that tell whether the JSON is a log
_MIN_JSON_CHARS = 2000  # less than this, with more text than itself after it, is JSON quoted in a log


def fold_json(source: Source, start: int, request: Request, *, is_output: bool) -> Folding | None:
    """None if the JSON is the smaller part of the text."""
    text, scanner, document = source.text, Scanner(source, start), Document(source)
    is_long = text.size > _MAX_LOG_BYTES and text.line_count > 1
    if is_long and scanner.peek() and LEVEL_KEY.search(scanner.ahead(_FIRST_CHARS)):
        raise UnreadableError(f"line 1 starts a JSON log of over {_MAX_LOG_BYTES >> 20} MB")
    finder = Finder(source, request, is_output=is_output)
    if finder.matches.query and (answer := _answer(finder, source, start)):
        return answer
    documents = document.read(scanner, scanner.documents(), is_object=False)
    if _is_quoted(scanner, start):
        return None
    if documents.count == 1:
        root = documents.members[0]
        root = root._replace(node=document.open(root))
    else:
        root = Member("", start, scanner.offset, "", node=documents)
    view, node = TreeView(document, request), root.node or documents
    entries = [*finder.matches.no_answer("record"), *view.entries(root, by_line=documents.count > 1)]
    kind = _kind(node.count, "{" if node.is_object else "[" if documents.count == 1 else "", bool(node.table))
    # That a file lacks what was asked for is itself the answer, so only a short summary follows it.
    is_answered = finder.matches.absent and not is_output and request.budget <= VIEW_BUDGET
    return _framed(scanner, start, kind, entries, document.stopped, _NO_MATCH_BUDGET if is_answered else view.ceiling)


def _answer(finder: Finder, source: Source, start: int) -> Folding | None:
    scanner = Scanner(source, start)
    opening = "" if is_series(source, start) else scanner.peek()
    count = finder.read(scanner, scanner.members() if opening else scanner.documents())
    if _is_quoted(scanner, start) or not (entries := finder.entries()):
        return None
    return _framed(scanner, start, _kind(count, opening), entries, finder.stopped, None)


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
