"""What one conversation has been shown lately, and where that waits between events."""

import contextlib
import json
import sqlite3
from collections import deque
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, Literal, NamedTuple, Self, TypeVar

from skimfold.core.decoding import printable
from skimfold.store.database import Database
from skimfold.store.home import Home

REACH_TOKENS = 50_000  # further back, a model recalls less surely, and some clients drop old results unannounced
MIN_RUN_LINES = 3
IDLE_SECONDS = 300  # some clients drop old results without a word, once the provider's cache has gone cold

_MAX_LINES = 40_000  # bounds memory where lines cost next to no tokens
_MAX_STARTS = 4  # places tried for the same three lines in one passage, so that repetitive text stays linear
_RECENT_CALLS = 8  # a model sends several calls at once, so its "again" may come a few calls later
_MAX_CONVERSATIONS = 64
_MIGRATIONS = [["CREATE TABLE memories (conversation TEXT PRIMARY KEY, used REAL NOT NULL, memory TEXT NOT NULL)"]]

T = TypeVar("T")
Key = int | None  # a line's hash; None matches nothing


class Source(NamedTuple):
    tool: Literal["read", "edit", "output", "command"]
    name: str  # for notes: a path, or a program
    identity: str | int  # the file, or the request


@dataclass(slots=True, eq=False)
class Sighting:
    """The result, or the agent's own call, in which some text stands."""

    position: int  # tokens into the conversation
    id: str
    is_gone: bool = False


class Change(NamedTuple):
    """The lines on each side of an edit, without their indentation: an edit may start after a line's blanks."""

    old: frozenset[int]
    new: frozenset[int]


@dataclass(slots=True)
class Passage:
    """Consecutive lines of one result. A line that the result left out has the sighting of its earlier copy."""

    source: Source
    sighting: Sighting
    keys: list[Key]
    sightings: list[Sighting]
    first_number: int = 0
    is_edited: bool = False  # the agent has edited the file since
    change: Change | None = None
    starts: dict[int, list[int]] = field(default_factory=dict)


class Run(NamedTuple):
    start: int
    stop: int
    passage: Passage
    offset: int  # where it starts in the passage


class Omission(NamedTuple):
    request: int
    keys: frozenset[Key]


class Memory:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self.position = 0
        self.used = 0.0
        self.failed_edit = ""  # the file, until it has been read again
        self.legends: dict[str, Sighting] = {}  # where each explanation of our notation was last given
        self.recent: deque[Omission | None] = deque(maxlen=_RECENT_CALLS)
        self._passages: list[Passage] = []

    def to_json(self) -> dict[str, Any]:
        numbers: dict[Sighting, int] = {}

        def number(sighting: Sighting) -> int:
            return numbers.setdefault(sighting, len(numbers))

        return {
            "state": [self.position, self.used, self.failed_edit],
            "legends": {name: number(sighting) for name, sighting in self.legends.items()},
            "recent": [each and [each.request, list(each.keys)] for each in self.recent],
            "passages": [
                {
                    "source": each.source,
                    "keys": each.keys,
                    "sightings": [*map(number, (each.sighting, *each.sightings))],
                    "state": [each.first_number, each.is_edited, each.change and [*map(list, each.change)]],
                }
                for each in self._passages
            ],
            "sightings": [[each.position, each.id, each.is_gone] for each in numbers],
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        memory, sightings = cls(), [Sighting(*each) for each in stored["sightings"]]
        memory.position, memory.used, memory.failed_edit = stored["state"]
        memory.legends = {name: sightings[number] for name, number in stored["legends"].items()}
        memory.recent.extend(Omission(each[0], frozenset(each[1])) if each else None for each in stored["recent"])
        for each in stored["passages"]:
            own, *of_lines = (sightings[number] for number in each["sightings"])
            first, is_edited, sides = each["state"]
            source, change = Source(*each["source"]), sides and Change(*map(frozenset, sides))
            memory.add(Passage(source, own, each["keys"], of_lines, first, is_edited, change))
        return memory

    def holds(self, sighting: Sighting | None) -> bool:
        return sighting is not None and not sighting.is_gone and self.position - sighting.position <= REACH_TOKENS

    def passages_of(self, identity: str | int) -> list[Passage]:
        return [passage for passage in self._passages if passage.source.identity == identity]

    @property
    def files(self) -> set[Source]:
        return {passage.source for passage in self._passages if passage.source.tool in ("read", "edit")}

    def changes(self, is_of: Callable[[Source], bool]) -> list[Change]:
        """The agent's edits of some files, in order."""
        return [passage.change for passage in self._passages if passage.change and is_of(passage.source)]

    def add(self, passage: Passage) -> None:
        if len(passage.keys) < MIN_RUN_LINES and not passage.change:
            return
        for index, triple in enumerate(_triples(passage.keys)):
            if len(starts := passage.starts.setdefault(triple, [])) < _MAX_STARTS:
                starts.append(index)
        self._passages.append(passage)

    def drop(self, identity: str | int, *, only_empty: bool = False) -> None:
        """Forgets the passages of one source, or only those with nothing left in them."""
        self._passages = [
            passage
            for passage in self._passages
            if passage.source.identity != identity or (only_empty and (passage.change or any(passage.keys)))
        ]

    def advance(self, tokens: int) -> None:
        self.position += tokens
        lines = sum(len(passage.keys) for passage in self._passages)
        while self._passages and (lines > _MAX_LINES or not self.holds(self._passages[0].sighting)):
            lines -= len(self._passages.pop(0).keys)

    def keep_only(self, ids: Collection[str]) -> None:
        """Forgets every result but these."""
        sightings = (each for passage in self._passages for each in (passage.sighting, *passage.sightings))
        for sighting in (*sightings, *self.legends.values()):
            sighting.is_gone |= sighting.id not in ids
        self._passages = [passage for passage in self._passages if not passage.sighting.is_gone]

    def runs(self, keys: Sequence[Key]) -> Iterator[Run]:
        """The longest remembered run from each place on, in order. Of equal ones, the latest."""
        if not (wanted := set(triples := _triples(keys))):
            return
        holders: dict[int, list[Passage]] = {}
        for passage in reversed(self._passages):
            for triple in passage.starts.keys() & wanted:
                holders.setdefault(triple, []).append(passage)
        stop = 0
        for index, triple in enumerate(triples):
            if index < stop or triple not in holders:
                continue
            found = (
                Run(index, index + self._length(keys, index, passage, offset), passage, offset)
                for passage in holders[triple][:_MAX_STARTS]
                for offset in passage.starts[triple]
            )
            if (best := max(found, key=lambda run: run.stop)).stop - index >= MIN_RUN_LINES:
                yield best
                stop = best.stop

    def _length(self, keys: Sequence[Key], start: int, passage: Passage, offset: int) -> int:
        most = min(len(keys) - start, len(passage.keys) - offset)
        for length in range(most):
            key = keys[start + length]
            if (
                key is None
                or key != passage.keys[offset + length]
                or not self.holds(passage.sightings[offset + length])
            ):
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
