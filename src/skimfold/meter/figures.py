"""Reads the ledger's sums into the one JSON document that every display shows."""

import functools
import json
import math
import sqlite3
import time
from bisect import bisect_left
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from skimfold.core.tokens import CACHED_PRICE, FRESH_PRICE
from skimfold.store.database import Database
from skimfold.store.expiry import DAY_SECONDS
from skimfold.store.home import Home
from skimfold.store.ledger import ledger_warnings, take_waiting
from skimfold.store.ledger_schema import LISTING_TOOL, MINUTE_SECONDS, QUARTER_SECONDS, SCHEMAS_TOOL

Figures = dict[str, Any]

FORMAT_VERSION = 1
CAVEAT = (
    "Counts are cl100k tokens, a proxy for each model's own. They measure context, not the bill: "
    "caching and extra calls change what you pay."
)

_HOUR_SECONDS = 3600
WINDOW_SECONDS = {"hour": _HOUR_SECONDS, "day": DAY_SECONDS, "month": 30 * DAY_SECONDS, "all": None}

_MAX_STEPS = 60
_MIN_WINDOW_SECONDS = 15 * MINUTE_SECONDS  # so that a first call is not drawn as one huge bar
_STEP_SECONDS = (60, 120, 300, 900, 1800, 3600, 3 * _HOUR_SECONDS, 6 * _HOUR_SECONDS)  # each divides a day

SESSIONS_PER_PAGE = 50
_MAX_CALLS = 100
_CACHE_SIZE = 4  # each open tab may ask for another window or session
_TOTALS = ("calls", "tokens_in", "tokens_out", "errors", "estimated", "views", "expanded", "schema_tokens")
_SESSIONS = """SELECT session, coalesce(nullif(label, ''), first_origin) AS label, client, last_active,
    folder, started, estimated, calls, tokens_in, tokens_out FROM sessions"""
_KINDS = "SELECT kind, results, tokens_saved FROM trims ORDER BY tokens_saved DESC, kind"
_KINDS_OF_SESSION = """SELECT key, count(*), sum(value) FROM calls, json_each(calls.trimmed)
    WHERE session = ? AND calls.id > ? GROUP BY key ORDER BY sum(value) DESC, key"""
SORT_KEYS = {
    **{name: name for name in ("last_active", "started", "client", "calls", "tokens_in", "tokens_out")},
    "name": "folder || ' ' || label",
    "tokens_saved": "tokens_in - tokens_out",
}
# The running sums are for all sessions together, so one session's are taken from its calls.
_TOOLS_OF_SESSION = f"""SELECT tool, count(*) AS calls, sum(tokens_in) AS tokens_in, sum(tokens_out) AS tokens_out,
        sum(outcome = 'error') AS errors, sum(estimated) AS estimated, sum(outcome = 'view') AS views,
        json_group_array(latency_ms) AS latencies
    FROM calls WHERE session = ? AND id > ? AND tool != '{SCHEMAS_TOOL}'
    GROUP BY tool ORDER BY sum(tokens_in - tokens_out) DESC, tool"""


class Selection(NamedTuple):
    """Which part of the figures a display asks for. The totals are the same for all."""

    window: str = "all"  # of the history
    session: str | None = None  # fills in the key of that name, and narrows the recent calls
    sort: str = "last_active"  # of the sessions
    ascending: bool = False
    page: int = 1


def read_figures(ledger: Database, *, price_per_mtok: float | None = None, **selected: Any) -> Figures:
    """`selected` are the fields of a `Selection`."""
    take_waiting(home := Home(ledger.path.parent))
    figures = ledger.read(lambda connection: _read(connection, Selection(**selected)))
    value = None if price_per_mtok is None else figures["tokens_saved"] * price_per_mtok / 1e6
    return {
        "version": FORMAT_VERSION,
        **figures,
        "price_per_mtok": price_per_mtok,
        "value_saved": value,
        "caveat": CAVEAT,
        "warnings": ledger_warnings(home),
    }


