"""Reads the lines that a view may draw on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from skimfold.core.regions import Request
from skimfold.core.terms import patterns_of, phrase_and_terms
from skimfold.core.text import Place, Text
from skimfold.readers.log.cues import QUIET, Cue
from skimfold.readers.log.lines import Excerpt, Line, LineMaker, template_of
from skimfold.readers.log.listings import largest_rows
from skimfold.readers.log.scan import alarm_pattern, scan

# Up to these sizes every line is read closely, which takes about a second at the limit.
_MAX_CLOSE_LINES = 40_000
_MAX_CLOSE_BYTES = 6 << 20
_HEAD_LINES = 500
_TAIL_LINES = 2000
_MAX_RANGE_CHARS = 2 << 20  # of one run of lines, so that wide lines cannot fill the memory

_MAX_LINE_CHARS = 4000  # a longer line is known only by pieces
_PIECE_CHARS = 240
_PIECE_TOKENS = 40  # a low guess, so that there are pieces enough to fill a budget
_MAX_HITS = 6  # of each kind, in one long line
_STRIDE_CHARS = 1 << 20
_MIN_ALIKE = 30
_MAX_ODD = 3  # with more, the column merely varies
_USUAL_COUNT = 10  # a value seen this often is a usual one
_OUTLIER_FACTOR = 20
# Dates and times of day match without filling the group, so that they are passed over.
_NUMBER = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:[\d.,]+|(\d{1,15})(?:\.\d+)?")


def read_excerpt(text: Text, request: Request) -> Excerpt:
    reader, largest = _Reader(text, request), largest_rows(text, request.check)
    if text.line_count <= _MAX_CLOSE_LINES and text.size <= _MAX_CLOSE_BYTES:
        lines = [line for number in range(1, text.line_count + 1) for line in reader.lines_at(number)]
        excerpt = Excerpt(lines, Counter(line.template for line in lines))
    else:
        excerpt = _sample(text, request, reader, largest)
    excerpt.largest = largest
    mark_odd_numbers(excerpt)
    return excerpt


def _sample(text: Text, request: Request, reader: "_Reader", largest: Sequence[int]) -> Excerpt:
    found = scan(text, phrase_and_terms(request.query), request.check)
    last = text.line_count
    head = range(1, min(last, max(_HEAD_LINES, request.budget // 2)) + 1)
    tail = range(last, max(0, last - _TAIL_LINES), -1)
    read: dict[int, list[Line]] = {}
    for numbers in (head, largest, *found.windows, tail):
        chars = 0
        for number in numbers:
            if chars < _MAX_RANGE_CHARS and 1 <= number <= last and number not in read:
                read[number] = reader.lines_at(number)
                chars += text.width(number)
    for number, stored in found.lines.items():
        if number not in read:
            read[number] = reader.lines_at(number, stored)
    lines = [line for number in sorted(read) for line in read[number]]
    # The scan counts stored lines, colour codes and all, so its counts are carried over to the lines' own templates.
    stored_as = {template_of(line.stored.encode("utf-8", "replace")): line.template for line in lines if line.words}
    counted: Counter[bytes] = Counter()
    for stored_template, template in stored_as.items():
        counted[template] += found.templates[stored_template]
    templates = counted | Counter(line.template for line in lines)
    return Excerpt(lines, templates, sampled=len(read) < last, undercounted=found.undercounted)


class _Reader:
    def __init__(self, text: Text, request: Request) -> None:
        self._text = text
        self._request = request
        self._maker = LineMaker()
        self._terms = patterns_of(phrase_and_terms(request.query))

    def lines_at(self, number: int, stored: str | None = None) -> list[Line]:
        """The line, or the relevant pieces of a very long one."""
        if number % 1000 == 0:
            self._request.check()
        stored = self._text.line(number, _MAX_LINE_CHARS + 1) if stored is None else stored
        if len(stored) <= _MAX_LINE_CHARS:
            return [self._maker.make(number, stored)]
        pieces = [
            self._maker.make(number, self._read(number, start, stop), start) for start, stop in self._pieces(number)
        ]
        return [piece for piece in pieces if Cue.BLANK not in piece.cues] or pieces[:1]

    def _read(self, number: int, start: int, stop: int) -> str:
        return self._text.read(Place(number, number, start, stop))

    def _pieces(self, number: int) -> list[tuple[int, int]]:
        """Column ranges: around query words and alarms, at the end, and from the start."""
        length = self._text.length(number)
        end = self._read(number, length - _MAX_LINE_CHARS, length).rstrip()
        if "\r" in end:  # a progress bar, of which a terminal would show only the last frame
            return [(length - _MAX_LINE_CHARS + end.rindex("\r") + 1, length - _MAX_LINE_CHARS + len(end))]
        ranges: list[tuple[int, int]] = []
        for hit in (*self._hits(number, length), length):
            start = max(0, min(hit - _PIECE_CHARS // 3, length - _PIECE_CHARS))
            if all(abs(start - other) >= _PIECE_CHARS for other, _ in ranges):
                ranges.append((start, start + _PIECE_CHARS))
        head_chars = min(length, _PIECE_CHARS * max(1, self._request.budget // _PIECE_TOKENS // self._text.line_count))
        start = 0
        for taken, following in [*sorted(ranges), (length, length)]:
            stop = min(taken, head_chars)
            ranges += [(column, min(stop, column + _PIECE_CHARS)) for column in range(start, stop, _PIECE_CHARS)]
            start = following
        return sorted(ranges)

    def _hits(self, number: int, length: int) -> Iterator[int]:
        hits: list[list[int]] = [[] for _ in range(len(self._terms) + 1)]
        for start in range(0, length, _STRIDE_CHARS):
            self._request.check()
            chars = self._read(number, start, min(length, start + _STRIDE_CHARS + _PIECE_CHARS))
            # One byte for each character, so that offsets are columns.
            searches = [term.finditer(chars) for term in self._terms]
            searches.append(alarm_pattern().finditer(chars.encode("ascii", "replace")))
            for kept, matches in zip(hits, searches, strict=True):
                kept += [start + match.start() for _, match in zip(range(_MAX_HITS - len(kept)), matches, strict=False)]
        return (hit for kept in hits for hit in kept)


def mark_odd_numbers(excerpt: Excerpt) -> None:
    """Gives each odd line a cue and a template of its own."""
    groups: dict[tuple[bytes, int], list[tuple[Line, list[str]]]] = defaultdict(list)
    for line in excerpt.lines:
        if excerpt.templates[line.template] >= _MIN_ALIKE and not line.cues & QUIET:
            numbers = _NUMBER.findall(line.words)
            groups[line.template, len(numbers)].append((line, numbers))
    for group in groups.values():
        if len(group) < _MIN_ALIKE:
            continue
        for column in zip(*(numbers for _, numbers in group), strict=True):
            odd = _odd_values(column, excerpt.sampled)
            for (line, _), value in zip(group, column, strict=True) if odd else ():
                if value in odd:
                    excerpt.templates[line.template] -= 1
                    line.template += value.encode()
                    line.cues |= {Cue.ODD}
                    excerpt.templates[line.template] += 1


def _odd_values(column: Sequence[str], sampled: bool) -> set[str]:
    counts = Counter(column)
    if "" in counts:
        return set()
    rare = {value for value, count in counts.items() if count < _USUAL_COUNT}
    values = [int(value) for value in column]
    ordered = sorted(values)
    if values == ordered and (sampled or len(counts) > 2):  # a counter or a clock
        return set()
    if rare and sum(counts[value] for value in rare) <= _MAX_ODD and len(counts) - len(rare) <= _MAX_ODD:
        return rare
    ceiling = _OUTLIER_FACTOR * max(1, ordered[-_MAX_ODD - 1])
    return {value for value in counts if int(value) > ceiling}
