"""The record of every call: what it cost, and what the client's own tool would have cost. Never file content.

It never expires. In a call's "tokens in", each line of a file counts once in a session, up to a cap for the file.
"""

import contextlib
import json
import os
import sqlite3
import time
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import StoreError
from skimfold.core.wording import shorten
from skimfold.store.database import Database, copy_rows
from skimfold.store.files import private_folder, write_private
from skimfold.store.home import Home
from skimfold.store.labels import lasting_asked, lasting_origin
from skimfold.store.ledger_schema import LISTING_TOOL, MIGRATIONS, ROLLUPS, SCHEMAS_TOOL

_LOG_FORMAT_VERSION = _WAITING_FORMAT_VERSION = 1
_MAX_FIELD_CHARS = 300
_MAX_TAKEN = 200  # waiting entries in one transaction, so that no call is held up by a long queue
_SCHEMA_BYTES = 1 << 18  # the start of a ledger, which has its schema

Outcome = Literal["whole", "view", "error", "other"]  # "view": something was folded


class Claim(NamedTuple):
    """Lines that the client's own read or shell tool would have put in context."""

    source: str  # a file; empty for output, which the plain route prints again on every run
    first: int
    last: int
    tokens: int
    max_tokens: int  # the most that a client would have shown of this source


class _Credit(NamedTuple):
    """Lines that have been counted. The credits of one source never overlap."""

    first: int
    last: int
    tokens: int


def _credit(connection: sqlite3.Connection, session: str, claims: Sequence[Claim]) -> int:
    """Gives the tokens in the claims that the session has not counted yet, and remembers them."""
    printed = [claim for claim in claims if not claim.source]
    total = min(sum(claim.tokens for claim in printed), printed[0].max_tokens) if printed else 0
    for source in dict.fromkeys(claim.source for claim in claims if claim.source):
        key = (session, printable(source))
        rows = connection.execute(
            "SELECT first, last, tokens FROM credits WHERE session = ? AND source = ? ORDER BY first", key
        )
        credits = [_Credit(*row) for row in rows]
        spent = sum(earlier.tokens for earlier in credits)
        for claim in (claim for claim in claims if claim.source == source):
            for new in _new_credits(claim, credits, claim.max_tokens - spent):
                connection.execute("INSERT INTO credits VALUES (?, ?, ?, ?, ?)", (*key, *new))
                insort(credits, new)
                spent, total = spent + new.tokens, total + new.tokens
    return total


