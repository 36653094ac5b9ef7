"""What one conversation has been shown, as hashes of lines, and where that waits between events."""

import contextlib
import json
import sqlite3
from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Self, TypeVar

from skimfold.core.decoding import printable
from skimfold.store.database import Database
from skimfold.store.home import Home

_REACH_TOKENS = 50_000  # where the history cannot be seen, since some clients drop old results unannounced
_IDLE_SECONDS = 300  # others do so once the provider's cache has gone cold
_MIN_RUN_LINES = 3
_MAX_LINES = 40_000
_MAX_STARTS = 4  # places tried for the same three lines, so that repetitive text stays linear
_RECENT_CALLS = 8  # a model sends several calls at once, so its "again" may come a few calls later
_MAX_CONVERSATIONS = 64
_MIGRATIONS = [
    ["CREATE TABLE memories (conversation TEXT PRIMARY KEY, used REAL NOT NULL, memory TEXT NOT NULL)"],
    # No reference to format 1 could be shown to be true: it has no commands, line endings or private reads.
    ["DELETE FROM memories"],
]

T = TypeVar("T")
Key = int | None  # a line's hash; None matches nothing
# The calls that a reader needs to know a line: its own, and each on the way to where its text stands.
# Empty once one of them is out of sight.
Needs = frozenset[int]


class Source(NamedTuple):
    """What a note can name. To a reader, a name means the latest text under it."""

    kind: Literal["read", "edit", "output", "command"]
    identity: str  # the same for each spelling of a path
    name: str = ""  # a path, or a call
    request: int = 0  # tells apart two long calls with one name
    newline: str = "\n"


@dataclass(slots=True, eq=False)
class Passage:
    """Consecutive lines: of a file as last read, of a call's last output, or of what the agent wrote in one call."""

    source: Source
    keys: list[Key]
    needs: list[Needs]
    first_number: int = 0  # in a file that was read
    calls: Needs = field(init=False)
    starts: dict[int, list[int]] = field(init=False)  # where each three lines stand

    def __post_init__(self) -> None:
        self.calls, self.starts = Needs().union(*set(self.needs)), {}
        for index, triple in enumerate(_triples(self.keys)):
            if len(starts := self.starts.setdefault(triple, [])) < _MAX_STARTS:
                starts.append(index)


class Run(NamedTuple):
    start: int
    stop: int
    passage: Passage
    offset: int  # where it starts in the passage

    @property
    def needs(self) -> list[Needs]:
        return self.passage.needs[self.offset : self.offset + self.stop - self.start]


class Edited(NamedTuple):
    call: int  # the last edit of a file
    replaced: frozenset[int]  # the lines that edits took out, without indentation: an edit may start after it


class Omission(NamedTuple):
    request: int
    keys: frozenset[Key]


