"""The record of every call: what it cost, and what the plain route would have cost. Never file contents."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Sequence
from typing import NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import StoreError, shorten
from skimfold.store.database import Database
from skimfold.store.home import Home

_MAX_FIELD_CHARS = 300

MIGRATIONS = [
    [
        """CREATE TABLE calls (
            id INTEGER PRIMARY KEY, time REAL NOT NULL, session TEXT NOT NULL, label TEXT NOT NULL,
            tool TEXT NOT NULL, origin TEXT NOT NULL, handle TEXT NOT NULL, asked TEXT NOT NULL,
            source_tokens INTEGER NOT NULL, tokens_in INTEGER NOT NULL, tokens_out INTEGER NOT NULL,
            latency_ms REAL NOT NULL, outcome TEXT NOT NULL, estimated INTEGER NOT NULL
        )""",
        """CREATE TABLE credits (
            session TEXT NOT NULL, source TEXT NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL,
            tokens INTEGER NOT NULL
        )""",
        "CREATE INDEX credits_by_source ON credits (session, source)",
    ]
]


class Claim(NamedTuple):
    """Lines that the plain route would have put in context."""

    source: str
    first: int
    last: int
    tokens: int
    max_tokens: int  # the most that a client would have shown of this source


class Entry(NamedTuple):
    tool: str
    origin: str
    handle: str
    asked: str  # the range or anchors
    source_tokens: int
    tokens_out: int
    latency_ms: float
    outcome: str  # "whole", "view" (something was folded), "error" or "other"
    estimated: bool  # counted from bytes, because the reply was too short to need the token table


class Ledger:
    def __init__(self, home: Home, session: str) -> None:
        self._database = Database(home.ledger, MIGRATIONS, disposable=False)
        self._session = session

    def record(self, entry: Entry, claims: Sequence[Claim] = ()) -> None:
        """A ledger that cannot be written does not fail the call."""
        row = {"time": time.time(), "session": self._session, "label": os.environ.get("SKIM_SESSION_LABEL", "")}
        row |= {**entry._asdict(), "tokens_in": 0}
        row = {name: _bounded(value) if isinstance(value, str) else value for name, value in row.items()}

        def insert(connection: sqlite3.Connection) -> None:
            row["tokens_in"] = sum(self._credit(connection, claim) for claim in claims)
            connection.execute(f"INSERT INTO calls ({', '.join(row)}) VALUES (:{', :'.join(row)})", row)

        with contextlib.suppress(StoreError):
            self._database.write(insert)
        if log_file := os.environ.get("SKIM_LOG_FILE"):
            with contextlib.suppress(OSError), open(log_file, "ab", buffering=0, opener=_open_private) as file:
                file.write(json.dumps(row).encode() + b"\n")

    def close(self) -> None:
        self._database.close()

    def _credit(self, connection: sqlite3.Connection, claim: Claim) -> int:
        """The tokens of the lines that this session has not been credited with yet."""
        key = (_bounded(self._session), printable(claim.source))
        sql = "SELECT first, last, tokens FROM credits WHERE session = ? AND source = ? ORDER BY first"
        earlier = connection.execute(sql, key).fetchall()
        new_lines, line = 0, claim.first
        for first, last, _ in [*earlier, (claim.last + 1, claim.last, 0)]:
            new_lines += max(0, min(first, claim.last + 1) - line)
            line = max(line, last + 1)
        if not new_lines:
            return 0
        room = max(0, claim.max_tokens - sum(int(tokens) for *_, tokens in earlier))
        tokens = min(room, claim.tokens * new_lines // (claim.last - claim.first + 1))
        connection.execute("INSERT INTO credits VALUES (?, ?, ?, ?, ?)", (*key, claim.first, claim.last, tokens))
        return tokens


def _bounded(text: str) -> str:
    return printable(shorten(text, _MAX_FIELD_CHARS))


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
