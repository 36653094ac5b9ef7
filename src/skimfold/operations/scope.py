"""A folder as a workspace may see it: which of its files are allowed, and how replies name them."""

import os
from collections.abc import Callable, Collection
from pathlib import Path
from weakref import WeakKeyDictionary

from skimfold.core.wording import plural, shorten
from skimfold.operations.access import Access, real_path
from skimfold.operations.workspace import Workspace

_MAX_NAMED = 3
# Checking a path against the deny globs costs more than listing it, so a session caches the answers.
_verdicts: WeakKeyDictionary[Access, dict[tuple[Path, Path], dict[str, bool]]] = WeakKeyDictionary()


class Scope:
    """Paths are relative to the folder, and come from a walk that follows no symlink."""

    def __init__(self, workspace: Workspace, folder: Path) -> None:
        self.folder, self.real_folder = folder, Path(os.path.realpath(folder))
        self._access = workspace.access
        self._has_denials = workspace.access.has_denials
        title = self._access.title(str(folder))
        self._prefix = "" if title == "." else title.removesuffix("/") + "/"
        self._holds_cwd = bool(self._prefix) and workspace.cwd.is_relative_to(folder)
        # The state folder holds copies of files, and of earlier results.
        state = Path(os.path.realpath(workspace.home.path))
        inside = state.is_relative_to(self.real_folder)
        self._state = f"{state.relative_to(self.real_folder).as_posix()}/" if inside else "/"
        self._forms: dict[str, set[str]] = {}
        self._verdicts = _verdicts.setdefault(self._access, {}).setdefault((folder, self.real_folder), {})

    def title(self, path: str) -> str:
        return self._access.title(str(self.folder / path)) if self._holds_cwd else self._prefix + path

    def allows(self, path: str) -> bool:
        """The folder is inside the root, so all that is below it is too."""
        if path.startswith(self._state):
            return False
        if self._has_denials and path not in self._verdicts:
            parent, _, name = path.rpartition("/")
            self._verdicts[path] = not any(self._access.denies_file(form + name) for form in self._forms_of(parent))
        return not self._has_denials or self._verdicts[path]

    def _forms_of(self, parent: str) -> set[str]:
        """A folder as it is written and as its symlinks resolve, which is slow to ask of each file."""
        if parent not in self._forms:
            folder = self.folder / parent
            self._forms[parent] = {form.as_posix().rstrip("/") + "/" for form in (folder, real_path(folder))}
        return self._forms[parent]

    def unreadable_notes(self, reasons: dict[str, str]) -> list[str]:
        paths = list(filter(self.allows, reasons))
        named = self.name_some(paths, lambda path: f" ({reasons[path]})")
        return [f"{plural(len(paths), 'path')} could not be read: {named}"] if paths else []

    def name_some(self, paths: Collection[str], remark: Callable[[str], str] = lambda path: "") -> str:
        named = ", ".join(shorten(self.title(path)) + remark(path) for path in sorted(paths)[:_MAX_NAMED])
        return named + " …" * (len(paths) > _MAX_NAMED)
