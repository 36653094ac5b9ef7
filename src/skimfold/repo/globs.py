"""The one matcher of path globs: the syntax of .gitignore, with braces as in ripgrep."""

import os
import posixpath
import re
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple

from skimfold.core.errors import UsageError
from skimfold.core.wording import shorten

_IGNORES_CASE = sys.platform in ("win32", "darwin")
_WINDOWS = sys.platform == "win32"
_HOME = re.compile(r"^(?:~|\$HOME|\$\{(?:userHome|HOME|env:HOME)\}|%USERPROFILE%)(?:[/\\]|$)")
_PROJECT = re.compile(r"^\$\{workspaceFolder\}(?:[/\\]|$)")
_BEFORE_WILDCARD = re.compile(r"(?:[^*?[\\]|\\.)*")
_BRACES = re.compile(r"(?<!\\)(?!(?<=\$)\{[^,}]*\})\{([^{}]*)\}")  # not escaped, and not a ${variable}
_COMMA_OUTSIDE_BRACES = re.compile(r",(?![^{]*\})")
_MAX_ALTERNATIVES = 256  # each pair of braces multiplies them
_ENDS_INSIDE = "(?P<ps_d>/)"  # how pathspec lets a folder's pattern match the paths below it
# In the expression that pathspec writes: a set of characters, a `*`, and what stands between two of those in a name.
_SET, _STAR = r"\[\^?+\]?+[^\]]*+\]", r"\[\^/\]\*"
_PIECE = re.compile(rf"\\.|{_STAR}(?P<between>(?:\\.|{_SET}(?![*+])|[^\\\[(/])*+)(?={_STAR})|{_SET}", re.DOTALL)
_CLASSES = {
    "[:alpha:]": "a-zA-Z",
    "[:alnum:]": "a-zA-Z0-9",
    "[:digit:]": "0-9",
    "[:xdigit:]": "0-9a-fA-F",
    "[:lower:]": "a-z",
    "[:upper:]": "A-Z",
    "[:blank:]": " \t",
    "[:space:]": " \t\r\n",
}


class Rules:
    """Globs in order, of which the last that matches decides. One that is not valid is left out, as git does.

    With `below`, a glob that matches a folder also matches all that the folder holds. With `any_case`, a plain glob
    ignores letter case.
    """

    def __init__(self, lines: Iterable[str], *, below: bool = False, any_case: bool = False) -> None:
        rules = [rule for line in lines for glob in expand_braces(line) if (rule := _compile(glob, below, any_case))]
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


def _compile(glob: str, below: bool, any_case: bool = False) -> tuple[re.Pattern[str], bool, bool] | None:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    trimmed = glob if glob.endswith("\\ ") else glob.rstrip()
    trimmed = re.sub(r"\[:\w+:\]", lambda name: _CLASSES.get(name[0], name[0]), trimmed)
    try:
        regex, is_plain = GitIgnoreSpecPattern.pattern_to_regex(trimmed if below else trimmed.removesuffix("/"))
        if not isinstance(regex, str):
            return None
        regex = _PIECE.sub(_tamed, regex)
        flags = re.IGNORECASE if any_case and is_plain else re.NOFLAG
        pattern = re.compile(regex if below else regex.replace(_ENDS_INSIDE, "$"), flags)
        return pattern, bool(is_plain), trimmed.endswith("/") and not below
    except (ValueError, re.error):
        return None


def _tamed(piece: re.Match[str]) -> str:
    """Text between two stars is taken where it first fits. Trying every place takes exponential time."""
    if piece["between"] is not None:
        return f"(?>[^/]*?{_PIECE.sub(_tamed, piece['between'])})"
    if not piece[0].startswith("[") or piece[0] == "[^/]":
        return piece[0]
    # `re` warns about these inside a set, as in the folder `[[...slug]]`. And in git no set matches a slash.
    members = re.sub(r"[\[&~|]", r"\\\g<0>", piece[0][1:])
    return f"(?:(?!/)[{members})"


def comparable(text: str) -> str:
    """Windows and macOS open a file under any letter case, and macOS under either form of an accented letter."""
    return unicodedata.normalize("NFC", text).lower() if _IGNORES_CASE else text


class _Glob(NamedTuple):
    pattern: re.Pattern[str]
    denies: bool
    folder: str  # or file: it holds all that the pattern matches
    has_wildcard: bool


