"""The one matcher of path globs: the syntax of .gitignore, with braces as in ripgrep."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten

_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")
_MAX_ALTERNATIVES = 256  # each pair of braces multiplies them
_ENDS_INSIDE = "(?P<ps_d>/)"  # how pathspec lets a folder's pattern match the paths below it


class Rules:
    """Globs in order, of which the last that matches decides. One that is not valid is left out, as git does.

    With `below`, a glob that matches a folder also matches all that the folder holds.
    """

    def __init__(self, lines: Iterable[str], *, below: bool = False) -> None:
        rules = [rule for line in lines for glob in expand_braces(line) if (rule := _compile(glob, below))]
        self._rules, self._below = rules[::-1], below

    def __bool__(self) -> bool:
        return bool(self._rules)

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if a plain glob decides, False if a `!` one does, and None if none matches."""
        if is_folder and self._below:
            path += "/"
        for pattern, is_plain, folders_only in self._rules:
            if (is_folder or not folders_only) and pattern.search(path):
                return is_plain
        return None


def _compile(glob: str, below: bool) -> tuple[re.Pattern[str], bool, bool] | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    trimmed = glob if glob.endswith("\\ ") else glob.rstrip()
    try:
        regex, is_plain = GitIgnoreSpecPattern.pattern_to_regex(trimmed if below else trimmed.removesuffix("/"))
        if not isinstance(regex, str):
            return None
        pattern = re.compile(regex if below else regex.replace(_ENDS_INSIDE, "$"))
        return pattern, bool(is_plain), trimmed.endswith("/") and not below
    except (ValueError, re.error):
        return None


class PathGlobs:
    """Globs that guard files. One that starts with `/`, `~` or a drive is also tried on the absolute path."""

    def __init__(self, globs: Iterable[str], *, ignore_case: bool = sys.platform in ("win32", "darwin")) -> None:
        self._ignore_case = ignore_case
        lines = [self._normal(os.path.expanduser(glob).removeprefix("./")) for glob in globs]
        # Also with the symlinks in the fixed part resolved, as /tmp is one on macOS.
        lines += [
            self._normal(os.path.realpath(line)) + "/" * line.endswith("/") for line in lines if os.path.isabs(line)
        ]
        self._rules = Rules((re.sub("^//", "/", line) for line in lines), below=True)

    def match(self, path: Path, bases: Iterable[Path] = ()) -> bool:
        """`path` is absolute. Relative globs count from each of `bases`."""
        forms = [*(path.relative_to(base) for base in bases if path.is_relative_to(base)), path]
        is_folder = os.path.isdir(path)
        return any(self._rules.verdict(self._normal(form.as_posix()).lstrip("/"), is_folder) for form in forms)

    def _normal(self, text: str) -> str:
        text = text.replace("\\", "/") if sys.platform == "win32" else text
        return text.lower() if self._ignore_case else text


def expand_braces(glob: str) -> list[str]:
    """`*.{c,h}` as `*.c` and `*.h`."""
    done, waiting = list[str](), [glob]
    while waiting and len(done) < _MAX_ALTERNATIVES:
        glob = waiting.pop()
        if braces := _BRACES.search(glob):
            waiting += [glob[: braces.start()] + choice + glob[braces.end() :] for choice in braces[1].split(",")]
        else:
            done.append(glob)
    return done


class Selection:
    """The `glob` of a search: globs with commas between, where `!` leaves files out. It never adds ignored files."""

    def __init__(self, written: str) -> None:
        globs = [glob.strip().removeprefix("./") for glob in _COMMA_OUTSIDE_BRACES.split(written) if glob.strip()]
        for glob in globs:
            if not Rules([glob]) or glob.count("{") != glob.count("}"):
                raise UsageError(f"Bad glob {shorten(glob)!r}. Write it like '*.py', 'src/**/*.{{c,h}}' or '!tests/'.")
        # Brackets may be meant as they stand, since web frameworks name folders `[id]`.
        globs += [re.sub(r"(?<!\\)[][]", r"\\\g<0>", glob) for glob in globs if "[" in glob]
        wanted = [glob for glob in globs if not glob.startswith("!")]
        names = [glob.rpartition("/")[2] for glob in wanted]
        # Globs for the file's name alone, which let ripgrep leave the other files unread.
        self.names = names if all(re.fullmatch(r"\*\.[\w.]*(\{[\w.,]+\})?", name) for name in names) else []
        self._wanted = Rules(wanted, below=not self.names)
        self._unwanted = Rules((glob[1:] for glob in globs if glob.startswith("!")), below=True)

    def takes(self, *spellings: str) -> bool:
        """`spellings` are one file's path from each folder that the glob may be meant from."""
        if any(map(self._unwanted.verdict, spellings)):
            return False
        return not self._wanted or any(map(self._wanted.verdict, spellings))
