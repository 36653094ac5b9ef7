"""Files that hold a complete result, for pi's own `read` to open."""

import contextlib
import os
import time
from pathlib import Path

from skimfold.operations.workspace import Workspace
from skimfold.store.blobs import digest_of
from skimfold.store.files import store_failure, write_private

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


def _remove_older(folder: Path, date: float) -> None:
    for path in folder.glob("*.txt"):
        with contextlib.suppress(OSError):  # another process was quicker
            if path.stat().st_mtime < date:
                path.unlink()
