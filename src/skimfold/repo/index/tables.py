"""The index's database: contents keyed by hash, and the files of each indexed folder."""

import functools
import hashlib
import os
import sqlite3
import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import skimfold
from skimfold.core.roles import Role
from skimfold.core.terms import terms_in
from skimfold.repo.ignores import checkout_of
from skimfold.repo.index import postings
from skimfold.repo.index.extract import Facts, Kind
from skimfold.store.database import Database
from skimfold.store.expiry import DAY_SECONDS

CONTENT_TERMS, PATH_TERMS = "content_terms", "path_terms"
_KEPT_SECONDS = 7 * DAY_SECONDS  # how long another branch's contents, or a folder that nobody asks about, stay
_MIGRATIONS = [
    [
        "CREATE TABLE folders (id INTEGER PRIMARY KEY, path BLOB UNIQUE, used REAL, edition)",
        "CREATE TABLE contents (id INTEGER PRIMARY KEY, key BLOB UNIQUE, kind, terms, name_terms, used)",
        "CREATE TABLE details (id INTEGER PRIMARY KEY, imports, outline, postings)",  # apart, so that scans stay quick
        "CREATE TABLE files (id INTEGER PRIMARY KEY, folder, path BLOB, role, stamp, content, UNIQUE (folder, path))",
        *postings.table_statements(CONTENT_TERMS),
        *postings.table_statements(PATH_TERMS),
    ]
]


class File(NamedTuple):
    id: int
    role: Role
    stamp: int
    content: int
    kind: Kind
    terms: int
    name_terms: int


class FileEntry(NamedTuple):
    """A path, with the stamp and content key that it had when it was read."""

    path: str
    role: Role
    stamp: int
    key: bytes


_loaded: tuple[int | None, Mapping[str, File]] = (None, {})


def open_database(indexes: Path, folder: Path) -> Database:
    """All folders of one checkout share a file, and so its contents."""
    checkout = checkout_of(folder) or folder
    name = hashlib.sha256(os.fsencode(checkout) + _extraction_version()).hexdigest()[:24]
    return Database(indexes / f"repo-{name}.db", _MIGRATIONS, disposable=True)


@functools.cache
def _extraction_version() -> bytes:
    """Changes with the code that decides what is extracted. An index made by other code expires unused."""
    package = Path(skimfold.__file__).parent
    globs = ("readers/code/**/*.py", "readers/code/**/*.scm", "repo/index/*.py", "repo/imports/statements.py")
    sources = [path for glob in (*globs, "core/roles.py", "core/terms.py") for path in package.glob(glob)]
    return hashlib.sha256(skimfold.__version__.encode() + b"".join(map(Path.read_bytes, sorted(sources)))).digest()


def load_files(connection: sqlite3.Connection, folder: Path) -> Mapping[str, File]:
    """The last answer is kept, since loading is a large part of a call and most calls find nothing changed."""
    global _loaded
    found = connection.execute("SELECT id, edition FROM folders WHERE path = ?", (os.fsencode(folder),)).fetchone()
    if not found:
        return {}
    edition, files = _loaded
    if edition != found[1]:
        sql = """
            SELECT path, files.id, role, stamp, content, kind, terms, name_terms
            FROM files JOIN contents ON contents.id = content WHERE folder = ?
        """
        files = {_decoded(path): File._make(row) for path, *row in connection.execute(sql, found[:1])}
        _loaded = found[1], files
    return files


def known_keys(connection: sqlite3.Connection, keys: Sequence[bytes]) -> set[bytes]:
    sql = f"SELECT key FROM contents WHERE key IN ({','.join('?' * len(keys))})"
    return {key for (key,) in connection.execute(sql, keys)}


def save(
    connection: sqlite3.Connection, folder: Path, entries: Iterable[FileEntry], new: Mapping[bytes, Facts]
) -> None:
    """Another process may have saved the same just now, or the database may be a new one that lacks a content."""
    now, tokens = time.time(), []
    for key, facts in new.items():
        sql = "INSERT OR IGNORE INTO contents VALUES (NULL, ?, ?, ?, ?, ?)"
        added = connection.execute(sql, (key, int(facts.kind), facts.terms, facts.name_terms, now))
        if added.rowcount and added.lastrowid:
            sql = "INSERT INTO details VALUES (?, ?, ?, ?)"
            connection.execute(sql, (added.lastrowid, facts.imports, facts.outline, facts.postings))
            tokens.append((added.lastrowid, postings.unpack(facts.postings)))
    postings.add(connection, CONTENT_TERMS, tokens)
    folder_id = _mark_changed(connection, folder)
    postings.add(
        connection, PATH_TERMS, [row for entry in entries if (row := _save_file(connection, folder_id, entry))]
    )


