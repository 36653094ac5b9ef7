"""Walks JSON of any size: the standard decoder takes each value that fits a window, and the rest is stepped through."""

import contextlib
import functools
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, count
from typing import Any, TypeVar

from skimfold.core.errors import UnreadableError
from skimfold.core.jsonc import blank_extras
from skimfold.core.text import Place, Text
from skimfold.readers.data.entries import is_oversized, parse_float

MAX_VALUE_CHARS = 500_000  # a longer value is never held whole
_MAX_DEPTH = 100  # of values that are stepped through; each level takes a few frames of the stack
LARGE: Any = object()

# Stricter than a bracket, which also starts many lines of logs.
_OPENING = re.compile(r'\{\s*["}/]|\[\s*(?:[\[\]{"/]|(?:-?\d[\d.eE+-]*|true|false|null|NaN)\s*(?:[,\]]|/[/*]))')
_LONE_SCALAR = re.compile(r'(?:null|true|false|-?\d[\d.eE+-]*|"[^\r\n]*")[ \t]*(?:[\r\n]|\Z)')
_BLANKS = re.compile(r"[ \t\r\n]*")
_STRING_PART = re.compile(r'[^"\\\r\n]*(?:\\.[^"\\\r\n]*){0,4096}')
_QUOTED_CHARS = 100
_LINES_CHARS = 1 << 18
_decode = json.JSONDecoder().raw_decode
_decode_spelled = json.JSONDecoder(parse_float=parse_float).raw_decode  # slower

_Result = TypeVar("_Result")

MAX_STRAY_LINES = 20  # before the JSON, and again after it; with more, the text is a log
_LEADING_COMMENTS = re.compile(r"(?:\s|//[^\r\n]*|/\*(?:[^*]|\*(?!/))*\*/)*")
_LINE_START = re.compile(r"(?<=[\r\n])[\[{]")


class Source:
    """With `commented`, comments and trailing commas read as blanks. That takes a text of one block."""

    def __init__(self, text: Text, check: Callable[[], None] = lambda: None, *, commented: bool = False) -> None:
        self.text = text
        self._check = check
        self.commented = commented
        self._offsets = [0]  # of each block reached so far
        self._block = functools.lru_cache(maxsize=3)(self._decode)
        self._line_starts = functools.lru_cache(maxsize=3)(self._find_line_starts)

    def chunks(self, start: int, stop: int | None = None) -> Iterator[str]:
        """The characters from an offset that an earlier read has reached."""
        for number in range(self._number(start), len(self.text.blocks)):
            offset = self._offsets[number]
            if stop is not None and offset >= stop:
                return
            self._check()
            yield self._block(number)[max(0, start - offset) : None if stop is None else stop - offset]

    def read(self, start: int, stop: int) -> str:
        return "".join(self.chunks(start, stop))

    def position(self, offset: int) -> tuple[int, int]:
        """The line and the column of an offset."""
        number = self._number(offset)
        block, starts, inside = self.text.blocks[number], self._line_starts(number), offset - self._offsets[number]
        rows = bisect_right(starts, inside) - 1
        return block.line + rows, inside - starts[rows] + (0 if rows else block.column)

    def offset_of(self, line: int, column: int) -> int:
        number = bisect_right(self.text.blocks, (line, column), key=lambda block: (block.line, block.column)) - 1
        while len(self._offsets) <= number + 1:
            self._block(len(self._offsets) - 1)
        block, rows = self.text.blocks[number], line - self.text.blocks[number].line
        return self._offsets[number] + column + (self._line_starts(number)[rows] if rows else -block.column)

    def place(self, start: int, stop: int) -> Place:
        (first, start_column), (last, stop_column) = self.position(start), self.position(stop)
        return Place(first, last, start_column, stop_column)

    def _number(self, offset: int) -> int:
        return min(bisect_right(self._offsets, offset), len(self.text.blocks)) - 1

    def _find_line_starts(self, number: int) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self._block(number).split(self.text.newline)[:-1])]

    def _decode(self, number: int) -> str:
        block = self.text.blocks[number]
        chars = self.text.decoding.decode(self.text.read_bytes(block.start, block.stop))
        if number + 1 == len(self._offsets):
            self._offsets.append(self._offsets[number] + len(chars))
        return blank_extras(chars) if self.commented else chars


