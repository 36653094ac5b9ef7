"""The uses that a rename left as they were, because it could not be sure of them."""

from collections.abc import Sequence
from typing import NamedTuple

from skimfold.core.decoding import Decoding
from skimfold.core.regions import MAX_ROW_CHARS, Note, Part, View, clipped_row
from skimfold.core.snapshot import Origin, Snapshot
from skimfold.core.wording import plural
from skimfold.operations.call import Call
from skimfold.operations.patch.changes import differences
from skimfold.operations.patch.writing import Patched


class Use(NamedTuple):
    snapshot: Snapshot  # from before the patch
    line: int
    column: int
    kind: str  # "possible" or "related"


class Rename(NamedTuple):
    old: str
    left: list[Use]
    notes: list[str]


class LeftUses:
    """One view for each file and kind, as skim_find groups them, in the text as it is after the patch."""

    def __init__(self, call: Call, renames: Sequence[Rename], patched: list[Patched]) -> None:
        groups: dict[tuple[str, str], dict[int, Use]] = {}
        for use in _after_patch([use for rename in renames for use in rename.left], patched):
            groups.setdefault((use.kind, use.snapshot.title), {}).setdefault(use.line, use)
        # A related use is sure to concern the symbol, so those come first.
        self._groups = [
            list(uses.values()) for key, uses in sorted(groups.items(), key=lambda group: group[0][0] != "related")
        ]
        self.count = len(self._groups)
        self._result = _as_search_result(call, renames, self._groups) if self._groups else None

    def parts(self, count: int) -> list[Part]:
        """The first `count` groups, under a note that accounts for all."""
        if not self._result:
            return []
        total, shown = (sum(map(len, groups)) for groups in (self._groups, self._groups[:count]))
        lead = f"left {plural(total, 'line')} that may need the new name" + (f", {shown} shown" * (shown < total))
        way_on = f"{self._result.handle} lists them as a grep would: expand it, or patch it with old_text"
        return [Note(f"{lead}; {way_on}" if total > 1 or not shown else lead), *map(_view, self._groups[:count])]


def _view(uses: list[Use]) -> View:
    snapshot, _, _, kind = uses[0]
    rows = [clipped_row(snapshot.text, use.line, MAX_ROW_CHARS, use.column) for use in uses]
    return View(snapshot, plural(len(uses), f"{kind} use"), rows)


def _after_patch(uses: list[Use], patched: list[Patched]) -> list[Use]:
    """A rename moves no line, but another edit of the same call may."""
    wanted = {use.snapshot.title for use in uses}
    files = {
        file.after.title: (
            file.after,
            [
                hunk
                for hunk in differences(file.before, file.after)
                if hunk.stop - hunk.start != hunk.old_stop - hunk.old_start
            ],
        )
        for file in patched
        if file.after.title in wanted
    }
    moved = []
    for use in uses:
        snapshot, shifts = files.get(use.snapshot.title, (use.snapshot, []))
        shift = next((hunk.stop - hunk.old_stop for hunk in reversed(shifts) if hunk.old_stop < use.line), 0)
        if use.line + shift <= snapshot.text.line_count:
            moved.append(use._replace(snapshot=snapshot, line=use.line + shift))
    return moved


def _as_search_result(call: Call, renames: Sequence[Rename], groups: list[list[Use]]) -> Snapshot:
    """So that all of them can be read, however many they are, and changed in one more call."""
    lines = {(use.snapshot.title, use.line): use.snapshot.text.line(use.line) for uses in groups for use in uses}
    printed = "".join(f"{title}:{line}:{chars}\n" for (title, line), chars in sorted(lines.items()))
    origin = Origin("grep", f"uses of {', '.join(rename.old for rename in renames)} that a rename left", "grep")
    return call.workspace.store.save(origin, printed.encode("utf-8", "surrogateescape"), Decoding())
