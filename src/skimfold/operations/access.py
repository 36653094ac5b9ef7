"""Which paths the tools may touch."""

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path, PurePath

from skimfold.core.errors import AccessError, SettingsError, UsageError
from skimfold.core.wording import shorten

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
        self._globs = _Globs(denied) if denied else None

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
        if self._globs and self._globs.match(path, [base for base in (self.cwd, self.root) if base]):
            return "is denied by paths.deny in the settings"
        return None


class _Globs:
    """Globs as in .gitignore. One that starts with `/`, `~` or a drive is also tried on the absolute path."""

    def __init__(self, globs: Sequence[str]) -> None:
        import pathspec

        lines = [_folded(os.path.expanduser(glob).removeprefix("./")) for glob in globs]
        lines += [_folded(_resolved(line)) for line in lines if os.path.isabs(line)]
        try:
            self._spec = pathspec.PathSpec.from_lines(
                "gitignore", ["/" + line[2:] if line[:2] == "//" else line for line in lines]
            )
        except ValueError as error:
            raise SettingsError(f"paths.deny holds a bad glob: {error}.") from None

    def match(self, path: Path, bases: list[Path]) -> bool:
        forms = [path.relative_to(base) for base in bases if path.is_relative_to(base)]
        closing = "/" if os.path.isdir(path) else ""
        return any(self._spec.match_file(_folded(form.as_posix()) + closing) for form in [*forms, path])


def _resolved(glob: str) -> str:
    """An absolute glob with the symlinks in its fixed part resolved, as /tmp is one on macOS."""
    return os.path.realpath(glob) + ("/" if glob.endswith("/") else "")


def _folded(text: str) -> str:
    """File systems on Windows and macOS ignore letter case, so the rules must too."""
    if sys.platform == "win32":
        text = text.replace("\\", "/")
    return text.lower() if sys.platform in ("win32", "darwin") else text
