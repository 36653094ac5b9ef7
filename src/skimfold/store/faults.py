"""Keeps the tracebacks of faults that skimfold carries on after, for a bug report."""

import contextlib
import hashlib
import traceback
from pathlib import Path

from skimfold import __version__
from skimfold.core.errors import StoreError
from skimfold.store.files import write_private
from skimfold.store.home import Home


def keep_traceback(error: BaseException) -> Path:
    """One file for each place of failure. It may quote the input, so it is private and expires with the store."""
    place = "".join(traceback.format_tb(error.__traceback__)).encode(errors="replace")
    path = Home.find().faults / f"{hashlib.sha256(place).hexdigest()[:8]}.txt"
    report = f"skimfold {__version__}\n{''.join(traceback.format_exception(error))}"
    with contextlib.suppress(OSError, StoreError):
        write_private(path, report.encode(errors="replace"))
    return path
