"""skimfold's own patches to each file, so that a handle from before them can still be placed."""

import json
import os
import time
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from skimfold.store.database import Database


class Splice(NamedTuple):
    """Bytes `start` to `stop` gave way to `length` others."""

    start: int
    stop: int
    length: int


class Lineage:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, path: str, before: str, after: str, splices: list[Splice]) -> None:
        values = (_key(path), before, after, json.dumps(splices), time.time())
        self._database.query("INSERT OR REPLACE INTO patches VALUES (?, ?, ?, ?, ?)", *values)

    def between(self, path: str, before: str, after: str) -> list[list[Splice]] | None:
        """The patches that turn one digest into the other, in order; None if it took someone else's change."""
        onward: dict[str, list[tuple[str, str]]] = {}
        rows = self._database.query("SELECT before, after, splices FROM patches WHERE path = ?", _key(path))
        for source, target, splices in rows:
            onward.setdefault(source, []).append((target, splices))
        routes: dict[str, list[str]] = {before: []}
        waiting = deque([before])
        while waiting and after not in routes:
            digest = waiting.popleft()
            for target, splices in onward.get(digest, ()):
                if target not in routes:
                    routes[target] = [*routes[digest], splices]
                    waiting.append(target)
        if after not in routes:
            return None
        try:
            return [[Splice(*splice) for splice in json.loads(splices)] for splices in routes[after]]
        except (ValueError, TypeError):  # damaged
            return None


def carry(ranges: Sequence[tuple[int, int]], patches: list[list[Splice]]) -> list[tuple[int, int] | None]:
    """Where each byte range stands after the patches, or None if one of them changed something inside it."""
    carried: list[tuple[int, int] | None] = [*ranges]
    for splices in patches:
        stops = [splice.stop for splice in splices]
        shifts = [0, *accumulate(splice.length - (splice.stop - splice.start) for splice in splices)]
        for number, bounds in enumerate(carried):
            if bounds:
                passed = bisect_right(stops, bounds[0])
                is_touched = passed < len(splices) and splices[passed].start < bounds[1]
                carried[number] = None if is_touched else (bounds[0] + shifts[passed], bounds[1] + shifts[passed])
    return carried


def _key(path: str) -> bytes:
    return os.fsencode(os.path.normcase(os.path.realpath(path)))
