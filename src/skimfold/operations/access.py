"""Which paths the tools may touch."""

import json
import os
import re
import sys
from pathlib import Path, PurePath

from skimfold.core.errors import AccessError, ReachError, UsageError
from skimfold.core.wording import shorten
from skimfold.operations.path_rules import Matcher, matcher_for
from skimfold.operations.reach import Boundary
from skimfold.repo.globs import PathGlobs, comparable, literal, why_unusable
from skimfold.store.settings import Settings

# NUL, and the lone surrogates that do not stand for a byte of a file's name.
_NEVER_IN_A_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_WINDOWS_ALIAS = re.compile(r"\\\\[?.]\\|\\\\[^\\]+\\\w\$$")  # a device path, or a drive's administrative share
_MACOS_DATA = "/System/Volumes/Data/"  # a second way to every user's file, which is no symlink
_OUTSIDE = "is outside the project"
_PROTECTED = "holds the settings or hooks of git or of a client. Use the client's own edit tool, which can ask the user"


def real_path(path: Path | str) -> Path:
    real = os.path.realpath(path)
    is_alias = sys.platform == "darwin" and comparable(real).startswith(comparable(_MACOS_DATA))
    return Path(real[len(_MACOS_DATA) - 1 :] if is_alias else real)


def may_be_project(folder: Path) -> bool:
    """The home folder, a disk's top and Windows' own folders are where a client starts a server for want of one."""
    real, system = Path(os.path.realpath(folder)), os.environ.get("SYSTEMROOT")
    return real not in (Path(os.path.realpath(Path.home())), real.parent) and not (
        system and real.is_relative_to(system)
    )


class Access:
    """A root folder, a client's reach and the rules for paths, which hold as a path is written and as it resolves.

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
        opened = [*bases, *filter(None, [self.root])]
        self._boundary = settings.reach and Boundary(
            settings.reach, settings.values.get("paths.allow", []), opened, self.cwd
        )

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
        if reason := _denial(self._reading, self._as_written(joined)) or self.refusal(path):
            raise refused(shorten(written, 200), reason)
        return path

    def refusal(self, path: Path, *, is_approved: bool = False) -> str | None:
        """Why an absolute path may not be read, or None if it may. One that the client has read `is_approved`."""
        if not (self.root or self._reading or self._boundary):
            return None
        real = real_path(path)
        if self.root and not real.is_relative_to(self.root):
            return f"is outside the root folder {self.root}"
        if _WINDOWS_ALIAS.match(real.drive) and real.drive != self.cwd.drive:
            return "is another name for a local path, which the rules would not see. Use its drive letter"
        return (
            self._in_state(real)
            or _denial(self._reading, path, real)
            or (None if is_approved else self._outside(real, "read"))
        )

    def denies_file(self, path: str) -> bool:
        """The rules alone, for the many files of a walk. `path` is absolute, with forward slashes."""
        return any(matches(path, False) for matches, _ in self._reading)

    def check_writable(self, path: Path) -> None:
        """Raises `AccessError` for an absolute path that may not be changed."""
        reason = self.refusal(path)
        if self._writing or self._boundary:
            real = real_path(path)
            reason = (
                reason or self._in_state(real) or _denial(self._writing, path, real) or self._outside(real, "write")
            )
            if self._boundary and self._boundary.protects(path, real):
                reason = _PROTECTED
        if reason:
            raise refused(f"Nothing was changed: {shorten(self.title(str(path)), 200)}", reason)

    def title(self, path: str) -> str:
        """A path as replies show it."""
        pure = PurePath(path)
        return (pure.relative_to(self.cwd) if pure.is_relative_to(self.cwd) else pure).as_posix()

    def _outside(self, real: Path, on: str) -> str | None:
        if not self._boundary or self._boundary.holds(real, on):
            return None
        # The path that is named is the real one, since to open a symlink's own folder would not help.
        folder = real if os.path.isdir(real) or not may_be_project(real.parent) else real.parent
        glob = json.dumps(literal(folder) or "/", ensure_ascii=False)
        return (
            f"{_OUTSIDE}{'' if self.has_project else ', as none is known'}. Use the client's own tool, which can ask. "
            f"Or the user can add {shorten(glob, 200)} to paths.allow in {self._state / 'config.json'}"
        )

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


def refused(subject: str, reason: str) -> AccessError:
    return (ReachError if reason.startswith(_OUTSIDE) else AccessError)(f"{subject} {reason}.")


def _denial(rules: list[tuple[Matcher, str]], *forms: Path) -> str | None:
    for path in dict.fromkeys(forms) if rules else ():
        is_folder = os.path.isdir(path)
        for matches, source in rules:
            if matches(path.as_posix(), is_folder):
                return f"is denied by {source}"
    return None
