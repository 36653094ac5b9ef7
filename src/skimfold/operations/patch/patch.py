"""skim_patch."""

import os
from typing import Any

from skimfold.core.anchors import format_place
from skimfold.core.errors import AnchorError, SkimError, SourceError, UsageError
from skimfold.core.snapshot import Snapshot
from skimfold.core.wording import shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.lookup import reached_from
from skimfold.operations.patch import report
from skimfold.operations.patch.anchored import plan_anchored
from skimfold.operations.patch.draft import UNTOUCHED, Draft, Drafts, Edit
from skimfold.operations.patch.left import Rename
from skimfold.operations.patch.matches import plan_matches
from skimfold.operations.patch.writing import write
from skimfold.operations.sources import snapshot_of
from skimfold.store.snapshots import HANDLE

MAX_EDITS = 200


def patch(call: Call, handle: str, edits: list[dict[str, Any]] | None = None, **single: Any) -> Reply:
    if edits and any(single.values()):
        given = next(name for name, value in single.items() if value)
        raise UsageError(f"Give either edits or {given}, not both: each item of edits takes its own {given}.")
    if len(edits or ()) > MAX_EDITS:
        raise UsageError(f"One call takes at most {MAX_EDITS} edits.")
    wanted = [Edit(**{**item, "handle": item.get("handle") or handle}) for item in edits or [single]]
    drafts, notes = Drafts(), []
    renames: list[Rename] = []
    snapshots: dict[str, Snapshot] = {}
    for number, edit in enumerate(wanted, 1):
        call.check()
        try:
            edit.check()
            read = snapshots[edit.handle] = snapshots.get(edit.handle) or _snapshot(call, edit.handle)
            if read.handle != edit.handle.strip() and not edit.old_text:
                raise _no_proof(edit)
            if edit.rename is not None:
                from skimfold.operations.patch.rename import plan_rename  # it brings the index and the resolver

                renames.append(plan_rename(call, drafts, read, edit))
            elif read.origin.kind == "grep":
                notes += plan_matches(call, drafts, read, edit)
            else:
                _plan_in_file(call, drafts.of(read), edit)
        except SkimError as error:
            raise type(error)(f"{f'Edit {number}: ' * (len(wanted) > 1)}{error} {UNTOUCHED}") from None
    patched = write(call, list(drafts.values()))
    brief = len(renames) == len(wanted)
    shown = report.describe(call, patched, notes, renames, brief)
    return Reply(shown, asked=" ".join(edit.anchor for edit in wanted))


def _plan_in_file(call: Call, draft: Draft, edit: Edit) -> None:
    try:
        plan_anchored(draft, edit)
    except AnchorError as error:
        if not (spans := reached_from(call, draft.read, edit.anchor.strip())):
            raise
        snapshot, place = spans[0]
        raise AnchorError(f"{error} It is defined in {snapshot.title} {format_place(place, snapshot.text)}.") from None


def _snapshot(call: Call, handle: str) -> Snapshot:
    if not HANDLE.fullmatch(handle.strip()) and not os.path.lexists(call.workspace.access.locate(handle)):
        raise SourceError(
            f"{shorten(handle, 200)} does not exist, and skim_patch creates no files. "
            "Check the path, or create the file with your own write tool or a command."
        )
    return snapshot_of(call, handle)


def _no_proof(edit: Edit) -> UsageError:
    old_text = "the symbol's present name" if edit.rename is not None else "the text to change"
    return UsageError(
        f"With a path such as {shorten(edit.handle)!r}, give old_text ({old_text}) to prove what was read. "
        "Without that, skim_patch needs a handle: the first word of a header from open, expand or find."
    )
