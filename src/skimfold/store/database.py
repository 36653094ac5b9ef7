"""A versioned SQLite file that many threads and processes share."""

import contextlib
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from skimfold.core.errors import StoreError
from skimfold.store.files import private_folder, store_failure

T = TypeVar("T")

_BUSY_SECONDS = 30
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Database:
    """`migrations[n]` holds the statements that take the format from version n to n + 1.

    A damaged file is started afresh; unless it is `disposable`, the old one is kept beside it.
    Every failure is a `StoreError`.
    """

    def __init__(self, path: Path, migrations: Sequence[Sequence[str]], *, disposable: bool) -> None:
        self.path, self._migrations, self._disposable = path, migrations, disposable
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None

    def query(self, sql: str, *values: object) -> list[Any]:
        """Runs one statement as its own transaction, and gives its rows."""
        return self._guarded(lambda connection: connection.execute(sql, values).fetchall())

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` on one unchanging state of the database."""
        return self._guarded(lambda connection: _transaction(connection, "BEGIN", work))

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` as the only writer in any process. It is run again if the file had to be rebuilt."""
        return self._guarded(lambda connection: _transaction(connection, "BEGIN IMMEDIATE", work))

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    def _guarded(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock:
            try:
                try:
                    return work(self._connect())
                except sqlite3.DatabaseError as error:
                    was_removed = self._inode != self._present_inode()  # expiry may take an index that is in use
                    if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _DAMAGED and not was_removed:
                        raise
                self._set_aside()
                return work(self._connect())
            except (sqlite3.Error, OSError) as error:
                self.close()
                raise store_failure(self.path, error) from error

    def _connect(self) -> sqlite3.Connection:
        # Another process may have deleted or rebuilt the file, and writes to the old one would be lost.
        if self._connection and self._inode == self._present_inode():
            return self._connection
        self.close()
        private_folder(self.path.parent)
        with contextlib.suppress(FileExistsError):  # SQLite gives its side files the mode of this one
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._inode = self._present_inode()
        connection = sqlite3.connect(self.path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            _use_write_ahead_log(connection)
            if _version(connection) != len(self._migrations):
                _transaction(connection, "BEGIN IMMEDIATE", self._migrate)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        if (version := _version(connection)) > len(self._migrations):
            raise StoreError(f"{self.path} has format {version}, from a newer skimfold. Upgrade skimfold.")
        for statements in self._migrations[version:]:
            for statement in statements:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _present_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _set_aside(self) -> None:
        self.close()
        if self._inode != self._present_inode():
            return  # another process has rebuilt it already
        kept = f"{self.path}.damaged-{time.time_ns()}"
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                if self._disposable:
                    os.unlink(f"{self.path}{suffix}")
                else:
                    os.rename(f"{self.path}{suffix}", f"{kept}{suffix}")


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:  # changing the journal mode does not wait for other processes as other statements do
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = NORMAL")


def _transaction(connection: sqlite3.Connection, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
    connection.execute(begin)
    with connection:
        return work(connection)
