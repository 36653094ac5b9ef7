"""Folds what one of a client's own tools printed."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from skimfold.core.regions import Note, Origin, Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.store.blobs import CHUNK_BYTES, Spool
from skimfold.tools.call import Call, Reply
from skimfold.tools.open import view_output

if TYPE_CHECKING:
    from skimfold.permissions.claude import ReadRules

_OWN_HEADER = re.compile(r"^\[h[0-9a-f]{6,} .*\]\r?$", re.MULTILINE)


class Printed(NamedTuple):
    origin: Origin
    text: str
    saved: Path | None = None  # the client's file of all of it, where `text` was cut
    failed: bool | None = None
    search_base: Path | None = None  # for a search, the folder that its paths count from


def fold_printed(call: Call, printed: Printed, hints: Sequence[Note], rules: "ReadRules | None" = None) -> Reply | None:
    """The view, or None if the client's own result is as good."""
    if _OWN_HEADER.search(printed.text):  # a reply of ours has had its budget already
        return None
    request = Request(VIEW_BUDGET, failed=printed.failed)
    with call.workspace.store.spool() as spool:
        _fill(spool, printed)
        view = None
        if printed.search_base and not spool.path:
            from skimfold.adapters.searches import view_search

            view = view_search(call, printed.origin.source, spool.tail(), printed.search_base, request, hints, rules)
        view = view or view_output(call, printed.origin, spool, request, hints)
    return view if view.outcome == "view" or printed.saved else None


def _fill(spool: Spool, printed: Printed) -> None:
    if not printed.saved:
        spool.write(printed.text.encode(errors="replace"))
        return
    with printed.saved.open("rb") as file:
        while data := file.read(CHUNK_BYTES):
            spool.write(data)
