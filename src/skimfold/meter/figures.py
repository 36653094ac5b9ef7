"""Reads the ledger's sums into the one JSON document that every display shows."""

import functools
import json
import math
import sqlite3
import time
from bisect import bisect_left
from itertools import accumulate
from typing import Any

from skimfold.meter.history import read_history
from skimfold.store.database import Database
from skimfold.store.ledger_schema import MINUTE_SECONDS

Figures = dict[str, Any]

FORMAT_VERSION = 1
CAVEAT = (
    "Counts are cl100k tokens, a proxy for each model's own. They measure context, not the bill: "
    "caching and extra calls change what you pay."
)

_MAX_SESSIONS = 50
_MAX_CALLS = 100
_CACHE_SIZE = 4  # each open tab may ask for another window or session
_TOTALS = ("calls", "tokens_in", "tokens_out", "errors", "estimated", "views", "expanded", "schema_tokens")
_SESSIONS = """SELECT session, coalesce(nullif(label, ''), first_origin) AS label, client, last_active,
    folder, started, estimated, calls, tokens_in, tokens_out FROM sessions"""
_TRIM_COLUMNS = ("kind", "results", "tokens_saved")
_TRIMS = f"SELECT {', '.join(_TRIM_COLUMNS)} FROM trims ORDER BY tokens_saved DESC, kind"


def read_figures(
    ledger: Database, *, price_per_mtok: float | None = None, window: str = "all", session: str | None = None
) -> Figures:
    """`window` bounds the history alone. `session` fills in the key of that name, and narrows the recent calls."""
    figures = ledger.read(lambda connection: _read(connection, window, session))
    value = None if price_per_mtok is None else figures["tokens_saved"] * price_per_mtok / 1e6
    damaged = ledger.path.parent.glob(f"{ledger.path.name}.damaged-*[0-9]")
    warnings = [f"A damaged ledger was set aside as {path.name}. Its calls are not counted." for path in damaged]
    return {
        "version": FORMAT_VERSION,
        **figures,
        "price_per_mtok": price_per_mtok,
        "value_saved": value,
        "caveat": CAVEAT,
        "warnings": sorted(warnings),
    }


class Watcher:
    """A cache for displays that poll: it reads again after a call, after a Clear, and each minute for the chart."""

    def __init__(self, ledger: Database, price_per_mtok: float | None = None) -> None:
        self._ledger = ledger

        @functools.lru_cache(maxsize=_CACHE_SIZE)
        def read(_revision: object, window: str, session: str | None) -> Figures:
            return read_figures(ledger, price_per_mtok=price_per_mtok, window=window, session=session)

        self._read = read

    def figures(self, window: str = "all", session: str | None = None) -> Figures:
        sql = "SELECT id, time, (SELECT max(id) FROM archives) FROM calls ORDER BY id DESC LIMIT 1"
        return self._read((*self._ledger.query(sql), time.time() // MINUTE_SECONDS), window, session)


def _read(connection: sqlite3.Connection, window: str, session: str | None) -> Figures:
    tools = _rows(connection, "SELECT * FROM tools ORDER BY tokens_in - tokens_out DESC, tool")
    totals = _with_saving({name: sum(tool[name] for tool in tools) for name in _TOTALS})
    archives = _rows(connection, "SELECT time, last_call, calls, tokens_in, tokens_out FROM archives ORDER BY id")
    chosen = _rows(connection, f"{_SESSIONS} WHERE session = ?", session)
    history = read_history(connection, window, time.time())
    return {
        **totals,
        "session_count": connection.execute("SELECT count(*) FROM sessions").fetchone()[0],
        "tools": [_tool(connection, tool) for tool in tools if tool["calls"]],
        "trimming": [dict(zip(_TRIM_COLUMNS, row, strict=True)) for row in connection.execute(_TRIMS)],
        "sessions": _rows(connection, f"{_SESSIONS} ORDER BY last_active DESC LIMIT ?", _MAX_SESSIONS),
        "session": chosen[0] if chosen else None,
        "recent": _recent(connection, archives[-1]["last_call"] if archives else 0, session),
        "history": history | {"steps": [_with_saving(step) for step in history["steps"]]},
        "archives": archives,
    }


def _tool(connection: sqlite3.Connection, sums: Figures) -> Figures:
    rows = connection.execute("SELECT ms, calls FROM latencies WHERE tool = ? ORDER BY ms", (sums["tool"],)).fetchall()
    running = list(accumulate(calls for _, calls in rows))
    median, p95 = (rows[bisect_left(running, math.ceil(running[-1] * share))][0] for share in (0.5, 0.95))
    shown = {name: value for name, value in sums.items() if name != "schema_tokens"}
    return shown | {"median_ms": median, "p95_ms": p95}


def _recent(connection: sqlite3.Connection, after: int, session: str | None) -> list[Figures]:
    condition, values = ("", ()) if session is None else ("AND session = ?", (session,))
    sql = f"SELECT * FROM calls WHERE id > ? {condition} ORDER BY id DESC LIMIT ?"
    calls = _rows(connection, sql, after, *values, _MAX_CALLS)
    return [call | {"estimated": bool(call["estimated"]), "trimmed": json.loads(call["trimmed"])} for call in calls]


def _rows(connection: sqlite3.Connection, sql: str, *values: object) -> list[Figures]:
    cursor = connection.execute(sql, values)
    names = [column[0] for column in cursor.description]
    return [_with_saving(dict(zip(names, row, strict=True))) for row in cursor]


def _with_saving(sums: Figures) -> Figures:
    return sums | {"tokens_saved": sums["tokens_in"] - sums["tokens_out"]}
