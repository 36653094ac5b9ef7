"""Reads unified diffs, as git and diff print them, into commits, files and hunks."""

import codecs
import contextlib
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from skimfold.core.errors import AnchorError
from skimfold.core.outline import Symbol
from skimfold.core.regions import Snapshot
from skimfold.core.text import ESCAPE, Place, Text
from skimfold.core.wording import listed, nearest, shorten

MAX_DIFF_LINES = 500_000  # the view says so when a diff is longer
_MAX_LINES_WITHOUT_FILE = 2000
_MAX_STRAY_LINES = 20  # with more lines outside any commit or file, the text is a log that quotes a diff
_KEPT_CHARS = 500
_SUGGESTIONS = 5
_MAX_COMPARED_PATHS = 5000

_HUNK = re.compile(r"@@ -\d+(?:,(\d{1,9}))? \+\d+(?:,(\d{1,9}))? @@|@@@+ -")
_COMMIT = re.compile(r"(?:commit |From )[0-9a-f]{7,64}\b|[0-9a-f]{7,64} \S")
_FILE_FACT = re.compile(
    r"(?:new|deleted) file |(?:old|new) mode |(?:rename|copy) (?:from|to) |Binary files |GIT binary"
)
_WHOLE_ENTRY = re.compile(r"Only in |Binary files .* differ|Submodule \S+ ")
_FILLER = re.compile(r"$|={20,}$|---$|Index: |\\ | .* \| +(?:\d+|Bin)| \d+ files? changed| (?:create|delete) mode ")
_GENERATED_MARK = re.compile(r"@generated|DO NOT EDIT|[Aa]uto-?generated (?:file|by)")
_MARK_LINES = 10
_SIDE = re.compile(r"^[ab]/")
_C_ESCAPE = re.compile(rb'\\(?:[0-3][0-7]{2}|[abfnrtv"\\])')


@dataclass(slots=True)
class Hunk:
    first: int  # the @@ line
    marks: bytearray = field(default_factory=bytearray)  # for each line after it: +, - or a space
    signature: int = 0  # of the changed lines; compared for equality only, so it does not vary the view

    @property
    def last(self) -> int:
        return self.first + len(self.marks)

    @property
    def changes(self) -> int:
        return len(self.marks) - self.marks.count(b" ")


@dataclass(slots=True)
class File:
    first: int
    last: int
    path: str
    commit: int  # how many commits began before it
    title: int  # the line that names it best
    facts: list[int] = field(default_factory=list)  # lines that say it is new, renamed, binary...
    hunks: list[Hunk] = field(default_factory=list)
    marked_generated: bool = False
    old_path: str = ""  # before a rename

    def count(self, mark: bytes) -> int:
        return sum(hunk.marks.count(mark) for hunk in self.hunks)


@dataclass(slots=True)
class Commit:
    first: int
    subject: int | None = None
    details: list[int] = field(default_factory=list)


@dataclass
class Diff:
    commits: list[Commit] = field(default_factory=list)
    files: list[File] = field(default_factory=list)
    stray: list[int] = field(default_factory=list)
    coloured: bool = False

    def file_at(self, line: int) -> File | None:
        index = bisect_right(self.files, line, key=lambda file: file.first) - 1
        return self.files[index] if index >= 0 and line <= self.files[index].last else None


def read_diff(text: Text, check: Callable[[], None]) -> Diff | None:
    """The structure of a text that is a diff, or None."""
    parser = DiffParser()
    diff = parser.diff
    for number, line in enumerate(_lines(text, check), 1):
        if "\x1b" in line:
            diff.coloured = True
            line = ESCAPE.sub("", line)
        parser.feed(number, line.removesuffix("\r"))
        if len(diff.stray) > _MAX_STRAY_LINES or (not diff.files and number > _MAX_LINES_WITHOUT_FILE):
            return None
        if number == MAX_DIFF_LINES:
            break
    return diff if any(file.hunks or file.facts for file in diff.files) else None


def _lines(text: Text, check: Callable[[], None]) -> Iterator[str]:
    """The start of each line."""
    for block, chars in text.decoded_blocks():
        check()
        lines = chars.removesuffix(text.newline).split(text.newline)
        yield from (line[:_KEPT_CHARS] for line in lines[bool(block.column) :])