class Watcher:
    """A cache for displays that poll: it reads again after a call, after a Clear, and each minute for the chart."""

    def __init__(self, ledger: Database, price_per_mtok: float | None = None) -> None:
        self._ledger = ledger

        @functools.lru_cache(maxsize=_CACHE_SIZE)
        def read(_revision: object, selection: Selection) -> Figures:
            return read_figures(ledger, price_per_mtok=price_per_mtok, **selection._asdict())

        self._read = read

    def figures(self, **selected: Any) -> Figures:
        take_waiting(Home(self._ledger.path.parent))
        sql = "SELECT id, time, (SELECT max(id) FROM archives) FROM calls ORDER BY id DESC LIMIT 1"
        return self._read((*self._ledger.query(sql), time.time() // MINUTE_SECONDS), Selection(**selected))


def _read(connection: sqlite3.Connection, selection: Selection) -> Figures:
    tools = _rows(connection, "SELECT * FROM tools ORDER BY tokens_in - tokens_out DESC, tool")
    totals = _with_saving({name: sum(tool[name] for tool in tools) for name in _TOTALS})
    archives = _rows(connection, "SELECT time, last_call, calls, tokens_in, tokens_out FROM archives ORDER BY id")
    cleared = archives[-1]["last_call"] if archives else 0
    history = read_history(connection, selection.window, time.time())
    (session_count,) = connection.execute("SELECT count(*) FROM sessions").fetchone()
    pages = max(1, math.ceil(session_count / SESSIONS_PER_PAGE))
    page = min(selection.page, pages)
    order = f"ORDER BY {SORT_KEYS[selection.sort]} {'ASC' if selection.ascending else 'DESC'}, session LIMIT ? OFFSET ?"
    return {
        **totals,
        "session_count": session_count,
        "tools": [_tool(connection, tool) for tool in tools if tool["calls"]],
        **_by_kind(connection.execute(_KINDS), tools),
        "sessions": _rows(connection, f"{_SESSIONS} {order}", SESSIONS_PER_PAGE, (page - 1) * SESSIONS_PER_PAGE),
        "page": page,
        "pages": pages,
        "session": _session(connection, selection.session, cleared),
        "recent": _recent(connection, cleared, selection.session),
        "history": history | {"steps": [_with_saving(step) for step in history["steps"]]},
        "archives": archives,
    }


def _tool(connection: sqlite3.Connection, sums: Figures) -> Figures:
    rows = connection.execute("SELECT ms, calls FROM latencies WHERE tool = ? ORDER BY ms", (sums["tool"],)).fetchall()
    return {name: value for name, value in sums.items() if name != "schema_tokens"} | _percentiles(rows)


def _session(connection: sqlite3.Connection, session: str | None, cleared: int) -> Figures | None:
    if not (found := _rows(connection, f"{_SESSIONS} WHERE session = ?", session)):
        return None
    sql = "SELECT tool, sum(unexpanded) FROM views WHERE session = ? GROUP BY tool"
    unexpanded = dict(connection.execute(sql, (session,)))
    tools = _rows(connection, _TOOLS_OF_SESSION, session, cleared)
    for tool in tools:
        tool["expanded"] = tool["views"] - unexpanded.get(tool["tool"], tool["views"])
        tool |= _percentiles([(float(f"{ms:.1e}"), 1) for ms in sorted(json.loads(tool.pop("latencies")))])
    return found[0] | {"tools": tools} | _by_kind(connection.execute(_KINDS_OF_SESSION, (session, cleared)), tools)


def _by_kind(rows: Iterable[tuple[str, int, int]], tools: list[Figures]) -> Figures:
    """Compaction and deferral count in every later request and not once, so they stand apart from the totals."""
    kinds = {kind: (results, tokens) for kind, results, tokens in rows}
    (compactions, freed), (_, recached), (refetches, refetched), (deferrals, deferred) = (
        kinds.pop(kind, (0, 0)) for kind in ("compaction", "recached", "refetched", "deferral")
    )
    cost = -recached * (FRESH_PRICE - CACHED_PRICE) - refetched * FRESH_PRICE
    gain = (freed + refetched) * CACHED_PRICE
    listing = next((tool for tool in tools if tool["tool"] == LISTING_TOOL), None)
    return {
        "trimming": [{"kind": kind, "results": count, "tokens_saved": saved} for kind, (count, saved) in kinds.items()],
        "repeated": kinds.get("repeated", (0, 0))[0],
        "compaction": {
            "count": compactions,
            "tokens_freed": freed,
            "tokens_recached": -recached,
            "refetches": refetches,
            "tokens_refetched": -refetched,
            "requests_to_repay": math.ceil(cost / gain) if gain > 0 else None,
        },
        "per_request": {
            "tokens_deferred": deferred // deferrals if deferrals else 0,
            "tokens_added": listing["tokens_out"] // listing["calls"] if listing else 0,
        },
    }


def _percentiles(calls_by_ms: list[tuple[float, int]]) -> Figures:
    running = list(accumulate(calls for _, calls in calls_by_ms))
    median, p95 = (calls_by_ms[bisect_left(running, math.ceil(running[-1] * share))][0] for share in (0.5, 0.95))
    return {"median_ms": median, "p95_ms": p95}


def _recent(connection: sqlite3.Connection, after: int, session: str | None) -> list[Figures]:
    condition, values = ("", ()) if session is None else ("AND session = ?", (session,))
    sql = f"SELECT * FROM calls WHERE id > ? {condition} ORDER BY id DESC LIMIT ?"
    calls = _rows(connection, sql, after, *values, _MAX_CALLS)
    for call in calls:
        del call["vetted"]
    return [call | {"estimated": bool(call["estimated"]), "trimmed": json.loads(call["trimmed"])} for call in calls]


def _rows(connection: sqlite3.Connection, sql: str, *values: object) -> list[Figures]:
    cursor = connection.execute(sql, values)
    names = [column[0] for column in cursor.description]
    return [_with_saving(dict(zip(names, row, strict=True))) for row in cursor]


def _with_saving(sums: Figures) -> Figures:
    return sums | {"tokens_saved": sums["tokens_in"] - sums["tokens_out"]}


def read_history(connection: sqlite3.Connection, window: str, now: float) -> Figures:
    """Tokens over time, in even steps of local time."""
    seconds = WINDOW_SECONDS[window] or _seconds_recorded(connection, now)
    whole_days = math.ceil(seconds / _MAX_STEPS / DAY_SECONDS) * DAY_SECONDS
    step = next((step for step in _STEP_SECONDS if seconds <= step * _MAX_STEPS), whole_days)
    period = QUARTER_SECONDS if step >= QUARTER_SECONDS else MINUTE_SECONDS
    sql = """SELECT total(calls), total(tokens_in), total(tokens_out) FROM periods
        WHERE seconds = ? AND start >= ? AND start < ?"""
    steps = []
    for start, end in pairwise(_edges(now - seconds, now, step)):
        calls, tokens_in, tokens_out = map(int, connection.execute(sql, (period, start, end)).fetchone())
        steps.append({"start": start, "end": end, "calls": calls, "tokens_in": tokens_in, "tokens_out": tokens_out})
    return {"step_seconds": step, "steps": steps}


def _seconds_recorded(connection: sqlite3.Connection, now: float) -> float:
    (first,) = connection.execute("SELECT min(start) FROM periods WHERE seconds = ?", (MINUTE_SECONDS,)).fetchone()
    return max(_MIN_WINDOW_SECONDS, 0.0 if first is None else now - float(first))


def _edges(start: float, end: float, step: int) -> list[int]:
    """From the last edge at or before `start` to the first one after `end`."""
    midnight = datetime.fromtimestamp(start).replace(hour=0, minute=0, second=0, microsecond=0)
    edges = [int(midnight.timestamp())]
    if step < DAY_SECONDS:
        edges[0] += int(start - edges[0]) // step * step
    while edges[-1] <= end:
        if step < DAY_SECONDS:
            edges.append(edges[-1] + step)
        else:  # by the calendar, since a day is not always 24 hours long
            edges.append(int((midnight + timedelta(seconds=step * len(edges))).timestamp()))
    return edges
