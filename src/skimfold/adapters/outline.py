"""Answers the first whole read of a large source file with its outline."""

import contextlib
import hashlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.regions import Note, Request
from skimfold.core.render import VIEW_BUDGET, Rendered
from skimfold.readers import dispatch
from skimfold.readers.code.languages import language_for
from skimfold.store.files import private_folder
from skimfold.store.home import Home
from skimfold.store.ledger import Ledger
from skimfold.store.settings import load_settings
from skimfold.tools.call import Call, Reply, Workspace, claims_of, record
from skimfold.tools.open import first_view
from skimfold.tools.sources import capture

_LARGE_BYTES = 20 << 10
_OFF = ("0", "false", "no", "off")
_NOTE = "this file is large, so here is its outline instead. Read a part with offset and limit, {advice}"
_FIRST_LINE_BYTES = 200
_DOCUMENTS = ("markdown", "rst", "html", "xml")  # whoever opens one mostly needs all of it
_MARKS = "nudges-1"  # the number is the format: each file holds the tokens that the ledger was told were saved


class WholeRead(NamedTuple):
    client: str
    tool: str  # its name in the ledger
    session: str
    agent: str
    folder: Path
    file: Path
    advice: str  # the other ways to go on, in the words of the client's tools


def is_large_whole_read(file: Path, arguments: Mapping[str, Any], *prefixes: str, in_subagent: bool = False) -> bool:
    """`prefixes` name the variables that apply; the first that is set counts."""

    def variable(name: str) -> str:
        return next(filter(None, (os.environ.get(f"{prefix}_{name}", "").strip() for prefix in prefixes)), "")

    wanted = variable("NUDGE").lower()
    if wanted in _OFF or (wanted == "subagents" and not in_subagent):
        return False
    if arguments.get("offset") is not None or arguments.get("limit") is not None:
        return False
    chosen = variable("NUDGE_BYTES")
    return os.path.isfile(file) and file.stat().st_size > (int(chosen) if chosen.isdecimal() else _LARGE_BYTES)


def outline_once(read: WholeRead, may_show: Callable[[], bool] = lambda: True) -> str | None:
    """The outline, or None if the read should go ahead."""
    if not _is_source(read.file):
        return None
    # One small private file, which the store expires, says that this agent has been here.
    key = repr((read.session, read.agent, os.path.normcase(os.path.realpath(read.file))))
    mark = Home.find().indexes / _MARKS / hashlib.sha256(key.encode()).hexdigest()[:32]
    private_folder(mark.parent)
    try:
        mark.touch(mode=0o600, exist_ok=False)
    except FileExistsError:
        _withdraw_saving(read, mark)
        return None
    return _outline(read, mark) if may_show() else None


@contextlib.contextmanager
def open_workspace(client: str, session: str, folder: Path) -> Iterator[Workspace]:
    """With the deny rules that the client's own server has, in whichever of its profiles that is."""
    home = Home.find()
    settings = load_settings(home, folder)
    for profile in home.profiles.glob(f"{client}*.json"):
        own = load_settings(home, folder, profile=profile.stem)
        settings.values["paths.deny"] = list(dict.fromkeys(settings.denied_paths + own.denied_paths))
        settings.rule_layers.extend(own.rule_layers)
    with contextlib.closing(Workspace(folder, settings=settings, session=session)) as workspace:
        workspace.ledger.client = client
        yield workspace


def _is_source(path: Path) -> bool:
    with path.open("rb") as file:
        language = language_for(path.name, file.readline(_FIRST_LINE_BYTES).decode("utf-8-sig", "replace"))
    return language is not None and language.name not in _DOCUMENTS


def _outline(read: WholeRead, mark: Path) -> str | None:
    with open_workspace(read.client, read.session, read.folder) as workspace:
        call, path = Call(workspace), workspace.access.locate(str(read.file))

        def outline() -> Reply | None:
            snapshot = capture(call, path)
            if not (found := dispatch.outline_of(snapshot)) or not found.definitions:
                return None
            view = first_view(snapshot, Request(VIEW_BUDGET, "signatures"), [Note(_NOTE.format(advice=read.advice))])
            saving = sum(min(claim.tokens, claim.max_tokens) for claim in claims_of(view))
            mark.write_text(str(saving), encoding="ascii")
            return view

        reply = call.recorded(read.tool, outline, str(path))
        return reply.text if reply else None


def _withdraw_saving(read: WholeRead, mark: Path) -> None:
    """The whole file goes into the context after all, so the outline was a loss."""
    if not (tokens := int(mark.read_text(encoding="ascii") or 0)):
        return
    mark.write_bytes(b"")
    title = read.file.relative_to(read.folder) if read.file.is_relative_to(read.folder) else read.file
    with contextlib.closing(Ledger(Home.find(), read.session)) as ledger:
        whole = Reply(Rendered(""), origin=title.as_posix(), asked="whole, after its outline")
        record(ledger, read.tool, whole, tokens_out=tokens, estimated=True)
