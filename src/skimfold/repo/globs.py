"""Globs as ignore files and ripgrep write them."""

import re
from collections.abc import Iterable

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten

_BRACES = re.compile(r"(?<!\\)\{([^{}]*)\}")
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")
_MAX_ALTERNATIVES = 256
_ENDS_INSIDE = "(?P<ps_d>/)"  # how pathspec lets a folder's pattern match the paths below it


class Rules:
    """The lines of one ignore file. A line that is no glob is left out, as git does."""

    def __init__(self, lines: Iterable[str]) -> None:
        rules = [rule for line in lines for glob in expand_braces(line) if (rule := _compile(glob))]
        self._rules = rules[::-1]

    def __bool__(self) -> bool:
        return bool(self._rules)

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """Whether the last rule that matches this very path is a plain one or a `!` one; None if none does."""
        for pattern, is_plain, folders_only in self._rules:
            if (is_folder or not folders_only) and pattern.search(path):
                return is_plain
        return None


def _compile(glob: str) -> tuple[re.Pattern[str], bool, bool] | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    trimmed = glob if glob.endswith("\\ ") else glob.rstrip()
    try:
        regex, is_plain = GitIgnoreSpecPattern.pattern_to_regex(trimmed.removesuffix("/"))
        if not isinstance(regex, str):
            return None
        # A walk judges each folder before it enters, so a rule speaks of its own path alone.
        return re.compile(regex.replace(_ENDS_INSIDE, "$")), bool(is_plain), trimmed.endswith("/")
    except (ValueError, re.error):
        return None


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
        wanted = [glob for glob in globs if not glob.startswith("!")]
        self._wanted, self._unwanted = Rules(wanted), Rules(glob[1:] for glob in globs if glob.startswith("!"))
        names = [glob.rpartition("/")[2] for glob in wanted]
        # Globs for the file's name alone, which let ripgrep leave the other files unread.
        self.names = names if all(re.fullmatch(r"\*\.[\w.]*(\{[\w.,]+\})?", name) for name in names) else []

    def takes(self, *spellings: str) -> bool:
        """`spellings` are one file's path from each folder that the glob may be meant from."""
        if any(_covers(self._unwanted, path) for path in spellings):
            return False
        if self.names:
            return any(self._wanted.verdict(path) for path in spellings)
        return not self._wanted or any(_covers(self._wanted, path) for path in spellings)


def _covers(rules: Rules, path: str) -> bool:
    folders = (path[: slash.start()] for slash in re.finditer("/", path))
    return bool(rules) and (bool(rules.verdict(path)) or any(rules.verdict(folder, True) for folder in folders))
