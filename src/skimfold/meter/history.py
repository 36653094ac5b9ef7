"""Tokens over time, in even steps of local time."""

import math
import sqlite3
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from skimfold.store.expiry import DAY_SECONDS
from skimfold.store.ledger_schema import MINUTE_SECONDS, QUARTER_SECONDS

_HOUR_SECONDS = 3600
WINDOW_SECONDS = {"hour": _HOUR_SECONDS, "day": DAY_SECONDS, "month": 30 * DAY_SECONDS, "all": None}

_MAX_STEPS = 60
_MIN_WINDOW_SECONDS = 15 * MINUTE_SECONDS  # so that a first call is not drawn as one huge bar
_STEP_SECONDS = (60, 120, 300, 900, 1800, 3600, 3 * _HOUR_SECONDS, 6 * _HOUR_SECONDS)  # each divides a day


def read_history(connection: sqlite3.Connection, window: str, now: float) -> dict[str, Any]:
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
