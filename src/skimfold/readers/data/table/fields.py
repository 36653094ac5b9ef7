"""The fields of a table's rows, nested ones included, and what each holds."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import Any

from skimfold.readers.data.quoting import MISSING, Spelled, name_of
from skimfold.readers.data.table.batch import MAX_BATCH_ROWS, Column
from skimfold.readers.data.table.failures import Failures
from skimfold.readers.data.table.measures import Duplicates, Tally
from skimfold.readers.data.table.scalars import Numbers, Strings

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
        keys = Counter(chain.from_iterable(objects))
        if self._keyed_by_data is None:
            often = sum(count > max(1, _MAP_KEY_SHARE * len(objects)) for count in keys.values())
            sparse = len(keys) >= _MIN_MAP_KEYS and often < _MAP_KEY_SHARE * len(keys)
            self._keyed_by_data = self.depth > 0 and sparse and max(keys.values()) < 0.9 * len(objects)
        if self._keyed_by_data:
            self._add_every_member(list(map(dict.values, objects)), column, ".*")
            return
        for key in dict.fromkeys(chain((key for key in self.children if isinstance(key, str)), keys)):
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
