"""Folds output that is still too large after trimming."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate

from skimfold.core.regions import Folding, Note, Request, View
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.wording import plural
from skimfold.operations.call import MAX_COMMAND_CHARS
from skimfold.operations.show import first_view
from skimfold.repo.tally import Tally
from skimfold.trim.lines import Gap, Line, Shape

FOLD_CHARS = 8 << 10

_WAY_BACK = Note("skim_expand the handle for folded lines, or repeat the call for all")
_MIN_SEARCH_SHARE = 0.9  # of lines, for output to count as a search or a listing
_MAX_STRAYS = 5  # lines that name no file, such as a warning or the client's notice of a cut
_ROW_CHARS = 6  # a row's number and mark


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
        sizes[rank] += len(line.text) + _ROW_CHARS + len(line.path) * (rank == 1)
    most = sum(total <= FOLD_CHARS for total in accumulate(sizes[rank] for rank in sorted(sizes)))
    if not most:
        return None
    return [
        Gap(index, index + 1, plural(counts[line.path] - most, "more match", "more matches") * (rank == most + 1))
        for index, (line, rank) in enumerate(zip(lines, ranks, strict=True))
        if rank > most
    ]


def fold_by_folder(snapshot: Snapshot, lines: Sequence[Line]) -> str:
    """Names the files with the most matches, and sums the rest under their folders."""
    counts = Counter(line.path.replace("\\", "/").removeprefix("./").rstrip("/") or "." for line in lines if line.path)
    tally, has_matches = Tally(counts), any(line.shape is Shape.MATCH for line in lines)
    summary = f"{plural(tally.total, 'matching line')} in " * has_matches + plural(len(counts), "file")
    strays = [Note(line.text) for line in lines if line.shape is Shape.PLAIN and line.text.strip()]

    def items(level: int) -> list[Note]:
        notes = [Note(line if has_matches else line.replace(" (1)", "")) for line in tally.lines(level)]
        return [*notes, *strays[:_MAX_STRAYS], _WAY_BACK]

    return Renderer(VIEW_BUDGET).view(snapshot, Folding(summary, tally.size, items)).text
