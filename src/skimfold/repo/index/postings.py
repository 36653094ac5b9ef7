"""How terms are kept in SQLite's full-text index.

FTS5's own ranking would count every file that was ever indexed, other branches and denied files included. So it
serves only as an inverted index: a file has one token for each of its terms, with the count as a suffix.
"""

import json
import sqlite3
import zlib
from collections.abc import Mapping

BODY, NAMES, DEFINES, PATH = "b", "n", "d", "p"  # the first letter of a token says where the term stood

Postings = list[tuple[int, list[int]]]  # each count, with the ids of the rows that have the term so often

# Scores level off as counts grow, so three leading bits are enough, and make for fewer distinct tokens.
_MAX_COUNT = 255
_COUNT_SUFFIXES = [f".{count >> (cut := max(0, count.bit_length() - 3)) << cut}" for count in range(_MAX_COUNT + 1)]


def table_statements(table: str) -> list[str]:
    options = """content='', columnsize=0, detail=none, tokenize="ascii tokenchars '.'" """
    return [
        f"CREATE VIRTUAL TABLE {table} USING fts5(tokens, {options})",
        f"CREATE VIRTUAL TABLE {table}_list USING fts5vocab({table}, instance)",
    ]


def exactly(name: str) -> str:
    """A name as a term that keeps its letter case and punctuation."""
    return name.encode("utf-8", "replace").hex()


def as_tokens(fields: Mapping[str, Mapping[str, int]]) -> str:
    return " ".join(
        [
            f"{field}{term}{_COUNT_SUFFIXES[count if count < _MAX_COUNT else _MAX_COUNT]}"
            for field, counts in fields.items()
            for term, count in counts.items()
        ]
    )


def pack(fields: Mapping[str, Mapping[str, int]]) -> bytes:
    """FTS5 needs a row's tokens again to remove it, so they are kept."""
    return zlib.compress(as_tokens(fields).encode(), 1)


def unpack(packed: bytes) -> str:
    return zlib.decompress(packed).decode() if packed else ""


def add(connection: sqlite3.Connection, table: str, rows: list[tuple[int, str]]) -> None:
    connection.executemany(f"INSERT INTO {table} (rowid, tokens) VALUES (?, ?)", rows)


def remove(connection: sqlite3.Connection, table: str, rows: list[tuple[int, str]]) -> None:
    connection.executemany(f"INSERT INTO {table} ({table}, rowid, tokens) VALUES ('delete', ?, ?)", rows)


def look_up(connection: sqlite3.Connection, table: str, field: str, term: str) -> Postings:
    sql = f"SELECT term, json_group_array(doc) FROM {table}_list WHERE term >= ? AND term <= ? GROUP BY term"
    rows = connection.execute(sql, (f"{field}{term}.", f"{field}{term}.:"))  # a colon sorts after the digits
    return [(int(token.rpartition(".")[2]), json.loads(ids)) for token, ids in rows]


def terms_of(connection: sqlite3.Connection, table: str, field: str) -> list[tuple[str, int]]:
    """Every term of a field, with each row that has it."""
    rows = connection.execute(f"SELECT term, doc FROM {table}_list WHERE term > ? AND term < ?", (field, f"{field}~"))
    return [(token[1:].rpartition(".")[0], row) for token, row in rows]
