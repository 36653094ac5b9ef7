"""Finds and reads the lines of a log that a view may draw on, in one quick pass if it is large."""

import functools
import heapq
import re
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from skimfold.core.regions import Request
from skimfold.core.terms import patterns_of, phrase_and_terms
from skimfold.core.text import Block, Place, Text
from skimfold.readers.log.lines import (
    ALARM_WORDS,
    ALARMS,
    DESTRUCTIVE_WORDS,
    FATAL_WORDS,
    QUIET,
    Cue,
    Excerpt,
    Line,
    LineMaker,
    byte_pattern,
    cues_of,
    skeletons,
    template_of,
    words_of,
)

# The quick pass over a large text.
_MAX_NEW_PER_BLOCK = 150  # with more new templates than this, being new says little and words must find the errors
_MAX_TEMPLATE_BYTES = 16 << 20  # held in all
_ENTRY_BYTES = 100  # what a table entry costs besides its key
_RETRY_BLOCKS = 16  # how often counting is tried again in text where hardly a line repeats
_MAX_COMPARED_BYTES = 32 << 20  # of such text is compared word by word, which takes about two seconds
_MAX_UNUSUAL = 20  # in a block; with more, its lines follow no pattern
_MAX_HITS = 1500  # of each grade
_MAX_HITS_PER_TERM = 20
_MAX_KEPT_BYTES = 1000  # a longer line is read again if it is chosen
_MAX_WINDOWS = 24
_MAX_SINGLES = 400
_LINES_BEFORE, _LINES_AFTER = 12, 60

_ASKED, _FATAL, _ALARM, _UNUSUAL, _TROUBLE, _PLAIN = range(6)

# The largest rows of a listing.
_SAMPLED_LINES = 200
_MIN_LISTING_LINES = 30
_MAX_LISTING_BYTES = 32 << 20  # reading one column takes about a second at this size
_MAX_COLUMNS = 8
_NUMERIC_SHARE = 0.85  # of the sample; the rest may be headings and messages
_LARGE_FACTOR = 20  # times the median
_MAX_LARGE_ROWS = 5  # of each column
_FIGURE = re.compile(r"(\d{1,18}(?:[.,]\d{1,2})?)(?:([kKMGTP])i?)?B?%?")

# Up to these sizes every line is read closely, which takes about a second at the limit.
_MAX_CLOSE_LINES = 40_000
_MAX_CLOSE_BYTES = 6 << 20
_HEAD_LINES = 500
_TAIL_LINES = 2000
_MAX_RANGE_CHARS = 2 << 20  # of one run of lines, so that wide lines cannot fill the memory

_MAX_LINE_CHARS = 4000  # a longer line is known only by pieces
_PIECE_CHARS = 240
_PIECE_TOKENS = 40  # a low guess, so that there are pieces enough to fill a budget
_MAX_EXCERPT_HITS = 6  # of each kind, in one long line
_STRIDE_CHARS = 1 << 20

# Numbers that stand out among the lines of a template.
_MIN_ALIKE = 30
_MAX_ODD = 3  # with more, the column merely varies
_USUAL_COUNT = 10  # a value seen this often is a usual one
_OUTLIER_FACTOR = 20
# Dates and times of day match without filling the group, so that they are passed over.
_NUMBER = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:[\d.,]+|(\d{1,15})(?:\.\d+)?")


class _Hit(NamedTuple):
    grade: int
    number: int
    template: bytes | None
    data: bytes | None


def _find_pattern(pattern: Any, data: bytes, start: int) -> int:
    match = pattern.search(data, start)
    return int(match.start()) + 1 if match else -1  # a match may begin with the end of the line before


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").removesuffix("\r")


