"""A record of each patch across files while it is being written, so that one that was killed can be reported."""

import contextlib
import json
import os
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from skimfold.store.expiry import DAY_SECONDS
from skimfold.store.files import store_failure, write_private
from skimfold.store.home import Home

_VERSION = 1
_KEEP_SECONDS = 30 * DAY_SECONDS  # for one in a folder where nobody has worked since


class Intent(NamedTuple):
    """One file of the patch: its digests before and after, and the handle of its new text."""

    path: str
    before: str
    after: str
    handle: str


@contextlib.contextmanager
def recorded(home: Home, intents: Sequence[Intent]) -> Iterator[str]:
    """Keeps the record while the block runs, and gives its name. The caller holds the files' locks."""
    path = _folder(home) / f"{os.urandom(8).hex()}.json"
    try:
        write_private(path, json.dumps({"version": _VERSION, "files": intents}).encode())
    except OSError as error:
        raise store_failure(home.store, error) from error
    try:
        yield path.stem
    finally:
        forget(path)


def records(home: Home) -> Iterator[tuple[Path, list[Intent]]]:
    """Those of patches that were killed, and of patches that are still running: the locks tell which."""
    for path in sorted(_folder(home).glob("*.json")):
        with contextlib.suppress(OSError, ValueError, TypeError, KeyError):  # finished just now, or damaged
            if time.time() - path.stat().st_mtime > _KEEP_SECONDS:
                forget(path)
            elif (record := json.loads(path.read_bytes()))["version"] == _VERSION:
                yield path, [Intent(*fields) for fields in record["files"]]


def forget(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()


def _folder(home: Home) -> Path:
    return home.store / "unfinished"