class Memory:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.call = self._position = 0  # the number of the call in hand, and the tokens before it
        self.used = 0.0
        self.failed_edit = ""  # the file, until it has been read again
        self.edited: dict[str, Edited] = {}
        self.legends: dict[str, int] = {}  # the call that explained each part of our notation
        self.recent: deque[Omission | None] = deque(maxlen=_RECENT_CALLS)
        self._in_sight: dict[int, tuple[str, int]] = {}  # each call's id and position
        self._passages: list[Passage] = []  # the oldest first

    def to_json(self) -> dict[str, Any]:
        table: dict[Needs, int] = {}
        return {
            "state": [self.call, self._position, self.used, self.failed_edit, self.legends],
            "edited": {name: [each.call, list(each.replaced)] for name, each in self.edited.items()},
            "recent": [each and [each.request, list(each.keys)] for each in self.recent],
            "in_sight": list(self._in_sight.items()),
            "passages": [
                [p.source, p.keys, [table.setdefault(needs, len(table)) for needs in p.needs], p.first_number]
                for p in self._passages
            ],
            "needs": [*map(list, table)],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        memory, table = cls(), [Needs(each) for each in stored["needs"]]
        memory.call, memory._position, memory.used, memory.failed_edit, memory.legends = stored["state"]
        memory.edited = {name: Edited(call, frozenset(keys)) for name, (call, keys) in stored["edited"].items()}
        memory.recent.extend(Omission(each[0], frozenset(each[1])) if each else None for each in stored["recent"])
        memory._in_sight = {call: (name, position) for call, (name, position) in stored["in_sight"]}
        memory._passages = [
            Passage(Source(*source), keys, [table[index] for index in needs], first)
            for source, keys, needs, first in stored["passages"]
        ]
        return memory

    def runs(self, keys: Sequence[Key], own: str = "") -> Iterator[Run]:
        """The longest remembered run from each place on. Of equal ones: a read, the source `own`, and the latest."""
        wanted = set(triples := _triples(keys))
        holders: dict[int, list[Passage]] = {}
        for passage in reversed(self._passages if wanted else []):
            for triple in passage.starts.keys() & wanted:
                holders.setdefault(triple, []).append(passage)
        stop = 0
        for index, triple in enumerate(triples):
            if index < stop or triple not in holders:
                continue
            found = (
                Run(index, index + _length(keys, index, passage, offset), passage, offset)
                for passage in holders[triple][:_MAX_STARTS]
                for offset in passage.starts[triple]
            )
            best = max(found, key=lambda n: (n.stop, n.passage.source.kind == "read", n.passage.source.identity == own))
            if best.stop - index >= _MIN_RUN_LINES:
                yield best
                stop = best.stop

    def landmarks(self, source: Source) -> dict[Key, Passage | None]:
        """The latest passage of a source that has each line. None if it has the line twice."""
        found: dict[Key, Passage | None] = {}
        for passage in self._of(source):
            found |= {key: passage if count == 1 else None for key, count in Counter(passage.keys).items()}
        return found

    def ids(self, calls: Iterable[int]) -> list[str]:
        return list(
            dict.fromkeys(name for call in sorted(set(calls) - {self.call}) if (name := self._in_sight[call][0]))
        )

    def add(self, new: Passage) -> None:
        """An output replaces its call's last one, and a read the lines of the same numbers."""
        if new.source.kind == "output":
            self.drop(new.source)
        elif new.source.kind == "read":
            for old in self._of(new.source):
                before, after = new.first_number - old.first_number, new.first_number + len(new.keys) - old.first_number
                if before <= len(old.keys) and after >= 0:
                    self._passages.remove(old)
                    head = max(0, before)
                    keys = old.keys[:head] + new.keys + old.keys[after:]
                    needs = old.needs[:head] + new.needs + old.needs[after:]
                    new = Passage(new.source, keys, needs, new.first_number - head)
        self._passages.append(new)

    def drop(self, source: Source) -> None:
        for passage in self._of(source):
            self._passages.remove(passage)

    def _of(self, source: Source) -> list[Passage]:
        return [p for p in self._passages if p.source.identity == source.identity and p.source.kind == source.kind]

    def advance(self, call_id: str, tokens: int) -> None:
        """Ends the call in hand."""
        self._in_sight[self.call] = call_id, self._position
        self.call, self._position = self.call + 1, self._position + tokens
        while sum(len(passage.keys) for passage in self._passages) > _MAX_LINES:
            self._forget(self._passages.pop(0).calls)

    def keep_only(self, ids: Collection[str] | None) -> None:
        """Forgets every result but these. With None, those that are too far back to count on."""
        self._forget(
            {
                call
                for call, (name, position) in self._in_sight.items()
                if (self._position - position > _REACH_TOKENS if ids is None else name not in ids)
            }
        )

    def _forget(self, calls: Collection[int]) -> None:
        if not calls:
            return
        for call in calls:
            del self._in_sight[call]
        self.legends = {legend: call for legend, call in self.legends.items() if call not in calls}
        self.edited = {name: edited for name, edited in self.edited.items() if edited.call not in calls}
        for passage in self._passages:
            if not passage.calls.isdisjoint(calls):
                passage.needs = [needs if needs.isdisjoint(calls) else Needs() for needs in passage.needs]
                passage.calls = Needs().union(*set(passage.needs))
        self._passages = [passage for passage in self._passages if passage.calls]


def _length(keys: Sequence[Key], start: int, passage: Passage, offset: int) -> int:
    most = min(len(keys) - start, len(passage.keys) - offset)
    for length in range(most):
        key = keys[start + length]
        if key is None or key != passage.keys[offset + length] or not passage.needs[offset + length]:
            return length
    return most


def key_of(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def _triples(keys: Sequence[Key]) -> list[int]:
    return list(map(hash, zip(keys, keys[1:], keys[2:], strict=False)))


class InProcess:
    """After a fault halfway through an event, its conversation has no memory. The same holds on disk."""

    def __init__(self) -> None:
        self._memories: dict[str, Memory] = {}  # the least recently used first

    def use(self, conversation: str, now: float, work: Callable[[Memory], T]) -> T:
        self._memories = {name: each for name, each in self._memories.items() if abs(now - each.used) <= _IDLE_SECONDS}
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
            connection.execute("DELETE FROM memories WHERE abs(? - used) > ?", (now, _IDLE_SECONDS))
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