class _Scanner:
    """One quick pass, which counts templates and finds the lines that deserve a closer look.

    The work is done on whole blocks of bytes. Python code runs for a line only when its template is new.
    """

    def __init__(self, terms: Sequence[str]) -> None:
        self.templates: Counter[bytes] = Counter()
        self.hits: list[_Hit] = []
        self.undercounted = False
        self._found: set[bytes] = set()
        self._grades: Counter[int] = Counter()
        self._hits_left = dict.fromkeys(terms, _MAX_HITS_PER_TERM)
        self._held_bytes = self._compared_bytes = 0
        self._blocks_to_skip = 0
        self._commonest = b""

    def read(self, block: Block, data: bytes) -> None:
        self._find_terms(block, data)
        if block.column or b"\n" not in data:  # inside a line that is longer than a block
            if byte_pattern(ALARM_WORDS).search(data[: data.find(b"\n")]):
                self._add(_Hit(_ALARM, block.line, None, None))
            if b"\n" not in data:
                return
            block, data = block._replace(line=block.line + 1), data.partition(b"\n")[2]
        if self._blocks_to_skip:
            self._blocks_to_skip -= 1
            self.undercounted = True
            self._find_words(block, data)
        else:
            self._find_new_templates(block, data)

    def _find_new_templates(self, block: Block, data: bytes) -> None:
        shaped = template_of(data)
        counts = self._count(shaped)
        new = [template for template in counts if template not in self.templates]
        if len(new) > _MAX_NEW_PER_BLOCK:
            self._find_words(block, data)
            self._blocks_to_skip = _RETRY_BLOCKS if len(new) * 4 > counts.total() else 0
        if new:
            lines, shapes = data.split(b"\n"), shaped.split(b"\n")
            first_at = dict(zip(reversed(shapes), reversed(range(len(shapes))), strict=True))
            for template in new[:_MAX_NEW_PER_BLOCK]:
                self._consider(block.line + first_at[template], lines[first_at[template]])
        for template in new:
            self._held_bytes += len(template) + _ENTRY_BYTES
            if self._held_bytes > _MAX_TEMPLATE_BYTES:
                self.undercounted = True
                del counts[template]
        self.templates.update(counts)

    def _count(self, shaped: bytes) -> Counter[bytes]:
        """How many lines of each template a block has."""
        repeats = len(shaped) // (len(self._commonest) + 1)
        if shaped == (self._commonest + b"\n") * repeats:  # a program that is stuck in a loop prints nothing else
            return Counter({self._commonest: repeats} if repeats else {})
        counts = Counter(shaped.removesuffix(b"\n").split(b"\n"))
        self._commonest = max(counts, key=counts.__getitem__)
        return counts

    def _find_words(self, block: Block, data: bytes) -> None:
        """Looks for the fatal words on their own when a block has too many errors to consider them all."""
        if self._compared_bytes < _MAX_COMPARED_BYTES:
            self._find_unusual(block, data)
        if self._grades[_TROUBLE] < _MAX_HITS:
            self._consider_lines(block, data, DESTRUCTIVE_WORDS)
        if self._grades[_ALARM] >= _MAX_HITS or not self._consider_lines(block, data, ALARM_WORDS):
            self._consider_lines(block, data, FATAL_WORDS)

    def _find_unusual(self, block: Block, data: bytes) -> None:
        """Where each line has a name of its own, as in a preview, finds those that differ in more than that."""
        self._compared_bytes += len(data)
        shapes = skeletons(lines := data.split(b"\n"))
        if len(rare := {shape for shape, count in Counter(shapes).items() if count <= _MAX_ODD}) <= _MAX_UNUSUAL:
            for offset, shape in enumerate(shapes):
                if shape and shape in rare:
                    self._consider(block.line + offset, lines[offset], _UNUSUAL)

    def _consider_lines(self, block: Block, data: bytes, words: str) -> bool:
        """Says whether it came to all that hold the words."""
        hits = _lines_found(data, functools.partial(_find_pattern, byte_pattern(words), data))
        for offset, line in islice(hits, _MAX_NEW_PER_BLOCK):
            self._consider(block.line + offset, line)
        return next(hits, None) is None

    def _find_terms(self, block: Block, data: bytes) -> None:
        if not any(self._hits_left.values()):
            return
        lowered = data.lower() if data.isascii() else data.decode("utf-8", "replace").lower().encode()
        for term, left in self._hits_left.items():
            find = functools.partial(lowered.find, term.encode("utf-8", "replace"))
            for offset, _ in islice(_lines_found(lowered, find), left):
                self._hits_left[term] -= 1
                self._add(_Hit(_ASKED, block.line + offset, None, None))

    def _consider(self, number: int, line: bytes, least: int = _PLAIN) -> None:
        start = line[:_MAX_KEPT_BYTES]
        if (template := template_of(start)) in self._found:
            return
        cues = cues_of(words_of(_decode(start)).encode("utf-8", "replace"))
        if cues & ALARMS or (line != start and byte_pattern(ALARM_WORDS).search(line)):
            grade = _FATAL if Cue.STEP_FAILED in cues or byte_pattern(FATAL_WORDS).search(line) else _ALARM
        else:
            grade = min(least, _TROUBLE if cues & {Cue.TROUBLE, Cue.WARNING, Cue.DESTRUCTIVE} else _PLAIN)
        if self._add(_Hit(grade, number, template, line if line == start else None)):
            self._found.add(template)

    def _add(self, hit: _Hit) -> bool:
        self._grades[hit.grade] += 1
        if has_room := self._grades[hit.grade] <= _MAX_HITS:
            self.hits.append(hit)
        return has_room


def _lines_found(data: bytes, find: Callable[[int], int]) -> Iterator[tuple[int, bytes]]:
    """Each line in which `find` stops, with the number of lines before it."""
    offset = counted = position = 0
    while position < len(data) and (hit := find(position)) >= 0:
        start, stop = data.rfind(b"\n", 0, hit) + 1, data.find(b"\n", hit)
        stop = len(data) if stop < 0 else stop
        offset, counted, position = offset + data.count(b"\n", counted, start), start, stop + 1
        yield offset, data[start:stop]


