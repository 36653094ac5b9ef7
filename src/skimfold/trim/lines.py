"""Parses a result into lines: a file's numbered line, a match, a path, part of a diff, or just output."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby
from typing import NamedTuple

from skimfold.readers.hunks import DiffParser
from skimfold.trim.commands import Command
from skimfold.trim.events import Event, relative, resolve
from skimfold.trim.memory import Run


class Shape(Enum):
    PLAIN = auto()
    SOURCE = auto()  # a file's line with a known number: from a read, or the context of a match
    MATCH = auto()
    SEPARATOR = auto()  # grep's `--`
    PATH = auto()
    DIFF_HEADER = auto()
    DIFF = auto()  # a line of a hunk, or its `@@` line
    CLIENT = auto()  # the client's own words, which always pass


@dataclass(slots=True)
class Line:
    printed: str
    text: str  # without the path and the number
    shape: Shape = Shape.PLAIN
    number: int = 0  # in its file; 0 if that is not known
    path: str = ""


class Result(NamedTuple):
    event: Event
    command: Command
    printed: list[Line]  # none if there are too many
    lines: list[Line]  # as a terminal would show them, or `printed` itself
    kinds: frozenset[str]  # of trimming, that the settings and the text allow
    is_private: bool


class Segment(NamedTuple):
    """Some lines of a result, by their indexes: kept, a reference (`repeats`), or dropped by another kind of trimming.

    One with no lines is only a note, or says that this kind changes the lines that are kept.
    """

    kind: str
    start: int
    stop: int
    note: str = ""  # stands for the lines
    source: Run | None = None  # of a reference


KEPT = "kept"

# The disk is not asked, so only a name with an extension and no blank counts as a path.
_FILE = r"(?:[A-Za-z]:(?=[\\/]))?[^\s:]+\.\w+"
_NUMBERED_MATCH = re.compile(rf"({_FILE}):([1-9]\d{{0,8}}):(?!\d+:)(.*)")  # a second number is a column or a time
_BARE_MATCH = re.compile(r"(?=[^\s:]*[\\/])([^\s:]*\w\.\w+):(?!\d*:|\d*\s*$)(.*)")
_AFTER_CONTEXT_PATH = re.compile(r"-([1-9]\d{0,8})-")
_LINE_OF_ONE_FILE = re.compile(r"([1-9]\d{0,8})([:-])(.*)")
_LINE_OF_CAT = re.compile(r" *([1-9]\d{0,8})([\t→])(.*)")
_PATH = re.compile(r"(?:[A-Za-z]:(?=[\\/]))?[^\s:]*[\\/][^\s:\\/]+[\\/]?")
_HUNK = re.compile(r"^(?:[ |*/\\]|\x1b\[[\d;]*m|\d+[\t:]){0,40}@@+ -\d", re.MULTILINE)  # in colour, or beside a graph
_MAX_PATH_CHARS = 1024
_MIN_NUMBERED_RUN = 3  # fewer numbers in a row may be data


def holds_diff(output: str) -> bool:
    return "@@ -" in output and bool(_HUNK.search(output))


def split_lines(event: Event, command: Command) -> list[Line]:
    lines = [Line(text, text) for text in event.output.removesuffix(event.newline).split(event.newline)]
    if event.tool == "read":
        _mark_read(lines, event)
        return lines
    folder = "" if event.tool == "shell" else event.cwd  # a shell may have changed its folder, so its paths stay
    _mark_reminders(lines)
    if event.tool == "edit":  # some tools answer with the edited part of the file
        _mark_runs(lines, _LINE_OF_CAT)
        return lines
    if "diff" in command.roles or holds_diff(event.output):
        _mark_diffs(lines)
    if event.tool == "search" or "search" in command.roles:
        _mark_matches(lines, folder, command.numbers_matches or event.tool == "search")
    if command.numbers_lines:
        _mark_runs(lines, _LINE_OF_CAT, is_padded=True)
    if event.tool != "shell" or (command.roles & {"search", "list"} and "print" not in command.roles):
        for line in _plain(lines):
            if len(line.text) < _MAX_PATH_CHARS and _PATH.fullmatch(line.text):
                line.shape, line.path = Shape.PATH, relative(folder, line.text)
    return lines


def last_line(lines: Sequence[Line]) -> int:
    """The index of the last line that says something. It always shows, so that a lost end is seen."""
    said = (n for n in reversed(range(len(lines))) if lines[n].shape is not Shape.CLIENT and lines[n].text.strip())
    return next(said, 0)


def _plain(lines: list[Line]) -> list[Line]:
    return [line for line in lines if line.shape is Shape.PLAIN]


def _mark_read(lines: list[Line], event: Event) -> None:
    if not event.numbering:
        for number, line in enumerate(lines, event.first_line):
            line.shape, line.number = Shape.SOURCE, number
        _mark_reminders(lines)
        return
    numbered, following = re.compile(rf" *(\d{{1,9}}){re.escape(event.numbering)}"), 0
    for line in lines:
        if (found := numbered.match(line.text)) and int(found[1]) == (following or int(found[1])) != 0:
            line.shape, line.number, line.text = Shape.SOURCE, int(found[1]), line.text[found.end() :]
            following = line.number + 1
        else:
            line.shape = Shape.CLIENT


def _mark_reminders(lines: list[Line]) -> None:
    is_inside = False
    for line in lines:
        if is_inside or "<system-reminder>" in line.text:
            line.shape, is_inside = Shape.CLIENT, "</system-reminder>" not in line.text


def _mark_diffs(lines: list[Line]) -> None:
    parser, plain = DiffParser(), _plain(lines)
    for index, line in enumerate(plain):
        parser.feed(index, line.text)
    for file in parser.diff.files:
        for line in plain[file.first : file.last + 1] if file.hunks or file.facts else ():
            line.shape = Shape.DIFF_HEADER
        for hunk in file.hunks:
            for line in plain[hunk.first : hunk.last + 1]:
                line.shape, line.path = Shape.DIFF, file.path


def _mark_matches(lines: list[Line], cwd: str, has_numbers: bool) -> None:
    paths: dict[str, str] = {}  # each spelling of a file that matched: some clients print context under another
    for line in _plain(lines):
        head = line.text[:_MAX_PATH_CHARS]
        if ":" not in head or _mark_context(line, paths):
            continue
        if has_numbers and (found := _NUMBERED_MATCH.match(head)):
            line.number = int(found[2])
        elif not (found := _BARE_MATCH.match(head)):
            continue
        line.shape, line.path = Shape.MATCH, relative(cwd, found[1])
        line.text = line.text[found.start(found.lastindex or 0) :]
        if line.number and found[1] not in paths:
            paths |= dict.fromkeys((found[1], line.path, resolve(cwd, found[1])), line.path)
    if paths:
        for line in _plain(lines):
            _mark_context(line, paths)
    if has_numbers:
        _mark_runs(lines, _LINE_OF_ONE_FILE)
    for before, line, after in zip(lines, lines[1:], lines[2:], strict=False):
        if line.text == "--" and line.shape is Shape.PLAIN and before.number and after.number:
            line.shape, line.path = Shape.SEPARATOR, before.path


def _mark_context(line: Line, paths: dict[str, str]) -> bool:
    """Names hold dashes and digits too, so only the path of a match can start a line of context."""
    for found in _AFTER_CONTEXT_PATH.finditer(line.text, 0, _MAX_PATH_CHARS):
        if path := paths.get(line.text[: found.start()]):
            line.shape, line.path, line.number, line.text = Shape.SOURCE, path, int(found[1]), line.text[found.end() :]
            return True
    return False


def _mark_runs(lines: list[Line], pattern: re.Pattern[str], is_padded: bool = False) -> None:
    """Marks lines that start with numbers that count up by one. `cat -n` pads its own, unlike a column of ids."""
    found = [(n, line, pattern.match(line.text)) for n, line in enumerate(lines) if line.shape is Shape.PLAIN]
    numbered = [(int(parts[1]) - n, line, parts) for n, line, parts in found if parts]
    for _, group in groupby(numbered, key=lambda item: item[0]):
        if len(run := list(group)) >= _MIN_NUMBERED_RUN and (not is_padded or run[-1][1].text[0] == " "):
            for _, line, parts in run:
                line.shape = Shape.MATCH if parts[2] == ":" else Shape.SOURCE
                line.number, line.text = int(parts[1]), parts[3]
