"""Everything that is kept of a table as its rows stream past."""

from typing import Any

from skimfold.readers.data.table.batch import MAX_BATCH_CHARS, MAX_BATCH_ROWS, Batch, Column, Record
from skimfold.readers.data.table.fields import Profile

MAX_LISTED_ROWS = 150  # a table this short is more likely a listing to read than data to sum up


class Table:
    def __init__(self) -> None:
        self.row_count = 0
        self.profile = Profile()
        self.first_records: list[Record] = []
        self.last_record: Record | None = None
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
            self.add_batch(Batch(keys, starts, stops, rows))

    def add_batch(self, batch: Batch) -> None:
        size = len(batch.keys)
        if batch.header:
            self.profile.root.add_columns(Column(range(size), range(size), batch))
        else:
            self.profile.root.add(Column(batch.rows, range(size), batch))
        self.profile.failures.end_batch()
        self.first_records += map(batch.record, range(min(size, MAX_LISTED_ROWS - len(self.first_records))))
        self.last_record = batch.record(size - 1)
        self.row_count += size
