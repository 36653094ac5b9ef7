"""The reply for a search's result: every match under its owner if that fits, and otherwise an index of its files."""

import itertools
import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import Decoding, detect_file, printable
from skimfold.core.errors import SourceError, UnreadableError
from skimfold.core.outline import Outline, Symbol, line_range
from skimfold.core.regions import (
    MAX_ROW_CHARS,
    Item,
    Note,
    Origin,
    Part,
    Request,
    Row,
    Snapshot,
    Span,
    Style,
    View,
    clipped_row,
)
from skimfold.core.render import Rendered, Renderer, row_text
from skimfold.core.roles import role_of
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers import dispatch
from skimfold.readers.windows import NOT_CODE, Placed, by_owner, in_test, owner_name, short_name, windows
from skimfold.repo.folders import Tally
from skimfold.repo.grep import FileHits, Hit, parse_printed
from skimfold.tools.call import Call, Reply
from skimfold.tools.sources import file_origin, read_file

_MAX_SAMPLE_CHARS = 200  # of a line's own text, after its path
_MAX_PARSED_BYTES = 2 << 20  # about a second of parsing; files past it are shown without symbols
_MAX_WEIGHED_HITS = 2000  # in one file

_DEFAULT_PER_FILE = 3
_LEAST_SAMPLE_TOKENS = 20  # tells how many samples a budget could hold
_TOKENS_PER_GROUPED_SAMPLE = 300  # leaves most of the budget to the folders
_MAX_STRAY_ROWS = 3

_MAX_UNNUMBERED = 3
_MAX_READ_BYTES = 64 << 20
_LEAST_ROW_TOKENS, _LEAST_HEADER_TOKENS = 4, 12


class _Sample(NamedTuple):
    file: FileHits
    row: Row
    defines: bool
    where: str  # such as "in Cart.total 41-43"


def _choose_samples(
    result: Text, files: list[FileHits], per_file: int, limit: int, check: Callable[[], None]
) -> list[_Sample]:
    """At most `limit` samples: definitions first, then a few uses from each file in turn."""
    ordered = sorted(files, key=lambda file: (not file.may_define, role_of(file.title) != "source", -file.count))
    ranked, allowance = [], _MAX_PARSED_BYTES
    for position, file in enumerate(ordered[:limit]):
        check()
        outline, size = _outline(file, allowance)
        allowance -= size
        for turn, sample in enumerate(_FileSampler(result, file, outline).best(min(per_file, limit))):
            ranked.append(((not sample.defines, turn, position), sample))
    return [sample for _, sample in sorted(ranked, key=lambda entry: entry[0])[:limit]]


def _outline(file: FileHits, max_bytes: int) -> tuple[Outline | None, int]:
    """The file's outline if it has one, and the bytes parsed."""
    try:
        if not next(file.hits()).line or file.path.stat().st_size > max_bytes:
            return None, 0
        data = read_file(file.path, file.title)[0]
        text = Text.of(data, detect_file(data))
        # Where lines end in CR alone, grep's line numbers are not the outline's.
        outline = dispatch.read_outline(text, file.title) if text.newline == "\n" else None
    except (OSError, SourceError, UnreadableError):
        return None, 0
    return outline, len(data) if outline else 0


class _FileSampler:
    def __init__(self, result: Text, file: FileHits, outline: Outline | None) -> None:
        self._result, self._file, self._outline = result, file, outline or Outline("", [])
        self._starting = {
            symbol.line: symbol for symbol in reversed(self._outline.symbols) if symbol.kind not in ("section", "key")
        }
        self._imports = {line for place in self._outline.imports for line in range(place.first, place.last + 1)}

    def best(self, count: int) -> list[_Sample]:
        """Definitions, then the first use in each symbol, then further uses; imports say the least."""
        seen: set[Symbol | None] = set()
        ranked = []
        for hit in itertools.islice(self._file.hits(), _MAX_WEIGHED_HITS):
            defined, around = self._defined(hit), self._outline.enclosing(hit.line, _MAX_SAMPLE_CHARS)
            ranked.append(((not defined, hit.line in self._imports, around in seen), hit, defined, around))
            seen.add(around)
        ranked.sort(key=lambda entry: entry[0])
        return [self._sample(*entry[1:]) for entry in ranked[:count]]

    def _defined(self, hit: Hit) -> Symbol | None:
        """The symbol whose name, or the keywords before it, the match touches."""
        symbol = self._starting.get(hit.line)
        if not symbol or not hit.offset:
            return symbol
        printed = self._result.line(hit.row, len(self._file.title) + 2 * _MAX_SAMPLE_CHARS)
        name_at = printed.find(symbol.name, len(self._file.title))
        return symbol if name_at >= 0 and self._column(hit) < name_at + len(symbol.name) else None

    def _column(self, hit: Hit) -> int:
        chars = self._result.read(Place(hit.row, hit.row), hit.offset)
        decoding = self._result.decoding
        return len(decoding.decode(decoding.encode(chars)[: hit.offset]))

    def _sample(self, hit: Hit, defined: Symbol | None, around: Symbol | None) -> _Sample:
        row = clipped_row(self._result, hit.row, len(self._file.title) + _MAX_SAMPLE_CHARS, self._column(hit))
        where = ""
        if row.columns:  # a piece has lost its path and number, and one long line may hold many symbols
            where = f"part of line {hit.line}" if hit.line else "part of a line"
        elif symbol := defined or around:
            where = f"{'defines' if defined else 'in'} {owner_name(symbol, always_lines=True)}"
        return _Sample(self._file, row, bool(defined), where)


