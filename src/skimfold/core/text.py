"""Text addressed by line and column, read a block at a time so that its size does not matter."""

import codecs
import functools
import operator
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, count
from typing import NamedTuple

from skimfold.core.decoding import Decoding

BLOCK_BYTES = 1 << 20

ReadBytes = Callable[[int, int], bytes]  # (start, stop) -> those bytes

ESCAPE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][A-Z0-9]|[@-Z\\^_78=>])")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]")
_ERASED = re.compile(r"[^\x08]\x08")
TIMESTAMP = re.compile(
    r"\ufeff?(?:\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[+-]\d\d:?\d\d)?"
    r"|\[(?:\d{4}-\d\d-\d\d[T ])?\d\d:\d\d:\d\d(?:[.,]\d+)?Z?\])(?: |$)"
)


class Place(NamedTuple):
    """Lines `first` to `last`, from 1. `start` and `stop` narrow the first and the last, as slice bounds."""

    first: int
    last: int
    start: int = 0
    stop: int | None = None  # None takes in the line ending

    @property
    def whole_lines(self) -> bool:
        return self.start == 0 and self.stop is None


class Block(NamedTuple):
    """A byte range, and where its first character stands. It ends at a line end unless the line is longer."""

    start: int
    stop: int
    line: int
    column: int


class LineIndex(NamedTuple):
    blocks: list[Block]
    line_count: int
    newline: str  # LF, or CR in text that has no LF


def index_lines(read: ReadBytes, size: int, decoding: Decoding) -> LineIndex:
    index = _index_by("\n", read, size, decoding)
    has_line_feed = index.line_count > 1 or read(max(0, size - 4), size).endswith(decoding.encode("\n"))
    if has_line_feed or not any(b"\r" in read(block.start, block.stop) for block in index.blocks):
        return index
    return _index_by("\r", read, size, decoding)


def _index_by(newline: str, read: ReadBytes, size: int, decoding: Decoding) -> LineIndex:
    blocks: list[Block] = []
    start, line, column, ended = len(decoding.mark), 1, 0, True
    ending = decoding.encode(newline)
    while start < size and (data := read(start, min(size, start + BLOCK_BYTES))):
        last = len(data) < BLOCK_BYTES or start + len(data) == size
        if not decoding.wide and (last or ending in data):
            length = len(data) if last else data.rfind(ending) + 1
            lines, next_column = data.count(ending), 0
        else:
            decoder = codecs.getincrementaldecoder(decoding.codec)(decoding.errors)
            chars = decoding.decode(data) if last else decoder.decode(data)
            lines = chars.count(newline)
            unfinished = chars[chars.rfind(newline) + 1 :] if lines and not last else ""
            length = len(data) - len(decoder.getstate()[0]) - len(decoding.encode(unfinished))
            next_column = 0 if lines else column + len(chars)
        blocks.append(Block(start, start + length, line, column))
        start, line, column, ended = start + length, line + lines, next_column, data.endswith(ending, 0, length)
    return LineIndex(blocks, line - ended, newline)


class Text:
    """Immutable decoded text. Lines count from 1 and columns from 0."""

    def __init__(self, read: ReadBytes, size: int, decoding: Decoding, index: LineIndex | None = None) -> None:
        self.read_bytes = read
        self.size = size
        self.decoding = decoding
        self.blocks, self.line_count, self.newline = index or index_lines(read, size, decoding)
        self._keys = [(block.line, block.column) for block in self.blocks]
        self._decoded = functools.lru_cache(maxsize=4)(functools.partial(_decode, read, decoding, self.newline))

    @classmethod
    def of(cls, content: bytes | str, decoding: Decoding | None = None) -> "Text":
        chosen = decoding or Decoding()
        data = content if isinstance(content, bytes) else chosen.mark + chosen.encode(content)
        return cls(lambda start, stop: data[start:stop], len(data), chosen)

    @property
    def everything(self) -> Place:
        return Place(1, self.line_count)

    def whole(self) -> str:
        """All of the text. The caller has checked `size`."""
        return "".join(chars for _, chars in self.decoded_blocks())

    def decoded_blocks(self) -> Iterator[tuple[Block, str]]:
        for block in self.blocks:
            yield block, self.decoding.decode(self.read_bytes(block.start, block.stop))

    def utf8(self, block: Block) -> bytes:
        """A block as UTF-8 with LF between lines, for work that is quicker on bytes."""
        data = self.read_bytes(block.start, block.stop)
        if self.decoding.codec != "utf-8":
            data = self.decoding.decode(data).encode("utf-8", "replace")
        return data if self.newline == "\n" else data.replace(b"\r", b"\n")

    def width(self, line: int) -> int:
        """Characters in a line, a CR before its LF included: the columns that an anchor can name."""
        block = self.blocks[bisect_left(self._keys, (line + 1, 0)) - 1]
        starts, row = self._decoded(block)[1], line - block.line
        return starts[row + 1] - 1 - starts[row] + (0 if row else block.column)

    def length(self, line: int) -> int:
        """Characters in a line, without its ending."""
        width = self.width(line)
        return width - (width > 0 and self.read(Place(line, line, width - 1, width)) == "\r")

    def line(self, line: int, max_chars: int | None = None) -> str:
        """A line without its ending, or its first `max_chars` characters."""
        if len(self.blocks) == 1:
            chars, starts = self._decoded(self.blocks[0])
            return chars[starts[line - 1] : starts[line] - 1].removesuffix("\r")[:max_chars]
        length = self.length(line)
        return self.read(Place(line, line, 0, length if max_chars is None else min(length, max_chars)))

    def read(self, place: Place, max_chars: int | None = None) -> str:
        """The text at a place that lies within bounds, or its first `max_chars` characters."""
        if place.last < place.first:
            return ""
        begin, offset = self._locate(place.first, place.start)
        end, end_offset = self._locate(*((place.last + 1, 0) if place.stop is None else (place.last, place.stop)))
        pieces, taken = [], 0
        for number in range(begin, end + 1):
            chars = self._decoded(self.blocks[number])[0]
            stop = end_offset if number == end else len(chars)
            pieces.append(chars[offset : stop if max_chars is None else min(stop, offset + max_chars - taken)])
            offset, taken = 0, taken + len(pieces[-1])
            if taken == max_chars:
                break
        return "".join(pieces)

    def _locate(self, line: int, column: int) -> tuple[int, int]:
        number = bisect_right(self._keys, (line, column)) - 1
        if number and self._keys[number] == (line, column) and not column:
            return number, 0
        block = self.blocks[number]
        starts, row = self._decoded(block)[1], line - block.line
        return number, starts[row] + column - (0 if row else block.column)


def _decode(read: ReadBytes, decoding: Decoding, newline: str, block: Block) -> tuple[str, list[int]]:
    """A block's characters, and the offset of each line in it, with one more past the end."""
    chars = decoding.decode(read(block.start, block.stop))
    return chars, list(map(operator.add, accumulate(map(len, chars.split(newline)), initial=0), count()))


def on_screen(line: str) -> str:
    """A line without colour codes, and with only its last carriage-return frame."""
    if line.isprintable():
        return line
    line = ESCAPE.sub("", line)
    if "\r" in line:
        line = next((frame for frame in reversed(line.split("\r")) if frame.strip()), "")
    if "\x08" in line:
        line = _ERASED.sub("", line)
    return _CONTROL.sub("", line)


def without_timestamp(line: str) -> str:
    stamp = TIMESTAMP.match(line)
    return line[stamp.end() :] if stamp else line
