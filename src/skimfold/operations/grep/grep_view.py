"""The reply for a search's result: all of it if that fits, and otherwise an index of its files."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from skimfold.core.anchors import line_range
from skimfold.core.decoding import Decoding, printable
from skimfold.core.regions import Item, Note, Part, Request, Style, View, clipped_row
from skimfold.core.render import Renderer
from skimfold.core.snapshot import Origin, Snapshot
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.grep.samples import MAX_SAMPLE_CHARS, Sample, choose_samples
from skimfold.repo.grep.printed import parse_printed
from skimfold.repo.grep.results import FileHits
from skimfold.repo.tally import Tally

_DEFAULT_PER_FILE = 3
_LEAST_SAMPLE_TOKENS = 20  # tells how many samples a budget could hold
_TOKENS_PER_GROUPED_SAMPLE = 300  # leaves most of the budget to the folders
_MAX_STRAY_ROWS = 3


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
        snapshot = call.workspace.store.save_spool(Origin("grep", printable(source), "grep"), spool, Decoding())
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
    samples = choose_samples(snapshot.text, files, max_per_file or _DEFAULT_PER_FILE, limit, request.check)
    tally = Tally({file.title: file.count for file in files})
    summary = f"{plural(tally.total, 'matching line')} in {plural(len(files), 'file')}"
    ending = [*_stray_items(snapshot, stray_rows), *notes, *hints]

    def index(shown: int, named: int) -> list[Part]:
        sampled = {sample.file.title for sample in samples[:shown]}
        grouped = named < tally.size
        rest = [Note(line) for line in tally.lines(named, without=sampled)]
        lead = [Note(f"{'other ' * bool(shown)}files{', grouped by folder' * grouped}, with their counts:")]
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


def _sample_items(samples: Sequence[Sample]) -> list[Item]:
    """Files in the order of their best sample; in each, definitions and then uses by line."""
    by_file: dict[str, list[Sample]] = {}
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
    shown = [clipped_row(snapshot.text, row, MAX_SAMPLE_CHARS) for row in rows[:_MAX_STRAY_ROWS]]
    return [Note(f"{plural(len(rows), 'line')} besides the matches, starting with:"), *shown]
