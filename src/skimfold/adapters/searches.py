"""The file index for a search that a client ran: of its matches, or of its bare list of names or counts."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from skimfold.core.decoding import Decoding
from skimfold.core.regions import Folding, Item, Note, Origin, Request
from skimfold.core.render import Renderer
from skimfold.core.wording import plural
from skimfold.permissions.claude import ReadRules
from skimfold.repo.folders import Tally, tidy_path
from skimfold.repo.grep import parse_printed
from skimfold.tools.call import Call, Reply
from skimfold.tools.grep_view import view_printed_grep

_NAME_AND_COUNT = re.compile(rb"(.*?)(?::(\d{1,9}))?\r?", re.DOTALL)


def view_search(
    call: Call, source: str, data: bytes, base: Path, request: Request, hints: Sequence[Note], rules: ReadRules | None
) -> Reply | None:
    """None if the output is neither, or if an index would have to open a file that `rules` cover."""
    if counts := _listed_files(data, base):
        return _view_list(call, source, data, counts, request, hints)
    if rules and (printed := parse_printed(data, base)) and rules.cover(*(file.path for file in printed.files)):
        return None
    return view_printed_grep(call, source, data, base, request, hints)


def _listed_files(data: bytes, base: Path) -> dict[str, int] | None:
    """What `grep -l` or `grep -c` printed. A file without a count has 1; one whose count is 0 is left out."""
    counts = {}
    for line in data.strip().split(b"\n"):
        parts = _NAME_AND_COUNT.fullmatch(line)
        if not parts or not os.path.isfile(base / (name := os.fsdecode(parts[1]))):
            return None
        if count := int(parts[2] or 1):
            counts[tidy_path(name)] = count
    return counts


def _view_list(
    call: Call, source: str, data: bytes, counts: dict[str, int], request: Request, hints: Sequence[Note]
) -> Reply:
    snapshot = call.workspace.store.save(Origin("grep", source, "grep"), data, Decoding())
    tally, has_counts = Tally(counts), max(counts.values()) > 1
    summary = f"{plural(tally.total, 'matching line')} in " * has_counts + plural(len(counts), "file")
    way_on = Note(f"by folder; the exact list is L1-{snapshot.text.line_count} of this handle")

    def items(level: int) -> list[Item]:
        lines = tally.lines(level)
        return [*(Note(line if has_counts else re.sub(r" \(\d+\)(?=,|$)", "", line)) for line in lines), way_on]

    return Reply(Renderer(request.budget).view(snapshot, Folding(summary, tally.size, items), hints), "view")
