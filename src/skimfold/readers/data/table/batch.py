"""Rows are examined a batch at a time and a column at a time, which keeps the loops inside the interpreter's C code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import compress, islice
from operator import itemgetter
from typing import Any, NamedTuple

from skimfold.readers.data.quoting import name_of, quote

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
