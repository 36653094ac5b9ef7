"""The refusal for files that changed after they were read. It shows the change, so the next call can be the patch."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from skimfold.core.anchors import line_range
from skimfold.core.errors import PatchError
from skimfold.core.linediff import Hunk, moved_line
from skimfold.core.regions import Item, Note, Part, View
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.wording import listed, plural
from skimfold.operations.call import Call
from skimfold.operations.patch.changes import changed_rows, differences, more_changes
from skimfold.operations.patch.draft import UNTOUCHED, Draft
from skimfold.operations.sources import capture

_MAX_FILES = 20
_MAX_ROWS = 40  # of one file: a formatter may touch every line, and those far from the edit do not matter to it
_MAX_LISTED = 5
_MESSAGE_TOKENS = 300


class DriftError(PatchError):
    def __init__(self, draft: Draft, cause: str) -> None:
        super().__init__(cause)
        self.draft = draft


def refusal(call: Call, errors: Sequence[DriftError]) -> PatchError:
    files = [_Drifted(call, error.draft) for error in errors[:_MAX_FILES]]
    shown = Renderer(VIEW_BUDGET - _MESSAGE_TOKENS).fit(_MAX_ROWS, lambda rows: [file.view(rows) for file in files])
    others = f" {plural(len(errors) - 1, 'other file')} changed too." if len(errors) > 1 else ""
    return PatchError(f"{errors[0]}{others} {UNTOUCHED} Check what changed, and use the new handle:\n{shown.text}")


class _Drifted:
    def __init__(self, call: Call, draft: Draft) -> None:
        read, editor = draft.read, draft.editor
        decoding = read.text.decoding
        was_named = not (decoding.guessed or decoding.bom or decoding.codec == "utf-8")
        self._present = capture(call, Path(read.origin.source), decoding.codec if was_named else "")
        self._changed = differences(read, self._present)
        extents = [(change.start, max(change.start, change.stop - 1)) for change in draft.changes[:_MAX_LISTED]]
        edited = [(editor.line_at(start), editor.line_at(end)) for start, end in extents]

        def distance(hunk: Hunk) -> int:
            return min((max(0, first - hunk.old_stop, hunk.old_start - last) for first, last in edited), default=0)

        self._rows = list(islice(changed_rows(read, self._present, sorted(self._changed, key=distance)), _MAX_ROWS))
        self._notes = [Note(note) for note in self._present.origin.notes]
        if fates := [self._fate(*lines) for lines in dict.fromkeys(edited) if lines[1] <= read.text.line_count]:
            self._notes.append(Note(f"what the patch meant: {listed(fates, _MAX_LISTED)}"))

    def view(self, count: int) -> Part:
        shown = sorted(self._rows[:count], key=lambda row: row[0])
        items: list[Item] = [*(item for _, item in shown), *more_changes(self._changed, shown)]
        summary = f"{plural(self._present.text.line_count, 'line')}, changed here"
        return View(self._present, summary, [*items, *(self._notes if count or not items else ())])

    def _fate(self, first: int, last: int) -> str:
        lines = f"L{line_range(first, last)}"
        if any(hunk.old_start < last and first <= hunk.old_stop for hunk in self._changed):
            return f"{lines} has changed"
        shift = (moved_line(first, self._changed) or first) - first
        return f"{lines} is the same" + (f" but now L{line_range(first + shift, last + shift)}" if shift else "")
