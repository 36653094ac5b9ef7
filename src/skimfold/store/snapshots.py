"""Saves snapshots and finds them again by handle, from any process."""

import dataclasses
import json
import os
import re
import sqlite3
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from itertools import accumulate, starmap
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import Decoding
from skimfold.core.errors import HandleError
from skimfold.core.regions import Origin, Quote, Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import shorten
from skimfold.store import expiry
from skimfold.store.blobs import Blobs, Manifest, Spool, digest_of, scan
from skimfold.store.database import Database, copy_rows
from skimfold.store.files import store_failure
from skimfold.store.home import Home

# A released migration is never edited: add another.
MIGRATIONS = [
    [
        # `identity` is the whole hash that `handle` abbreviates. `origin`, `decoding` and `manifest` are JSON.
        # `blob_bytes` is 0 for a file that stays in place. An expired row stays a while to say what it was.
        """CREATE TABLE handles (
            handle TEXT PRIMARY KEY, identity TEXT NOT NULL, origin TEXT NOT NULL, digest TEXT NOT NULL,
            decoding TEXT NOT NULL, manifest TEXT, stamp TEXT NOT NULL, blob_bytes INTEGER NOT NULL,
            used REAL NOT NULL, expired INTEGER NOT NULL
        )""",
        # `splices` is JSON: [start, stop, new length] in bytes of the content `before`.
        """CREATE TABLE patches (
            path BLOB NOT NULL, before TEXT NOT NULL, after TEXT NOT NULL, splices TEXT NOT NULL, made REAL NOT NULL,
            PRIMARY KEY (path, before, after)
        )""",
        "CREATE TABLE upkeep (swept REAL NOT NULL, added_bytes INTEGER NOT NULL)",
        "INSERT INTO upkeep VALUES (0, 0)",
    ]
]

HANDLE = re.compile(r"h[0-9a-f]{6,64}")
MAX_COPIED_BYTES = 32 << 20
_DIGEST = re.compile(r"[0-9a-f]{64}")
_HANDLE_DIGITS = 9  # decimal: three make one token, and eight hex digits take about five
_TOUCH_SHARE = 1e-4  # the last-used time is rewritten at most once in this share of the time to live


class Splice(NamedTuple):
    """Bytes `start` to `stop` gave way to `length` others."""

    start: int
    stop: int
    length: int


class Lineage:
    """skimfold's own patches to each file, so that a handle from before them can still be placed."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, path: str, before: str, after: str, splices: list[Splice]) -> None:
        values = (_key(path), before, after, json.dumps(splices), time.time())
        self._database.query("INSERT OR REPLACE INTO patches VALUES (?, ?, ?, ?, ?)", *values)

    def between(self, path: str, before: str, after: str) -> list[list[Splice]] | None:
        """The patches that turn one digest into the other, in order; None if it took someone else's change."""
        onward: dict[str, list[tuple[str, str]]] = {}
        rows = self._database.query("SELECT before, after, splices FROM patches WHERE path = ?", _key(path))
        for source, target, splices in rows:
            onward.setdefault(source, []).append((target, splices))
        routes: dict[str, list[str]] = {before: []}
        waiting = deque([before])
        while waiting and after not in routes:
            digest = waiting.popleft()
            for target, splices in onward.get(digest, ()):
                if target not in routes:
                    routes[target] = [*routes[digest], splices]
                    waiting.append(target)
        if after not in routes:
            return None
        try:
            return [[Splice(*splice) for splice in json.loads(splices)] for splices in routes[after]]
        except (ValueError, TypeError):  # damaged
            return None


def carry(ranges: Sequence[tuple[int, int]], patches: list[list[Splice]]) -> list[tuple[int, int] | None]:
    """Where each byte range stands after the patches, or None if one of them changed something inside it."""
    carried: list[tuple[int, int] | None] = [*ranges]
    for splices in patches:
        stops = [splice.stop for splice in splices]
        shifts = [0, *accumulate(splice.length - (splice.stop - splice.start) for splice in splices)]
        for number, bounds in enumerate(carried):
            if bounds:
                passed = bisect_right(stops, bounds[0])
                is_touched = passed < len(splices) and splices[passed].start < bounds[1]
                carried[number] = None if is_touched else (bounds[0] + shifts[passed], bounds[1] + shifts[passed])
    return carried


