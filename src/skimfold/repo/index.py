"""The index's database, and a consistent view of it that is limited to the files that the caller may see."""

import contextlib
import copy
import functools
import hashlib
import itertools
import json
import os
import re
import sqlite3
import struct
import time
import zlib
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, get_args

import skimfold
from skimfold.core.decoding import detect_file
from skimfold.core.outline import Outline
from skimfold.core.roles import Role
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.repo import extract
from skimfold.repo.extract import (
    MAX_CODE_BYTES,
    Facts,
    Kind,
    content_key,
    is_parsed_early,
    read_limited,
    unpack_outline,
)
from skimfold.repo.imports import Paths
from skimfold.repo.walk import checkout_of
from skimfold.store.database import Database
from skimfold.store.expiry import DAY_SECONDS

_TERM_TABLES = ("content_terms", "path_terms")
_FTS_OPTIONS = """content='', columnsize=0, detail=none, tokenize="ascii tokenchars '.'" """
_KEPT_SECONDS = 7 * DAY_SECONDS  # how long another branch's contents, or a folder that nobody asks about, stay
_MIGRATIONS = [  # one step will do, since a change to this file gives the database a new name
    [
        "CREATE TABLE folders (id INTEGER PRIMARY KEY, path BLOB UNIQUE, used REAL, edition)",
        "CREATE TABLE contents (id INTEGER PRIMARY KEY, key BLOB UNIQUE, kind, terms, name_terms, used)",
        "CREATE TABLE details (id INTEGER PRIMARY KEY, imports, outline, postings)",  # apart, so that scans stay quick
        "CREATE TABLE files (id INTEGER PRIMARY KEY, folder, path BLOB, content, record, UNIQUE (folder, path))",
        *(f"CREATE VIRTUAL TABLE {table} USING fts5(tokens, {_FTS_OPTIONS})" for table in _TERM_TABLES),
        *(f"CREATE VIRTUAL TABLE {table}_list USING fts5vocab({table}, instance)" for table in _TERM_TABLES),
    ]
]


# All that a call needs of every file is packed in its row, as hex, so that SQLite can join the rows into one value.
_RECORD, _SMALL_FIELDS = struct.Struct("q6i"), ("id", "content", "role", "kind", "terms", "name_terms")
ROLES: tuple[Role, ...] = get_args(Role)


class File(NamedTuple):
    role: Role
    kind: Kind
    content: int
    terms: int


class Files(Mapping[str, File]):
    """Sorted paths and a column for each field. On a large tree, a dict of objects takes as long as the listing."""

    def __init__(self, paths: list[str], records: bytes) -> None:
        self.paths, self._records = paths, records
        wide, narrow = (memoryview(records).cast(code) for code in ("q", "i"))
        self.columns = {"stamp": wide[::4]} | {name: narrow[at::8] for at, name in enumerate(_SMALL_FIELDS, 2)}

    def row_of(self, path: str) -> int | None:
        row = bisect_left(self.paths, path)
        return row if row < len(self.paths) and self.paths[row] == path else None

    def __getitem__(self, path: str) -> File:
        if (row := self.row_of(path)) is None:
            raise KeyError(path)
        _, _, content, role, kind, terms, _ = _RECORD.unpack_from(self._records, row * _RECORD.size)
        return File(ROLES[role], kind, content, terms)

    def __contains__(self, path: object) -> bool:
        return isinstance(path, str) and self.row_of(path) is not None

    def __iter__(self) -> Iterator[str]:
        return iter(self.paths)

    def __len__(self) -> int:
        return len(self.paths)

    def only(self, flags: bytes) -> "Files":
        """The rows whose byte is 1."""
        if 0 not in flags:
            return self
        size, runs = _RECORD.size, re.finditer(b"\1+", flags)
        records = b"".join(self._records[run.start() * size : run.end() * size] for run in runs)
        return Files(list(itertools.compress(self.paths, flags)), records)


class FileEntry(NamedTuple):
    """A path, with the stamp and content key that it had when it was read."""

    path: str
    role: Role
    stamp: int
    key: bytes


_NO_FILES = Files([], b"")
_loaded = (None, _NO_FILES)


def open_database(indexes: Path, folder: Path) -> Database:
    """All folders of one checkout share a file, and so its contents."""
    checkout = checkout_of(folder) or folder
    name = hashlib.sha256(os.fsencode(checkout) + _extraction_version()).hexdigest()[:24]
    return Database(indexes / f"repo-{name}.db", _MIGRATIONS, disposable=True)


@functools.cache
def _extraction_version() -> bytes:
    """Changes with the code that decides what is extracted. An index made by other code expires unused."""
    package = Path(skimfold.__file__).parent
    globs = ("readers/code/**/*.py", "readers/code/**/*.scm", "repo/extract.py", "repo/index.py", "repo/imports.py")
    sources = [path for glob in (*globs, "core/roles.py", "core/terms.py") for path in package.glob(glob)]
    return hashlib.sha256(skimfold.__version__.encode() + b"".join(map(Path.read_bytes, sorted(sources)))).digest()


