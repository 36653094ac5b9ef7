"""Rows are examined a batch at a time and a column at a time, in memory that does not grow with the table."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from operator import itemgetter
from typing import Any, NamedTuple

from skimfold.readers.data.entries import name_of, quote

# --- Rows are examined a batch at a time and a column at a time, which keeps the loops inside the interpreter's C code.

MAX_BATCH_ROWS = 4096
MAX_BATCH_CHARS = 1 << 20

_NAMING_KEY = re.compile(r"(?i:_?id|uuid|key|name|title|number|path|file|test)$|.*(?:_id|Id|ID|[_a-z][nN]ame)$")
_MAX_KEYS_TRIED = 30
_MAX_LABEL_CHARS = 40


class Record(NamedTuple):
    """Where a row is. `start` and `stop` are offsets in JSON, and the first and last line in a delimited table."""

    key: str | int
    start: int
    stop: int
    label: str  # the field that people would know the row by, with its value


class Example(NamedTuple):
    quoted: str
    record: Record


@dataclass
class Batch:
    """JSON values in `rows`, or a delimited table's cells in `columns`. The first three make each row's `Record`."""

    keys: Sequence[str | int]
    starts: Sequence[int]
    stops: Sequence[int]
    rows: Sequence[Any] = ()
    header: Sequence[str] = ()
    columns: Sequence[Sequence[str]] = ()
    separator: str = ""
    _records: dict[int, Record] = field(default_factory=dict)

    def row(self, position: int) -> Any:
        if not self.header:
            return self.rows[position]
        return dict(zip(self.header, map(itemgetter(position), self.columns), strict=True))

    def record(self, at: int) -> Record:
        if at not in self._records:
            self._records[at] = Record(self.keys[at], self.starts[at], self.stops[at], label_of(self.row(at)))
        return self._records[at]


def label_of(row: Any) -> str:
    if isinstance(row, dict):
        for key, value in islice(row.items(), _MAX_KEYS_TRIED):
            if type(value) in (str, int) and value != "" and _NAMING_KEY.match(key):
                return f"{name_of(key)} {quote(value, _MAX_LABEL_CHARS).strip(chr(34))}"
    return ""


class Column(NamedTuple):
    """One field's values in a batch."""

    values: Sequence[Any]
    owners: Sequence[int]  # each value's row in the batch
    batch: Batch

    def where(self, flags: Iterable[object]) -> "Column":
        chosen = list(flags)
        return Column(list(compress(self.values, chosen)), list(compress(self.owners, chosen)), self.batch)

    def at(self, positions: Sequence[int]) -> "Column":
        return Column([self.values[at] for at in positions], [self.owners[at] for at in positions], self.batch)

    def with_values(self, values: Sequence[Any]) -> "Column":
        """Other values of the same rows."""
        return Column(values, self.owners, self.batch)

    def example(self, position: int) -> Example:
        return Example(quote(self.values[position]), self.batch.record(self.owners[position]))


# --- Summaries of a column that take the same memory however many values pass through.

MAX_DISTINCT = 256
MAX_UNIQUE_VALUES = 100_000  # repeats are sought among this many values of a field
_MAX_EXAMPLES = 3
_MAX_EXTREMES = 12
_MAX_SAMPLE = 8192
_THINNING = 11  # the sample keeps every 11th value when full; a prime, so that periodic data does not bias it
_MAX_FLOAT = 1e300  # differences between such numbers are still finite


