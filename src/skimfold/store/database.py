"""A versioned SQLite file that many threads and processes share, and that is rebuilt when it is damaged."""

import contextlib
import os
import shutil
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from skimfold.core.errors import SkimError, StoreError
from skimfold.store.files import private_folder, store_failure

# The header's fields that are the same in all our files: the magic text, the page size and the file format; then no
# page count, so that the file's size is used, and no free list; the schema format; no auto-vacuum, and UTF-8.
_HEADER = {0: b"SQLite format 3\0\x10\0\2\2\0\x40\x20\x20", 28: bytes(12), 44: b"\0\0\0\4", 52: bytes(7) + b"\1"}
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError)  # SQLite's message may quote the damaged bytes
_MAX_FAILURES = 1000

T = TypeVar("T")
Migrations = Sequence[Sequence[str | Callable[[sqlite3.Connection], None]]]
# Fills a new database, given a function from a table's name to its rows that can still be read in a damaged one.
Restore = Callable[[sqlite3.Connection, Callable[[str], Iterator[Any]]], None]

# A migration that erases something makes this table. It goes once no free page or log holds the old text.
VACUUM_DUE = "CREATE TABLE vacuum_due (unused)"

_BUSY_SECONDS, _HURRIED_SECONDS = 30, 0.25
_MAX_HURRIED_BYTES = 2 << 20  # rescuing the rows of a larger file takes over a second
_DAMAGED = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
_NOT_THE_FILE = (
    *(sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED, sqlite3.SQLITE_PROTOCOL, sqlite3.SQLITE_FULL),
    *(sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM),
)


