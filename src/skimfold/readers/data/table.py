"""Everything that is kept of a table as its rows stream past: its fields, and the records that say they failed."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, repeat
from operator import itemgetter, sub
from typing import Any

from skimfold.readers.data.columns import (
    MAX_BATCH_CHARS,
    MAX_BATCH_ROWS,
    Batch,
    Column,
    Duplicates,
    Numbers,
    Record,
    Strings,
    Tally,
    label_of,
    spans,
)
from skimfold.readers.data.entries import MISSING, Spelled, name_of, quote, step

_LEVEL_KEYS = ("level", "lvl", "levelname", "loglevel", "log_level", "log.level", "severity", "severity_text", "@l")
_STATUS_KEYS = ("status", "state", "outcome", "result", "conclusion", "action", "event", "type", "phase")
_SUCCESS_KEYS = ("ok", "success", "passed")
_ERROR_KEYS = ("error", "errors", "err", "exception", "exc_info", "traceback", "failure", "failuremessages")
_MESSAGE_KEYS = ("message", "msg", "@m", "@mt", "event", "text", "reason", "detail", "stack", *_ERROR_KEYS)
_FATAL_WORDS = ("fatal", "critical", "crit", "panic", "emerg", "emergency", "alert")
_FAILING_WORDS = ("error", "err", "errored", "severe", "fail", "failed", "failure", "crashed", "fatal", "panic")
_ERROR_LEVEL, _FATAL_LEVEL = 50, 60  # as pino and bunyan number them
_NO_ERROR: tuple[Any, ...] = (MISSING, "false", "False", "0", "null", "none", "None")

_VARIABLE = re.compile(r"\b[a-f-]*\d[\da-f-]*|\d+")
_FAMILY_WORDS = 7  # failures that start alike are of one family; about half of these are keys and the level
_MAX_FAMILIES = 300
_MAX_KINDS_OF_A_FAMILY = 10
_MAX_QUOTED_KEYS = 4
_MAX_MESSAGE_CHARS = 240

MAX_FIELDS = 300
MAX_FIELD_DEPTH = 6
ABSENT_KINDS = ("missing", "null", "empty")

_KINDS = {
    type(MISSING): "missing",
    type(None): "null",
    bool: "boolean",
    int: "number",
    float: "number",
    Spelled: "number",
    str: "string",
    list: "array",
    dict: "object",
}
_IDENTIFYING = re.compile(r"(?:id|key|sku|token|email|serial|hash|ref|code|number|no|name)$", re.IGNORECASE)
_MIN_LONG_NUMBER = 10**11  # numbers this long are not equal by chance
_MAX_IDENTIFYING_FIELDS = 6  # each keeps a set of the values it has seen
_MAX_TUPLE_LENGTH = 32
_MIN_MAP_KEYS = 24  # objects with this many keys between them, each in few, are keyed by data
_MAP_KEY_SHARE = 0.15

MAX_LISTED_ROWS = 150  # a table this short is more likely a listing to read than data to sum up


def _one_of(words: Sequence[str]) -> str:
    return f"(?:{'|'.join(map(re.escape, words))})"


LEVEL_KEY = re.compile(rf'"{_one_of(_LEVEL_KEYS)}"\s*:', re.IGNORECASE)
# The same signs in JSON that has not been decoded, in lower case.
MENTION = re.compile(
    rf'"(?:{_one_of(_LEVEL_KEYS + _STATUS_KEYS)}"\s*:\s*"{_one_of(_FATAL_WORDS + _FAILING_WORDS)}"'
    rf'|{_one_of(_SUCCESS_KEYS)}"\s*:\s*false'
    rf'|{_one_of(_ERROR_KEYS)}"\s*:\s*(?:"[^"]|[\[{{]\s*[^\]}}\s]))'
)


@dataclass
class Failure:
    """The first of the records that fail in the same words."""

    record: Record
    inner: str  # the pointer from the row to the object that failed
    words: str
    fatal: bool
    count: int = 0


class Failures:
    """Records that say they failed: log records of an error level, failed tests, results that hold an error."""

    def __init__(self) -> None:
        self.total = 0
        self.is_log = False
        self._families: dict[str, dict[str, Failure]] = {}
        self._family_sizes: Counter[str] = Counter()
        self._seen: set[int] = set()  # the objects of this batch, which may fail by several keys

    def ranked(self) -> list[Failure]:
        """The fatal and the rarest first, and one of each family before a second of any."""
        keyed = [
            ((turn, not failure.fatal, self._family_sizes[family]), failure)
            for family, kinds in self._families.items()
            for turn, failure in enumerate(sorted(kinds.values(), key=lambda failure: failure.count))
        ]
        return [failure for _, failure in sorted(keyed, key=lambda pair: pair[0])]

    def add(self, key: str, values: Sequence[Any], parents: Column, distinct: Iterable[str] | None = None) -> None:
        """`distinct` has every string among the values, where the caller has counted them."""
        batch, is_level = parents.batch, key.lower() in _LEVEL_KEYS
        # Cells that say the same fail in the same way, so only the first such row of a batch is looked at.
        said = [cells for name, cells in zip(batch.header, batch.columns, strict=True) if name.lower() in _MESSAGE_KEYS]
        alike: dict[object, list[int]] = defaultdict(list)
        for position in compress(range(len(values)), _failing(key.lower(), values, distinct)):
            self.is_log |= is_level
            if (parent := position if batch.header else id(parents.values[position])) not in self._seen:
                self._seen.add(parent)
                words = (values[position], *map(itemgetter(position), said))
                alike[words if batch.header and not is_level else position].append(position)
        for first, *others in alike.values():
            self.total += 1 + len(others)
            self._add(key, values[first], parents, first, 1 + len(others))

    def end_batch(self) -> None:
        self._seen.clear()

    def _add(self, key: str, value: Any, parents: Column, position: int, count: int) -> None:
        batch, owner = parents.batch, parents.owners[position]
        row = batch.row(owner)
        parent = row if batch.header else parents.values[position]
        said = {key: value} | {name: what for name, what in parent.items() if name.lower() in _MESSAGE_KEYS and what}
        if len(said) == 1 and key.lower() in _LEVEL_KEYS:  # a log record with its message under some other name
            said["record"] = row
        quoted = [f"{name} {quote(what, _MAX_MESSAGE_CHARS)}" for name, what in list(said.items())[:_MAX_QUOTED_KEYS]]
        fatal = value.lower() in _FATAL_WORDS if isinstance(value, str) else value == _FATAL_LEVEL
        kind = f"{fatal} {_VARIABLE.sub('', ' '.join(quoted))}"
        family = kind if "record" in said else " ".join(kind.split()[:_FAMILY_WORDS])
        if family not in self._families and len(self._families) >= _MAX_FAMILIES * (2 if fatal else 1):
            return
        kinds = self._families.setdefault(family, {})
        self._family_sizes[family] += count
        if kind not in kinds and len(kinds) < _MAX_KINDS_OF_A_FAMILY:
            record = batch.record(owner)
            record = record._replace(label=label_of(parent) or record.label)
            kinds[kind] = Failure(record, _path_to(parent, row) or "", ", ".join(quoted), fatal)
        if kind in kinds:
            kinds[kind].count += count


def _failing(key: str, values: Sequence[Any], distinct: Iterable[str] | None) -> list[bool]:
    if key in _ERROR_KEYS:
        return [value and value not in _NO_ERROR for value in values]
    if key in _SUCCESS_KEYS:
        return [value is False for value in values]
    if key not in _LEVEL_KEYS and key not in _STATUS_KEYS:
        return []
    words = _FAILING_WORDS + _FATAL_WORDS if key in _LEVEL_KEYS else _FAILING_WORDS
    distinct = distinct or set(filter(str.__instancecheck__, values))
    failing: list[Any] = [word for word in distinct if word.strip().lower() in words]
    if key == "level" and all(type(value) is int and value % 10 == 0 for value in values):
        failing += [_ERROR_LEVEL, _FATAL_LEVEL]
    return [value in failing for value in values] if failing else []


def _path_to(wanted: Any, value: Any) -> str | None:
    if value is wanted:
        return ""
    if isinstance(value, dict | list):
        for key, member in value.items() if isinstance(value, dict) else enumerate(value):
            if (rest := _path_to(wanted, member)) is not None:
                return step(key) + rest
    return None


class Profile:
    """What the fields of one table share."""

    def __init__(self) -> None:
        self.field_count = 0
        self.identifying_count = 0
        self.incomplete = False  # some fields were past a limit
        self.failures = Failures()
        self.root = Field("", self, 0)


class Field:
    def __init__(self, name: str, profile: Profile, depth: int, *, is_first: bool = False) -> None:
        self.name = name
        self.depth = depth
        self.kinds = Tally()
        self.booleans = Tally()
        self.numbers = Numbers()
        self.strings: Strings | None = None
        self.sizes = Numbers()  # of arrays
        self.item_count = 0  # in all of them
        self.duplicates: Duplicates | None = None
        self.children: dict[str | int | None, Field] = {}  # None stands for every member
        self._profile = profile
        self._is_first = is_first
        self._keyed_by_data: bool | None = None
        self._tuple_length: int | None = None

    def walk(self) -> Iterator["Field"]:
        yield self
        for child in self.children.values():
            yield from child.walk()

    def add(self, column: Column) -> None:
        kinds = _kinds_of(column.values)
        counts = Counter(kinds) if len(kinds) > 1 else Counter({kinds[0]: len(column.values)})
        self.kinds.add(kinds if len(kinds) > 1 else kinds * len(column.values), column, counts)
        for kind in counts:
            if kind not in (*ABSENT_KINDS, "non-finite"):
                self._add_kind(kind, column if len(counts) == 1 else column.where(map(kind.__eq__, kinds)))

    def add_columns(self, rows: Column) -> None:
        """The cells of a delimited table."""
        for name, cells in zip(rows.batch.header, rows.batch.columns, strict=True):
            if child := self._child(name):
                child._add_cells(rows.with_values(cells))
                tally = child.strings.values if child.strings else None
                known = tally.counts if tally and tally.total and not tally.full else None
                self._profile.failures.add(name, cells, rows, known)

    def _add_cells(self, column: Column) -> None:
        """Like `add`, and faster for knowing that all values are strings."""
        filled = column if all(column.values) else column.where(column.values)
        counts = +Counter(string=len(filled.values), empty=len(column.values) - len(filled.values))
        self.kinds.add(list(map(_kind, column.values)) if self.kinds.lacks_examples(counts) else (), column, counts)
        if filled.values:
            self._add_kind("string", filled)

    def _add_kind(self, kind: str, column: Column) -> None:
        if kind == "object":
            self._add_objects(column)
        elif kind == "array":
            self._add_arrays(column)
        elif kind == "boolean":
            self.booleans.add(column.values, column)
        elif kind == "number":
            self.numbers.add(column.values, column, () if self.numbers.values.full else list(map(repr, column.values)))
        else:
            self.strings = self.strings or Strings(column.values, column.batch.separator)
            self.strings.add(column)
        if kind in ("number", "string"):
            self._add_identifiers(column)

    def _add_identifiers(self, column: Column) -> None:
        is_first_batch, profile = self.kinds.total <= max(MAX_BATCH_ROWS, len(column.batch.keys)), self._profile
        has_room = is_first_batch and profile.identifying_count < _MAX_IDENTIFYING_FIELDS
        if self.duplicates is None and has_room and self._looks_identifying(column.values):
            profile.identifying_count += 1
            self.duplicates = Duplicates()
        if self.duplicates:
            self.duplicates.add(column)

    def _looks_identifying(self, values: Sequence[Any]) -> bool:
        """Whether values that are nearly all different are meant to be, and not so by chance."""
        if "[]" in self.name or len(values) < self.kinds.total / 2 or len(set(values)) < 0.95 * len(values):
            return False
        strings = self.strings if isinstance(values[0], str) else None
        numbers = strings.numbers if strings else self.numbers
        if numbers.fractions.counts[True] > len(values) / 2:
            return False
        if self._is_first or _IDENTIFYING.search(self.name):
            return True
        if strings and strings.parsed_as != "number":
            low, high = strings.lengths.spread.quantiles(0.1, 0.9)
            return strings.parsed_as == "text" and low == high
        low, high = numbers.spread.quantiles(0.1, 0.9) if numbers.spread.total else (0, 0)
        return high - low < 2 * len(values) or low > _MIN_LONG_NUMBER

    def _add_objects(self, column: Column) -> None:
        objects = column.values
        if self._keyed_by_data is None:
            keys = Counter(chain.from_iterable(objects))
            often = sum(count > max(1, _MAP_KEY_SHARE * len(objects)) for count in keys.values())
            sparse = len(keys) >= _MIN_MAP_KEYS and often < _MAP_KEY_SHARE * len(keys)
            self._keyed_by_data = self.depth > 0 and sparse and max(keys.values()) < 0.9 * len(objects)
        if self._keyed_by_data:
            self._add_every_member(list(map(dict.values, objects)), column, ".*")
            return
        known = [key for key in self.children if isinstance(key, str)]
        has_new_keys = set().union(*objects).difference(known)
        for key in dict.fromkeys(chain(known, *objects)) if has_new_keys else known:
            if self._child(key):
                self._add_member(key, list(map(dict.get, objects, repeat(key), repeat(MISSING))), column)

    def _add_member(self, key: str, values: Sequence[Any], parents: Column) -> None:
        if child := self._child(key):
            earlier = self.kinds.counts["object"] - len(values) - child.kinds.total
            if earlier > 0:  # the key first appears in this batch
                child.kinds.counts["missing"] = child.kinds.total = earlier
                child.kinds.examples["missing"] = [self.kinds.examples["object"][0]._replace(quoted="")]
            child.add(parents.with_values(values))
            if not self.name.endswith("properties"):  # in a schema, a key named "error" is no error
                self._profile.failures.add(key, values, parents)

    def _add_arrays(self, column: Column) -> None:
        arrays = column.values
        sizes = list(map(len, arrays))
        self.sizes.add(sizes, column, sizes)
        self.item_count += sum(sizes)
        if self._tuple_length is None:
            self._tuple_length = self._usual_tuple_length(arrays, sizes)
        if not self._tuple_length:
            self._add_every_member(arrays, column, "[]")
        for index in range(self._tuple_length):
            long_enough = column.where(size > index for size in sizes)
            if long_enough.values and (child := self._child(index)):
                child.add(long_enough.with_values([array[index] for array in long_enough.values]))

    def _usual_tuple_length(self, arrays: Sequence[list[Any]], sizes: list[int]) -> int:
        """The length of arrays in which each position has its own meaning, or 0."""
        size, count = Counter(sizes).most_common(1)[0]
        if not 2 <= size <= _MAX_TUPLE_LENGTH or count < 0.9 * len(sizes):
            return 0
        kinds = {_KINDS[type(item)] for item in arrays[sizes.index(size)]}
        is_point = kinds == {"number"} and size <= 3
        return size if is_point or len(kinds) > 1 or (self.depth == 0 and kinds != {"object"}) else 0

    def _add_every_member(self, containers: Sequence[Any], column: Column, suffix: str) -> None:
        values = list(chain.from_iterable(containers))
        if values and (child := self._child(None, suffix)):
            owners = list(chain.from_iterable(map(repeat, column.owners, map(len, containers))))
            child.add(Column(values, owners, column.batch))

    def _child(self, key: str | int | None, suffix: str = "") -> "Field | None":
        if key in self.children:
            return self.children[key]
        profile = self._profile
        if profile.field_count >= MAX_FIELDS or self.depth >= MAX_FIELD_DEPTH:
            profile.incomplete = True
            return None
        if key is not None:
            suffix = f"[{key}]" if isinstance(key, int) else f"{'.' if self.name else ''}{name_of(key)}"
        profile.field_count += 1
        is_first = self.depth == 0 and not self.children
        self.children[key] = Field(self.name + suffix, profile, self.depth + 1, is_first=is_first)
        return self.children[key]


def _kinds_of(values: Sequence[Any]) -> list[str]:
    """The kind of each value, or one kind if all share it."""
    types = set(map(type, values))
    has_non_finite = types & {float, Spelled} and not all(map(math.isfinite, filter(float.__instancecheck__, values)))
    if has_non_finite:
        return list(map(_kind, values))
    kinds = {_KINDS[each] for each in types}
    if str in types and "" in values:
        return ["empty" if value == "" else _KINDS[type(value)] for value in values]
    return list(kinds) if len(kinds) == 1 else list(map(_KINDS.__getitem__, map(type, values)))


def _kind(value: Any) -> str:
    if isinstance(value, float) and not math.isfinite(value):
        return "non-finite"
    return "empty" if value == "" else _KINDS[type(value)]


class Table:
    def __init__(self) -> None:
        self.row_count = 0
        self.profile = Profile()
        self.first_records: list[Record] = []
        self.last_record: Record | None = None
        self.largest_record: Record | None = None  # of JSON, by its characters
        self.total_chars = 0
        self._pending: list[tuple[str | int, int, int, Any]] = []

    def add_row(self, row: Any, key: str | int, start: int, stop: int) -> None:
        """Adds a JSON value. `finish` follows the last."""
        self._pending.append((key, start, stop, row))
        if len(self._pending) >= MAX_BATCH_ROWS or stop - self._pending[0][1] > MAX_BATCH_CHARS:
            self._flush()

    def finish(self) -> None:
        """Takes in the last rows and frees what only more rows would need, as a document may hold many tables."""
        self._flush()
        for field in self.profile.root.walk():
            if field.duplicates:
                field.duplicates.forget()

    def _flush(self) -> None:
        if self._pending:
            keys, starts, stops, rows = zip(*self._pending, strict=True)
            self._pending = []
            self.add_batch(Batch(keys, spans(starts, stops), rows), list(map(sub, stops, starts)))

    def add_batch(self, batch: Batch, chars: Sequence[int] = ()) -> None:
        """`chars` has the length of each row of JSON."""
        self._flush()
        size = len(batch.keys)
        if batch.header:
            self.profile.root.add_columns(Column(range(size), range(size), batch))
        else:
            self.profile.root.add(Column(batch.rows, range(size), batch))
            self.total_chars += sum(chars)
            if not self.largest_record or max(chars) > self.largest_record.stop - self.largest_record.start:
                self.largest_record = batch.record(chars.index(max(chars)))
        self.profile.failures.end_batch()
        self.first_records += map(batch.record, range(min(size, MAX_LISTED_ROWS - len(self.first_records))))
        self.last_record = batch.record(size - 1)
        self.row_count += size
