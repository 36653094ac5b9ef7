"""Brings the index of a folder up to date, then runs one query against it."""

import contextlib
import functools
import os
import sqlite3
import time
from array import array
from collections import deque
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from skimfold.core.errors import SourceError, StoreError
from skimfold.core.roles import holds_secrets, role_of
from skimfold.core.wording import Progress
from skimfold.repo import index as tables
from skimfold.repo.extract import Facts, content_key, extract, is_parsed_early, read_limited, stamp_of
from skimfold.repo.index import Index
from skimfold.repo.walk import TooManyFilesError, Tree
from skimfold.repo.workers import Pool
from skimfold.store.database import Database

_BATCH_BYTES, _BATCH_FILES = 512 << 10, 500
_BATCHES_PER_WORKER = 3  # waiting or in progress; enough that a slow one leaves no core idle
_MIN_REPORTED_FILES = 20  # a few edited files are not worth a progress bar
_POLL_SECONDS = _REPORT_SECONDS = 0.1

T = TypeVar("T")

MAX_FILES = 300_000
_MAX_HOME_FILES = 20_000  # in a container, the home folder may be the project's checkout
_MAX_PASSES = 4  # a purge may delete the index while it is being built


@dataclass
class _Batch:
    entries: list[tables.FileEntry] = field(default_factory=list)
    facts: dict[bytes, Facts] = field(default_factory=dict)
    to_extract: dict[bytes, tuple[str, bytes, bool]] = field(default_factory=dict)
    size: int = 0


class _Builder:
    """Indexes changed files in batches: reads them, extracts the contents that are new, and saves the result."""

    def __init__(self, database: Database, folder: Path, progress: Progress, check: Callable[[], None]) -> None:
        self._database, self._folder, self._progress, self._check = database, folder, progress, check
        self._done = self._total = 0
        self._reported, self._next_report = 0, 0.0

    def index(self, paths: Sequence[str], failures: dict[str, OSError]) -> None:
        """Indexes the paths, and adds those that cannot be read to `failures`."""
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


class _Attempt(NamedTuple, Generic[T]):
    stale: list[str]
    gone: set[str]
    answer: list[T]  # empty while any file is stale


# The latest index, which most calls can use again, after the known files and the flags that it was made from.
_last: tuple[tables.Files, bytes, Index] | None = None


def with_index(
    indexes: Path,
    folder: Path,
    allows: Callable[[str], bool],
    use: Callable[[Index], T],
    progress: Progress,
    check: Callable[[], None],
) -> T:
    """Calls `use` with the index of the folder's files now. Secrets and files that `allows` refuses are not read."""
    tree, listed, unreadable = _list_files(folder, check)
    paths, secrets = sorted(filter(allows, listed)), set[str]()
    stamps, failures = _stamps(tree.folder, paths)
    start = f"{tree.folder.as_posix()}/"  # the folder itself may be in `.ssh`

    def attempt(connection: sqlite3.Connection, trust: bool) -> _Attempt[T]:
        global _last
        known, last = tables.load_files(connection, tree.folder), _last
        stale, flags = _compare(known, zip(paths, stamps, strict=True), failures, trust)
        secrets.update(path for path in stale if holds_secrets(start + path))  # these are never among the known ones
        if stale := [path for path in stale if path not in secrets]:
            return _Attempt(stale, set(), [])
        index = last[2] if last and last[0] is known and last[1] == flags else Index(tree.folder, known.only(flags))
        # A file that was deleted since it was listed is not missed.
        missed = {path: error for path, error in failures.items() if not isinstance(error, FileNotFoundError)}
        reasons = unreadable | {path: error.strerror or "unreadable" for path, error in missed.items()}
        answer = use(index := index.for_call(connection, reasons, secrets))
        _last = known, flags, index
        return _Attempt([], set(known).difference(listed) if 0 in flags else set(), [answer])

    with contextlib.closing(tables.open_database(indexes, tree.folder)) as database:
        with contextlib.suppress(OSError):  # expiry goes by this time
            os.utime(database.path)
        builder = _Builder(database, tree.folder, progress, check)
        for number in range(_MAX_PASSES):
            # After the first pass, what the index holds was read during this call, so stamps are not compared.
            found = database.read(functools.partial(attempt, trust=number > 0))
            if found.answer:
                _clean_up(database, tree.folder, found.gone)
                return found.answer[0]
            if number == _MAX_PASSES - 2:  # saved twice and still not there: a damaged row is in the way
                database.rebuild()
                found.stale[:] = set(paths).difference(secrets, failures)
            builder.index(sorted(found.stale), failures)
    raise StoreError("The index keeps being deleted while it is built. Raise the store's size cap, or try again.")


def _list_files(folder: Path, check: Callable[[], None]) -> tuple[Tree, list[str], dict[str, str]]:
    folder, home = Path(os.path.realpath(folder)), Path(os.path.realpath(os.path.expanduser("~")))
    advice = "Give a project's folder as path."
    if folder == folder.parent:
        raise SourceError(f"{folder} is the top of a file system, not a repository. {advice}")
    is_home = home.is_relative_to(folder)
    not_a_project = f"{folder} {'is' if folder == home else 'holds'} the home folder, not a repository. {advice}"
    if is_home and not os.path.exists(folder / ".git") and (folder == home or folder.parent == folder.parent.parent):
        raise SourceError(not_a_project)
    tree = Tree.named(folder)
    try:
        return tree, *tree.files(_MAX_HOME_FILES if is_home else MAX_FILES, check)
    except TooManyFilesError:
        too_many = f"{folder} has over {MAX_FILES} files, the most that are indexed. Give a subfolder as path."
        raise SourceError(not_a_project if is_home else too_many) from None


def _stamps(folder: Path, paths: Sequence[str]) -> tuple[Sequence[int], dict[str, OSError]]:
    """A stamp for each path, and the errors of those that have none."""
    stamps, failures, top, prefix = array("q"), {}, None, os.path.join(folder, "")
    with contextlib.ExitStack() as stack:
        if os.stat in os.supports_dir_fd:  # then the folder's own path is not looked up again for each file
            with contextlib.suppress(OSError):
                top, prefix = os.open(folder, os.O_RDONLY), ""
                stack.callback(os.close, top)
        for path in paths:
            try:
                stamps.append(stamp_of(os.stat(prefix + path, dir_fd=top)))
            except OSError as error:
                stamps.append(0)
                failures[path] = error
    return stamps, failures


def _compare(
    known: tables.Files, stamps: Iterable[tuple[str, int]], failed: Container[str], trust: bool
) -> tuple[list[str], bytes]:
    """The paths that are new or changed, and a flag for each known file that is neither, nor gone."""
    stale, flags, following = [], bytearray(len(known)), 0
    paths, saved = [*known, ""], known.columns["stamp"]
    for path, stamp in stamps:
        if failed and path in failed:
            continue
        row = following if paths[following] == path else known.row_of(path)  # both are sorted
        if row is not None and (trust or saved[row] == stamp):
            flags[row], following = 1, row + 1
        else:
            stale.append(path)
    return stale, bytes(flags)


def _clean_up(database: Database, folder: Path, gone: set[str]) -> None:
    if gone:
        database.write(lambda connection: tables.forget(connection, folder, gone))
    if database.read(lambda connection: tables.is_pruning_due(connection, folder)):
        database.write(lambda connection: tables.prune(connection, folder))
