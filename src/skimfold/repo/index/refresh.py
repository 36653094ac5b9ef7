"""Brings the index of a folder up to date, then runs one query against it."""

import contextlib
import functools
import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from skimfold.core.errors import SourceError, StoreError
from skimfold.core.progress import Progress
from skimfold.core.roles import holds_secrets
from skimfold.repo.index import tables
from skimfold.repo.index.building import Builder
from skimfold.repo.index.contents import stamp_of
from skimfold.repo.index.reading import Index
from skimfold.repo.walk import TooManyFilesError, Tree
from skimfold.store.database import Database

T = TypeVar("T")

MAX_FILES = 300_000
_MAX_HOME_FILES = 20_000  # in a container, the home folder may be the project's checkout
_MAX_PASSES = 4  # a purge may delete the index while it is being built


class _Attempt(NamedTuple, Generic[T]):
    stale: list[str]
    gone: set[str]
    answer: list[T]  # empty while any file is stale


def with_index(
    indexes: Path,
    folder: Path,
    allows: Callable[[str], bool],
    use: Callable[[Index], T],
    progress: Progress,
    check: Callable[[], None],
) -> T:
    """Calls `use` with the index of the folder's files now. Secrets and files that `allows` refuses are not read."""
    tree, paths, unreadable = _list_files(folder, check)
    allowed, start = list(filter(allows, paths)), f"{tree.folder.as_posix()}/"  # the folder itself may be in `.ssh`
    secrets = {path for path in allowed if holds_secrets(start + path)}
    stamps = _stamps(tree.folder, [path for path in allowed if path not in secrets], unreadable)

    def attempt(connection: sqlite3.Connection, trust: bool) -> _Attempt[T]:
        known = tables.load_files(connection, tree.folder)
        stale = [path for path in stamps if path not in known or not (trust or known[path].stamp == stamps[path])]
        if stale:
            return _Attempt(stale, set(), [])
        index = Index(connection, tree.folder, {path: known[path] for path in stamps}, unreadable, secrets)
        return _Attempt([], known.keys() - paths, [use(index)])

    with contextlib.closing(tables.open_database(indexes, tree.folder)) as database:
        with contextlib.suppress(OSError):  # expiry goes by this time
            os.utime(database.path)
        builder = Builder(database, tree.folder, progress, check)
        for number in range(_MAX_PASSES):
            # After the first pass, what the index holds was read during this call, so stamps are not compared.
            found = database.read(functools.partial(attempt, trust=number > 0))
            if found.answer:
                _clean_up(database, tree.folder, found.gone)
                return found.answer[0]
            if number == _MAX_PASSES - 2:  # saved twice and still not there: a damaged row is in the way
                database.rebuild()
                found.stale[:] = stamps
            for path, error in builder.index(sorted(found.stale)).items():
                del stamps[path]
                _note_failure(path, error, unreadable)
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


def _stamps(folder: Path, paths: list[str], unreadable: dict[str, str]) -> dict[str, int]:
    stamps, prefix = {}, os.path.join(folder, "")
    for path in paths:
        try:
            stamps[path] = stamp_of(os.stat(prefix + path))
        except OSError as error:
            _note_failure(path, error, unreadable)
    return stamps


def _note_failure(path: str, error: OSError, unreadable: dict[str, str]) -> None:
    if not isinstance(error, FileNotFoundError):  # deleted since it was listed, so nothing is missed
        unreadable[path] = error.strerror or "unreadable"


def _clean_up(database: Database, folder: Path, gone: set[str]) -> None:
    if gone:
        database.write(lambda connection: tables.forget(connection, folder, gone))
    if database.read(lambda connection: tables.is_pruning_due(connection, folder)):
        database.write(lambda connection: tables.prune(connection, folder))