def _save_file(connection: sqlite3.Connection, folder_id: int, entry: FileEntry) -> tuple[int, str] | None:
    """Returns the id and path tokens of a new path, and None for a known one."""
    content = connection.execute("SELECT id FROM contents WHERE key = ?", (entry.key,)).fetchone()
    if not content:
        return None
    path = _encoded(entry.path)
    if old := connection.execute(
        "SELECT id, content FROM files WHERE folder = ? AND path = ?", (folder_id, path)
    ).fetchone():
        connection.execute("UPDATE contents SET used = ? WHERE id = ?", (time.time(), old[1]))
        connection.execute("UPDATE files SET stamp = ?, content = ? WHERE id = ?", (entry.stamp, content[0], old[0]))
        return None
    values = (folder_id, path, entry.role, entry.stamp, content[0])
    added = connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?)", values)
    return added.lastrowid or 0, _path_tokens(entry.path)


def forget(connection: sqlite3.Connection, folder: Path, paths: Iterable[str]) -> None:
    folder_id = _mark_changed(connection, folder)
    sql = "SELECT id, path, content FROM files WHERE folder = ? AND path = ?"
    _remove_files(connection, [row for path in paths for row in connection.execute(sql, (folder_id, _encoded(path)))])


def is_pruning_due(connection: sqlite3.Connection, folder: Path) -> bool:
    sql = "SELECT 1 FROM folders WHERE path = ? AND used < ?"
    return bool(connection.execute(sql, (os.fsencode(folder), time.time() - DAY_SECONDS)).fetchone())


def prune(connection: sqlite3.Connection, folder: Path) -> None:
    """Removes what has been out of use for long. An index in daily use never expires as a whole."""
    oldest = time.time() - _KEPT_SECONDS
    connection.execute("UPDATE folders SET used = ? WHERE path = ?", (time.time(), os.fsencode(folder)))
    connection.execute("DELETE FROM folders WHERE used < ?", (oldest,))
    sql = "SELECT id, path, content FROM files WHERE folder NOT IN (SELECT id FROM folders)"
    _remove_files(connection, connection.execute(sql).fetchall())
    unused = "SELECT id FROM contents WHERE used < ? AND id NOT IN (SELECT content FROM files)"
    for (content,) in connection.execute(unused, (oldest,)).fetchall():
        (packed,) = connection.execute("SELECT postings FROM details WHERE id = ?", (content,)).fetchone()
        postings.remove(connection, CONTENT_TERMS, [(content, postings.unpack(packed))])
        connection.execute("DELETE FROM details WHERE id = ?", (content,))
        connection.execute("DELETE FROM contents WHERE id = ?", (content,))


def _remove_files(connection: sqlite3.Connection, rows: list[tuple[int, bytes, int]]) -> None:
    rows.sort()  # FTS5 writes a segment whenever ids step back
    postings.remove(connection, PATH_TERMS, [(file, _path_tokens(_decoded(path))) for file, path, _ in rows])
    connection.executemany("UPDATE contents SET used = ? WHERE id = ?", [(time.time(), row[2]) for row in rows])
    connection.executemany("DELETE FROM files WHERE id = ?", [row[:1] for row in rows])


def _mark_changed(connection: sqlite3.Connection, folder: Path) -> int:
    """Invalidates every process's cached file list of the folder, and returns the folder's id."""
    sql = "INSERT INTO folders VALUES (NULL, ?, ?, random()) ON CONFLICT (path) DO UPDATE SET edition = random()"
    connection.execute(sql, (os.fsencode(folder), time.time()))
    return int(connection.execute("SELECT id FROM folders WHERE path = ?", (os.fsencode(folder),)).fetchone()[0])


def _path_tokens(path: str) -> str:
    return postings.as_tokens({postings.PATH: Counter(terms_in(os.path.splitext(path)[0]))})


def _encoded(path: str) -> bytes:
    """A file's name need not be valid text."""
    return path.encode("utf-8", "surrogatepass")


def _decoded(path: bytes) -> str:
    return path.decode("utf-8", "surrogatepass")