class PathGlobs:
    """Globs that guard files, matched on absolute paths. The last that matches decides, and `!` allows.

    A name without a slash matches anywhere. `//` starts at the top of the disk, `~` at home, and any other path at
    each of `bases`; one `/` may mean the top or a base, so it means both. With no base, those match at any depth.
    A denial ignores letter case on every system, since Claude Code's do, and so may a drive that Linux has mounted.
    """

    def __init__(self, globs: Iterable[str], bases: Sequence[Path] = ()) -> None:
        self._globs: list[_Glob] = []  # the one that decides first
        for written in globs:
            denies = not written.startswith("!")
            starts = [literal(base) for base in bases] or (["/**"] if denies else [])
            # Braces may be part of a name, as in a template's `{{project}}`.
            for glob in dict.fromkeys(expand_braces(written.removeprefix("!")) + ([written] if denies else [])):
                for form in map(comparable, _absolute_forms(glob, starts)):
                    if rule := _compile("/" + (form.lstrip("/") or "**"), below=True, any_case=denies):
                        folder, rest = _split_fixed(form)
                        self._globs.insert(0, _Glob(rule[0], denies, folder.strip("/"), rest not in ("", "**")))

    def longest_first(self) -> "PathGlobs":
        """As in a sandbox: the longer path decides, and a denial with a wildcard beats them all."""
        self._globs.sort(key=lambda glob: (glob.denies and glob.has_wildcard, len(glob.folder)), reverse=True)
        return self

    def match(self, path: str, is_folder: bool = False) -> bool:
        """`path` has forward slashes. A folder does not match if an exception may apply to something in it."""
        text = comparable(path.strip("/")) + ("/" if is_folder else "")
        for pattern, denies, folder, _ in self._globs:
            if pattern.search(text) or (is_folder and not denies and share_a_branch(text, folder + "/")):
                return denies
        return False


def share_a_branch(first: str, second: str) -> bool:
    """Whether one of two folders holds the other. Each ends in a slash."""
    first, second = first.lstrip("/"), second.lstrip("/")
    return first.startswith(second) or second.startswith(first)


def literal(path: PurePath | str) -> str:
    """A glob for just this path. On Windows a backslash separates folders, so `?` stands for a special character."""
    return re.sub(r"[][*?{}\\]", "?" if _WINDOWS else r"\\\g<0>", PurePath(path).as_posix().rstrip("/"))


def why_unusable(glob: str) -> str | None:
    """Why a glob for `PathGlobs` cannot work at all. It completes a sentence about the glob."""
    rest = _HOME.sub("", _PROJECT.sub("", glob.removeprefix("!")))
    if variable := re.search(r"(?<!\\)\$\{[^}]*\}?", rest):
        return f"holds {variable[0]}. Only ~, ${{userHome}} and ${{workspaceFolder}} work, and only at the start"
    if len(choices := expand_braces(rest)) >= _MAX_ALTERNATIVES:
        return f"has {_MAX_ALTERNATIVES} or more alternatives in braces. Split it"
    if not all(_compile("x/" + _with_slashes(choice), below=True) for choice in choices):
        return "is not a valid glob. Check its brackets and backslashes"
    return None


def _absolute_forms(glob: str, bases: list[str]) -> list[str]:
    glob = _with_slashes(glob)
    if not glob.strip() or glob.startswith("#"):
        return []
    if start := _HOME.match(glob):
        forms = [f"{literal(Path.home())}/{glob[start.end() :]}"]
    elif start := _PROJECT.match(glob):
        forms = [f"{base}/{glob[start.end() :].lstrip('/')}" for base in bases]
    elif glob.startswith("//") or re.match("[a-zA-Z]:/", glob):
        forms = [re.sub("^/+(?=/|.:/)", "", glob)]
    elif glob.startswith("/"):
        forms = [glob, *(base + glob for base in bases)]
    elif glob.startswith("**/") or ("/" not in (name := glob.removeprefix("./")).rstrip("/") and name.strip("./")):
        return ["/**/" + glob.removeprefix("./")]
    else:
        forms = [f"{base}/{glob}" for base in bases]
    forms = [posixpath.normpath(form) + ("/" if glob.endswith("/") else "") for form in forms]
    return list(dict.fromkeys([*forms, *map(_resolved, forms)]))


def _with_slashes(glob: str) -> str:
    return glob.replace("\\", "/") if _WINDOWS else glob


def _split_fixed(glob: str) -> tuple[str, str]:
    """The folders before the first wildcard, and the rest."""
    plain = _BEFORE_WILDCARD.match(glob)
    end = len(glob) if not plain or plain.end() == len(glob) else glob.rfind("/", 0, plain.end()) + 1
    return re.sub(r"\\(.)", r"\1", glob[:end]), glob[end:]


def _resolved(glob: str) -> str:
    """With the symlinks before the first wildcard resolved, as /tmp is one on macOS."""
    fixed, rest = _split_fixed(glob)
    if not os.path.isabs(fixed) or "\0" in fixed:
        return glob
    return literal(os.path.realpath(fixed)) + ("/" if fixed.endswith("/") else "") + rest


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
