"""A search, and its matches by file."""

import os
import re
import tempfile
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from skimfold.core.errors import SourceError
from skimfold.repo.globs import Selection
from skimfold.repo.walk import Tree

MAX_RESULT_BYTES = 250 << 20  # just under what the store keeps of one output
_IN_MEMORY_BYTES = 8 << 20
_COPY_BYTES = 1 << 20
_SEPARATOR = b"--\n"
_KEYWORD = rb"\b(?:def|class|fn|func|fun|function|struct|enum|trait|interface|type|module|define|const)\s+"
_BEFORE_A_NEW_NAME = re.compile(_KEYWORD + rb"(?:\([^()]*\)\s*)?\w*$")
_DEFINES = re.compile(_KEYWORD)
_KEYWORD_REACH_BYTES = 80


class Search(NamedTuple):
    pattern: str
    tree: Tree
    file_name: str  # the one file in the tree's folder to search, or empty for all of them
    selection: Selection
    literal: bool
    ignore_case: bool
    context: int


class Hit(NamedTuple):
    row: int  # in the result
    line: int  # in the file; 0 if unknown
    offset: int  # bytes before the match in the result's line; 0 if unknown


@dataclass(slots=True)
class FileHits:
    """Rows count from the file's own first line in the result until `first_row` is set."""

    title: str
    path: Path
    first_row: int = 1
    row_count: int = 0
    may_define: bool = False  # a guess from keywords, which tells what is worth parsing
    _numbers: "array[int]" = field(default_factory=lambda: array("I"))  # millions of hits must stay small

    @property
    def count(self) -> int:
        return len(self._numbers) // len(Hit._fields)

    def add(self, line: int, printed: bytes, offset: int) -> None:
        """Records the row `row_count` as a match."""
        self._numbers.extend((self.row_count - 1, line, offset))
        if not self.may_define:
            before = _BEFORE_A_NEW_NAME.search(printed, max(0, offset - _KEYWORD_REACH_BYTES), offset)
            self.may_define = bool(before or _DEFINES.match(printed, offset))

    def hits(self) -> Iterator[Hit]:
        numbers = iter(self._numbers)
        for row, line, offset in zip(numbers, numbers, numbers, strict=True):
            yield Hit(self.first_row + row, line, offset)


class Collector:
    """Takes the lines of one file after another, in any order of files, and prints them as grep would.

    `title_of` gives the path to print for a relative one, or None for a file that is to be left out.
    """

    def __init__(self, search: Search, title_of: Callable[[str], str | None]) -> None:
        self._folder, self._separated = search.tree.folder, search.context > 0
        self._title_of = title_of
        self._buffer = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115 (see `close`)
        self._extents: list[tuple[FileHits, int, int]] = []
        self._file: FileHits | None = None
        self._path, self._prefix, self._start, self._size, self._last_line = "", b"", 0, 0, 0
        self.finished: set[str] = set()
        self.given_up: set[str] = set()  # at a NUL

    def begin(self, path: str) -> bool:
        """Whether the file's lines are wanted."""
        self._path, title = path, None if path in self.finished else self._title_of(path)
        self._file = None if title is None else FileHits(title, self._folder / path)
        self._prefix = os.fsencode((title or "").replace("\n", "\\n"))
        self._start, self._last_line = self._size, 0
        return title is not None

    def add(self, line: int, data: bytes, match_offset: int | None) -> None:
        """`match_offset` is None for a line of context."""
        file = self._file
        assert file
        if self._separated and 0 < self._last_line < line - 1:
            self._size += self._buffer.write(_SEPARATOR)
            file.row_count += 1
        head = self._prefix + (b"-%d-" if match_offset is None else b":%d:") % line
        printed = head + data if data.endswith(b"\n") else head + data + b"\n"
        self._size += self._buffer.write(printed)
        file.row_count += 1
        self._last_line = line
        if match_offset is not None:
            file.add(line, printed, len(head) + match_offset)
        if self._size > MAX_RESULT_BYTES:
            raise SourceError(f"The result is over {MAX_RESULT_BYTES >> 20} MB. Narrow the pattern, path or glob.")

    def end(self, *, is_binary: bool = False) -> None:
        (self.given_up if is_binary else self.finished).add(self._path)
        if self._file and self._file.count and not is_binary:
            self._extents.append((self._file, self._start, self._size))
        self._file = None

    def withhold(self, is_withheld: Callable[[FileHits], bool]) -> list[FileHits]:
        """Takes these files out of the result, and gives them."""
        withheld = [file for file, _, _ in self._extents if is_withheld(file)]
        self._extents = [extent for extent in self._extents if not is_withheld(extent[0])]
        return sorted(withheld, key=lambda file: file.title)

    def print_sorted(self, write: Callable[[bytes], None]) -> list[FileHits]:
        self._extents.sort(key=lambda extent: extent[0].title)
        row = 1
        for file, start, stop in self._extents:
            if self._separated and row > 1:
                write(_SEPARATOR)
                row += 1
            file.first_row, row = row, row + file.row_count
            self._buffer.seek(start)
            for position in range(start, stop, _COPY_BYTES):
                write(self._buffer.read(min(_COPY_BYTES, stop - position)))
        return [file for file, _, _ in self._extents]

    def close(self) -> None:
        self._buffer.close()