class DiffParser:
    """Takes one line after another. Those of no commit or file, however many, are `diff.stray`."""

    def __init__(self) -> None:
        self.diff = Diff()
        self._file: File | None = None
        self._commit: Commit | None = None  # while its message is being read
        self._hunk: Hunk | None = None
        self._lines_left = 0  # old and new together; counted, because a removed line can look like a header
        self._mark_columns = 1

    def feed(self, number: int, line: str) -> None:
        if self._file and self._hunk and self._continues_hunk(self._file, self._hunk, line):
            self._file.last = number
            return
        self._hunk = None
        if _COMMIT.match(line) and (
            not self._commit or line.startswith(("commit", "From")) or not self._commit.details
        ):
            self._file, self._commit = None, Commit(number)
            self.diff.commits.append(self._commit)
        elif line.startswith("diff -"):
            self._begin_file(number, _new_path(line))
        elif self._file and not self._file.hunks and self._continues_header(self._file, number, line):
            self._file.last = number
        elif self._file and (counts := _HUNK.match(line)):
            self._begin_hunk(self._file, number, counts)
        elif line.startswith("--- "):
            self._begin_file(number, _path(line))
        elif _WHOLE_ENTRY.match(line):
            self._begin_file(number, line)
            self._file = None
        elif not _FILLER.match(line):
            self._other_line(number, line)

    def _begin_file(self, number: int, path: str) -> None:
        self._file, self._commit = File(number, number, path, len(self.diff.commits), number), None
        self.diff.files.append(self._file)

    def _begin_hunk(self, file: File, number: int, counts: re.Match[str]) -> None:
        self._hunk, file.last = Hunk(number), number
        file.hunks.append(self._hunk)
        self._mark_columns = counts[0].index(" ") - 1  # a merge has one for each parent
        self._lines_left = int(counts[1] or 1) + int(counts[2] or 1) if self._mark_columns == 1 else MAX_DIFF_LINES

    def _continues_hunk(self, file: File, hunk: Hunk, line: str) -> bool:
        if not line.startswith("\\"):
            if self._lines_left <= 0 or line[:1] not in " +-":
                return False
            marks = line[: self._mark_columns]
            if mark := "+" if "+" in marks else "-" if "-" in marks else "":
                self._lines_left -= 1
                hunk.marks.append(ord(mark))
                hunk.signature = hash((hunk.signature, line))
                if len(file.hunks) == 1 and len(hunk.marks) <= _MARK_LINES and _GENERATED_MARK.search(line):
                    file.marked_generated = True
                return True
            self._lines_left -= 2
        hunk.marks.append(ord(" "))
        return True

    def _continues_header(self, file: File, number: int, line: str) -> bool:
        if line.startswith("+++ "):
            if _path(line) != "/dev/null":
                file.path, file.title = _path(line), number
        elif _FILE_FACT.match(line) and (file.last > file.first or not line.startswith("Binary")):
            file.facts.append(number)
            if line.startswith("rename from "):
                file.old_path = _unquoted(line.removeprefix("rename from "))
        else:
            # After its facts, a binary file's entry may hold lines of encoded bytes.
            return line.startswith(("index ", "similarity ", "dissimilarity ", "--- ")) or (
                bool(file.facts) and (" " not in line or line.startswith(("literal ", "delta ")))
            )
        return True

    def _other_line(self, number: int, line: str) -> None:
        if not self._commit:
            self.diff.stray.append(number)
        elif self._commit.subject is None and line.startswith(("    ", "Subject: ")):
            self._commit.subject = number
        elif line.strip():
            self._commit.details.append(number)


def _path(header: str) -> str:
    """The path in a `---` or `+++` line."""
    return _SIDE.sub("", _unquoted(header[len("+++ ") :].partition("\t")[0]))


def _new_path(command: str) -> str:
    """The second path in a `diff` line."""
    start = max(command.rfind(" b/"), command.rfind(' "b/'))
    return _SIDE.sub("", _unquoted(command[(start if start > 0 else command.rfind(" ")) + 1 :]))


def _unquoted(path: str) -> str:
    """Git puts a path with unusual characters in quotes, and writes its bytes as C escapes."""
    if path.startswith('"'):
        with contextlib.suppress(ValueError):
            return _C_ESCAPE.sub(_unescaped, path.strip('"').encode()).decode()
    return path


def _unescaped(escape: re.Match[bytes]) -> bytes:
    return codecs.decode(escape[0], "unicode_escape").encode("latin-1")


def resolve_in_diff(snapshot: Snapshot, anchor: str, _strict: bool) -> list[tuple[Place, Symbol | None]] | None:
    """A file by its path or the end of it, once for each commit that changes it; or all files of a folder."""
    if not (diff := read_diff(snapshot.text, lambda: None)):
        return None
    name = anchor.replace("\\", "/").strip('"').removeprefix("./")
    readings = [name, name[2:]] if name.startswith(("a/", "b/")) else [name]
    for matches in (str.__eq__, _ends_in, _lies_in):
        for reading in readings:
            if files := [file for file in diff.files if matches(file.path, reading) or matches(file.old_path, reading)]:
                return [(symbol.place, symbol) for symbol in map(_symbol, files)]
    paths = list(dict.fromkeys(file.path for file in diff.files))
    near = nearest(name, paths[:_MAX_COMPARED_PATHS], _SUGGESTIONS)
    hint = f"{'Nearest' if near else 'It has'}: {listed([shorten(path) for path in near or paths], _SUGGESTIONS)}"
    raise AnchorError(f"No file {shorten(anchor)!r} in the diff. {hint}.")


def locate_in_diff(snapshot: Snapshot, positions: Sequence[tuple[int, int]]) -> list[Symbol | None] | None:
    if not (diff := read_diff(snapshot.text, lambda: None)):
        return None
    files = [diff.file_at(line) for line, _ in positions]
    symbols = {file.first: _symbol(file) for file in files if file}
    return [symbols[file.first] if file else None for file in files]


def _symbol(file: File) -> Symbol:
    return Symbol(file.path, "file", Place(file.first, file.last), file.title, file.title)


def _ends_in(path: str, name: str) -> bool:
    return path.endswith(f"/{name}")


def _lies_in(path: str, folder: str) -> bool:
    return f"/{folder.rstrip('/')}/" in f"/{path}"