def _key(path: str) -> bytes:
    return os.fsencode(os.path.normcase(os.path.realpath(path)))


class _Entry(NamedTuple):
    origin: Origin
    digest: str
    decoding: Decoding
    blob_bytes: int
    stamp: str = ""
    manifest: Manifest | None = None

    @property
    def identity(self) -> str:
        kind, source, label, notes, _ = self.origin
        outcome = label.partition(",")[0]  # a command's duration follows the comma, and differs in every run
        return digest_of(repr((kind, source, outcome, notes, self.digest, self.decoding.codec)).encode())


def open_handles(home: Home) -> Database:
    return Database(
        home.store / "snapshots.db",
        MIGRATIONS,
        disposable=True,
        restore=lambda connection, rows: copy_rows(connection, rows, "handles", "patches"),
    )


class Store:
    """`title` formats a path for replies. A `stamp` is a file's size and modification time, to detect a change."""

    def __init__(self, home: Home, limits: expiry.Retention, title: Callable[[str], str]) -> None:
        self._home, self._limits, self._title = home, limits, title
        self._blobs = Blobs(home.blobs)
        self._database = open_handles(home)
        self.lineage = Lineage(self._database)

    def save(self, origin: Origin, data: bytes, decoding: Decoding, stamp: str = "") -> Snapshot:
        entry = _Entry(origin, digest_of(data), decoding, len(data), stamp)
        handle = self._register(entry, lambda: self._blobs.write(entry.digest, data))
        return self._snapshot(handle, entry, data)

    def unsaved(self, origin: Origin, data: bytes, decoding: Decoding) -> Snapshot:
        """A snapshot to show once, when the store cannot take it."""
        entry = _Entry(origin, digest_of(data), decoding, len(data))
        return self._snapshot(_handle(entry.identity), entry, data)

    def save_in_place(
        self, origin: Origin, size: int, decoding: Decoding, stamp: str, check: Callable[[], None]
    ) -> Snapshot:
        manifest = scan(Path(origin.source), size, decoding, check)
        entry = _Entry(origin, manifest.digest, decoding, 0, stamp, manifest)
        return self._snapshot(self._register(entry, lambda: None), entry)

    def spool(self) -> Spool:
        return Spool(self._blobs)

    def save_spool(self, origin: Origin, spool: Spool, decoding: Decoding, stamp: str = "") -> Snapshot:
        origin = origin._replace(notes=origin.notes + spool.notes)
        if not (path := spool.path):
            return self.save(origin, spool.tail(), decoding, stamp)
        try:
            spool.finish()
            manifest = scan(path, path.stat().st_size, decoding, lambda: None)
        except OSError as error:
            raise store_failure(self._home.store, error) from error
        entry = _Entry(origin, manifest.digest, decoding, manifest.size, stamp, manifest)
        return self._snapshot(self._register(entry, lambda: spool.move_to(self._blobs.path(entry.digest))), entry)

    def load(self, handle: str) -> Snapshot:
        """Raises `HandleError`, which says what the handle was if that is known."""
        sql = (
            "SELECT origin, digest, decoding, blob_bytes, stamp, manifest, used, expired FROM handles WHERE handle = ?"
        )
        rows = self._database.query(sql, handle)
        if not rows:
            raise HandleError(
                f"Unknown handle {shorten(handle)}: it is mistyped, purged, or from another SKIM_HOME. "
                "Repeat the call that gave it, for a new one."
            )
        *fields, used, expired = rows[0]
        try:
            entry, idle = _stored_entry(*fields), time.time() - used
        except (ValueError, TypeError, LookupError):  # SQLite does not notice damage inside a value
            raise HandleError(f"The record of {handle} is damaged. Open the file or run the command again.") from None
        if expired or idle > self._limits.ttl_seconds:
            raise HandleError(f"Handle {handle} has expired. {self._how_to_renew(entry.origin)}")
        if idle > self._limits.ttl_seconds * _TOUCH_SHARE:
            self._database.query("UPDATE handles SET used = ? WHERE handle = ?", time.time(), handle)
        if entry.manifest:
            return self._snapshot(handle, entry)
        if (data := self._blobs.read(entry.digest)) is None:
            raise HandleError(self._damaged(handle, entry.origin))
        return self._snapshot(handle, entry, data)

    def stamp(self, handle: str) -> str:
        rows = self._database.query("SELECT stamp FROM handles WHERE handle = ?", handle)
        return str(rows[0][0]) if rows else ""

    def purge(self) -> int:
        """Removes every snapshot and index, and gives the bytes freed."""
        self._database.mend()
        freed = self._database.write(lambda connection: expiry.purge(connection, self._blobs, self._home.indexes))
        for statement in ("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)"):  # free pages and the log hold old commands
            self._database.query(statement)
        return freed

    def close(self) -> None:
        self._database.close()

    def _register(self, entry: _Entry, put_blob: Callable[[], None]) -> str:
        identity = entry.identity
        fields = (
            json.dumps(entry.origin),
            entry.digest,
            json.dumps(dataclasses.astuple(entry.decoding)),
            entry.manifest and json.dumps(entry.manifest),
            entry.stamp,
            entry.blob_bytes,
        )

        def register(connection: sqlite3.Connection) -> str:
            put_blob()
            handle = _free_handle(connection, identity)
            sql = "INSERT OR REPLACE INTO handles VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, 0)"
            connection.execute(sql, (handle, identity, *fields, time.time()))
            expiry.sweep_if_due(connection, self._blobs, self._home.indexes, self._limits, entry.blob_bytes)
            return handle

        return self._database.write(register)

    def _snapshot(self, handle: str, entry: _Entry, data: bytes = b"") -> Snapshot:
        origin = entry.origin
        title = self._title(origin.source) if origin.on_disk else origin.label
        if not entry.manifest:
            text = Text.of(data, entry.decoding)
        elif entry.blob_bytes:
            text = entry.manifest.text(self._blobs.path(entry.digest), entry.decoding, self._damaged(handle, origin))
        else:
            changed = (
                f"{title} was rotated, truncated or rewritten after {handle} was made, and at over "
                f"{MAX_COPIED_BYTES >> 20} MB it was too large to copy. Open it again."
            )
            text = entry.manifest.text(Path(origin.source), entry.decoding, changed)
        return Snapshot(handle, origin, title, entry.digest, text)

    def _damaged(self, handle: str, origin: Origin) -> str:
        return f"The stored copy of {handle} is missing or damaged. {self._how_to_renew(origin)}"

    def _how_to_renew(self, origin: Origin) -> str:
        if origin.kind == "history":
            return "It held old parts of a conversation: repeat the call whose result you need."
        if origin.on_disk or origin.kind == "read":
            return f"It was {self._title(origin.source)}: open that again."
        return f"It was the output of {shorten(origin.source, 200)!r}: run that again."


def _stored_entry(origin: str, digest: str, decoding: str, blob_bytes: int, stamp: str, manifest: str | None) -> _Entry:
    kept = Origin(*json.loads(origin))
    kept = kept._replace(notes=tuple(kept.notes), quotes=tuple(starmap(Quote, kept.quotes)))
    chunks = Manifest.from_json(json.loads(manifest)) if manifest else None
    b" ".decode(json.loads(decoding)[0], "ignore")  # fails here, and not in a reader, if the codec's name is damaged
    if not _DIGEST.fullmatch(digest):
        raise ValueError(digest)
    return _Entry(kept, digest, Decoding(*json.loads(decoding)), blob_bytes, stamp, chunks)


def _handle(identity: str, digits: int = _HANDLE_DIGITS) -> str:
    return f"h{int(identity, 16) % 10**digits:0{digits}}"


def _free_handle(connection: sqlite3.Connection, identity: str) -> str:
    """The shortest handle that no other snapshot has."""
    digits = _HANDLE_DIGITS
    sql = "SELECT 1 FROM handles WHERE handle = ? AND identity != ?"
    while connection.execute(sql, (_handle(identity, digits), identity)).fetchone():
        digits += 3
    return _handle(identity, digits)
