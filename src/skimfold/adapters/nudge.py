"""Answers the first whole read of a large source file with its outline."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from skimfold.adapters.marks import Mark
from skimfold.readers.code.languages import language_for

_NOTE = "this file is large, so here is its outline instead. Read a part with offset and limit, {advice}"
_FIRST_LINE_BYTES = 200
_DOCUMENTS = ("markdown", "rst", "html", "xml")  # whoever opens one mostly needs all of it


class WholeRead(NamedTuple):
    client: str
    tool: str  # its name in the ledger
    session: str
    agent: str
    folder: Path
    file: Path
    advice: str  # the other ways to go on, in the words of the client's tools


def outline_once(read: WholeRead, may_show: Callable[[], bool] = lambda: True) -> str | None:
    """The outline, or None if the read should go ahead."""
    if not _is_source(read.file):
        return None
    mark = Mark(read.session, read.agent, read.file)
    if mark.claim():
        return _outline(read, mark) if may_show() else None
    if tokens := mark.take_saving():
        _withdraw(read, tokens)
    return None


def _is_source(path: Path) -> bool:
    with path.open("rb") as file:
        language = language_for(path.name, file.readline(_FIRST_LINE_BYTES).decode("utf-8-sig", "replace"))
    return language is not None and language.name not in _DOCUMENTS


def _outline(read: WholeRead, mark: Mark) -> str | None:
    from skimfold.adapters.session import open_workspace, recorded
    from skimfold.core.regions import Note, Request
    from skimfold.core.render import VIEW_BUDGET
    from skimfold.readers import dispatch
    from skimfold.tools.call import Call, Reply, claims_of
    from skimfold.tools.open import first_view
    from skimfold.tools.sources import capture

    with open_workspace(read.client, read.session, read.folder) as workspace:
        path = workspace.access.locate(str(read.file))

        def outline(call: Call) -> Reply | None:
            snapshot = capture(call, path)
            if not (found := dispatch.outline_of(snapshot)) or not found.definitions:
                return None
            view = first_view(snapshot, Request(VIEW_BUDGET, "signatures"), [Note(_NOTE.format(advice=read.advice))])
            mark.set_saving(sum(min(claim.tokens, claim.max_tokens) for claim in claims_of(view)))
            return view

        return recorded(workspace, read.tool, outline, str(path))


def _withdraw(read: WholeRead, tokens: int) -> None:
    """The whole file goes into the context after all, so the outline was a loss."""
    import contextlib

    from skimfold.core.render import Rendered
    from skimfold.store.home import Home
    from skimfold.store.ledger import Ledger
    from skimfold.tools.call import Reply, record

    title = read.file.relative_to(read.folder) if read.file.is_relative_to(read.folder) else read.file
    with contextlib.closing(Ledger(Home.find(), read.session)) as ledger:
        whole = Reply(Rendered(""), origin=title.as_posix(), asked="whole, after its outline")
        record(ledger, read.tool, whole, tokens_out=tokens, estimated=True)
