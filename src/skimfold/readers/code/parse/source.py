"""Source text as bytes for a parser, and the conversion of byte offsets to lines and columns."""

import copy
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate

from skimfold.core.text import Place, Text

Extent = tuple[int, int]  # slice bounds in `Source.data`

_SPACE = b" \t\n\f\v"
_BLANKS = re.compile(rb"[ \t\f\v]*")
_SPACES = re.compile(rb"\s*")
_NON_ASCII_TAIL = re.compile(rb"[\x80-\xbf]")
_TO_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


def blanked(data: bytes) -> bytes:
    """Spaces in place of everything but line endings."""
    return data.translate(_TO_BLANKS)


def without(data: bytes, extents: Iterable[Extent]) -> bytes:
    kept = bytearray(data)
    for start, stop in extents:
        kept[start:stop] = blanked(data[start:stop])
    return bytes(kept)


class Source:
    """The text as UTF-8 with LF line endings. Every character keeps its line and column."""

    def __init__(self, text: Text, line_comment: str) -> None:
        data = text.whole().encode("utf-8", "replace")
        data = data.replace(b"\r\n" if text.newline == "\n" else b"\r", b"\n").replace(b"\r", b" ").replace(b"\0", b" ")
        self.data = data if data.endswith(b"\n") else data + b"\n"
        self.starts = [0, *accumulate(map(len, self.data.splitlines(keepends=True)))]
        self.line_count = len(self.starts) - 1
        markers = "|".join(map(re.escape, line_comment.split())) or "(?!)"
        self._tail = re.compile(rf"[ \t\f\v;,]*(?:/\*(?:(?!\*/).)*\*/[ \t;,]*)?(?:(?:{markers}).*)?\n".encode())

    @cached_property
    def _continuation_bytes(self) -> list[int]:
        return [found.start() for found in _NON_ASCII_TAIL.finditer(self.data)]

    def only(self, extents: Iterable[Extent]) -> "Source":
        """A copy that is blank outside some extents, so that another language's reader can take them."""
        data, part = bytearray(blanked(self.data)), copy.copy(self)
        for start, stop in extents:
            data[start:stop] = self.data[start:stop]
        part.data = bytes(data)
        return part

    def line_at(self, offset: int) -> int:
        return bisect_right(self.starts, offset, hi=self.line_count)

    def line_start(self, offset: int) -> int:
        return self.starts[self.line_at(offset) - 1]

    def column_at(self, offset: int) -> int:
        start, extra = self.line_start(offset), self._continuation_bytes
        return offset - start - (bisect_left(extra, offset) - bisect_left(extra, start))

    def indent_at(self, offset: int) -> int:
        """Bytes of blank space that start the line around an offset."""
        start = self.line_start(offset)
        return _end_of(_BLANKS, self.data, start) - start

    def starts_line(self, offset: int) -> bool:
        return _end_of(_BLANKS, self.data, self.line_start(offset)) >= offset

    def are_adjacent(self, stop: int, start: int) -> bool:
        """Whether no blank line lies in the space between two offsets."""
        return self.data.count(b"\n", stop, start) < 2

    def skip_space(self, offset: int) -> int:
        return _end_of(_SPACES, self.data, offset)

    def skip_space_back(self, offset: int) -> int:
        while offset and self.data[offset - 1] in _SPACE:
            offset -= 1
        return offset

    def words(self, start: int, stop: int) -> str:
        """The text of an extent, with each run of whitespace as one space."""
        return " ".join(self.data[start:stop].decode("utf-8", "replace").split())

    def lines(self, start: int, stop: int) -> Place:
        """The whole lines that an extent touches."""
        return Place(self.line_at(start), self.line_at(max(start, stop - 1)))

    def place(self, start: int, stop: int) -> Place:
        """Whole lines if only a separator or a comment shares them, and otherwise exact columns."""
        first, last, _, _ = lines = self.lines(start, stop)
        column = 0 if self.starts_line(start) else self.column_at(start)
        if not column and self._tail.match(self.data, stop):
            return lines
        return Place(first, last, column, self.column_at(stop))


def _end_of(pattern: re.Pattern[bytes], data: bytes, offset: int) -> int:
    found = pattern.match(data, offset)
    return found.end() if found else offset
