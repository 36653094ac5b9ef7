"""Summaries of a column that take the same memory however many values pass through."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from operator import itemgetter
from typing import Any

from skimfold.readers.data.table.batch import Column, Example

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
