"""Keeps a record of a patch across files while it is written, and tells the next call if it was left half done."""

import contextlib
import inspect
import json
import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core import tokens
from skimfold.core.decoding import Decoding, printable
from skimfold.core.errors import SkimError, StoreError
from skimfold.core.regions import Note, Origin
from skimfold.core.render import MIN_BUDGET, VIEW_BUDGET, Rendered, Renderer
from skimfold.core.wording import listed, shorten
from skimfold.store.blobs import digest_of
from skimfold.store.expiry import DAY_SECONDS
from skimfold.store.files import locked, remove_staged, store_failure, write_private
from skimfold.store.home import Home
from skimfold.tools.call import Call, Reply, Workspace

_FOLDER = "unfinished"
_VERSION = 2  # the first had no files that come or go
_KEEP_SECONDS = 30 * DAY_SECONDS  # for one in a folder where nobody has worked since
_MAX_LISTED = 10


class Intent(NamedTuple):
    """One file of the patch: its digests before and after (empty for no file), and its new text's handle."""

    path: str
    before: str
    after: str
    handle: str


@contextlib.contextmanager
def recorded(home: Home, intents: Sequence[Intent]) -> Iterator[str]:
    """Keeps the record while the block runs, and gives its name. The caller holds the files' locks."""
    path = home.store / _FOLDER / f"{os.urandom(8).hex()}.json"
    try:
        write_private(path, json.dumps({"version": _VERSION, "files": intents}).encode())
    except OSError as error:
        raise store_failure(home.store, error) from error
    try:
        yield path.stem
    finally:
        _forget(path)


def _records(home: Home) -> Iterator[tuple[Path, list[Intent]]]:
    """Those of patches that were killed, and of patches that are still running: the locks tell which."""
    for path in sorted((home.store / _FOLDER).glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # finished just now, or damaged
            if time.time() - path.stat().st_mtime > _KEEP_SECONDS:
                _forget(path)
            elif (record := json.loads(path.read_bytes()))["version"] in (1, _VERSION):
                yield path, [Intent(*fields) for fields in record["files"]]


def _forget(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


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
    _forget(record)
    try:
        reply = work(call, **arguments)
    except SkimError as error:
        raise type(error)(f"{str(error).rstrip()}\n{note.text}") from None
    text = reply.text if reply.text.endswith("\n") else f"{reply.text}\n"
    return reply._replace(shown=Rendered(text + note.text, [*reply.shown.parts, *note.parts]))


def _interrupted(workspace: Workspace) -> tuple[Path, str] | None:
    """The record of one such patch in this folder, and its note."""
    for record, intents in _records(workspace.home):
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
            _forget(record)
    return None


def _was_written(workspace: Workspace, intent: Intent) -> bool:
    if not intent.after:
        return not os.path.lexists(intent.path)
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
