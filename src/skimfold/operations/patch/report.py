"""What a patch reports: the new handles, the lines that changed, and anything that may not have been meant."""

from collections.abc import Sequence
from itertools import islice

from skimfold.core.regions import Item, Note, Part, View
from skimfold.core.render import VIEW_BUDGET, Rendered, Renderer
from skimfold.core.wording import listed, plural
from skimfold.operations.call import Call
from skimfold.operations.patch.changes import changed_rows, differences, more_changes
from skimfold.operations.patch.left import LeftUses, Rename
from skimfold.operations.patch.warnings import warnings_for
from skimfold.operations.patch.writing import Patched

_MAX_ROWS = VIEW_BUDGET // 2  # no row takes less than two tokens
_MAX_HEADERS = 40  # beyond these a file gets one only for a warning, as its path serves as a handle too
_MAX_NAMED_FILES = 10
_MAX_KEPT = 4


class _File:
    def __init__(self, patched: Patched, max_rows: int) -> None:
        before, self.after = patched.before, patched.after
        self._changed = differences(before, self.after)
        self.line_count = sum(max(hunk.stop - hunk.start, hunk.old_stop - hunk.old_start) for hunk in self._changed)
        self.rows = list(islice(changed_rows(before, self.after, self._changed), max_rows))
        self.warnings = warnings_for(patched, self._changed)
        kept = [part for draft in patched.drafts for part in draft.kept]
        self._notes = [f"kept {listed(kept, _MAX_KEPT)}; to remove any, use old_text"] if kept else []
        self._shift = self.after.text.line_count - before.text.line_count
        self._differs = patched.differs

    def view(self, count: int) -> Part:
        items: list[Item] = [Note(note) for note in [*self.warnings, *self._notes, *self.after.origin.notes]]
        if not self._differs:
            return View(self.after, "unchanged, as the new text equals the old", items)
        if not (count and self.rows):
            return View(self.after, f"patched, {plural(self.line_count, 'line')} changed", items)
        items += [*(item for _, item in self.rows[:count]), *more_changes(self._changed, self.rows[:count])]
        shift = f" ({self._shift:+})" if self._shift else ""
        return View(self.after, f"patched, {plural(self.after.text.line_count, 'line')}{shift}", items)


def describe(call: Call, patched: list[Patched], notes: list[str], renames: Sequence[Rename], brief: bool) -> Rendered:
    """`brief` leaves out the changed lines, which for a rename say nothing new.

    The budget goes to the first header and the warnings, then the uses that a rename left, the other headers, the rows.
    """
    max_rows = 0 if brief else max(1, _MAX_ROWS // min(len(patched), _MAX_HEADERS))
    first, *others = (_File(file, max_rows) for file in patched)
    others.sort(key=lambda file: not file.warnings)
    warned = sum(bool(file.warnings) for file in others)
    max_headers = min(len(others), max(warned, _MAX_HEADERS))
    left = LeftUses(call, renames, patched)
    if others:
        lines = first.line_count + sum(file.line_count for file in others)
        notes = [f"in all, {plural(lines, 'line')} changed in {len(patched)} files", *notes]
    closing = [Note(note) for note in [*notes, *(note for rename in renames for note in rename.notes)]]

    def parts(level: int) -> list[Part]:
        use_files = max(0, min(level - warned, left.count))
        headers = min(level - use_files, max_headers)
        rows = level - use_files - headers
        views = [file.view(rows) for file in [first, *others[:headers]]]
        return [*views, *_unlisted(others[headers:]), *closing, *left.parts(use_files)]

    levels = max_headers + left.count + max(len(file.rows) for file in [first, *others])
    return Renderer(VIEW_BUDGET).fit(levels, parts)


def _unlisted(files: list[_File]) -> list[Part]:
    if not files:
        return []
    warned = sum(bool(file.warnings) for file in files)
    titles = listed([file.after.title for file in files], _MAX_NAMED_FILES)
    return [Note(f"also patched: {titles}" + (f"; the first {warned} may be broken, so check them" if warned else ""))]