def load_files(connection: sqlite3.Connection, folder: Path) -> Files:
    """The last answer is kept, since loading is a large part of a call and most calls find nothing changed."""
    global _loaded
    found = connection.execute("SELECT id, edition FROM folders WHERE path = ?", (os.fsencode(folder),)).fetchone()
    if not found:
        return _NO_FILES
    edition, files = _loaded
    if edition != found[1]:
        rows = "SELECT path, record FROM files WHERE folder = ? ORDER BY path"
        sql = f"SELECT CAST(group_concat(path, '//') AS BLOB), group_concat(record, '') FROM ({rows})"
        paths, records = connection.execute(sql, found[:1]).fetchone()  # no path holds `//`
        files = Files(_decoded(paths).split("//"), bytes.fromhex(records)) if paths else _NO_FILES
        if len(files) != len(files.columns["stamp"]):
            raise ValueError("a row of the index is damaged")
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
            tokens.append((added.lastrowid, _unpacked(facts.postings)))
    connection.executemany("INSERT INTO content_terms (rowid, tokens) VALUES (?, ?)", tokens)
    folder_id = _mark_changed(connection, folder)
    tokens = [row for entry in entries if (row := _save_file(connection, folder_id, entry))]
    connection.executemany("INSERT INTO path_terms (rowid, tokens) VALUES (?, ?)", tokens)


def _save_file(connection: sqlite3.Connection, folder_id: int, entry: FileEntry) -> tuple[int, str] | None:
    """Returns the id and path tokens of a new path, and None for a known one."""
    sql = "SELECT id, kind, terms, name_terms FROM contents WHERE key = ?"
    if not (found := connection.execute(sql, (entry.key,)).fetchone()):
        return None
    (content, *facts), place = found, (folder_id, _encoded(entry.path))
    if old := connection.execute("SELECT id, content FROM files WHERE folder = ? AND path = ?", place).fetchone():
        connection.execute("UPDATE contents SET used = ? WHERE id = ?", (time.time(), old[1]))
    (file,) = old[:1] if old else connection.execute("SELECT coalesce(max(id), 0) + 1 FROM files").fetchone()
    record = _RECORD.pack(entry.stamp, file, content, ROLES.index(entry.role), *facts).hex()
    connection.execute("REPLACE INTO files VALUES (?, ?, ?, ?, ?)", (file, *place, content, record))
    return None if old else (file, _path_tokens(entry.path))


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
        _remove_terms(connection, "content_terms", [(content, _unpacked(packed))])
        connection.execute("DELETE FROM details WHERE id = ?", (content,))
        connection.execute("DELETE FROM contents WHERE id = ?", (content,))


def _remove_files(connection: sqlite3.Connection, rows: list[tuple[int, bytes, int]]) -> None:
    rows.sort()  # FTS5 writes a segment whenever ids step back
    _remove_terms(connection, "path_terms", [(file, _path_tokens(_decoded(path))) for file, path, _ in rows])
    connection.executemany("UPDATE contents SET used = ? WHERE id = ?", [(time.time(), row[2]) for row in rows])
    connection.executemany("DELETE FROM files WHERE id = ?", [row[:1] for row in rows])


def _remove_terms(connection: sqlite3.Connection, table: str, rows: list[tuple[int, str]]) -> None:
    connection.executemany(f"INSERT INTO {table} ({table}, rowid, tokens) VALUES ('delete', ?, ?)", rows)


def _unpacked(postings: bytes) -> str:
    return zlib.decompress(postings).decode() if postings else ""


def _mark_changed(connection: sqlite3.Connection, folder: Path) -> int:
    """Invalidates every process's cached file list of the folder, and returns the folder's id."""
    sql = "INSERT INTO folders VALUES (NULL, ?, ?, random()) ON CONFLICT (path) DO UPDATE SET edition = random()"
    connection.execute(sql, (os.fsencode(folder), time.time()))
    return int(connection.execute("SELECT id FROM folders WHERE path = ?", (os.fsencode(folder),)).fetchone()[0])


def _path_tokens(path: str) -> str:
    return extract.as_tokens({extract.PATH: Counter(terms_in(os.path.splitext(path)[0]))})


def _encoded(path: str) -> bytes:
    """A file's name need not be valid text."""
    return path.encode("utf-8", "surrogatepass")


def _decoded(path: bytes) -> str:
    return path.decode("utf-8", "surrogatepass")


