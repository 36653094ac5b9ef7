"""Everything that is kept of a table as its rows stream past."""

from typing import Any

from skimfold.readers.data.table.batch import MAX_BATCH_CHARS, MAX_BATCH_ROWS, Batch, Column, Record
from skimfold.readers.data.table.fields import Profile
from skimfold.readers.data.table.query import Matches, Query

MAX_LISTED_ROWS = 150  # a table this short is more likely a listing to read than data to sum up


class Table:
    def __init__(self, query: Query) -> None:
        self.row_count = 0
        self.profile = Profile()
        self.matches = Matches(query)
        self.first_records: list[Record] = []
        self.last_record: Record | None = None
        self._pending = Batch()

    def add_row(self, row: Any, key: str | int, start: int, stop: int) -> None:
        """Adds a JSON value. `finish` follows the last."""
        batch = self._pending
        batch.rows.append(row)
        batch.spots.append((key, start, stop))
        if len(batch.rows) >= MAX_BATCH_ROWS or stop - batch.spots[0][1] > MAX_BATCH_CHARS:
            self._flush()

    def finish(self) -> None:
        """Takes in the last rows and frees what only more rows would need, as a document may hold many tables."""
        self._flush()
        for field in self.profile.root.walk():
            if field.duplicates:
                field.duplicates.forget()

    def _flush(self) -> None:
        batch, self._pending = self._pending, Batch()
        self.add_batch(batch)

    def add_batch(self, batch: Batch) -> None:
        size = len(batch.rows)
        if not size:
            return
        column = Column(batch.rows, range(size), batch)
        if batch.header:
            self.profile.root.add_cells(column)
        else:
            self.profile.root.add(column)
        self.profile.failures.end_batch()
        self.matches.add(batch)
        self.first_records += map(batch.record, range(min(size, MAX_LISTED_ROWS - len(self.first_records))))
        self.last_record = batch.record(size - 1)
        self.row_count += size
