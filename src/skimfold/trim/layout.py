"""Writes a result's lines with fewer numbers and paths, and notes for the gaps."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from skimfold.core.render import one_line
from skimfold.core.wording import plural
from skimfold.trim.events import split_path
from skimfold.trim.lines import Gap, Line, Shape

_NUMBER_EVERY = 10
_SHARED_FOLDER = "…/"
_MIN_SHARED_CHARS = 60  # naming a shared folder takes a line, so it must save more than that
_MIN_PATH_CHARS = 24  # likewise for a file's note, over all the lines that it stands for
_SAME_FILE = re.compile(r"diff --git a/(.+) b/\1")

Item = Line | str  # a string is a note


def write(lines: list[Line], gaps: Sequence[Gap], *, paths: bool, numbering: bool) -> str:
    out: list[str] = []
    for shape, group in groupby(_blocks(lines, gaps), key=lambda pair: pair[0]):
        items = [item for _, item in group]
        if shape is Shape.MATCH and paths:
            out += _matches(items, numbering)
        elif shape is Shape.PATH and paths:
            out += _listing([item for item in items if isinstance(item, Line)])
        elif shape is Shape.SOURCE and numbering:
            out += _rows(items, thin=True)
        else:
            out += map(_as_printed, items)
    return "\n".join(out)


def diff_headers(lines: list[Line]) -> list[Gap]:
    """Git names a changed file four times. Anything else in the header, such as a rename or a mode, stays."""
    gaps, usual = [], [""]
    for index, line in enumerate(lines):
        if line.shape is not Shape.DIFF_HEADER:
            usual = [""]
        elif found := _SAME_FILE.fullmatch(line.text):
            gaps.append(Gap(index, index + 1, f"diff of {found[1]}"))
            usual = [f"--- a/{found[1]}", f"+++ b/{found[1]}"]
        elif line.text in usual or (usual[0] and line.text.startswith("index ")):
            gaps.append(Gap(index, index + 1))
    return gaps


def note(text: str) -> str:
    return f"~ {one_line(text)}"


def _blocks(lines: list[Line], gaps: Sequence[Gap]) -> Iterator[tuple[Shape, Item]]:
    """Each line or note, with the way it is written: under its file, in a listing, as a row, or as it is."""
    starts = {gap.start: gap for gap in gaps}
    index, shape = 0, Shape.PLAIN
    while index < len(lines):
        line = lines[index]
        if line.shape in (Shape.MATCH, Shape.SOURCE):
            shape = Shape.MATCH if line.path else Shape.SOURCE
        elif line.shape is not Shape.SEPARATOR:
            shape = Shape.PATH if line.shape is Shape.PATH else Shape.PLAIN
        if gap := starts.get(index):
            if gap.note:
                yield shape, gap.note
            index = gap.stop
        else:
            yield shape, line
            index += 1


def _as_printed(item: Item) -> str:
    return note(item) if isinstance(item, str) else item.printed


def _rows(items: Sequence[Item], thin: bool) -> Iterator[str]:
    following = 0
    for item in items:
        if isinstance(item, str):
            following = 0
            yield note(item)
        elif item.shape is not Shape.SEPARATOR:  # the gap shows in the numbers
            is_implied = (
                thin and item.number == following and item.number % _NUMBER_EVERY and item.shape is Shape.SOURCE
            )
            following = item.number + 1
            yield f"{'' if is_implied else item.number}|{item.text}"


def _matches(items: Sequence[Item], thin: bool) -> Iterator[str]:
    files: list[tuple[Line | None, list[Item]]] = [(None, [])]
    for item in items:
        first = files[-1][0]
        is_line = isinstance(item, Line) and item.shape is not Shape.SEPARATOR
        if isinstance(item, Line) and is_line and (not first or _file_of(first) != _file_of(item)):
            files.append((item, []))
        files[-1][1].append(item)
    paths = [first.path for first, _ in files if first]
    shared = _shared_folder(paths)
    lines = [item for item in items if isinstance(item, Line)]
    if sum(len(line.path) for line in lines) - sum(map(len, paths)) + len(shared) * len(paths) < _MIN_PATH_CHARS:
        yield from map(_as_printed, items)
        return
    yield from _definition(shared)
    for first, own in files:
        if not first:
            yield from map(_as_printed, own)
        elif first.number:
            yield note(_shortened(first.path, shared))
            yield from _rows(own, thin)
        else:  # with no numbers, a count tells where the file's lines end
            yield note(f"{_shortened(first.path, shared)}, {plural(len(own), 'line')}")
            yield from (note(item) if isinstance(item, str) else item.text for item in own)


def _file_of(line: Line) -> tuple[str, bool]:
    return line.path, bool(line.number)


def _listing(lines: Sequence[Line]) -> Iterator[str]:
    """Only neighbours are joined, since the order may be the answer: by age or by size."""
    folders = [
        (folder, [split_path(line.path)[1] for line in group])
        for folder, group in groupby(lines, key=lambda line: split_path(line.path)[0])
    ]
    shared = _shared_folder([folder for folder, _ in folders])
    yield from _definition(shared)
    for folder, names in folders:
        shown = _shortened(folder, shared)
        yield note(f"{shown}: {' '.join(names)}") if len(names) > 1 and folder else "\n".join(shown + n for n in names)


def _shared_folder(paths: Sequence[str]) -> str:
    folder = paths[0] if paths[0].endswith(("/", "\\")) else split_path(paths[0])[0]
    while not all(path.startswith(folder) for path in paths):
        folder = split_path(folder)[0]
    return folder if (len(folder) - len(_SHARED_FOLDER) * 3) * (len(paths) - 1) >= _MIN_SHARED_CHARS else ""


def _definition(shared: str) -> list[str]:
    return [note(f"{_shortened(shared, shared)} is {shared}")] if shared else []


def _shortened(path: str, shared: str) -> str:
    return f"{_SHARED_FOLDER[0]}{path[len(shared) - 1 :]}" if shared else path