class Database:
    """`migrations[n]` holds the steps that take the format from version n to n + 1. Each must change the schema.

    A damaged file is replaced by a new one, which `restore` fills. Unless it is `disposable`, the old one is kept
    beside it. A `hurried` caller gets an error in place of a long wait. Every failure of the file is a `StoreError`.
    """

    def __init__(
        self,
        path: Path,
        migrations: Migrations,
        *,
        disposable: bool,
        restore: Restore | None = None,
        hurried: bool = False,
    ) -> None:
        self.path, self._migrations, self._disposable = path, migrations, disposable
        self._restore, self._hurried = restore, hurried
        self._wait_seconds = _HURRIED_SECONDS if hurried else _BUSY_SECONDS
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._inode: int | None = None
        self._was_suspected = False

    def query(self, sql: str, *values: object) -> list[Any]:
        """Runs one statement as its own transaction, and gives its rows."""
        return self._guarded(lambda connection: connection.execute(sql, values).fetchall())

    def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` on one unchanging state of the database."""
        return self._guarded(lambda connection: _transaction(connection, "BEGIN", work))

    def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Runs `work` as the only writer in any process. It is run again if the file had to be rebuilt."""
        return self._guarded(lambda connection: _transaction(connection, "BEGIN IMMEDIATE", work))

    def mend(self, check: Callable[[sqlite3.Connection], str] = lambda _: "") -> str:
        """Reads the whole file, and rebuilds it if it is damaged. Gives the fault, or nothing.

        `check` looks for faults in the current format's values. With no migrations, any schema passes.
        """
        with self._lock, self._failing_as_store():
            self.close()
            self._inode = self._present_inode()
            if self._inode is None:
                return ""
            try:
                with contextlib.closing(self._open()) as connection:
                    version = self._checked_version(connection, mending=True) if self._migrations else 0
                    fault = _fault_in(connection, self._blank(version) if self._migrations else None)
                    if not fault and version == len(self._migrations):
                        fault = _transaction(connection, "BEGIN", check)
            except Exception as error:
                if not self._may_be_damage(error):
                    raise
                fault = str(error)
            if fault:
                self.rebuild()
            return fault

    def rebuild(self) -> None:
        """Replaces the file that was last used, unless another process has done so."""
        with self._lock, self._failing_as_store():
            self.close()
            if self._inode != self._present_inode():
                return
            if not self._restore:
                self._set_aside()
            elif self._hurried and self.path.stat().st_size > _MAX_HURRIED_BYTES:
                raise StoreError(f"{self.path} is damaged. Run: skimfold doctor")
            else:
                import filelock

                with filelock.FileLock(f"{self.path}.lock", self._wait_seconds, mode=0o600):
                    if self._inode == self._present_inode():
                        self._replace(self._restore)

    def close(self) -> None:
        with self._lock:
            if self._connection:
                self._connection.close()
            self._connection = None

    @contextlib.contextmanager
    def _failing_as_store(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            self.close()
            raise store_failure(self.path, error) from error

    def _guarded(self, work: Callable[[sqlite3.Connection], T]) -> T:
        with self._lock, self._failing_as_store():
            try:
                return work(self._connect())
            except Exception as error:
                # Expiry may take an index that is in use.
                was_removed = isinstance(error, sqlite3.Error) and self._inode != self._present_inode()
                if not was_removed and _code(error) not in _DAMAGED:
                    # SQLite has no checksums, so a damaged name or value shows as any error at all. One that
                    # outlasts a rebuild is a bug.
                    if self._was_suspected or not self._may_be_damage(error):
                        raise
                    self._was_suspected = True
            self.rebuild()
            return work(self._connect())

    def _may_be_damage(self, error: Exception) -> bool:
        if _code(error) == sqlite3.SQLITE_READONLY:  # a byte of the header can say so
            return all(os.access(path, os.W_OK) for path in (self.path, self.path.parent))
        is_callers = isinstance(error, SkimError | OSError | UnicodeEncodeError | sqlite3.ProgrammingError)
        return not is_callers and _code(error) not in _NOT_THE_FILE

    def _open(self) -> sqlite3.Connection:
        return sqlite3.connect(self.path, timeout=self._wait_seconds, isolation_level=None, check_same_thread=False)

    def _connect(self) -> sqlite3.Connection:
        # Another process may have deleted or rebuilt the file, and writes to the old one would be lost.
        if self._connection and self._inode == self._present_inode():
            return self._connection
        self.close()
        private_folder(self.path.parent)
        with contextlib.suppress(FileExistsError):  # SQLite gives its side files the mode of this one
            os.close(os.open(self.path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        self._inode = self._present_inode()
        connection = self._open()
        try:
            _use_write_ahead_log(connection, self._wait_seconds)
            if self._checked_version(connection) != len(self._migrations):
                _transaction(connection, "BEGIN IMMEDIATE", self._migrate)
            _vacuum_if_due(connection)
        except BaseException:
            connection.close()
            raise
        self._connection = connection
        return connection

    def _checked_version(self, connection: sqlite3.Connection, *, mending: bool = False) -> int:
        version, latest = int(connection.execute("PRAGMA user_version").fetchone()[0]), len(self._migrations)
        if 0 <= version <= latest:
            return version

        # No tool needs a file that is kept, so a likely number is believed until `doctor` looks at it.
        is_doubted = mending or self._disposable or version > 0xFF
        known = (_schema_of(self._blank(number + 1)) for number in range(latest))
        if version < 0 or (is_doubted and _schema_of(connection) in known):
            raise sqlite3.DatabaseError(f"its format number, {version}, does not fit its tables")
        raise StoreError(f"{self.path} has format {version}, from a newer skimfold. Upgrade, or run `doctor`.")

    def _migrate(self, connection: sqlite3.Connection) -> None:
        _apply(connection, self._migrations[self._checked_version(connection) :])
        connection.execute(f"PRAGMA user_version = {len(self._migrations)}")

    def _blank(self, version: int) -> sqlite3.Connection:
        connection = sqlite3.connect(":memory:", isolation_level=None)
        _apply(connection, self._migrations[:version])
        return connection

    def _present_inode(self) -> int | None:
        try:
            return self.path.stat().st_ino
        except FileNotFoundError:
            return None

    def _replace(self, restore: Restore) -> None:
        """The new file is made apart, so that a kill loses nothing and no other process writes to half of it."""
        folder = Path(f"{self.path}.mending")
        shutil.rmtree(folder, ignore_errors=True)
        new = Database(folder / "new", self._migrations, disposable=True)
        try:
            with contextlib.closing(new), _rescued(self.path, folder, new._connect()) as rows:
                _transaction(new._connect(), "BEGIN", lambda connection: restore(connection, rows))
            self._set_aside()
            os.replace(new.path, self.path)
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def _set_aside(self) -> None:
        kept = f"{self.path}.damaged-{time.time_ns()}"
        for suffix in ("-wal", "-shm", ""):
            with contextlib.suppress(FileNotFoundError):
                if self._disposable:
                    os.unlink(f"{self.path}{suffix}")
                else:
                    os.rename(f"{self.path}{suffix}", f"{kept}{suffix}")


def copy_rows(connection: sqlite3.Connection, rows: Callable[[str], Iterator[Any]], *tables: str) -> None:
    """A `Restore` for tables that do not depend on each other."""
    for table in tables:
        for row in rows(table):
            connection.execute(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(row))})", row)


def _code(error: Exception) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def _apply(connection: sqlite3.Connection, migrations: Migrations) -> None:
    for steps in migrations:
        for step in steps:
            connection.execute(step) if isinstance(step, str) else step(connection)


def _vacuum_if_due(connection: sqlite3.Connection) -> None:
    """If another process is in the way or the disk is full, the next connection tries again."""
    if not connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'vacuum_due'").fetchall():
        return
    try:
        connection.execute("VACUUM")
        if not connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
            connection.execute("DROP TABLE IF EXISTS vacuum_due")
    except sqlite3.OperationalError as error:
        if _code(error) not in _NOT_THE_FILE:
            raise


def _use_write_ahead_log(connection: sqlite3.Connection, wait_seconds: float) -> None:
    deadline = time.monotonic() + wait_seconds
    while True:  # changing the journal mode does not wait for other processes as other statements do
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            if _code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    connection.execute("PRAGMA synchronous = NORMAL")


def _transaction(connection: sqlite3.Connection, begin: str, work: Callable[[sqlite3.Connection], T]) -> T:
    connection.execute(begin)
    with connection:
        return work(connection)


def _schema_of(connection: sqlite3.Connection) -> set[Any]:
    return set(connection.execute("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE name != 'vacuum_due'"))


def _fault_in(connection: sqlite3.Connection, blank: sqlite3.Connection | None) -> str:
    """What is wrong with a database, if anything. `blank` is an empty one of its format, where that is known."""
    (verdict,) = connection.execute(f"PRAGMA {'integrity' if blank else 'quick'}_check(1)").fetchone()
    if verdict != "ok":
        return " ".join(verdict.split())
    if not blank:
        return ""
    if _schema_of(connection) != _schema_of(blank):
        return "its schema has changed"
    for table, _ in _tables(blank):
        if not all(map(_type_check(blank, table), connection.execute(f"SELECT * FROM {table}"))):
            return f"a value in {table} has the wrong type"
    return ""


@contextlib.contextmanager
def _rescued(path: Path, scratch: Path, blank: sqlite3.Connection) -> Iterator[Callable[[str], Iterator[Any]]]:
    """Gives a reader of each table's sound rows. It works on a copy, with the header and schema of `blank`."""
    copy = scratch / "old"
    for suffix in ("", "-wal"):
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(f"{path}{suffix}", f"{copy}{suffix}")
    with contextlib.suppress(FileNotFoundError), open(copy, "r+b") as file:
        for offset, field in _HEADER.items():
            file.seek(offset)
            file.write(field)
    with contextlib.suppress(*_UNREADABLE), _opened(copy) as connection:
        _rewrite_schema(connection, blank)
    with _opened(copy) as connection:
        yield lambda table: filter(_type_check(blank, table), _rows(connection, table))


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[sqlite3.Connection]:
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as connection:
        connection.text_factory = lambda data: data.decode(errors="replace")
        connection.execute("PRAGMA writable_schema = ON")  # which also overlooks the parts that do not parse
        yield connection


def _tables(blank: sqlite3.Connection) -> list[tuple[str, str]]:
    return blank.execute("SELECT name, sql FROM sqlite_master WHERE type = 'table' AND name != 'vacuum_due'").fetchall()


def _rewrite_schema(connection: sqlite3.Connection, blank: sqlite3.Connection) -> None:
    """A table's entry has its name twice, so one damaged byte cannot hide which page it starts on."""
    sql = "SELECT rootpage FROM sqlite_master WHERE name = ?1 OR (tbl_name = ?1 AND type = 'table')"
    found = [(name, *page, text) for name, text in _tables(blank) for page in connection.execute(sql, (name,))]
    connection.execute("BEGIN")
    connection.execute("DELETE FROM sqlite_master")
    connection.executemany("INSERT INTO sqlite_master VALUES ('table', ?1, ?1, ?2, ?3)", found)
    connection.execute("COMMIT")


def _type_check(blank: sqlite3.Connection, table: str) -> Callable[[Any], bool]:
    columns = blank.execute('SELECT type, "notnull" OR pk FROM pragma_table_info(?)', (table,))
    types = [_TYPES.get(name, object) if required else _TYPES.get(name, object) | None for name, required in columns]
    return lambda row: len(row) == len(types) and all(map(isinstance, row, types))


def _rows(connection: sqlite3.Connection, table: str) -> Iterator[Any]:
    """In order of row id. After a page that cannot be read, it goes on at ever greater distances."""
    start, step = 0, 1
    for _ in range(_MAX_FAILURES):
        try:
            for number, *row in connection.execute(f"SELECT rowid, * FROM {table} WHERE rowid >= ?", (start,)):
                start, step = start + 1 if abs(number - start) > 1 << 32 else max(start, number) + 1, 1
                yield row
            return
        except _UNREADABLE as error:
            if "rowid" in str(error):  # a table without one can only be read from its start
                with contextlib.suppress(*_UNREADABLE):
                    yield from connection.execute(f"SELECT * FROM {table}")
                return
            start, step = start + step, min(step + 1 + step // 8, 1 << 32)
