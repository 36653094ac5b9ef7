"""Keeps a workspace's settings in step with their files, and with what the client says about itself."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from skimfold.core.errors import SkimError
from skimfold.operations.workspace import Workspace
from skimfold.store.settings import RuleSet, Settings

# From the working folder, whether it is a project, the client's name and its roots.
Load = Callable[[Path, bool, str, Sequence[Path]], Settings]

_MAX_AGE_SECONDS = 10  # for rules that are in no file, such as those in the Windows registry
_CLOCK_STEP_SECONDS = 2  # a file that is this new can change again and keep its time


class Reloader:
    def __init__(self, workspace: Workspace, load: Load) -> None:
        self._workspace, self._load = workspace, load
        self.client = ""
        self.roots: list[Path] = []
        self._read_for: tuple[str, list[Path]] | None = None
        self._stamps: list[tuple[int, ...]] = []
        self._good_until = 0.0

    def refresh(self) -> None:
        """Called before each request. While nothing changes, it costs one `stat` for each file."""
        is_current = self._read_for == (self.client, self.roots) and time.monotonic() < self._good_until
        if is_current and self._stamps == self._present_stamps():
            return
        workspace, started = self._workspace, time.time()
        cwd, is_project = workspace.cwd, workspace.access.has_project
        if self.roots and not is_project:
            cwd, is_project = self.roots[0], True
        try:
            settings, is_broken = self._load(cwd, is_project, self.client, self.roots), False
        except SkimError as error:  # the rule that is being written may be for any file
            closed = RuleSet(f"settings that cannot be read: {str(error).rstrip('.')}", ["//**"])
            settings, is_broken = Settings(values={"run.enabled": False}, rule_layers=[[closed]]), True
            settings.obstacles.append(f"there are {closed.source}")
        # Searches cache their verdicts for as long as the rules stay the same.
        if (settings, cwd) != (workspace.settings, workspace.cwd):
            workspace.enter(cwd, settings, is_project=is_project)
        self._read_for, self._stamps = (self.client, self.roots), self._present_stamps()
        is_fresh = any(stamp and abs(stamp[0] / 1e9 - started) < _CLOCK_STEP_SECONDS for stamp in self._stamps)
        self._good_until = 0 if is_broken or is_fresh else time.monotonic() + _MAX_AGE_SECONDS

    def _present_stamps(self) -> list[tuple[int, ...]]:
        return list(map(_stamp, self._workspace.settings.watched))


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
