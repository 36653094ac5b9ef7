"""skim_expand."""

import re

from skimfold.core.errors import AnchorError, UsageError
from skimfold.core.paging import Pager
from skimfold.core.regions import Folding, Note
from skimfold.core.render import EXPANSION_BUDGET, MIN_BUDGET, Rendered, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place
from skimfold.core.wording import shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.sources import snapshot_of, source_notes
from skimfold.readers import dispatch
from skimfold.readers.data.json.values_view import fold_values

MAX_ANCHORS = 200
_MAX_FAILURE_NOTES = 3
_LATER_VALUES = re.compile(r"(/.*\*.*) after (\d{1,9})")  # as the "continue with" note of a pointer with `*` has it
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
    places, starred, failures = _resolve_all(anchors, snapshot, budget)
    if not places and not starred:
        raise failures[0]
    # The anchors that were found still come, which saves the caller a call.
    notes += [Note(shorten(str(failure), budget // _MAX_FAILURE_NOTES)) for failure in failures[:_MAX_FAILURE_NOTES]]
    if len(failures) > _MAX_FAILURE_NOTES:
        notes.append(Note(f"{len(failures) - _MAX_FAILURE_NOTES} more anchors were not found"))
    pages: list[Rendered] = []
    for done, values in enumerate(starred):  # each takes its share of the budget, and leaves what it does not need
        share = Renderer(renderer.budget // (len(starred) - done + bool(places)))
        pages.append(share.view(snapshot, values, notes))
        notes, renderer = [], Renderer(renderer.budget - share.cost(pages[-1].parts))
    pages += [Pager(snapshot, renderer, notes, numbered).page(places)] if places else []
    page = Rendered("".join(each.text for each in pages), [part for each in pages for part in each.parts])
    places = page.places if starred else places
    is_first_read = handle.strip() != snapshot.handle  # a handle's source was counted when the handle was made
    return Reply(page, "whole" if is_first_read else "other", places, asked=" ".join(anchors))


def _ranges_in(anchor: str) -> list[str]:
    return anchor.replace(",", " ").split() if _SEVERAL_RANGES.fullmatch(anchor.strip()) else [anchor]


def _resolve_all(
    anchors: list[str], snapshot: Snapshot, budget: int
) -> tuple[list[Place], list[Folding], list[AnchorError]]:
    """The places to show as spans, a list of values for each pointer with `*`, and the anchors that failed."""
    places: dict[Place, None] = {}
    starred, failures = [], []
    for anchor in anchors:
        later = _LATER_VALUES.fullmatch(anchor := anchor.strip())
        anchor, skipped = (later[1], int(later[2])) if later else (anchor, 0)
        try:
            targets = dispatch.resolve(anchor, snapshot)
        except AnchorError as failure:
            failures.append(failure)
            continue
        if values := [symbol for _, symbol in targets if symbol and symbol.kind == "value"]:
            starred.append(fold_values(snapshot.text, anchor, values, skipped, budget))
        else:
            places |= dict.fromkeys(place for place, _ in targets)
    if budget < (needed := MIN_BUDGET * (len(starred) + bool(places))):
        raise UsageError(f"So many pointers with * need a budget of at least {needed}.")
    return list(places), starred, failures