class MalformedError(UnreadableError):
    def __init__(self, message: str, offset: int, found: str) -> None:
        super().__init__(message)
        self.offset = offset
        self.found = found


class Scanner:
    def __init__(self, source: Source, start: int = 0, stop: int | None = None) -> None:
        self.source = source
        self._chunks = source.chunks(start, stop)
        self._window = ""
        self._base = start  # the offset of the window
        self._at = 0
        self._refill_at: float = 0
        self._depth = 0
        self._irregular_until = 0  # lines before this offset must be taken one by one
        self.member_start = start  # of the latest member or document, its key included

    @property
    def offset(self) -> int:
        return self._base + self._at

    def peek(self) -> str:
        """Moves to the next character that is not blank and returns it, or "" at the end."""
        while True:
            if self._at >= self._refill_at:
                self._refill()
            mark = self._window[self._at : self._at + 1]
            if not mark or mark not in " \t\r\n":
                return mark
            self._at = _end_of(_BLANKS, self._window, self._at)

    def ahead(self, max_chars: int) -> str:
        return self._window[self._at : self._at + max_chars]

    def value(self, *, spelled: bool = False) -> Any:
        """Takes the value that `peek` stands on, or stays there and returns `LARGE` if it must be stepped through."""
        try:
            value, end = (_decode_spelled if spelled else _decode)(self._window, self._at)
        except (ValueError, RecursionError):
            return LARGE  # if it is malformed instead, stepping through it finds the spot
        if end - self._at > MAX_VALUE_CHARS:
            return LARGE
        self._at = end
        return value

    def take_text(self, max_chars: int) -> str | None:
        """Like `value`, but gives the source text, and stays on any container that is longer than `max_chars`."""
        start = self._at
        if self.value() is not LARGE and (self._at - start <= max_chars or self._window[start] not in "{["):
            return self._window[start : self._at]
        self._at = start
        return None

    def objects_by_line(self) -> tuple[list[Any], list[int], Callable[[int], tuple[int, int]]] | None:
        """Takes many lines in one call of the decoder, if each is an object. Gives them, their lengths and spans."""
        if self.offset < self._irregular_until or self.peek() != "{":
            return None
        import msgspec

        chars = self.ahead(_LINES_CHARS)
        ending = "\r\n" if "\r\n" in chars else self.source.text.newline
        chars = chars[: max(0, chars.rfind(ending))]
        lines, values = chars.split(ending), []
        if chars.count(f"}}{ending}{{") == len(lines) - 1:
            with contextlib.suppress(ValueError, RecursionError):
                try:
                    values = msgspec.json.Decoder(float_hook=parse_float).decode_lines(chars)
                except ValueError:  # it takes half the time, but refuses NaN and half a surrogate pair
                    values = json.loads(f"[{','.join(lines)}]", parse_float=parse_float)
        if len(values) != len(lines):
            self._irregular_until = self.offset + len(chars)
            return None
        lengths = list(map(len, lines))
        sums = list(accumulate(lengths, initial=self.offset))
        self._at += len(chars)
        return values, lengths, lambda at: (sums[at] + at * len(ending), sums[at + 1] + at * len(ending))

    def members(self) -> Iterator[str | int]:
        """The keys or indexes of the container here. After each, the caller takes or skips the value."""
        closer = "}" if self.peek() == "{" else "]"
        self._depth += 1
        if self._depth > _MAX_DEPTH:
            raise self._malformed(f"is nested more than {_MAX_DEPTH} deep")
        self._at += 1
        if self.peek() != closer:
            for index in count():
                self.member_start = self.offset
                yield self._key() if closer == "}" else index
                mark = self.peek()
                if mark == closer:
                    break
                if mark != ",":
                    raise self._expected(f"a comma or {closer}")
                self._at += 1
                self.peek()
        self._at += 1
        self._depth -= 1

    def documents(self) -> Iterator[int]:
        """Like `members`, for values that follow one another at the top. Stops at the end or at other text."""
        for index in count():
            if self.peek() == "" or (index and not self._starts_document(index)):
                return
            self.member_start = self.offset
            yield index

    def skip(self) -> None:
        if self.value() is LARGE:
            self.step_over()

    def step_over(self) -> None:
        """Passes a value that was `LARGE`."""
        mark = self.peek()
        if mark in ("{", "["):
            for _ in self.members():
                self.skip()
        elif mark == '"':
            self._step_over_string()
        else:
            raise self._expected("a value")

    def _starts_document(self, index: int) -> bool:
        if _OPENING.match(self._window, self._at):
            return True
        # A bare number after one document is more likely a status code than a second document.
        return bool(_LONE_SCALAR.match(self._window, self._at)) and (index > 1 or self.ahead(4) == "null")

    def _key(self) -> str:
        key = self.value() if self.peek() == '"' else None
        if not isinstance(key, str):
            raise self._expected("a quoted key")
        if self.peek() != ":":
            raise self._expected("a colon")
        self._at += 1
        self.peek()
        return key

    def _step_over_string(self) -> None:
        start, error = self.offset, self._malformed("has a JSON string that is not closed or has a bad character")
        self._at += 1
        while (end := _end_of(_STRING_PART, self._window, self._at)) > self._at:
            self._at = end
            if end >= self._refill_at:
                self._refill()
        if self.ahead(1) != '"' or self.offset - start < MAX_VALUE_CHARS:
            raise error
        self._at += 1

    def _refill(self) -> None:
        """Keeps more than one value's worth ahead, so that no value that fits is cut by the window's end."""
        self._base += self._at
        self._window, self._at = self._window[self._at :], 0
        for chunk in self._chunks:
            self._window += chunk
            if len(self._window) > MAX_VALUE_CHARS + _QUOTED_CHARS:
                self._refill_at = len(self._window) - MAX_VALUE_CHARS - _QUOTED_CHARS
                return
        self._refill_at = float("inf")

    def _expected(self, what: str) -> MalformedError:
        return self._malformed(f"is not valid JSON: expected {what}" if self.peek() else "ends before its JSON does")

    def _malformed(self, problem: str) -> MalformedError:
        line, column = self.source.position(self.offset)
        found = self.ahead(_QUOTED_CHARS).partition(self.source.text.newline)[0].rstrip()
        where = f", at character {column + 1}: {found}" if found else ""
        return MalformedError(f"line {min(line, self.source.text.line_count)} {problem}{where}", self.offset, found)


