"""A search's matches under the definitions, sections and records that own them."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath
from typing import NamedTuple

from skimfold.core.decoding import detect_file
from skimfold.core.errors import SourceError
from skimfold.core.outline import Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Note, Part, Span, View, clipped_row
from skimfold.core.render import Rendered, Renderer
from skimfold.core.roles import role_of
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import Call
from skimfold.operations.sources import file_origin, read_file
from skimfold.readers import dispatch
from skimfold.readers.windows import Placed, is_telling, owner_name, windows
from skimfold.repo.grep.results import FileHits, Hit

_MAX_PARSED_BYTES = 2 << 20  # about a second of parsing; the files after that are shown without owners
_MAX_READ_BYTES = 64 << 20
_LEAST_ROW_TOKENS, _LEAST_HEADER_TOKENS = 4, 12


class _File(NamedTuple):
    hits: FileHits
    snapshot: Snapshot  # not saved yet
    matches: list[Placed]


def span_with_owners(call: Call, result: Snapshot, files: list[FileHits], renderer: Renderer) -> Rendered | None:
    """The exact result, then a note for each file while there is room. None if the result alone is too large."""
    caveats = [Note(note) for note in result.origin.notes]
    if not renderer.whole(result, caveats):
        return None
    names = Counter(PurePosixPath(file.title).name for file in files)
    notes = []
    for file in _read(call, result.text, files):
        name = PurePosixPath(file.hits.title).name
        owners = [match.owner for match in file.matches if is_telling(match.owner)]
        if places := dict.fromkeys(owner_name(owner, always_lines=True) for owner in owners):
            lead = "" if len(files) == 1 else f"{name if names[name] == 1 else shorten(file.hits.title, 200)}: "
            notes.append(Note(f"{lead}in {', '.join(places)}"))

    def parts(count: int) -> list[Part]:
        left = [Note("no room for more owners")] * (0 < count < len(notes))
        return [Span(result, result.text.everything), *notes[:count], *left, *caveats]

    return renderer.best(len(notes), parts)


def grouped_by_file(
    call: Call, result: Snapshot, files: list[FileHits], renderer: Renderer, context: int
) -> Rendered | None:
    """Every match under its file's header and handle, then owners, then context. None if the matches do not fit."""
    total = sum(file.count for file in files)
    if total * _LEAST_ROW_TOKENS + len(files) * _LEAST_HEADER_TOKENS > renderer.budget:
        return None
    read = list(_read(call, result.text, files))
    if len(read) < len(files):
        return None
    summary = f"{plural(total, 'matching line')} in {plural(len(files), 'file')}"

    def parts(level: int) -> list[Part]:
        around = max(0, level - len(read))
        notes = [*result.origin.notes]
        if any(match.owner for file in read[level:] for match in file.matches):
            notes.append("some owners left out to fit the budget")
        if around < context:
            notes.append(f"context cut to {around} to fit the budget")
        views = [View(result, summary, [Note(note) for note in notes])]
        for number, (_, snapshot, matches) in enumerate(read):
            placed = matches if number < level else [match._replace(owner=None) for match in matches]
            views.append(
                View(snapshot, plural(len(matches), "match", "matches"), windows(snapshot.text, placed, around))
            )
        return [*views]

    if not renderer.write(parts(0)):
        return None
    for number, file in enumerate(read):  # only now, so that a failed attempt copies no file
        text = file.snapshot.text
        saved = call.workspace.store.save(file.snapshot.origin, text.read_bytes(0, text.size), text.decoding)
        read[number] = file._replace(snapshot=saved)
    return renderer.best(len(read) + min(context, renderer.budget), parts)


def _read(call: Call, result: Text, files: list[FileHits]) -> Iterator[_File]:
    """Source first. A file is left out if it is too large, or if its lines are no longer those that matched."""
    unparsed, unread = _MAX_PARSED_BYTES, _MAX_READ_BYTES
    for file in sorted(files, key=lambda file: role_of(file.title) != "source"):
        call.check()
        try:
            data, status = read_file(file.path, file.title)
        except SourceError:
            continue
        if (unread := unread - len(data)) < 0:
            return
        if len(data) < status.st_size or not (decoding := detect_file(data)):
            continue
        snapshot = call.workspace.store.unsaved(file_origin(file.path, decoding), data, decoding)
        hits = list(file.hits())
        columns = [_column(result, snapshot.text, file, hit) for hit in hits]
        positions = [(hit.line, column) for hit, column in zip(hits, columns, strict=True) if column is not None]
        if len(positions) < len(hits):
            continue
        owners: Sequence[Symbol | None] = [None] * len(hits)
        if len(data) <= unparsed:
            owners = dispatch.locate(snapshot, positions)
            unparsed -= len(data) * any(owners)
        rows = [clipped_row(snapshot.text, line, MAX_ROW_CHARS, column) for line, column in positions]
        yield _File(file, snapshot, list(map(Placed, rows, owners)))


def _column(result: Text, text: Text, file: FileHits, hit: Hit) -> int | None:
    """Where the match starts in the file's own line, or None if that line is not the one that was printed."""
    if not 1 <= hit.line <= text.line_count:
        return None
    prefix = os.fsencode(file.title.replace("\n", "\\n")) + b":%d:" % hit.line
    printed = result.decoding.encode(result.read(Place(hit.row, hit.row)))[len(prefix) :]
    decoding = result.decoding if text.decoding.wide else text.decoding  # wide text is printed as UTF-8
    if decoding.decode(printed).removesuffix("\n").removesuffix("\r") != text.line(hit.line):
        return None
    return len(decoding.decode(printed[: hit.offset - len(prefix)]))
