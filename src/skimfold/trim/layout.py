"""Writes a result's lines with fewer numbers and paths, and folds what is still too large."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, takewhile
from pathlib import Path

from skimfold.core.regions import Folding, Note, Request, Snapshot, View
from skimfold.core.render import VIEW_BUDGET, Renderer, one_line
from skimfold.core.wording import plural
from skimfold.repo.folders import Tally
from skimfold.tools.call import MAX_COMMAND_CHARS
from skimfold.tools.open import first_view
from skimfold.trim.events import split_path
from skimfold.trim.lines import Gap, Line, Shape

_NUMBER_EVERY = 10
_ELLIPSIS = "…"
_ELLIPSIS_CHARS = 6  # it costs as much as this many characters of a path
_NOTE_CHARS = 20  # likewise for the note that says what it stands for
_MIN_PATH_CHARS = 16  # a file's note must save this much over all the lines under it
_SAME_FILE = re.compile(r"diff --git a/(.+) b/\1")

FOLD_CHARS = 8 << 10
_WAY_BACK = Note("skim_expand the handle for folded lines, or repeat the call for all")
_MIN_SEARCH_SHARE = 0.9  # of lines, for output to count as a search or a listing
_MAX_STRAYS = 5  # lines that name no file, such as a warning or the client's notice of a cut
_ROW_CHARS = 6  # a row's number and mark

Item = Line | str  # a string is a note


def write(lines: list[Line], gaps: Sequence[Gap], *, paths: bool, numbering: bool) -> list[str]:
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
    return out


def diff_headers(lines: list[Line]) -> list[Gap]:
    """Git names a changed file four times. Anything else in the header, such as a rename or a mode, stays."""
    gaps, usual = [], list[str]()
    for index, line in enumerate(lines):
        if line.shape is not Shape.DIFF_HEADER:
            usual = []
        elif found := _SAME_FILE.fullmatch(line.text):
            gaps.append(Gap(index, index + 1, f"diff of {found[1]}"))
            usual = [f"--- a/{found[1]}", f"+++ b/{found[1]}"]
        elif line.text in usual or (usual and line.text.startswith("index ")):
            gaps.append(Gap(index, index + 1))
    return gaps


def note(text: str) -> str:
    return f"~ {one_line(text)}"


def _blocks(lines: list[Line], gaps: Sequence[Gap]) -> Iterator[tuple[Shape, Item]]:
    """Each line or note, with the way it is written: under its file, as a row, in a listing, or as it is."""
    starts = {gap.start: gap for gap in gaps}
    index, shape = 0, Shape.PLAIN
    while index < len(lines):
        line = lines[index]
        if line.shape in (Shape.MATCH, Shape.SOURCE):
            shape = Shape.MATCH if line.path else Shape.SOURCE
        elif line.shape is not Shape.SEPARATOR:
            shape = line.shape
        gap = starts.get(index)
        if not gap or gap.note:
            yield shape, gap.note if gap else line
        index = gap.stop if gap else index + 1


def _as_printed(item: Item) -> str:
    return note(item) if isinstance(item, str) else item.printed


def _rows(items: Sequence[Item], thin: bool) -> Iterator[str]:
    following = 0
    has_context = any(isinstance(item, Line) and item.shape is Shape.SOURCE for item in items)
    for item in items:
        if isinstance(item, str):
            following = 0
            yield note(item)
        elif item.shape is not Shape.SEPARATOR:  # the gap shows in the numbers
            stands_out = not item.number % _NUMBER_EVERY or (has_context and item.shape is Shape.MATCH)
            is_implied = thin and item.number == following and not stands_out
            following = item.number + 1
            yield f"{'' if is_implied else item.number}|{item.text}"


def _matches(items: Sequence[Item], thin: bool) -> Iterator[str]:
    leading = list(takewhile(lambda item: isinstance(item, str) or not item.path, items))
    files: list[tuple[Line, list[Item]]] = []  # the first line of each, and all that comes under it
    for item in items[len(leading) :]:
        if isinstance(item, Line) and item.path and (not files or _file_of(files[-1][0]) != _file_of(item)):
            files.append((item, []))
        files[-1][1].append(item)
    shared = _shared_folder([first.path for first, _ in files])
    if sum(len(first.path) * (len(own) - 1) + len(shared) for first, own in files) < _MIN_PATH_CHARS:
        yield from map(_as_printed, items)
        return
    yield from (*map(_as_printed, leading), *_definition(shared))
    for first, own in files:
        if first.number:
            yield note(_shortened(first.path, shared))
            yield from _rows(own, thin)
        else:  # with no numbers, a count tells where the file's lines end
            yield note(f"{_shortened(first.path, shared)}, {plural(sum(isinstance(n, Line) for n in own), 'line')}")
            yield from (note(item) if isinstance(item, str) else item.text for item in own)


def _file_of(line: Line) -> tuple[str, bool]:
    return line.path, bool(line.number)


def _listing(lines: Sequence[Line]) -> Iterator[str]:
    """Only neighbours are joined, since the order may be the answer: by age or by size."""
    folders = [
        (folder, [split_path(line.path)[1] for line in group])
        for folder, group in groupby(lines, key=lambda line: split_path(line.path)[0])
    ]
    shared = _shared_folder([folder + names[0] for folder, names in folders])
    yield from _definition(shared)
    for folder, names in folders:
        shown = _shortened(folder, shared)
        yield from [note(f"{shown}: {' '.join(names)}")] if len(names) > 1 and folder else (shown + n for n in names)


def _shared_folder(paths: Sequence[str]) -> str:
    folder = split_path(paths[0])[0] if paths else ""
    while not all(path.startswith(folder) for path in paths):
        folder = split_path(folder)[0]
    saved_chars = len(folder) * (len(paths) - 1) - _ELLIPSIS_CHARS * len(paths) - _NOTE_CHARS
    return folder if saved_chars > 0 else ""


def _definition(shared: str) -> list[str]:
    return [note(f"{_shortened(shared, shared)} is {shared}")] if shared else []


def _shortened(text: str, shared: str) -> str:
    """The separator that ends the shared part stays, so that `…/cart.py` still reads as a path."""
    return f"{_ELLIPSIS}{text[len(shared) - 1 :]}" if shared else text


def fold_output(snapshot: Snapshot, failed: bool | None, is_cut: bool) -> str | None:
    """None for text of no known kind that the client shows whole. It is the answer, and any part may be the one."""
    shown = first_view(snapshot, Request(VIEW_BUDGET, failed=failed), [_WAY_BACK]).shown
    is_unknown = any(isinstance(part, View) and "no known kind" in part.summary for part in shown.parts)
    return None if is_unknown and not is_cut and snapshot.text.size <= MAX_COMMAND_CHARS else shown.text


def names_files(lines: Sequence[Line]) -> bool:
    named = sum(bool(line.path) and line.shape in (Shape.MATCH, Shape.PATH) for line in lines)
    return named >= len(lines) * _MIN_SEARCH_SHARE


def later_matches(lines: Sequence[Line]) -> list[Gap] | None:
    """All but the first matches of each file, as many as fit. None if not even one each does."""
    counts = Counter(line.path for line in lines if line.shape is Shape.MATCH)
    ranks, sizes, seen = [], Counter[int](), Counter[str]()
    for line in lines:
        seen[line.path] += line.shape is Shape.MATCH
        ranks.append(rank := seen[line.path] if line.shape is Shape.MATCH else 1)
        sizes[rank] += len(line.text) + _ROW_CHARS + (len(line.path) if rank == 1 else 0)
    most = sum(total <= FOLD_CHARS for total in accumulate(sizes[rank] for rank in sorted(sizes)))
    if not most:
        return None
    notes = {path: plural(count - most, "more match", "more matches") for path, count in counts.items()}
    return [
        Gap(index, index + 1, notes[line.path] if rank == most + 1 else "")
        for index, (line, rank) in enumerate(zip(lines, ranks, strict=True))
        if rank > most
    ]


def fold_search(snapshot: Snapshot, lines: Sequence[Line]) -> str:
    """The index that `skim_grep` gives for matches, or a listing's files summed under their folders."""
    from skimfold.repo.grep import FileHits  # slow, for a process that takes one event
    from skimfold.tools.grep_view import view_result

    files: dict[str, FileHits] = {}
    strays = [row for row, line in enumerate(lines, 1) if line.shape is Shape.PLAIN and line.text.strip()]
    for row, line in enumerate(lines, 1):
        if line.shape in (Shape.MATCH, Shape.PATH) and line.path:
            title = line.path.replace("\\", "/").removeprefix("./").rstrip("/") or "."
            file = files.get(title) or files.setdefault(title, FileHits(title, Path(title), row))
            file.row_count = row - file.first_row + 1
            file.add(0, b"", 0)  # with no line number, the index does not open the file
    if any(line.shape is Shape.MATCH for line in lines):
        return view_result(snapshot, [*files.values()], Request(VIEW_BUDGET), [_WAY_BACK], stray_rows=strays).shown.text
    tally, ending = Tally(dict.fromkeys(files, 1)), [Note(lines[row - 1].text) for row in strays[:_MAX_STRAYS]]

    def items(level: int) -> list[Note]:
        return [*(Note(line.replace(" (1)", "")) for line in tally.lines(level)), *ending, _WAY_BACK]

    return Renderer(VIEW_BUDGET).view(snapshot, Folding(plural(len(files), "file"), tally.size, items)).text
