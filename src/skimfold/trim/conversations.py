"""Where memories wait between events: in this process, or on disk for a client that starts a process for each.

After a fault halfway through an event, its conversation has no memory.
"""

import contextlib
import json
import sqlite3
from collections.abc import Callable
from typing import TypeVar

from skimfold.core.decoding import printable
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.trim.memory import Memory

IDLE_SECONDS = 300  # some clients drop old results without a word, once the provider's cache has gone cold

_MAX_CONVERSATIONS = 64
_MIGRATIONS = [["CREATE TABLE memories (conversation TEXT PRIMARY KEY, used REAL NOT NULL, memory TEXT NOT NULL)"]]

T = TypeVar("T")


class InProcess:
    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}  # the least recently used first

    def use(self, conversation: str, now: float, work: Callable[[Memory], T]) -> T:
        self._memories = {name: each for name, each in self._memories.items() if abs(now - each.used) <= IDLE_SECONDS}
        memory = self._memories.pop(conversation, None) or Memory()
        if len(self._memories) >= _MAX_CONVERSATIONS:
            del self._memories[next(iter(self._memories))]
        result = work(memory)
        self._memories[conversation] = memory
        return result

    def close(self) -> None:
        self._memories.clear()


class OnDisk:
    """In the store, which expires and purges it. The write lock keeps the hooks of parallel calls apart."""

    def __init__(self, home: Home) -> None:
        self._database = Database(home.indexes / "memories.db", _MIGRATIONS, disposable=True)

    def use(self, conversation: str, now: float, work: Callable[[Memory], T]) -> T:
        name = printable(conversation)

        def update(connection: sqlite3.Connection) -> T:
            connection.execute("DELETE FROM memories WHERE abs(? - used) > ?", (now, IDLE_SECONDS))
            memory = Memory()
            for (stored,) in connection.execute("SELECT memory FROM memories WHERE conversation = ?", (name,)):
                with contextlib.suppress(ValueError, LookupError, TypeError):  # damaged
                    memory = Memory.from_json(json.loads(stored))
            result = work(memory)
            stored = json.dumps(memory.to_json(), separators=(",", ":"))
            connection.execute("INSERT OR REPLACE INTO memories VALUES (?, ?, ?)", (name, memory.used, stored))
            return result

        try:
            return self._database.write(update)
        except Exception:
            self._database.query("DELETE FROM memories WHERE conversation = ?", name)
            raise

    def close(self) -> None:
        self._database.close()
