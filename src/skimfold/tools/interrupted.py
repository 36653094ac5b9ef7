"""Tells the next call what a patch across files left half done when it was killed."""

import contextlib
import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from skimfold.core import tokens
from skimfold.core.decoding import Decoding, printable
from skimfold.core.errors import SkimError, StoreError
from skimfold.core.regions import Note, Origin
from skimfold.core.render import MIN_BUDGET, VIEW_BUDGET, Rendered, Renderer
from skimfold.core.wording import listed, shorten
from skimfold.store import unfinished
from skimfold.store.blobs import digest_of
from skimfold.store.files import locked, remove_staged
from skimfold.store.unfinished import Intent
from skimfold.tools.call import Call, Reply, Workspace

_MAX_LISTED = 10


def with_interruption_note(call: Call, work: Callable[..., Reply], arguments: dict[str, Any]) -> Reply:
    """Does a tool's work. If its budget has no room for the note, a later call gets that."""
    if not (found := _interrupted(call.workspace)):
        return work(call, **arguments)
    record, note = found[0], Renderer(VIEW_BUDGET).fit(0, lambda _: [Note(found[1])])
    if budget := inspect.signature(work).parameters.get("budget"):
        room = arguments.get("budget", budget.default) - tokens.count(f"\n{note.text}")
        if room < MIN_BUDGET:
            return work(call, **arguments)
        arguments = {**arguments, "budget": room}
    unfinished.forget(record)
    try:
        reply = work(call, **arguments)
    except SkimError as error:
        raise type(error)(f"{str(error).rstrip()}\n{note.text}") from None
    text = reply.text if reply.text.endswith("\n") else f"{reply.text}\n"
    return reply._replace(shown=Rendered(text + note.text, [*reply.shown.parts, *note.parts]))


def _interrupted(workspace: Workspace) -> tuple[Path, str] | None:
    """The record of one such patch in this folder, and its note."""
    for record, intents in unfinished.records(workspace.home):
        paths = [Path(intent.path) for intent in intents]
        allowed = [intent for intent in intents if not workspace.access.refusal(Path(intent.path))]
        if not any(Path(intent.path).is_relative_to(workspace.cwd) for intent in allowed):
            continue
        # A patch that is still running holds the locks.
        with contextlib.suppress(StoreError), locked(workspace.home, *paths, wait_seconds=0):
            if not record.exists():
                continue
            remove_staged(paths, record.stem)
            missed = [intent for intent in intents if not _was_written(workspace, intent)]
            if 0 < len(missed) < len(intents):
                return record, _note(workspace, allowed, missed)
            unfinished.forget(record)
    return None


def _was_written(workspace: Workspace, intent: Intent) -> bool:
    try:
        digest = digest_of(Path(intent.path).read_bytes()) if os.path.isfile(intent.path) else ""
    except OSError:
        return False
    return digest != intent.before and workspace.store.lineage.between(intent.path, intent.after, digest) is not None


def _note(workspace: Workspace, allowed: list[Intent], missed: list[Intent]) -> str:
    title, unwritten = workspace.access.title, set(missed)
    done = [shorten(title(intent.path)) for intent in allowed if intent not in unwritten]
    pending = [(title(intent.path), intent.handle) for intent in allowed if intent in unwritten]
    named = listed([f"{shorten(path)} (meant to be {handle})" for path, handle in pending], _MAX_LISTED)
    note = (
        "an earlier patch was interrupted and is half done; every file is whole. "
        f"Patched: {listed(done, _MAX_LISTED)}. Not patched, or changed since: {named}"
    )
    if len(pending) > _MAX_LISTED or any(shorten(path) != path for path, _ in pending):
        lines = printable("".join(f"{path} (meant to be {handle})\n" for path, handle in pending))
        origin = Origin("output", "the files that an interrupted patch left", "not patched")
        with contextlib.suppress(StoreError):  # the rest of the note matters more
            note += f"; {workspace.store.save(origin, lines.encode(), Decoding()).handle} lists all {len(pending)}"
    return note
