"""A folder as a search for references sees it: the finder, and what it was not allowed or able to read."""

import dataclasses
import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from skimfold.core.regions import Snapshot
from skimfold.core.wording import plural
from skimfold.readers.code.languages import language_for
from skimfold.references.finder import Definition, Finder, References
from skimfold.references.sources import MAX_SEARCHED_BYTES
from skimfold.repo.index import Index
from skimfold.repo.refresh import with_index
from skimfold.repo.walk import checkout_of
from skimfold.tools.call import Call
from skimfold.tools.sources import Scope, file_origin

T = TypeVar("T")


class Project:
    def __init__(self, call: Call, scope: Scope, index: Index, denied: list[str]) -> None:
        self.scope, self.finder, self.files = scope, Finder(index, call.check), index.files.keys()
        self._store, self._index, self._denied = call.workspace.store, index, denied
        self._snapshots: dict[str, Snapshot] = {}

    def snapshot(self, path: str) -> Snapshot:
        """Of the very text that was searched, so that its lines are right even if the file has just changed."""
        if path not in self._snapshots:
            text = self.finder.text(path)
            origin = file_origin(self.scope.folder / path, text.decoding)
            saved = self._store.save(origin, text.read_bytes(0, text.size), text.decoding)
            self._snapshots[path] = dataclasses.replace(saved, text=text)  # whose lines are found already
        return self._snapshots[path]

    def denied_note(self) -> str:
        """What to add when a name is not found, which a denied file may define."""
        denied = sum(bool(language_for(path)) for path in self._denied)
        return f" ({plural(denied, 'file')} denied by your rules not searched)" if denied else ""

    def gaps(self, definition: Definition, references: References) -> list[str]:
        """Notes on the files that may hold more uses. A denied file is never read, and never named."""
        languages, index = self.finder.languages(definition), self._index

        def could_use(path: str) -> bool:
            return bool((language := language_for(path)) and language.name in languages)

        notes = self.scope.unreadable_notes(index.unreadable)
        if denied := sum(map(could_use, self._denied)):
            notes.append(f"{plural(denied, 'file')} denied by your rules may hold more uses")
        for paths, why in (
            (references.unparsed, "with the name, not parsed"),
            (references.unsearched, f"with the name, past the {MAX_SEARCHED_BYTES >> 20} MB that one call parses"),
            (list(filter(could_use, index.too_large)), "over the size cap"),
            (list(filter(could_use, index.secrets)), "of a kind that holds secrets"),
        ):
            if paths:
                notes.append(f"{plural(len(paths), 'file')} {why}, may hold more uses: {self.scope.name_some(paths)}")
        return notes


def with_project(call: Call, folder: Path, use: Callable[[Project], T]) -> T:
    """The caller has checked that the folder may be used."""
    scope, denied = Scope(call.workspace, folder), []

    def allows(path: str) -> bool:
        if not (is_allowed := scope.allows(path)):
            denied.append(path)
        return is_allowed

    def lend(index: Index) -> T:
        return use(Project(call, scope, index, denied))

    return with_index(call.workspace.home.indexes, folder, allows, lend, call.progress, call.check)


def with_project_of(call: Call, file: Path, use: Callable[[Project, str], T]) -> T | None:
    """Gives `use` the project around a file, and the file's path in it. None if the file is not indexed."""
    real = Path(os.path.realpath(file))
    folder = project_around(call, real.parent)
    path = real.relative_to(folder).as_posix()
    return with_project(call, folder, lambda project: use(project, path) if path in project.files else None)


def project_around(call: Call, folder: Path) -> Path:
    """Imports and bases lead out of a subfolder, so names are resolved in the whole project."""
    cwd, checkout, confined_to = call.workspace.cwd, checkout_of(folder), call.workspace.access.root
    if not folder.is_relative_to(cwd):
        return folder
    root = checkout if checkout and checkout.is_relative_to(cwd) else cwd
    root = confined_to if confined_to and confined_to.is_relative_to(root) else root
    is_too_wide = not checkout and Path(os.path.realpath(os.path.expanduser("~"))).is_relative_to(root)
    return folder if is_too_wide or call.workspace.access.refusal(root) else root
