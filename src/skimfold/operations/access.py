"""Which paths the tools may touch."""

import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePath

from skimfold.core.errors import AccessError, SettingsError, UsageError
from skimfold.core.wording import shorten
from skimfold.repo.globs import PathGlobs, Rules

# NUL, and the lone surrogates that do not stand for a byte of a file's name.
_NEVER_IN_A_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")


class Access:
    """A root folder and deny globs. Both hold for a path as it is written and as its symlinks resolve."""

    def __init__(self, cwd: Path, root: Path | None, denied: Sequence[str], state: Path) -> None:
        self.cwd = Path(os.path.realpath(cwd))
        self.root = root and Path(os.path.realpath(root))
        if self.root and not self.root.is_dir():
            raise UsageError(f"The root {root} is not a folder.")
        self.confined = bool(root or denied)
        self._state = Path(os.path.realpath(state))
        if bad := [glob for glob in denied if glob.strip()[:1] not in ("", "#") and not Rules([glob])]:
            raise SettingsError(f"paths.deny holds a bad glob: {shorten(bad[0])!r}.")
        self._globs = PathGlobs(denied)

    def locate(self, written: str) -> Path:
        """The absolute form of a path that may be used. A final symlink is kept, since its name tells the language."""
        if not written or _NEVER_IN_A_PATH.search(written):
            raise UsageError(f"{shorten(written)!r} is not a path.")
        joined = self.cwd / os.path.expanduser(written)
        if joined.name in ("", ".."):
            path = Path(os.path.realpath(joined))
        else:
            path = Path(os.path.realpath(joined.parent), joined.name)
        if reason := self.refusal(path) or self._denial(Path(os.path.abspath(joined))):
            raise AccessError(f"{shorten(written, 200)} {reason}.")
        return path

    def refusal(self, path: Path) -> str | None:
        """Why an absolute path may not be used, or None if it may."""
        if not self.confined:
            return None
        real = Path(os.path.realpath(path))
        if self.root and not real.is_relative_to(self.root):
            return f"is outside the root folder {self.root}"
        if real.is_relative_to(self._state):  # it holds the rules themselves, and copies of other files
            return "is in skimfold's own state folder"
        return self._denial(path) or (self._denial(real) if real != path else None)

    def title(self, path: str) -> str:
        """A path as replies show it."""
        pure = PurePath(path)
        return (pure.relative_to(self.cwd) if pure.is_relative_to(self.cwd) else pure).as_posix()

    def _denial(self, path: Path) -> str | None:
        if self.confined and self._globs.match(path, filter(None, (self.cwd, self.root))):
            return "is denied by paths.deny in the settings"
        return None
