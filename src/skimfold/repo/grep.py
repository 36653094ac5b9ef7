"""A search and its matches by file: with ripgrep, without it, or read back from what another grep printed."""

import base64
import contextlib
import functools
import itertools
import json
import os
import re
import tempfile
from array import array
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from skimfold.core.decoding import SNIFF_BYTES, detect_file, detect_stream, is_binary
from skimfold.core.errors import SourceError, UsageError
from skimfold.core.matching import compile_pattern
from skimfold.core.regions import Quote
from skimfold.core.wording import shorten
from skimfold.repo.folders import tidy_path
from skimfold.repo.globs import Selection
from skimfold.repo.walk import RipgrepError, Run, Tree

MAX_RESULT_BYTES = 250 << 20  # just under what the store keeps of one output
_IN_MEMORY_BYTES = 8 << 20
_COPY_BYTES = 1 << 20
_SEPARATOR = b"--\n"
_KEYWORD = rb"\b(?:def|class|fn|func|fun|function|struct|enum|trait|interface|type|module|define|const)\s+"
_BEFORE_A_NEW_NAME = re.compile(_KEYWORD + rb"(?:\([^()]*\)\s*)?\w*$")
_DEFINES = re.compile(_KEYWORD)
_KEYWORD_REACH_BYTES = 80

# Most of a message can be its list of matches, of which only the first is needed. No JSON string holds these bytes.
_SUBMATCHES = b',"submatches":['
_START = re.compile(rb'"start":(\d+)')
_LINE_MESSAGES = (b'{"type":"match"', b'{"type":"context"')
_decode = json.JSONDecoder().raw_decode
_NOT_UTF8 = r"(?-u)(?:^|[\x00-\x7F])[\x80-\xBF]|[\xC0-\xFF](?:$|[^\x80-\xBF])|[\xE0-\xFF].(?:$|[^\x80-\xBF])"
_PATHS_PER_RUN = 80  # with the pattern, they must fit a command line on Windows

_BLOCK_BYTES = 1 << 20

_COLOUR = re.compile(rb"\x1b\[[0-9;]*[mK]")
_AFTER_PATH = re.compile(rb":(\d{1,9}):|-\d{1,9}-|[:-]")
_MAX_PATH_BYTES = 1024
_MAX_TRIED_ENDS = 24
# A few lines may be grep's own words, such as "Binary file x matches". More, and this is some other output.
_MAX_STRAY_SHARE, _STRAY_ALLOWANCE = 0.1, 3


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

    @property
    def quote(self) -> Quote:
        return Quote(str(self.path), self.first_row, self.first_row + self.row_count - 1)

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
        if not is_binary:
            self.finished.add(self._path)
            if self._file and self._file.count:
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


