"""Files that hold a complete result for pi's own `read` to open, and replies that end in a link to one."""

import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from skimfold.core.errors import UsageError
from skimfold.core.regions import Note
from skimfold.core.render import MIN_BUDGET, Rendered, Renderer
from skimfold.store.blobs import digest_of
from skimfold.store.files import store_failure, write_private
from skimfold.tools.call import Reply, Workspace

_NAME_DIGITS = 12


def save_artifact(workspace: Workspace, text: str) -> Path:
    """It lasts for `PI_SKIM_ARTIFACT_TTL_MS`, or else as long as a snapshot."""
    data = text.encode(errors="replace")
    path = workspace.home.indexes / "pi" / f"{digest_of(data)[:_NAME_DIGITS]}.txt"
    store_seconds, chosen = workspace.settings.limits.ttl_seconds, os.environ.get("PI_SKIM_ARTIFACT_TTL_MS", "").strip()
    seconds = int(chosen) / 1000 if chosen.isdecimal() else store_seconds
    # The store expires files by their date, so one that must outlive a snapshot is dated ahead.
    date = time.time() + max(0, seconds - store_seconds)
    _remove_older(path.parent, date - seconds)
    try:
        write_private(path, data)
        os.utime(path, (date, date))
    except OSError as error:
        raise store_failure(path.parent, error) from error
    return path


def with_link(reply_within: Callable[[int], Reply], link: Note, max_bytes: int) -> Reply:
    """The reply for the bytes that the link leaves, and then the link."""
    if not (ending := Renderer(max_bytes, in_bytes=True).write([link])):
        raise UsageError(f"Nothing fits in {max_bytes} bytes. Raise maxBytes.")
    room = max_bytes - len(ending.text.encode()) - 1  # a span may need a line ending before the link
    if room < MIN_BUDGET or len((reply := reply_within(room)).text.encode()) > room:
        return Reply(ending)
    return reply._replace(shown=Rendered(reply.text.removesuffix("\n") + "\n" + ending.text, reply.shown.parts))


def _remove_older(folder: Path, date: float) -> None:
    for path in folder.glob("*.txt"):
        with contextlib.suppress(OSError):  # another process was quicker
            if path.stat().st_mtime < date:
                path.unlink()