class Index:
    """Every answer comes from `files` alone, so other rows of the database never reach a reply or a score."""

    def __init__(self, folder: Path, files: Files) -> None:
        self.folder = folder
        self.unreadable: dict[str, str] = {}
        self.secrets: set[str] = set()
        self._connection: sqlite3.Connection
        kinds = files.columns["kind"].tolist()
        self.unparsed = list(itertools.compress(files, map(int(Kind.UNPARSED).__eq__, kinds)))
        self.too_large = list(itertools.compress(files, map(int(Kind.TOO_LARGE).__eq__, kinds)))
        self.files = files.only(bytes(map(int(Kind.TOO_LARGE).__gt__, kinds)))  # those that are text
        self.paths = Paths(folder, self.files)

    def for_call(self, connection: sqlite3.Connection, unreadable: dict[str, str], secrets: set[str]) -> "Index":
        """Shares what has been derived from the files, since most calls find them unchanged."""
        index = copy.copy(self)
        index._connection, index.unreadable, index.secrets = connection, unreadable, secrets
        return index

    @cached_property
    def _by_content(self) -> dict[int, int]:
        return dict(zip(self.files.columns["content"], itertools.count()))

    @cached_property
    def _copies(self) -> dict[int, list[int]]:
        """The other rows of duplicated contents. Kept apart because a list for every file is slow to build."""
        copies = defaultdict(list)
        for row, content in enumerate(self.files.columns["content"]) if len(self._by_content) < len(self.files) else ():
            if self._by_content[content] != row:
                copies[content].append(row)
        return copies

    @cached_property
    def _by_id(self) -> dict[int, int]:
        return dict(zip(self.files.columns["id"], itertools.count()))

    def postings(self, field: str, term: str) -> Iterator[tuple[int, list[int]]]:
        """Each count that a term has in a field, such as `extract.BODY`, with the rows of those files."""
        table = "path_terms" if field == extract.PATH else "content_terms"
        sql = f"SELECT term, json_group_array(doc) FROM {table}_list WHERE term >= ? AND term <= ? GROUP BY term"
        for token, docs in self._connection.execute(sql, (f"{field}{term}.", f"{field}{term}.:")):  # `:` follows `9`
            ids = json.loads(docs)
            rows = [self._by_id[id] for id in ids if id in self._by_id] if field == extract.PATH else self._rows_of(ids)
            yield int(token.rpartition(".")[2]), rows

    def counts(self, field: str, term: str) -> dict[str, int]:
        """How often each file has a term in a field."""
        return {self.files.paths[row]: count for count, rows in self.postings(field, term) for row in rows}

    def is_common(self, term: str, files: int) -> bool:
        """Whether more than so many different files hold a term. It reads no more than it must."""
        if len(self.files) <= files:
            return False
        sql = "SELECT doc FROM content_terms_list WHERE term >= ? AND term <= ?"
        bounds = f"{extract.BODY}{term}.", f"{extract.BODY}{term}.:"
        with contextlib.closing(self._connection.execute(sql, bounds)) as rows:
            holders = filter(self._by_content.__contains__, itertools.chain.from_iterable(rows))
            return next(itertools.islice(holders, files, None), None) is not None

    def defined_names(self) -> set[str]:
        """Each name that a parsed file defines, alone and after its parent's."""
        sql = "SELECT term, doc FROM content_terms_list WHERE term > ? AND term < ?"
        rows = self._connection.execute(sql, (extract.DEFINES, f"{extract.DEFINES}~"))
        return {bytes.fromhex(token[1:].rpartition(".")[0]).decode() for token, row in rows if row in self._by_content}

    def _rows_of(self, contents: list[int]) -> list[int]:
        copies = [row for content in filter(self._copies.__contains__, contents) for row in self._copies[content]]
        return [*map(self._by_content.__getitem__, filter(self._by_content.__contains__, contents)), *copies]

    def read(self, path: str) -> Text:
        """Empty if the file can no longer be read."""
        try:
            data = read_limited(self.folder, path).data
        except OSError:
            data = b""
        return Text.of(data, detect_file(data))

    def outline(self, path: str, text: Text) -> Outline | None:
        """None for a file that is not parsed early, or that has changed in the moment since it was indexed."""
        if not is_parsed_early(self.files[path].role) or text.size > MAX_CODE_BYTES:
            return None
        sql = "SELECT outline FROM contents JOIN details USING (id) WHERE key = ?"
        known = self._connection.execute(sql, (content_key(path, text.read_bytes(0, text.size), True),)).fetchone()
        return unpack_outline(known[0]) if known else None

    def imports(self) -> dict[str, list[str]]:
        """What each file's import statements name."""
        rows = self._connection.execute("SELECT id, imports FROM details WHERE imports != ''")
        return {self.files.paths[row]: names.split("\n") for content, names in rows for row in self._rows_of([content])}

    def imports_of(self, path: str) -> list[str]:
        sql = "SELECT imports FROM details WHERE id = ?"
        return str(self._connection.execute(sql, (self.files[path].content,)).fetchone()[0]).splitlines()