def search_by_ripgrep(program: str, search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Gives the paths that could not be read, with reasons. Raises `UsageError` and `RipgrepError`."""
    tree, listed = search.tree, functools.partial(_listed, program, search.tree.folder, check)
    # As a type, because ripgrep's own --glob would bring ignored files back.
    types = [f"--type-add=chosen:{name}" for name in search.selection.names]
    in_folder = [*types, *(["--type=chosen"] if types else []), *tree.ripgrep_options(), "./"]
    where = ["--text", f"./{search.file_name}"] if search.file_name else in_folder
    unreadable, missed = dict[str, str](), {search.file_name}
    if not search.pattern.isascii():  # ripgrep finds no letter beyond ASCII in a file that is not Unicode
        older = listed("--files-with-matches", "--no-mmap", f"--regexp={_NOT_UTF8}", *where)
        unreadable |= _decode_and_search(_text_files(tree.folder, older), search, collector, check)
    if not search.file_name:
        # ripgrep gives a file up at its first NUL, in silence. It then counts neither as matching nor as not.
        with ThreadPoolExecutor() as pool:
            every = pool.submit(listed, "--files", *where)
            without = pool.submit(listed, "--files-without-match", *_pattern_options(search), *where)
            unreadable |= _search(program, search, where, collector, check)
        missed = {*map(tidy_path, every.result() - without.result()), *tree.tracked_but_ignored()}
    texts = _text_files(tree.folder, missed - collector.finished)
    wide = [path for path, codec in texts.items() if codec.startswith("utf-32")]  # ripgrep takes these for UTF-16
    unreadable |= _decode_and_search(wide, search, collector, check)
    paths = [f"./{path}" for path in texts if path not in wide]
    for start in range(0, len(paths), _PATHS_PER_RUN):
        unreadable |= _search(program, search, ["--text", *paths[start : start + _PATHS_PER_RUN]], collector, check)
    return unreadable


def _listed(program: str, folder: Path, check: Callable[[], None], *arguments: str) -> set[str]:
    with Run(program, ["--null", *arguments], folder).output(check) as output:
        return set(os.fsdecode(output.read()).split("\0")[:-1])


def _decode_and_search(
    paths: Collection[str], search: Search, collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    try:
        return _search_paths(paths, search, collector, check) if paths else {}
    except UsageError:  # syntax that only ripgrep has
        return dict.fromkeys(paths, "not UTF-8, so it needs a pattern that RE2 takes")


def _search(
    program: str, search: Search, where: list[str], collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    run = Run(program, ["--json", f"--context={search.context}", *_pattern_options(search), *where], search.tree.folder)
    with run.output(check) as output:
        finished = _collect(output, collector)
    if finished:
        return run.unreadable()
    if re.search("regex|is not allowed", run.errors):
        reason = re.search(r"^error: (.*)", run.errors, re.MULTILINE) or re.search(r"(?:rg: )?(.*)", run.errors)
        raise UsageError(
            f"Bad regular expression {shorten(search.pattern)!r}: {shorten(reason[1] if reason else '', 200)}. "
            "Escape its special characters, or set literal."
        )
    raise RipgrepError(shorten(run.errors.strip().partition("\n")[0]) or f"it ended with code {run.code}")


def _pattern_options(search: Search) -> list[str]:
    options = ["--crlf", "--no-mmap", f"--regexp={search.pattern}"]
    switches = {"--fixed-strings": search.literal, "--ignore-case": search.ignore_case}
    return options + [switch for switch, is_on in switches.items() if is_on]


def _text_files(folder: Path, paths: Iterable[str]) -> dict[str, str]:
    """Those that are not binary, each with the encoding that its byte order mark gives."""
    found = {}
    for path in sorted(map(tidy_path, paths)):
        with contextlib.suppress(OSError), open(folder / path, "rb") as file:
            if not is_binary(head := file.read(SNIFF_BYTES)):
                found[path] = detect_stream(head).codec
    return found


def _collect(messages: Iterable[bytes], collector: Collector) -> bool:
    """Whether the search ran to its end."""
    wanted = False
    for message in messages:
        if not message.endswith(b"\n"):
            return False
        if message.startswith(_LINE_MESSAGES):
            if wanted:
                cut = message.rfind(_SUBMATCHES)
                data = _decode(message[:cut].decode() + "}}")[0]["data"]
                offset = None
                if message.startswith(_LINE_MESSAGES[0]):
                    offset = int(start[1]) if (start := _START.search(message, cut)) else 0
                collector.add(data["line_number"], _bytes(data["lines"]), offset)
            continue
        event = json.loads(message)
        if event["type"] == "begin":
            wanted = collector.begin(tidy_path(os.fsdecode(_bytes(event["data"]["path"]))))
        elif event["type"] == "end":
            collector.end(is_binary=event["data"]["binary_offset"] is not None)
        elif event["type"] == "summary":
            return True
    return False


def _bytes(value: dict[str, str]) -> bytes:
    return value["text"].encode() if "text" in value else base64.b64decode(value["bytes"])


def search_in_process(search: Search, collector: Collector, check: Callable[[], None]) -> dict[str, str]:
    """Slower than ripgrep, with the same results. Gives the paths that could not be read. Raises `UsageError`."""
    unreadable: dict[str, str] = {}
    tree = search.tree
    paths = {search.file_name} if search.file_name else {*tree.walk(unreadable, check), *tree.tracked_but_ignored()}
    return _search_paths(paths, search, collector, check) | unreadable


def _search_paths(
    paths: Iterable[str], search: Search, collector: Collector, check: Callable[[], None]
) -> dict[str, str]:
    pattern = compile_pattern(search.pattern, regex=not search.literal, ignore_case=search.ignore_case)
    unreadable = {}
    for path in paths:
        if collector.begin(path):
            try:
                _search_file(search.tree.folder / path, pattern, search, collector, check)
                collector.end()
            except OSError as error:
                unreadable[path] = error.strerror or "unreadable"
    return unreadable


def _search_file(path: Path, pattern: Any, search: Search, collector: Collector, check: Callable[[], None]) -> None:
    before: deque[tuple[int, bytes]] = deque(maxlen=search.context)
    number = shown_until = 0
    with open(path, "rb") as file:
        for block in _blocks(file):
            check()
            if not number and 0 in block and not search.file_name and is_binary(block):
                return
            if not search.pattern.isascii():
                block = _as_utf8(block)
            lines = block.removesuffix(b"\n").split(b"\n")
            any_match = pattern.search(block.decode("utf-8", "replace").replace("\r\n", "\n"))
            if not any_match and not search.context:
                number += len(lines)
                continue
            for line in lines:
                number += 1
                if any_match and (found := pattern.search(chars := line.decode("utf-8", "replace").removesuffix("\r"))):
                    while before:
                        collector.add(*before.popleft(), None)
                    collector.add(number, line, len(chars[: found.start()].encode()))
                    shown_until = number + search.context
                elif number <= shown_until:
                    collector.add(number, line, None)
                else:
                    before.append((number, line))


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Whole lines, without a byte order mark, and as UTF-8 if the mark says UTF-16 or UTF-32."""
    marked = detect_stream(file.read(4))
    file.seek(len(marked.mark))
    if marked.wide:
        yield from filter(None, [file.read().decode(marked.codec, "replace").encode()])
        return
    while block := file.read(_BLOCK_BYTES):
        yield block + file.readline(MAX_RESULT_BYTES)


def _as_utf8(block: bytes) -> bytes:
    """A line that is UTF-8 stays, so that one stray byte in a file hides none of its other matches."""
    decoding = detect_file(block)
    if not decoding or decoding.codec == "utf-8":
        return block
    lines = block.split(b"\n")
    return b"\n".join(
        line if line.decode("utf-8", "ignore").encode() == line else line.decode(decoding.codec, "replace").encode()
        for line in lines
    )


class Printed(NamedTuple):
    files: list[FileHits]
    stray_rows: list[int]  # lines that belong to no file


def parse_printed(data: bytes, base: Path) -> Printed | None:
    """None unless nearly every line starts with the path of a file, from `base`."""
    is_file = functools.cache(lambda name: os.path.isfile(base / os.fsdecode(name)))
    lines = _COLOUR.sub(b"", data).removesuffix(b"\n").split(b"\n")
    files: dict[bytes, FileHits] = {}
    stray, name = [], b""
    for row, line in enumerate(lines, 1):
        if line.strip() in (b"--", b""):
            continue
        if not (name and line.startswith(name + b":")) and not (name := _path_in(line, is_file)):
            stray.append(row)
            if len(stray) > _STRAY_ALLOWANCE + len(lines) * _MAX_STRAY_SHARE:
                return None
            continue
        if name not in files:
            files[name] = FileHits(os.fsdecode(name).replace(os.sep, "/"), base / os.fsdecode(name), row)
        file = files[name]
        file.row_count = row - file.first_row + 1
        if (after := _AFTER_PATH.match(line, len(name))) and after[0].startswith(b":"):
            file.add(int(after[1] or 0), line, 0)
    matched = sorted((file for file in files.values() if file.count), key=lambda file: file.title)
    return Printed(matched, stray) if matched else None


def _path_in(line: bytes, is_file: Callable[[bytes], bool]) -> bytes:
    """Names hold colons and dashes too, so the disk decides. The longest wins: `run-all.sh` may lie beside `run`."""
    ends = [found.start() for found in itertools.islice(re.finditer(rb"[:-]", line[:_MAX_PATH_BYTES]), _MAX_TRIED_ENDS)]
    found = b""
    for end in ends:
        if is_file(line[:end]):
            found = line[:end]
            if line[end : end + 1] == b":" or re.match(rb"-\d+-\s", line[end:]):
                break
    return found