def _end_of(pattern: re.Pattern[str], chars: str, start: int) -> int:
    found = pattern.match(chars, start)
    return found.end() if found else start


def json_start(head: str, newline: str) -> int | None:
    """The offset at which JSON seems to start."""
    comments = _LEADING_COMMENTS.match(head)
    if comments and (head.startswith("{", comments.end()) or _OPENING.match(head, comments.end())):
        return comments.end()
    for found in _LINE_START.finditer(head):
        if head.count(newline, 0, found.start()) > MAX_STRAY_LINES:
            break
        if _OPENING.match(head, found.start()):
            return found.start()
    return None


def is_series(source: Source, start: int) -> bool:
    """Whether several documents follow each other, so that a pointer's first step counts them."""
    scanner = Scanner(source, start)
    for index in scanner.documents():
        if index:
            return True
        if scanner.value() is LARGE:
            if is_oversized(source.text):  # the end of the first document may lie past what is examined
                break
            scanner.step_over()
    return False


def with_or_without_comments(text: Text, check: Callable[[], None], read: Callable[[Source], _Result]) -> _Result:
    try:
        return read(Source(text, check))
    except MalformedError as error:
        if not error.found.startswith(("//", "/*", "]", "}")):
            raise
        if len(text.blocks) > 1:
            raise UnreadableError(f"{error} (comments and trailing commas are read only up to 1 MB)") from None
        return read(Source(text, check, commented=True))