def view_printed_grep(
    call: Call,
    source: str,
    data: bytes,
    base: Path,
    request: Request,
    hints: Sequence[Note] = (),
    max_per_file: int | None = None,
) -> Reply | None:
    """Saves what another grep printed, unchanged, and gives the reply that skim_grep would give for it.

    Paths in it count from `base`. None if it is not such output, or names a file that may not be shown.
    """
    printed = parse_printed(data, base)
    if not printed or any(call.workspace.access.refusal(file.path) for file in printed.files):
        return None
    with call.workspace.store.spool() as spool:
        spool.write(data)
        if spool.notes:  # its middle was dropped, so rows would not be where they were counted
            return None
        origin = Origin("grep", printable(source), "grep", quotes=tuple(file.quote for file in printed.files))
        snapshot = call.workspace.store.save_spool(origin, spool, Decoding())
    style: Style = "screen" if b"\x1b[" in data else "exact"
    return view_result(snapshot, printed.files, request, hints, max_per_file, printed.stray_rows, style)


def view_result(
    snapshot: Snapshot,
    files: list[FileHits],
    request: Request,
    hints: Sequence[Note] = (),
    max_per_file: int | None = None,
    stray_rows: Sequence[int] = (),
    style: Style = "exact",
) -> Reply:
    """`hints` are added only to an index."""
    renderer, notes = Renderer(request.budget, request.in_bytes), [Note(note) for note in snapshot.origin.notes]
    if whole := renderer.whole(snapshot, notes):
        return Reply(whole, "whole")
    limit = request.budget // _LEAST_SAMPLE_TOKENS
    samples = _choose_samples(snapshot.text, files, max_per_file or _DEFAULT_PER_FILE, limit, request.check)
    tally = Tally({file.title: file.count for file in files})
    summary = f"{plural(tally.total, 'matching line')} in {plural(len(files), 'file')}"
    ending = [*_stray_items(snapshot, stray_rows), *notes, *hints]

    def index(shown: int, named: int) -> list[Part]:
        sampled = {sample.file.title for sample in samples[:shown]}
        grouped = named < tally.size
        rest = [Note(line) for line in tally.lines(named, without=sampled)]
        lead = [Note(f"{'other ' if shown else ''}files{', grouped by folder' if grouped else ''}, with their counts:")]
        way_on = Note(
            f"the exact result is L1-{snapshot.text.line_count} of this handle: expand a range, or narrow path or glob"
        )
        items = [*_sample_items(samples[:shown]), *(lead + rest if rest else []), way_on, *ending]
        return [View(snapshot, summary, items, style)]

    if len(files) < request.budget and (reply := renderer.best(len(samples), lambda shown: index(shown, tally.size))):
        return Reply(reply, "view")
    few = min(len(samples), request.budget // _TOKENS_PER_GROUPED_SAMPLE)
    return Reply(
        renderer.best(tally.size, lambda named: index(few, named))
        or renderer.best(tally.size, lambda named: index(0, named))
        or renderer.fit(0, lambda _: [View(snapshot, summary, [Note("expand L1- for them, or raise budget")])]),
        "view",
    )


def _sample_items(samples: Sequence[_Sample]) -> list[Item]:
    """Files in the order of their best sample; in each, definitions and then uses by line."""
    by_file: dict[str, list[_Sample]] = {}
    for sample in samples:
        by_file.setdefault(sample.file.title, []).append(sample)
    items: list[Item] = []
    for title, chosen in by_file.items():
        file = chosen[0].file
        lead = (
            f"{shorten(title, 200)} ({file.count}) L{line_range(file.first_row, file.first_row + file.row_count - 1)}"
        )
        chosen.sort(key=lambda sample: (not sample.defines, sample.row.line))
        for where, group in itertools.groupby(chosen, key=lambda sample: sample.where):
            items.append(Note(", ".join(filter(None, [lead, where])) or "at top level"))
            items += [sample.row._replace(end=sample.row.line) for sample in group]
            lead = ""
    return items


def _stray_items(snapshot: Snapshot, rows: Sequence[int]) -> list[Item]:
    if not rows:
        return []
    shown = [clipped_row(snapshot.text, row, _MAX_SAMPLE_CHARS) for row in rows[:_MAX_STRAY_ROWS]]
    return [Note(f"{plural(len(rows), 'line')} besides the matches, starting with:"), *shown]


class _File(NamedTuple):
    hits: FileHits
    snapshot: Snapshot  # not saved yet
    matches: list[Placed]


def span_with_owners(call: Call, result: Snapshot, files: list[FileHits], renderer: Renderer) -> Rendered | None:
    """The exact result, then the owners in as many files as there is room for. None if the result is too large."""
    caveats = [Note(note) for note in result.origin.notes]
    if not renderer.whole(result, caveats):
        return None
    owned, lines = [], Counter(hit.line for file in files for hit in file.hits())
    unnamed, namesakes = lines.total(), Counter(file.path.name for file in files)
    for file in _read(call, result.text, files):
        text = file.snapshot.text  # a line with no indent and no owner is plainly at the top level
        unclear = [match for match in file.matches if match.owner or text.line(match.row.line, 1).isspace()]
        placed = [match if match.row.end else match._replace(owner=in_test(match.owner)) for match in unclear]
        runs = [run for _, run in by_owner(placed)]
        silent = [run for run in runs if not any(match.row.end for match in run)]  # no line names their owner
        unnamed -= len(file.matches) - sum(map(len, silent))
        if silent := [run for run in silent if run[0].owner or run is not runs[0]]:
            owned.append((file.hits, silent))

    def parts(count: int) -> list[Part]:
        runs = [(file, run) for file, runs in sorted(owned[:count], key=lambda one: one[0].first_row) for run in runs]
        # A name has the line of its first match, unless one has every match or a few have one each.
        is_plain = (len(runs) == 1 and len(runs[0][1]) == unnamed) or len(runs) == lines.total() <= _MAX_UNNUMBERED
        names = []
        for file, ((row, owner), *_) in runs:
            title = file.path.name if namesakes[file.path.name] == 1 else shorten(file.title, 200)
            place = f":{row.line}" if lines[row.line] == 1 else f" ({title}:{row.line})"
            name = short_name(owner, file.title, with_lines=False) if owner else "top level"
            names.append(name if is_plain else name + place)
        separator = ", " if is_plain or any(" " in name for name in names) else " "
        notes = [f"in {separator.join(names)}"] if names else []
        notes += ["no room for more owners"] if 0 < count < len(owned) else []
        return [Span(result, result.text.everything), *map(Note, notes), *caveats]

    return renderer.best(len(owned), parts)


def _with_extents(text: Text, matches: list[Placed]) -> list[Placed]:
    """A line that names its own definition gets that one's range, unless a namesake's line reads the same."""
    opening = [
        match
        for match in matches
        if (owner := match.owner)
        and (owner.kind not in NOT_CODE or not owner.parent)
        and owner.line <= match.row.line <= owner.signature_end
        and owner.name in row_text(text, match.row)
    ]
    alike = Counter(row_text(text, match.row).strip() for match in opening)
    ends = {
        one.row: one.owner.place.last for one in opening if one.owner and alike[row_text(text, one.row).strip()] == 1
    }
    return [match._replace(row=match.row._replace(end=ends.get(match.row))) for match in matches]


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
            unparsed -= len(data) if any(owners) else 0
        rows = [clipped_row(snapshot.text, line, MAX_ROW_CHARS, column) for line, column in positions]
        yield _File(file, snapshot, _with_extents(snapshot.text, list(map(Placed, rows, owners))))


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
