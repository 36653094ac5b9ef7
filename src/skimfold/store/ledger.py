"""The record of every call: what it cost, and what the client's own tool would have cost. Never file contents."""

import contextlib
import json
import os
import sqlite3
import time
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import StoreError
from skimfold.core.masking import mask_command, mask_keys
from skimfold.core.wording import shorten
from skimfold.store.credits import Claim, credit
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.store.ledger_schema import LISTING_TOOL, MIGRATIONS, ROLLUPS, SCHEMAS_TOOL

_LOG_FORMAT_VERSION = 1
_MAX_FIELD_CHARS, _MAX_MASKED_CHARS = 300, 2000

Outcome = Literal["whole", "view", "error", "other"]  # "view": something was folded


class Entry(NamedTuple):
    tool: str
    origin: str
    handle: str
    asked: str  # the range or anchors
    source_tokens: int
    tokens_out: int
    latency_ms: float
    outcome: Outcome
    estimated: bool  # counted from characters, because the reply was too short to need the token table
    tokens_in: int | None = None  # where it is known exactly; otherwise it follows from the claims
    trimmed: Mapping[str, int] = {}  # the tokens saved by each kind of trimming


class Ledger:
    """One session's writer. Set `client` once the agent client's name is known."""

    def __init__(self, home: Home, session: str, folder: str = "") -> None:
        self._database = open_ledger(home)
        self.session, self.folder = _bounded(session), folder
        self.client = ""

    def record(self, entry: Entry, claims: Sequence[Claim] = ()) -> None:
        """A ledger that cannot be written does not fail the call."""
        label = os.environ.get("SKIM_SESSION_LABEL", "").strip()
        row = {"time": time.time(), "session": self.session, "label": label, "client": self.client}
        row |= {**entry._asdict(), "tokens_in": entry.tokens_in or 0, "folder": self.folder}
        # The ledger never expires, and an origin may be a whole command line.
        row |= {"origin": mask_command(entry.origin), "asked": mask_keys(entry.asked[:_MAX_MASKED_CHARS])}
        row = {name: _bounded(value) if isinstance(value, str) else value for name, value in row.items()}

        def insert(connection: sqlite3.Connection) -> None:
            if entry.tokens_in is None and entry.tool != SCHEMAS_TOOL:
                row["tokens_in"] = credit(connection, self.session, claims)
            values = row | {"trimmed": json.dumps(entry.trimmed)}
            connection.execute(f"INSERT INTO calls ({', '.join(row)}) VALUES (:{', :'.join(row)})", values)

        with contextlib.suppress(StoreError):
            self._database.write(insert)
        if log_file := os.environ.get("SKIM_LOG_FILE"):
            _append_line(os.path.expanduser(log_file), {"version": _LOG_FORMAT_VERSION, **row})

    def close(self) -> None:
        self._database.close()


def open_ledger(home: Home) -> Database:
    return Database(home.ledger, MIGRATIONS, disposable=False)


def archive(ledger: Database) -> int:
    """Starts the sums again from zero, and gives the number of calls set aside. Every call stays in the file.

    Credits are dropped too, or a file that was opened before would look like a pure loss when it is opened again.
    """

    def write(connection: sqlite3.Connection) -> int:
        sums = connection.execute("SELECT sum(calls), sum(tokens_in), sum(tokens_out) FROM tools").fetchone()
        if sums[0] is None:
            return 0
        connection.execute("INSERT INTO archives SELECT NULL, ?, max(id), ?, ?, ? FROM calls", (time.time(), *sums))
        for table in (*ROLLUPS, "credits"):
            connection.execute(f"DELETE FROM {table}")
        return int(sums[0])

    return ledger.write(write)


def last_used_by_client(home: Home) -> dict[str, float]:
    """The Unix time of each client's latest entry, archived ones included. Raises `StoreError`."""
    if not home.ledger.exists():
        return {}
    with contextlib.closing(open_ledger(home)) as ledger:
        return dict(ledger.query("SELECT client, last_used FROM clients"))


def last_call_time(home: Home, clients: Sequence[str]) -> float | None:
    """When any of these clients last called a tool. A `tools/list` request does not count."""
    sql = f"SELECT max(time) FROM calls WHERE tool NOT IN (?, ?) AND client IN ({', '.join('?' * len(clients))})"
    with contextlib.closing(open_ledger(home)) as ledger:
        last: float | None = ledger.query(sql, LISTING_TOOL, SCHEMAS_TOOL, *clients)[0][0]
    return last


def _bounded(text: str) -> str:
    return printable(shorten(text, _MAX_FIELD_CHARS))


def _append_line(path: str, row: Mapping[str, object]) -> None:
    # One unbuffered write, so that the lines of several processes do not mix.
    with contextlib.suppress(OSError), open(path, "ab", buffering=0, opener=_open_private) as file:
        file.write(json.dumps(row).encode() + b"\n")


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0), 0o600)  # a pipe with no reader must not hang the call