class Tally:
    """How often each key occurs, with its first examples. Past `MAX_DISTINCT` keys it is `full` and admits no more."""

    def __init__(self) -> None:
        self.counts: Counter[Any] = Counter()
        self.examples: dict[Any, list[Example]] = {}
        self.total = 0
        self.full = False

    def lacks_examples(self, counts: Counter[Any]) -> bool:
        """If not, `add` needs only the counts."""
        return any(len(self.examples.get(key, ())) < _MAX_EXAMPLES for key in counts)

    def add(self, keys: Sequence[Hashable], column: Column, counts: Counter[Any] | None = None) -> None:
        """`counts` is given when a key stands for several values."""
        for key, count in (counts or Counter(keys)).items():
            self.total += count
            if key not in self.counts and len(self.counts) >= MAX_DISTINCT:
                self.full = True
                continue
            self.counts[key] += count
            examples, position = self.examples.setdefault(key, []), -1
            try:
                while len(examples) < _MAX_EXAMPLES and count:
                    position, count = keys.index(key, position + 1), count - 1
                    examples.append(column.example(position))
            except ValueError:
                continue  # the key stood for its other values


def _clamped(number: float) -> float:
    return max(-_MAX_FLOAT, min(_MAX_FLOAT, number))  # an integer stays one, and so exact


class Distribution:
    """The lowest and highest values, and an even sample of all. `scale` turns a key into a number."""

    def __init__(self, scale: Callable[[Any], float] = _clamped) -> None:
        self.scale = scale
        self.total = 0
        self.lowest: list[tuple[Any, Example]] = []  # both start with the most extreme
        self.highest: list[tuple[Any, Example]] = []
        self.stride = 1
        self._sample: list[Any] = []
        self._ascending = True  # as ids and times are

    def add(self, keys: Sequence[Any], column: Column, distinct: Collection[Any] = ()) -> None:
        """`distinct` has each key once, where the caller has that at hand."""
        if not keys:
            return
        self._ascending = self._ascending and not distinct and sorted(keys) == list(keys)
        low, high = (keys[0], keys[-1]) if self._ascending else (min(distinct or keys), max(distinct or keys))
        filling, everywhere = len(self.lowest) < _MAX_EXTREMES, range(len(keys))
        if filling or low < self.lowest[-1][0]:
            self.lowest = _merged(self.lowest, keys, everywhere, column, reverse=False)
        if filling or high > self.highest[-1][0]:
            start = bisect_left(keys, keys[-_MAX_EXTREMES:][0]) if self._ascending else 0
            self.highest = _merged(self.highest, keys, everywhere[start:], column, reverse=True)
        self._sample += keys[-self.total % self.stride :: self.stride]
        self.total += len(keys)
        while len(self._sample) > _MAX_SAMPLE:
            self._sample, self.stride = self._sample[::_THINNING], self.stride * _THINNING

    def quantiles(self, *shares: float) -> list[float]:
        ordered = sorted(self._sample)
        return [self.scale(ordered[round(share * (len(ordered) - 1))]) for share in shares]


def _merged(
    kept: list[tuple[Any, Example]], keys: Sequence[Any], among: range, column: Column, *, reverse: bool
) -> list[tuple[Any, Example]]:
    positions = sorted(among, key=keys.__getitem__, reverse=reverse)[:_MAX_EXTREMES]
    found = [(keys[position], column.example(position)) for position in positions]
    return sorted(kept + found, key=itemgetter(0), reverse=reverse)[:_MAX_EXTREMES]


class Duplicates:
    """Values that occur twice in a field that looks unique. Gives up once there are too many for that."""

    def __init__(self) -> None:
        self.total = 0
        self.examples: list[Example] = []
        self.cut = False  # there were more values than the limit
        self._seen: set[int] = set()

    @property
    def nearly_unique(self) -> bool:
        return len(self.examples) <= _MAX_EXTREMES

    def add(self, column: Column) -> None:
        if self.cut or not self.nearly_unique:
            self.forget()
            return
        values = column.values[: MAX_UNIQUE_VALUES - self.total]
        self.cut = len(values) < len(column.values)
        self.total += len(values)
        digests = list(map(hash, values if values and isinstance(values[0], str) else map(str, values)))
        if len(fresh := set(digests)) == len(digests) and self._seen.isdisjoint(fresh):
            self._seen |= fresh
            return
        for position, digest in enumerate(digests):
            if digest in self._seen and self.nearly_unique:
                self.examples.append(column.example(position))
            self._seen.add(digest)

    def forget(self) -> None:
        self._seen = set()
