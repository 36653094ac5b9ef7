"""Indexes changed files in batches: reads them, extracts the contents that are new, and saves the result."""

import contextlib
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path

from skimfold.core.progress import Progress
from skimfold.core.roles import role_of
from skimfold.repo.index import tables
from skimfold.repo.index.contents import content_key, read_limited
from skimfold.repo.index.extract import Facts, extract, is_parsed_early
from skimfold.repo.index.pool import Pool
from skimfold.store.database import Database

_BATCH_BYTES, _BATCH_FILES = 512 << 10, 500
_BATCHES_PER_WORKER = 3  # waiting or in progress; enough that a slow one leaves no core idle
_MIN_REPORTED_FILES = 20  # a few edited files are not worth a progress bar
_POLL_SECONDS = _REPORT_SECONDS = 0.1


@dataclass
class _Batch:
    entries: list[tables.FileEntry] = field(default_factory=list)
    facts: dict[bytes, Facts] = field(default_factory=dict)
    to_extract: dict[bytes, tuple[str, bytes, bool]] = field(default_factory=dict)
    size: int = 0


class Builder:
    def __init__(self, database: Database, folder: Path, progress: Progress, check: Callable[[], None]) -> None:
        self._database, self._folder, self._progress, self._check = database, folder, progress, check
        self._done = self._total = 0
        self._reported, self._next_report = 0, 0.0

    def index(self, paths: Sequence[str]) -> dict[str, OSError]:
        """Indexes the paths, and returns those that could not be read."""
        failures: dict[str, OSError] = {}
        self._total += len(paths)
        waiting: deque[tuple[_Batch, Future[list[Facts]]]] = deque()
        with contextlib.closing(Pool()) as pool:
            for number, (batch, is_last) in enumerate(self._batches(paths, failures)):
                files = list(batch.to_extract.values())
                if is_last and not number:  # too little to be worth starting a process
                    self._save(batch, [extract(*file) for file in files])
                    break
                waiting.append((batch, pool.submit(files)))
                while waiting and (is_last or len(waiting) > pool.size * _BATCHES_PER_WORKER or waiting[0][1].done()):
                    oldest, future = waiting.popleft()
                    self._save(oldest, self._await(future))
        return failures

    def _batches(self, paths: Sequence[str], failures: dict[str, OSError]) -> Iterator[tuple[_Batch, bool]]:
        batch = _Batch()
        for number, path in enumerate(paths, 1):
            try:
                self._read(path, batch)
            except OSError as error:
                failures[path] = error
            if number == len(paths) or batch.size >= _BATCH_BYTES or len(batch.entries) >= _BATCH_FILES:
                self._check()
                self._drop_known(batch)
                yield batch, number == len(paths)
                batch = _Batch()

    def _read(self, path: str, batch: _Batch) -> None:
        data, stamp, skipped = read_limited(self._folder, path)
        role = role_of(path)
        if skipped:
            batch.facts[key := skipped.name.encode()] = Facts(skipped)
        else:
            file = (path, data, is_parsed_early(role))
            batch.to_extract[key := content_key(*file)] = file
            batch.size += len(data)
        batch.entries.append(tables.FileEntry(path, role, stamp, key))

    def _drop_known(self, batch: _Batch) -> None:
        for key in self._database.read(lambda connection: tables.known_keys(connection, list(batch.to_extract))):
            del batch.to_extract[key]

    def _await(self, future: Future[list[Facts]]) -> list[Facts]:
        while True:
            with contextlib.suppress(TimeoutError):
                return future.result(_POLL_SECONDS)
            self._check()

    def _save(self, batch: _Batch, extracted: list[Facts]) -> None:
        new = batch.facts | dict(zip(batch.to_extract, extracted, strict=True))
        self._database.write(lambda connection: tables.save(connection, self._folder, batch.entries, new))
        self._done += len(batch.entries)
        if self._total >= _MIN_REPORTED_FILES:
            self._report()

    def _report(self) -> None:
        """MCP requires progress to increase with every report."""
        if self._done > self._reported and (self._done == self._total or time.monotonic() > self._next_report):
            self._reported, self._next_report = self._done, time.monotonic() + _REPORT_SECONDS
            self._progress(self._done, self._total, "indexing files")
