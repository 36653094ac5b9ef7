"""Renders a plan with fewer numbers and paths, and folds what is still too large."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from pathlib import Path
from typing import NamedTuple

from skimfold.core.regions import Folding, Note, Request, Snapshot, View
from skimfold.core.render import VIEW_BUDGET, Renderer, one_line
from skimfold.core.wording import plural
from skimfold.repo.folders import Tally
from skimfold.tools.call import MAX_COMMAND_CHARS
from skimfold.tools.open import first_view
from skimfold.trim.events import split_path
from skimfold.trim.lines import KEPT, Line, Result, Segment, Shape, last_line

_NUMBER_EVERY = 10  # lines. The number waits as many again for a paragraph to start
_TAB = "\t"
_ELLIPSIS = "…"
_ELLIPSIS_CHARS = 6  # it costs as much as this many characters of a path
_NOTE_CHARS = 20  # likewise for the note that says what it stands for
_MIN_PATH_CHARS = 16  # a file's note must save this much over all the lines under it
_LIKE_A_ROW = re.compile(r" *\d+[\t:>-]|\t|--$|~ ")
_NUMBERED = re.compile(r"\d+[\t:>]")
_END_OF_ROWS = "other output:"

FOLD_CHARS = 8 << 10
_WAY_BACK = Note("skim_expand the handle for folded lines, or repeat the call for all")
_MIN_SEARCH_SHARE = 0.9  # of lines, for output to count as a search or a listing
_MAX_STRAYS = 5  # lines that name no file, such as a warning or the client's notice of a cut
_ROW_CHARS = 6  # a row's number and mark


class _Item(NamedTuple):
    line: Line
    note: str = ""  # in place of the lines from this one on

    @property
    def printed(self) -> str:
        return note(self.note) if self.note else self.line.printed


class _Style(NamedTuple):
    is_thin: bool  # most of a file's lines go without their numbers
    match_mark: str  # a colon costs more than a tab, so it is there only to tell a match from its context


def write(result: Result, segments: Sequence[Segment], kinds: Collection[str]) -> str:
    """What other kinds of trimming would have left out is kept."""
    event, command = result.event, result.command
    is_cleaned = "noise" in kinds and any(segment.kind == "noise" for segment in segments)
    lines = result.lines if is_cleaned else result.printed
    has_rows = event.tool != "shell" or command.numbers_lines or ("search" in command.roles and command.numbers_matches)
    out: list[str] = []
    is_headed = in_rows = False
    has_context = any(line.shape is Shape.SOURCE for line in lines)
    # Text follows a row's first tab, so that must not be the text's own. After a colon it would be, as grep prints it.
    mark = ">\t" if any(line.shape is Shape.MATCH and _TAB in line.text for line in lines) else ":"
    style = _Style("numbering" in kinds and has_context, mark if has_context else _TAB)
    for shape, group in groupby(_items(lines, segments, kinds), key=_block):
        items = list(group)
        headed = _matches(items, style, "paths" in kinds) if shape is Shape.MATCH else []
        if headed:
            written = headed
        elif shape is Shape.PATH and "paths" in kinds:
            written = list(_listing([item.line for item in items]))
        elif shape is Shape.SOURCE and style.is_thin:
            written = list(_rows(items, style))
            if event.tool == "read":  # an empty line's tab is a whole token, and nothing else stands between these rows
                written[:-1] = ["" if row == "\t" else row for row in written[:-1]]
        else:
            written = [item.printed for item in items]
        # Other output must not read as more lines of the file above it.
        if is_headed and _LIKE_A_ROW.match(next(filter(None, written), "")) and shape is not Shape.PATH:
            out.append(note(_END_OF_ROWS))
            in_rows = False
        for text in written:
            if has_rows and in_rows and text[:1] == "\t" and shape is Shape.PLAIN:
                out.append(note(_END_OF_ROWS))
                in_rows = False
            out.append(text)
            in_rows = bool(_NUMBERED.match(text)) or (in_rows and text[:1] == "\t")
        is_headed = bool(headed) or (is_headed and not any(written))
    return event.newline.join([*out, ""] if event.output.endswith("\n") else out)


def note(text: str) -> str:
    return f"~ {one_line(text)}"


def _items(lines: list[Line], segments: Sequence[Segment], kinds: Collection[str]) -> Iterator[_Item]:
    for kind, start, stop, text, _ in segments:
        if kind == KEPT or kind not in kinds:
            yield from map(_Item, lines[start:stop])
        elif text:
            yield _Item(lines[start] if start < stop else Line("", ""), text)


def _block(item: _Item) -> Shape:
    """How it is written: under its file, as a row, in a listing, or as it is."""
    if item.line.shape in (Shape.MATCH, Shape.SOURCE, Shape.SEPARATOR):
        return Shape.MATCH if item.line.path else Shape.SOURCE
    return Shape.PATH if item.line.shape is Shape.PATH else Shape.PLAIN


def _rows(items: Sequence[_Item], style: _Style) -> Iterator[str]:
    following = due = 0  # the number that goes without saying, and where the next one is due
    follows_blank = follows_note = False
    for item in items:
        line, number = item.line, item.line.number
        if item.note or not number:
            following, follows_note = 0, bool(item.note)
            yield item.printed
            continue
        is_due = line.text and number >= (due if follows_blank else due + _NUMBER_EVERY)
        if line.shape is Shape.MATCH or not style.is_thin or number != following or is_due:
            is_context = follows_note and line.shape is Shape.SOURCE  # so the next line is the change
            due = -_NUMBER_EVERY if is_context else number + _NUMBER_EVERY
            yield f"{number}{style.match_mark if line.shape is Shape.MATCH else _TAB}{line.text}"
        else:
            yield _TAB + line.text
        following, follows_blank, follows_note = number + 1, not line.text.strip(), False


def _matches(items: Sequence[_Item], style: _Style, saves_paths: bool) -> list[str]:
    """Each file's lines under its path. Nothing if that saves too little, and no note needs the path."""
    files = [(*file, list(own)) for file, own in groupby(items, key=lambda item: _file_of(item.line))]
    shared = _shared_folder([path for path, _, _ in files])
    saved_chars = sum(len(path) * (len(own) - 1) + len(shared) for path, _, own in files)
    if (saved_chars < _MIN_PATH_CHARS or not saves_paths) and not any(item.note for item in items):
        return []
    out = _definition(shared)
    for path, is_numbered, own in files:
        if is_numbered:
            out += [note(_shortened(path, shared)), *_rows(own, style)]
        else:  # a count tells where the file's lines end
            out.append(note(f"{_shortened(path, shared)}, {plural(sum(not item.note for item in own), 'line')}"))
            out += (item.printed if item.note else item.line.text for item in own)
    return out


def _file_of(line: Line) -> tuple[str, bool]:
    return line.path, bool(line.number) or line.shape is Shape.SEPARATOR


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


def later_matches(lines: Sequence[Line]) -> list[Segment] | None:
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
    last = last_line(lines)
    counts[lines[last].path] -= ranks[last] > most  # it shows anyway
    notes = {path: plural(count - most, "more match", "more matches") for path, count in counts.items()}
    return [
        Segment("fold", index, index + 1, notes[line.path] if rank == most + 1 else "")
        for index, (line, rank) in enumerate(zip(lines, ranks, strict=True))
        if rank > most and index < last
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
