"""The lines in which two versions of a file differ, as rows of the later one."""

import os
from collections.abc import Iterator

from skimfold.core.anchors import line_range
from skimfold.core.linediff import Hunk, hunks
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Row, clipped_row
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import plural


def differences(before: Snapshot, after: Snapshot) -> list[Hunk]:
    return hunks(_lines(before.text), _lines(after.text))


def changed_rows(before: Snapshot, after: Snapshot, changed: list[Hunk]) -> Iterator[tuple[int, Item]]:
    """Each new line, and a note for each deletion, with its line number."""
    for old_start, old_stop, start, stop in changed:
        if start == stop:
            yield start, Note(f"{plural(old_stop - old_start, 'line')} deleted after line {start}")
        for line in range(start + 1, stop + 1):
            old_line, column = old_start + line - start, 0
            if after.text.width(line) > MAX_ROW_CHARS and old_line <= old_stop:  # show the piece that changed
                column = len(os.path.commonprefix([before.text.line(old_line), after.text.line(line)]))  # noqa: RUF071
            yield line, clipped_row(after.text, line, MAX_ROW_CHARS, column)


def more_changes(changed: list[Hunk], shown: list[tuple[int, Item]]) -> list[Item]:
    """A note for the changes that are not among those shown."""
    seen = {(line, isinstance(item, Row)) for line, item in shown}

    def unseen(order: int) -> Iterator[int]:
        for _, _, start, stop in changed[::order]:
            lines = range(start + 1, stop + 1) or range(start, start + 1)
            yield from (max(1, line) for line in lines[::order] if (line, start < stop) not in seen)

    first = next(unseen(1), None)
    return [] if first is None else [Note(f"more changes in L{line_range(first, next(unseen(-1)))}")]


def _lines(text: Text) -> list[str]:
    return text.whole().split(text.newline)[: text.line_count]
