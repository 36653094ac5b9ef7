"""skim_expand."""

import re

from skimfold.core.errors import AnchorError, UsageError
from skimfold.core.paging import Pager
from skimfold.core.regions import Note
from skimfold.core.render import EXPANSION_BUDGET, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.sources import snapshot_of, source_notes
from skimfold.readers import dispatch

MAX_ANCHORS = 200
_MAX_FAILURE_NOTES = 3
_SEVERAL_RANGES = re.compile(r"L?\d[\d:L-]*(?:[,\s]+L?\d[\d:L-]*)+")


def expand(
    call: Call, handle: str, anchors: list[str], numbered: bool = False, budget: int = EXPANSION_BUDGET
) -> Reply:
    # A "continue with" note may list several ranges, and come back as one anchor.
    anchors = [part for anchor in anchors for part in _ranges_in(anchor)]
    if not 0 < len(anchors) <= MAX_ANCHORS:
        raise UsageError(f"Give from 1 to {MAX_ANCHORS} anchors, such as L120-180 or a symbol's name.")
    snapshot = snapshot_of(call, handle)
    notes, renderer = source_notes(call, snapshot, handle), Renderer(budget)
    if not snapshot.text.line_count and (empty := renderer.whole(snapshot, notes)):
        return Reply(empty)
    places, failures = _resolve_all(anchors, snapshot)
    if not places:
        raise failures[0]
    # The anchors that were found still come, which saves the caller a call.
    notes += [Note(shorten(str(failure), budget // _MAX_FAILURE_NOTES)) for failure in failures[:_MAX_FAILURE_NOTES]]
    if len(failures) > _MAX_FAILURE_NOTES:
        notes.append(Note(f"{len(failures) - _MAX_FAILURE_NOTES} more anchors were not found"))
    page = Pager(snapshot, renderer, notes, numbered).page(places)
    is_first_read = handle.strip() != snapshot.handle  # a handle's source was counted when the handle was made
    return Reply(page, "whole" if is_first_read else "other", places, asked=" ".join(anchors))


def _ranges_in(anchor: str) -> list[str]:
    return anchor.replace(",", " ").split() if _SEVERAL_RANGES.fullmatch(anchor.strip()) else [anchor]


def _resolve_all(anchors: list[str], snapshot: Snapshot) -> tuple[list[Place], list[AnchorError]]:
    places: dict[Place, None] = {}
    failures = []
    for anchor in anchors:
        try:
            places |= dict.fromkeys(place for place, _ in dispatch.resolve(anchor, snapshot))
        except AnchorError as failure:
            failures.append(failure)
    return list(places), failures
