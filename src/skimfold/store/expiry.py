"""Keeps the store small. Callers hold the database's write lock, so no blob goes while its handle is being made."""

import contextlib
import json
import os
import sqlite3
import time
from pathlib import Path
from typing import NamedTuple

from skimfold.core.regions import Origin
from skimfold.store.blobs import INCOMING_PREFIX, Blobs
from skimfold.store.labels import lasting_source

DAY_SECONDS = 86_400
_SWEEP_SECONDS, _SWEEP_SHARE = 3600, 1 / 16  # sweep hourly, or once this share of the size cap has been added
_REMEMBER_SECONDS = 30 * DAY_SECONDS  # an expired handle's row is kept this long, for its error message
_SQLITE_SIDE_FILES = ("-wal", "-shm")


class Retention(NamedTuple):
    ttl_seconds: float = 7 * DAY_SECONDS
    max_bytes: int = 2 << 30


def sweep_if_due(
    connection: sqlite3.Connection, blobs: Blobs, indexes: Path, limits: Retention, added_bytes: int
) -> None:
    swept, added = connection.execute("SELECT swept, added_bytes + ? FROM upkeep", (added_bytes,)).fetchone()
    if abs(time.time() - swept) > min(_SWEEP_SECONDS, limits.ttl_seconds) or added > limits.max_bytes * _SWEEP_SHARE:
        _sweep(connection, blobs, indexes, limits)
        swept, added = time.time(), 0
    connection.execute("UPDATE upkeep SET swept = ?, added_bytes = ?", (swept, added))


def purge(connection: sqlite3.Connection, blobs: Blobs, indexes: Path) -> int:
    """Removes every snapshot and index, and gives the bytes freed."""
    connection.execute("PRAGMA secure_delete = ON")
    connection.execute("DELETE FROM handles")
    connection.execute("DELETE FROM patches")
    return _remove_blobs(blobs, set()) + sum(_remove(path, status) for path, status in _files(indexes))


def _sweep(connection: sqlite3.Connection, blobs: Blobs, indexes: Path, limits: Retention) -> None:
    oldest = time.time() - limits.ttl_seconds
    sizes = connection.execute("SELECT max(used), max(blob_bytes) FROM handles WHERE NOT expired GROUP BY digest")
    index_files = [(path, status) for path, status in _files(indexes) if not path.endswith(_SQLITE_SIDE_FILES)]
    uses = [*sizes, *((status.st_mtime, status.st_size) for _, status in index_files)]
    total = 0
    for position, (used, size) in enumerate(sorted(uses, reverse=True)):
        total += size
        if total > limits.max_bytes and position:  # the newest is about to be shown, however large it is
            oldest = max(oldest, used)
            break
    connection.execute("PRAGMA secure_delete = ON")
    connection.create_function("lasting", 1, _lasting_origin)
    sql = "UPDATE handles SET expired = 1, manifest = NULL, origin = lasting(origin) WHERE used <= ? AND NOT expired"
    connection.execute(sql, (oldest,))
    connection.execute("DELETE FROM handles WHERE expired AND used < ?", (oldest - _REMEMBER_SECONDS,))
    # Patches are kept longer: an older handle that is still in use needs them to find its lines.
    connection.execute("DELETE FROM patches WHERE made < ?", (oldest - _REMEMBER_SECONDS,))
    _remove_blobs(blobs, {digest for (digest,) in connection.execute("SELECT digest FROM handles WHERE NOT expired")})
    for path, status in index_files:
        if status.st_mtime <= oldest:
            for suffix in (*_SQLITE_SIDE_FILES, ""):
                _remove(path + suffix, status)


def _lasting_origin(stored: str) -> str:
    """A command's arguments expire with its output."""
    try:
        origin = Origin(*json.loads(stored))
        return json.dumps(Origin(origin.kind, lasting_source(origin)))
    except (ValueError, TypeError):  # damaged
        return ""


def _remove_blobs(blobs: Blobs, wanted: set[str]) -> int:
    freed = 0
    for path, status in _files(blobs.folder):
        name = os.path.basename(path)
        being_written = name.startswith(INCOMING_PREFIX) and status.st_mtime > time.time() - DAY_SECONDS
        if name not in wanted and not being_written:
            freed += _remove(path, status)
    return freed


def _files(folder: Path) -> list[tuple[str, os.stat_result]]:
    found = []
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(OSError):
                found.append((path := os.path.join(parent, name), os.lstat(path)))
    return found


def _remove(path: str, status: os.stat_result) -> int:
    try:
        os.unlink(path)
    except OSError:  # gone already, or open in another process on Windows; the next sweep tries again
        return 0
    return status.st_size