def _new_credits(claim: Claim, credits: list[_Credit], tokens_left: int) -> list[_Credit]:
    start = bisect_left(credits, claim.first, key=lambda earlier: earlier.last)
    overlapping = credits[start : bisect_right(credits, claim.last, key=lambda earlier: earlier.first)]
    gaps = _gaps(claim, overlapping)
    if not gaps or tokens_left <= 0:
        return []
    new_lines = sum(last - first + 1 for first, last in gaps)
    counted = sum(_share(earlier, claim.first, claim.last) for earlier in overlapping)
    # Two estimates of the new lines' tokens: the claim less what was counted, and their share of it. Take the lower.
    tokens = min(tokens_left, claim.tokens - counted, claim.tokens * new_lines // (claim.last - claim.first + 1))
    return [_Credit(first, last, max(0, tokens) * (last - first + 1) // new_lines) for first, last in gaps]


def _gaps(claim: Claim, overlapping: list[_Credit]) -> list[tuple[int, int]]:
    firsts = [claim.first, *(earlier.last + 1 for earlier in overlapping)]
    lasts = [*(earlier.first - 1 for earlier in overlapping), claim.last]
    return [(first, last) for first, last in zip(firsts, lasts, strict=True) if first <= last]


def _share(earlier: _Credit, first: int, last: int) -> int:
    lines = min(last, earlier.last) - max(first, earlier.first) + 1
    return earlier.tokens * lines // (earlier.last - earlier.first + 1)


class Entry(NamedTuple):
    tool: str
    origin: str
    handle: str
    asked: str  # the lines
    source_tokens: int
    tokens_out: int
    latency_ms: float
    outcome: Outcome
    estimated: bool  # counted from characters, because the reply was too short to need the token table
    tokens_in: int | None = None  # where it is known exactly; otherwise it follows from the claims
    trimmed: Mapping[str, int] = {}  # the tokens saved by each kind of trimming
    exit_code: int | None = None


_COLUMNS = ("time", "session", "label", "client", *Entry._fields, "folder", "vetted")


class Ledger:
    """One session's writer. Set `client` once the agent client's name is known."""

    def __init__(self, home: Home, session: str, folder: str = "") -> None:
        self._home, self._database = home, open_ledger(home, hurried=True)
        self.session, self.folder = _bounded(session), folder
        self.client = ""
        self._has_written = False

    def record(self, entry: Entry, claims: Sequence[Claim] = ()) -> None:
        """Never fails or holds up the call: an entry that the ledger cannot take now waits in a file."""
        label = os.environ.get("SKIM_SESSION_LABEL", "").strip()
        row = {"time": time.time(), "session": self.session, "label": label, "client": self.client}
        row |= {**entry._asdict(), "folder": self.folder}
        row |= {"origin": lasting_origin(entry.tool, entry.origin), "asked": lasting_asked(entry.asked)}
        row |= {"tokens_in": 0} if entry.tool == SCHEMAS_TOOL else {}
        row = {name: _bounded(value) if isinstance(value, str) else value for name, value in row.items()}

        def insert(connection: sqlite3.Connection) -> tuple[list[Path], int]:
            return _take_waiting(connection, self._home), _insert(connection, row, claims)

        try:
            taken, row["tokens_in"] = self._database.write(insert)
        except (StoreError, ValueError, TypeError):  # the last two from damage that a rebuild did not mend
            waiting = {"version": _WAITING_FORMAT_VERSION, "row": row, "claims": claims}
            with contextlib.suppress(OSError):
                name = f"{row['time']:018.6f}-{os.urandom(4).hex()}.json"
                write_private(self._home.waiting / name, json.dumps(waiting).encode())
            if row["tokens_in"] is None:  # only the ledger knows which lines have been counted before
                most = min(sum(claim.tokens for claim in claims), claims[0].max_tokens) if claims else 0
                row |= {"tokens_in": most, "estimated": True}
        else:
            _remove(taken)
        if not self._has_written:
            self._has_written = True
            _damaged_copies(self._home)
        if log_file := os.environ.get("SKIM_LOG_FILE"):
            _append_line(os.path.expanduser(log_file), {"version": _LOG_FORMAT_VERSION, **row})

    def close(self) -> None:
        self._database.close()


def open_ledger(home: Home, *, hurried: bool = False) -> Database:
    return Database(home.ledger, MIGRATIONS, disposable=False, restore=_replay, hurried=hurried)


def _insert(connection: sqlite3.Connection, row: Mapping[str, Any], claims: Sequence[Claim]) -> int:
    """Gives the call's tokens in."""
    tokens_in = _credit(connection, row["session"], claims) if row["tokens_in"] is None else row["tokens_in"]
    values = {**row, "tokens_in": tokens_in, "trimmed": json.dumps(row["trimmed"]), "vetted": 1}
    connection.execute(f"INSERT INTO calls ({', '.join(_COLUMNS)}) VALUES (:{', :'.join(_COLUMNS)})", values)
    return int(tokens_in)


def _take_waiting(connection: sqlite3.Connection, home: Home) -> list[Path]:
    """Adds the oldest waiting entries, and gives their files, to remove once that is committed."""
    if not (files := sorted(home.waiting.glob("*.json"))):
        return []
    taken = {name for (name,) in connection.execute("SELECT name FROM taken")}
    connection.executemany("DELETE FROM taken WHERE name = ?", [(name,) for name in taken - {f.name for f in files}])
    for file in files[:_MAX_TAKEN]:
        if file.name in taken:
            continue
        try:
            waiting = json.loads(file.read_bytes())
            _insert(connection, waiting["row"], [Claim(*claim) for claim in waiting["claims"]])
        except (ValueError, LookupError, TypeError, sqlite3.ProgrammingError):
            with contextlib.suppress(OSError):
                file.rename(file.with_suffix(".damaged"))
        except FileNotFoundError:
            continue
        else:
            connection.execute("INSERT INTO taken VALUES (?)", (file.name,))
    return files[:_MAX_TAKEN]


def _remove(files: Sequence[Path]) -> None:
    for file in files:
        with contextlib.suppress(OSError):
            file.unlink()


def take_waiting(home: Home) -> None:
    """Brings the ledger up to date for a reader, unless it is still locked."""
    batches = -(-len(list(home.waiting.glob("*.json"))) // _MAX_TAKEN)
    with contextlib.suppress(StoreError), contextlib.closing(open_ledger(home, hurried=True)) as ledger:
        for _ in range(batches):
            _remove(ledger.write(lambda connection: _take_waiting(connection, home)))


def _damaged_copies(home: Home) -> list[Path]:
    """The ledgers that were set aside. Those of formats that kept commands are moved to the store, to expire."""
    pattern = f"{home.ledger.name}.damaged-*[0-9]"
    for path in home.path.glob(pattern):
        with contextlib.suppress(OSError):
            with path.open("rb") as file:
                start = file.read(_SCHEMA_BYTES)
            if b"calls" in start and b"vetted" not in start:  # the version in its header may be the damaged byte
                for part in list(home.path.glob(f"{path.name}*")):
                    os.utime(part.rename(private_folder(home.faults) / part.name))
    return sorted([*home.path.glob(pattern), *home.faults.glob(pattern)])


def ledger_warnings(home: Home) -> list[str]:
    warnings = [
        f"The ledger was damaged, and rebuilt from the calls that could be read. The old one is {path}."
        for path in _damaged_copies(home)
    ]
    for suffix, state in (("json", "wait until the ledger can be written"), ("damaged", "are damaged")):
        if count := len(list(home.waiting.glob(f"*.{suffix}"))):
            warnings.append(f"Entries in {home.waiting} {state}, and are not counted: {count}.")
    return warnings


def archive(ledger: Database) -> int:
    """Starts the sums again from zero, and gives the number of calls set aside. Every call stays in the file.

    Credits are dropped too, or a file that was opened before would look like a pure loss when it is opened again.
    """
    take_waiting(Home(ledger.path.parent))
    return ledger.write(lambda connection: _archive(connection, time.time()))


def _archive(connection: sqlite3.Connection, now: float) -> int:
    sums = connection.execute("SELECT sum(calls), sum(tokens_in), sum(tokens_out) FROM tools").fetchone()
    if sums[0] is None:
        return 0
    connection.execute("INSERT INTO archives SELECT NULL, ?, max(id), ?, ?, ? FROM calls", (now, *sums))
    for table in (*ROLLUPS, "credits"):
        connection.execute(f"DELETE FROM {table}")
    return int(sums[0])


def _replay(connection: sqlite3.Connection, rows: Callable[[str], Iterator[Any]]) -> None:
    """Every sum follows from the calls and the Clears between them."""
    clears = sorted(((last_call, when) for _, when, last_call, *_ in rows("archives")), reverse=True)
    for number, *call in rows("calls"):
        while clears and clears[-1][0] < number:
            _archive(connection, clears.pop()[1])
        with contextlib.suppress(sqlite3.Error):  # a value that the triggers cannot add up
            connection.execute(f"INSERT INTO calls VALUES (NULL{', ?' * len(call)})", call)
    for _, when in reversed(clears):
        _archive(connection, when)
    copy_rows(connection, rows, "credits", "taken")


def mend_ledger(home: Home) -> str:
    """Gives the fault that it found, if any."""

    def check(connection: sqlite3.Connection) -> str:
        sums = "total(tokens_in), total(tokens_out)"
        since = "WHERE id > (SELECT coalesce(max(last_call), 0) FROM archives)"
        for table, key in (("tools", "tool"), ("sessions", "session")):
            kept = set(connection.execute(f"SELECT {key}, {sums} FROM {table} GROUP BY 1"))
            if kept != set(connection.execute(f"SELECT {key}, {sums} FROM calls {since} GROUP BY 1")):
                return "its sums differ from its calls"
        return ""

    with contextlib.closing(open_ledger(home)) as ledger:
        return ledger.mend(check)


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