def _largest_rows(text: Text, check: Callable[[], None]) -> list[int]:
    """The lines whose figure dwarfs the others, as in the output of `du`, `ls -l` or `wc`. The largest come first."""
    if text.line_count < _MIN_LISTING_LINES or text.size > _MAX_LISTING_BYTES:
        return []
    sample = [text.line(line, 400).split() for line in range(1, min(text.line_count, _SAMPLED_LINES) + 1)]
    found: list[int] = []
    for column in range(_MAX_COLUMNS):
        sizes = [size for cells in sample if len(cells) > max(1, column) and (size := _size(cells[column])) is not None]
        is_counter = sizes == sorted(set(sizes))  # such as line numbers or process ids
        if len(sizes) >= _NUMERIC_SHARE * len(sample) and not is_counter:
            floor = _LARGE_FACTOR * max(1, statistics.median(sizes))
            found += _largest(text, column, floor, check)
    return list(dict.fromkeys(found))


def _largest(text: Text, column: int, floor: float, check: Callable[[], None]) -> list[int]:
    cell = re.compile(rf"^[ \t]*(?:\S+[ \t]+){{{column}}}(\d\S*)|^", re.MULTILINE)
    best: list[tuple[float, int]] = []
    for block, chars in text.decoded_blocks():
        check()
        cells = cell.findall(chars.replace(text.newline, "\n"))
        large = {each: size for each in set(cells) if (size := _size(each) or 0) >= floor}
        rows = [(large[each], -line) for line, each in enumerate(cells, block.line) if each in large]
        best = heapq.nlargest(_MAX_LARGE_ROWS, best + rows)
    return [-line for _, line in best]


def _size(cell: str) -> float | None:
    if not (figure := _FIGURE.fullmatch(cell)):
        return None
    return float(figure[1].replace(",", ".")) * 1024.0 ** ("KMGTP".index(figure[2].upper()) + 1 if figure[2] else 0)


def read_excerpt(text: Text, request: Request) -> Excerpt:
    reader, largest = _Reader(text, request), _largest_rows(text, request.check)
    if text.line_count <= _MAX_CLOSE_LINES and text.size <= _MAX_CLOSE_BYTES:
        lines = [line for number in range(1, text.line_count + 1) for line in reader.lines_at(number)]
        excerpt = Excerpt(lines, Counter(line.template for line in lines))
    else:
        excerpt = _sample(text, request, reader, largest)
    excerpt.largest = largest
    _mark_odd_numbers(excerpt)
    return excerpt


def _sample(text: Text, request: Request, reader: "_Reader", largest: Sequence[int]) -> Excerpt:
    found = _Scanner(phrase_and_terms(request.query))
    for block in text.blocks:
        request.check()
        found.read(block, text.utf8(block))
    last, counts = text.line_count, found.templates
    hits = sorted(found.hits, key=lambda hit: (hit.grade, counts.get(hit.template or b"\n", 1), hit.number))
    common = [hit for hit in hits if counts[hit.template or b"\n"] * 100 > last]  # for their examples
    best = sorted(hit.number for hit in hits[:_MAX_WINDOWS] if hit.grade < _PLAIN)
    windows = [range(number - _LINES_BEFORE, number + _LINES_AFTER) for number in best]
    head = range(1, min(last, max(_HEAD_LINES, request.budget // 2)) + 1)
    tail = range(last, max(0, last - _TAIL_LINES), -1)
    read: dict[int, list[Line]] = {}
    for numbers in (head, largest, *windows, tail):
        chars = 0
        for number in numbers:
            if chars < _MAX_RANGE_CHARS and 1 <= number <= last and number not in read:
                read[number] = reader.lines_at(number)
                chars += text.width(number)
    for hit in sorted([*hits[:_MAX_SINGLES], *common], key=lambda hit: hit.number):
        if hit.number not in read:
            read[hit.number] = reader.lines_at(hit.number, None if hit.data is None else _decode(hit.data))
    lines = [line for number in sorted(read) for line in read[number]]
    # The scan counts stored lines, colour codes and all, so its counts are carried over to the lines' own templates.
    stored_as = {template_of(line.stored.encode("utf-8", "replace")): line.template for line in lines if line.words}
    counted: Counter[bytes] = Counter()
    for stored_template, template in stored_as.items():
        counted[template] += counts[stored_template]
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
            searches.append(byte_pattern(ALARM_WORDS).finditer(chars.encode("ascii", "replace")))
            for kept, matches in zip(hits, searches, strict=True):
                kept += [start + match.start() for match in islice(matches, _MAX_EXCERPT_HITS - len(kept))]
        return (hit for kept in hits for hit in kept)


def _mark_odd_numbers(excerpt: Excerpt) -> None:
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
