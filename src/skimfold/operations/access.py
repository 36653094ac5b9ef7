"""Which paths the tools may touch."""

import os
import re
import sys
from pathlib import Path, PurePath

from skimfold.core.errors import AccessError, UsageError
from skimfold.core.wording import shorten
from skimfold.operations.path_rules import Matcher, matcher_for
from skimfold.repo.globs import PathGlobs, comparable, why_unusable
from skimfold.store.settings import Settings

# NUL, and the lone surrogates that do not stand for a byte of a file's name.
_NEVER_IN_A_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_WINDOWS_ALIAS = re.compile(r"\\\\[?.]\\|\\\\[^\\]+\\\w\$$")  # a device path, or a drive's administrative share
_MACOS_DATA = "/System/Volumes/Data/"  # a second way to every user's file, which is no symlink


def real_path(path: Path | str) -> Path:
    real = os.path.realpath(path)
    is_alias = sys.platform == "darwin" and comparable(real).startswith(comparable(_MACOS_DATA))
    return Path(real[len(_MACOS_DATA) - 1 :] if is_alias else real)


class Access:
    """A root folder and the rules for paths. They hold for a path as it is written and as its symlinks resolve.

    Without `has_project`, the working folder is only where the process happened to start.
    """

    def __init__(self, cwd: Path, root: Path | None, settings: Settings, state: Path, has_project: bool = True) -> None:
        self.cwd = Path(os.path.realpath(cwd))
        self.root = root and Path(os.path.realpath(root))
        if self.root and not self.root.is_dir():
            raise UsageError(f"The root {root} is not a folder.")
        self.confined = bool(root or settings.denied_paths)  # by the user's own settings, which a shell would get round
        self.has_project = has_project
        self._state = Path(os.path.realpath(state))
        bases = list(dict.fromkeys(filter(None, (self.cwd, self.root)))) * has_project
        self._reading: list[tuple[Matcher, str]] = []
        self._writing: list[tuple[Matcher, str]] = []
        for glob in settings.denied_paths:
            if problem := why_unusable(glob):  # it may have meant any file
                self._reading.append((lambda *_: True, f"paths.deny, as is every path: {shorten(glob)!r} {problem}"))
        if settings.denied_paths:
            self._reading.append((PathGlobs(settings.denied_paths, bases).match, "paths.deny in the settings"))
        for rules in settings.rule_sets_in(self.cwd):
            matcher = matcher_for(rules, bases, self.cwd)
            (self._reading if rules.on == "read" else self._writing).append((matcher, rules.source))
        self.has_denials = bool(self._reading)

    def locate(self, written: str) -> Path:
        """The absolute form of a path that may be used. A final symlink is kept, since its name tells the language."""
        if not written or _NEVER_IN_A_PATH.search(written):
            raise UsageError(f"{shorten(written)!r} is not a path.")
        if not self.has_project and os.path.normpath(written) == ".":
            raise UsageError(
                f"The server started in {self.cwd} and knows no project. Give the project's absolute path as path."
            )
        joined = self.cwd / os.path.expanduser(written)
        if joined.name in ("", ".."):
            path = Path(os.path.realpath(joined))
        else:
            path = Path(os.path.realpath(joined.parent), joined.name)
        if reason := self.refusal(path) or _denial(self._reading, self._as_written(joined)):
            raise AccessError(f"{shorten(written, 200)} {reason}.")
        return path

    def refusal(self, path: Path) -> str | None:
        """Why an absolute path may not be read, or None if it may."""
        if not self.root and not self._reading:
            return None
        real = real_path(path)
        if self.root and not real.is_relative_to(self.root):
            return f"is outside the root folder {self.root}"
        if _WINDOWS_ALIAS.match(real.drive) and real.drive != self.cwd.drive:
            return "is another name for a local path, which the rules would not see. Use its drive letter"
        return self._in_state(real) or _denial(self._reading, path, real)

    def denies_file(self, path: str) -> bool:
        """The rules alone, for the many files of a walk. `path` is absolute, with forward slashes."""
        return any(matches(path, False) for matches, _ in self._reading)

    def check_writable(self, path: Path) -> None:
        """Raises `AccessError` for an absolute path that may not be changed."""
        reason = self.refusal(path)
        if not reason and self._writing:
            real = real_path(path)
            reason = self._in_state(real) or _denial(self._writing, path, real)
        if reason:
            raise AccessError(f"Nothing was changed: {shorten(self.title(str(path)), 200)} {reason}.")

    def title(self, path: str) -> str:
        """A path as replies show it."""
        pure = PurePath(path)
        return (pure.relative_to(self.cwd) if pure.is_relative_to(self.cwd) else pure).as_posix()

    def _in_state(self, real: Path) -> str | None:
        """The state folder holds the rules themselves, and copies of other files."""
        path, state = (comparable(f"{each}{os.sep}").lower() for each in (real, self._state))
        return "is in skimfold's own state folder" if path.startswith(state) else None

    def _as_written(self, joined: Path) -> Path:
        """With its symlinks kept, except those that lead to the working folder: they do not make it an outside path."""
        path = Path(os.path.abspath(joined))
        if self._reading and not path.is_relative_to(self.cwd):
            for folder in (*reversed(path.parents), path):
                if os.path.realpath(folder) == str(self.cwd):
                    return self.cwd / path.relative_to(folder)
        return path


def _denial(rules: list[tuple[Matcher, str]], *forms: Path) -> str | None:
    for path in dict.fromkeys(forms) if rules else ():
        is_folder = os.path.isdir(path)
        for matches, source in rules:
            if matches(path.as_posix(), is_folder):
                return f"is denied by {source}"
    return None
