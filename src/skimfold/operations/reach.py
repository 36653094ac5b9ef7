"""How far the tools reach when they serve a client: no further than its own tools do without asking."""

import os
import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from skimfold.operations.path_rules import Matcher, matcher_for
from skimfold.repo.globs import PathGlobs, comparable, why_unusable
from skimfold.store.settings import Reach

_HAS_A_START = re.compile(r"[~/$%]|[a-zA-Z]:[/\\]")
_ANY_CHILD = "/\x01"
_WORKTREE = re.compile(r"/\.[^/]+/worktrees/")  # clients keep whole checkouts in their own folders


class Boundary:
    """Judges real paths. `folders` are the project's, and `allowed` is `paths.allow`."""

    def __init__(self, reach: Reach, allowed: Sequence[str], folders: Sequence[Path], cwd: Path) -> None:
        self._reach, self._cwd = reach, cwd
        self._folders = [*folders, *(Path(os.path.realpath(folder)) for folder in reach.folders)]
        # A bare name would open that name anywhere on the disk.
        globs = [glob if _HAS_A_START.match(glob) else f"${{workspaceFolder}}/{glob}" for glob in allowed]
        exceptions = [f"!{glob}" for glob in globs if not why_unusable(glob)]
        self._closed: list[tuple[Matcher, str]] = [(PathGlobs(["//**", *exceptions], folders).match, "write")]
        self._closed += [(matcher_for(rules, folders, cwd), rules.on) for rules in reach.openings]

    def holds(self, real: Path, on: str = "read") -> bool:
        """A folder counts only if all in it does, so that no search gives a part for the whole."""
        if any(map(real.is_relative_to, self._folders)):
            return True
        path = real.as_posix().rstrip("/") + (_ANY_CHILD if os.path.isdir(real) else "")
        return any(not closed(path, False) for closed, opened_on in self._closed if opened_on in (on, "write"))

    def protects(self, *forms: Path) -> bool:
        """Whether a change to the file could run a command or lift a rule."""
        for path in forms:
            # What lies above the project does not count: it may itself be kept in a client's folder.
            is_own = path.is_relative_to(self._cwd)
            text = "/" + (path.relative_to(self._cwd.parent) if is_own else path).as_posix().lower() + "/"
            text = _WORKTREE.sub(lambda found: found[0] if found[0].startswith("/.git/") else "/", text)
            if any(f"/{name}/" in text for name in self._reach.protected_names):
                return True
            if _as_folder(path).startswith(self._protected):
                return True
        return False

    @cached_property
    def _protected(self) -> tuple[str, ...]:
        """A settings file is often a symlink into a repository of dotfiles."""
        links = filter(os.path.islink, (self._cwd / name for name in self._reach.protected_names))
        real = {Path(os.path.realpath(path)) for path in (*self._reach.protected, *links)}
        return tuple(_as_folder(path) for path in real if not self._cwd.is_relative_to(path))


def _as_folder(path: Path) -> str:
    return comparable(path.as_posix()).lower() + "/"
