"""Finds the damage in a SQLite file, and reads the rows that it spared."""

import contextlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

# The header's fields that are the same in all our files: the magic text, the page size and the file format; then no
# page count, so that the file's size is used, and no free list; the schema format; no auto-vacuum, and UTF-8.
_HEADER = {0: b"SQLite format 3\0\x10\0\2\2\0\x40\x20\x20", 28: bytes(12), 44: b"\0\0\0\4", 52: bytes(7) + b"\1"}
_TYPES = {"TEXT": str, "INTEGER": int, "REAL": float, "BLOB": bytes}
_UNREADABLE = (sqlite3.Error, UnicodeDecodeError, MemoryError)  # SQLite's message may quote the damaged bytes
_MAX_FAILURES = 1000


def schema_of(connection: sqlite3.Connection) -> set[Any]:
    return set(connection.execute("SELECT type, name, tbl_name, sql FROM sqlite_master WHERE name != 'vacuum_due'"))


def fault_in(connection: sqlite3.Connection, blank: sqlite3.Connection | None) -> str:
    """What is wrong with a database, if anything. `blank` is an empty one of its format, where that is known."""
    (verdict,) = connection.execute(f"PRAGMA {'integrity' if blank else 'quick'}_check(1)").fetchone()
    if verdict != "ok":
        return " ".join(verdict.split())
    if not blank:
        return ""
    if schema_of(connection) != schema_of(blank):
        return "its schema has changed"
    for table, _ in _tables(blank):
        if not all(map(_type_check(blank, table), connection.execute(f"SELECT * FROM {table}"))):
            return f"a value in {table} has the wrong type"
    return ""


@contextlib.contextmanager
def rescued(path: Path, scratch: Path, blank: sqlite3.Connection) -> Iterator[Callable[[str], Iterator[Any]]]:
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
