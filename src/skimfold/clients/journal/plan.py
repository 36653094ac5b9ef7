"""The changes to one client's files, and how they reach the disk."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from skimfold.clients.editing.document import Document, Format, read_bytes
from skimfold.clients.errors import ChangedMeanwhileError, ConfigError
from skimfold.clients.journal import records
from skimfold.clients.journal.draft import Draft
from skimfold.store.files import locked, private_folder, replace_file, store_failure, write_private
from skimfold.store.home import Home

_ATTEMPTS = 4
_RETRY_SECONDS = 0.2
_SHARED_MODE = 0o644  # of a new rules file; a new config file may come to hold secrets, and stays private


class Plan:
    """Files are written in the order in which they were first opened. Nothing is written before `carry_out`."""

    def __init__(self, home: Home, *, is_undo: bool = False) -> None:
        self.home = home
        self.notes: list[str] = []
        self.is_undo = is_undo  # then its files' backups go, unless a file still has wrapped servers
        self.kept: dict[Path, bytes] = {}  # what the user wrote, and no file would hold any more
        self._drafts: dict[str, Draft] = {}
        self._moved: set[str] = set()  # the old paths of files that have moved

    @property
    def drafts(self) -> list[Draft]:
        return list(self._drafts.values())

    @property
    def has_work(self) -> bool:
        """A journal alone may be out of date, as after a kill."""
        return any(draft.changes or draft.journal != draft.saved for draft in self.drafts)

    def open(self, path: Path, format: Format) -> Draft:
        key = records.file_key(path)
        if key not in self._drafts:
            self._drafts[key] = Draft(self.home, path, format)
        return self._drafts[key]

    def follow(self, old: Path, new: Path, format: Format) -> None:
        """Opens a file with the journal that it had at another path."""
        self._moved.add(str(old))
        self._drafts[records.file_key(new)] = Draft(self.home, new, format, moved_from=old)

    def open_owned(self, owner: str) -> list[Draft]:
        """The files in which an owner has a record, on disk or in this plan."""
        for journal in records.load_all(self.home):
            if owner in journal.owners and journal.path not in self._moved:
                self.open(Path(journal.path), journal.format)
        return [draft for draft in self.drafts if owner in draft.journal.owners]

    def write_last(self, draft: Draft) -> None:
        key = records.file_key(draft.document.path)
        self._drafts[key] = self._drafts.pop(key)


def carry_out(home: Home, make_plan: Callable[[], Plan]) -> None:
    """Plans from the files as they are now, and writes them. Starts again if a client writes one meanwhile."""
    with locked(home, home.journals):
        for _ in range(_ATTEMPTS - 1):
            with contextlib.suppress(ChangedMeanwhileError):
                _commit(make_plan())
                return
            time.sleep(_RETRY_SECONDS)
        _commit(make_plan())


def _commit(plan: Plan) -> None:
    contents = [(draft, draft.finish()) for draft in plan.drafts]
    for draft, content in contents:
        if content != draft.document.original:
            _check_writable(draft.document)
    for path, kept in plan.kept.items():
        _write_copy(path, kept)
    for draft, content in contents:
        if content != draft.document.original:
            _write(plan.home, draft, content)
        if not draft.journal.owners:
            _remove_empty_folders(draft.journal.created)
        if draft.journal != draft.saved:
            records.save(plan.home, draft.journal)
        if draft.journal.path != draft.saved.path:
            records.save(plan.home, records.Journal(draft.saved.path, draft.saved.format))
    for draft in plan.drafts:
        if not draft.journal.owners or (plan.is_undo and not draft.journal.removals):
            for path in (draft.document.real_path, Path(draft.saved.path)):
                shutil.rmtree(_backups_of(plan.home, path), ignore_errors=True)


def _check_writable(document: Document) -> None:
    """A rename would get round the mode of a file that its owner made read-only."""
    folder = next(folder for folder in document.real_path.parents if folder.exists())
    for path in (folder, document.real_path):
        if path.exists() and not os.access(path, os.W_OK):
            raise ConfigError(f"{path} is read-only, so nothing was changed. Make it writable and try again.")


def _write(home: Home, draft: Draft, content: bytes | None) -> None:
    document, target = draft.document, draft.document.real_path
    if document.original is None:
        ours = {path for journal in records.load_all(home) for path in journal.created}  # the last file out removes it
        draft.journal.created = [
            str(path) for path in (target, *target.parents) if not path.exists() or str(path) in ours
        ]
    else:
        _back_up(home, target, document.original)
    records.save(home, replace(draft.journal.with_records_of(draft.saved), path=draft.saved.path))
    try:
        _replace(home, document, content)
    except ConfigError:
        records.save(home, draft.saved)
        raise


def _replace(home: Home, document: Document, content: bytes | None) -> None:
    target = document.real_path

    def check_unchanged() -> None:
        if read_bytes(target) != document.original:
            raise ChangedMeanwhileError(f"Another program keeps writing {document.path}. Close it and try again.")

    try:
        if content is None:
            check_unchanged()
            target.unlink()
            return
        if document.path.is_relative_to(home.path):
            private_folder(target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, content, check_unchanged)
        if document.original is None and document.format == "text":
            target.chmod(_SHARED_MODE)
    except OSError as error:
        raise ConfigError(f"Cannot write {document.path}: {error.strerror}. It was left as it is.") from None


def _backups_of(home: Home, target: Path) -> Path:
    return home.backups / f"{target.name.lstrip('.')}-{records.file_key(target)[:8]}"


def _back_up(home: Home, target: Path, content: bytes) -> None:
    folder, stamp = _backups_of(home, target), time.strftime("%Y%m%d-%H%M%S")
    _write_copy(folder / f"{len(list(folder.glob('[0-9]*'))) + 1:03}-{stamp}{target.suffix}", content)


def _write_copy(path: Path, content: bytes) -> None:
    try:
        write_private(path, content)
    except OSError as error:
        raise store_failure(path.parent, error) from error


def _remove_empty_folders(created: list[str]) -> None:
    for folder in created[1:]:
        with contextlib.suppress(OSError):
            os.rmdir(folder)
