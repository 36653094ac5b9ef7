"""Which paths the tools may touch."""

import fnmatch
import functools
import json
import os
import re
import sys
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path, PurePath
from typing import Any

from skimfold.core.decoding import file_text, printable
from skimfold.core.errors import AccessError, ReachError, SettingsError, UsageError
from skimfold.core.matching import compile_pattern
from skimfold.core.wording import shorten
from skimfold.repo.globs import PathGlobs, Rules, comparable, literal, share_a_branch, why_unusable
from skimfold.repo.walk import checkout_of
from skimfold.store.settings import REPOSITORY, Reach, RuleSet, Settings

_Matcher = Callable[[str, bool], bool]  # an absolute path with forward slashes, and whether it is a folder -> refused

_HAS_A_START = re.compile(r"[~/$%]|[a-zA-Z]:[/\\]")
_ANY_CHILD = "/\x01"
_WORKTREE = re.compile(r"/\.[^/]+/worktrees/")  # clients keep whole checkouts in their own folders

# NUL, and the lone surrogates that do not stand for a byte of a file's name.
_NEVER_IN_A_PATH = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_WINDOWS_ALIAS = re.compile(r"\\\\[?.]\\|\\\\[^\\]+\\\w\$$")  # a device path, or a drive's administrative share
_MACOS_DATA = "/System/Volumes/Data/"  # a second way to every user's file, which is no symlink
_OUTSIDE = "is outside the project"
_PROTECTED = "holds settings or hooks that can run a command. Use the client's own edit tool, which can ask the user"


def _matcher_for(rules: RuleSet, bases: Sequence[Path], cwd: Path) -> _Matcher:
    """For a set of `paths.rules`. `bases` are the folders of the project, and empty if it is unknown.

    Clients disagree on what a pattern means, and a translation would lose exceptions. So a set keeps its own syntax.
    """
    match rules.syntax:
        case "globs":
            return PathGlobs(rules.patterns, bases).match
        case "paths":
            return PathGlobs(rules.patterns, bases).longest_first().match
        case "gitignore":
            return _ignore_file(rules.patterns, Path(os.path.realpath(rules.folder)) if rules.folder else cwd)
        case "ignore_files":
            return _ignore_files(rules.patterns[0], Path(os.path.realpath(rules.folder)))
        case "wildcards":
            return _wildcards(rules.patterns, checkout_of(cwd) or cwd, cwd)
        case _:
            return _regexes(rules, cwd)


def _ignore_file(lines: Sequence[str], folder: Path) -> _Matcher:
    """As git reads them: no exception reaches into a folder that is ignored."""
    rules, start = Rules(map(comparable, lines), any_case=True), comparable(folder.as_posix().rstrip("/")) + "/"

    def matches(path: str, is_folder: bool) -> bool:
        if not (text := comparable(path)).startswith(start):
            return False
        inside = text[len(start) :]
        parents = (inside[: slash.start()] for slash in re.finditer("/", inside))
        return any(rules.verdict(parent, True) for parent in parents) or bool(rules.verdict(inside, is_folder))

    return matches


def _ignore_files(name: str, top: Path) -> _Matcher:
    """Every file of that name in a tree, of which the deepest that speaks of a path decides."""
    start = len(top.parts)

    @functools.lru_cache(maxsize=4096)
    def rules_in(folder: tuple[str, ...], _second: int) -> Rules:  # a search asks about thousands of files at once
        try:
            return Rules(map(comparable, file_text(Path(*folder, name).read_bytes()).splitlines()), any_case=True)
        except OSError:
            return Rules([])

    def is_ignored(parts: tuple[str, ...], is_folder: bool) -> bool:
        for depth in reversed(range(start, len(parts))):
            rules = rules_in(parts[:depth], int(time.monotonic()))
            if rules and (verdict := rules.verdict(comparable("/".join(parts[depth:])), is_folder)) is not None:
                return verdict
        return False

    def matches(path: str, is_folder: bool) -> bool:
        parts = Path(path).parts
        above = (is_ignored(parts[:end], True) for end in range(start + 1, len(parts)))
        return Path(path).is_relative_to(top) and (any(above) or is_ignored(parts, is_folder))

    return matches


def _wildcards(patterns: Sequence[str], repository: Path, cwd: Path) -> _Matcher:
    """OpenCode's: `*` crosses folders, and a relative pattern counts from the top of the repository."""
    rules, from_top, from_cwd = [], _relative_to(repository), _relative_to(cwd)
    for written in reversed(patterns):
        denies, text = not written.startswith("!"), written.removeprefix("!").replace("\\", "/")
        text = re.sub(r"^(?:~|\$HOME)(?=/|$)", lambda _: Path.home().as_posix(), text.removeprefix("./"))
        text = text.replace(REPOSITORY, repository.as_posix().rstrip("/"))
        is_absolute = bool(re.match("/|[a-zA-Z]:/", text))
        for form in map(comparable, dict.fromkeys([text, _through_symlinks(text)] if is_absolute else [text])):
            pattern = re.compile(fnmatch.translate(form.replace("[", "[[]")), re.IGNORECASE if denies else re.NOFLAG)
            rules.append((pattern, denies, is_absolute, _fixed_folder(form) + "/"))

    def matches(path: str, is_folder: bool) -> bool:
        end = "/" if is_folder else ""
        absolute, relative, local = (
            comparable(form) + end if form != "." else "" for form in (path, from_top(path), from_cwd(path))
        )
        for pattern, denies, is_absolute, fixed in rules:
            # A denial is read broadly: `*/keys/*` was surely meant for the top folder too.
            forms = [absolute] if is_absolute else [relative, f"/{relative}", local] if denies else [relative]
            if any(map(pattern.match, forms)) or (is_folder and not denies and share_a_branch(forms[0], fixed)):
                return denies
        return False

    return matches


def _regexes(rules: RuleSet, cwd: Path) -> _Matcher:
    """Gemini CLI's and Zed's, which are tried on the path as the model might have written it."""
    compiled = [(_regex(each.removeprefix("!"), rules), not each.startswith("!")) for each in reversed(rules.patterns)]
    from_cwd = _relative_to(cwd)
    has_exceptions = not all(denies for _, denies in compiled)

    def matches(path: str, is_folder: bool) -> bool:
        relative = from_cwd(path)
        spellings = (relative, f"./{relative}", f"{cwd.name}/{relative}", path)
        forms = [(rules.subject or "PATH").replace("PATH", printable(spelling)) for spelling in spellings]
        for pattern, denies in compiled:
            if any(map(pattern.search, forms if denies else forms[:1])):
                return denies and not (is_folder and has_exceptions)
        return False

    return matches


def _regex(pattern: str, rules: RuleSet) -> Any:
    try:
        return compile_pattern(pattern, regex=True, ignore_case=comparable("A") == "a")
    except UsageError as error:
        raise SettingsError(f"paths.rules, from {rules.source}: {error}") from None


def _relative_to(base: Path) -> Callable[[str], str]:
    start = base.as_posix().rstrip("/") + "/"

    def relative(path: str) -> str:
        if path.startswith(start):  # nearly every path, and far quicker
            return path[len(start) :] or "."
        # A path on another drive has no relative form.
        return Path(os.path.relpath(path, base)).as_posix() if Path(path).anchor == base.anchor else path

    return relative


def _fixed_folder(pattern: str) -> str:
    return re.split(r"[*?]", pattern)[0].rpartition("/")[0]


def _through_symlinks(pattern: str) -> str:
    folder = _fixed_folder(pattern)
    return Path(os.path.realpath(folder)).as_posix().rstrip("/") + pattern[len(folder) :] if folder else pattern


class _Boundary:
    """How far the tools reach when they serve a client: no further than its own tools do without asking.

    It judges real paths. `folders` are the project's, and `allowed` is `paths.allow`.
    """

    def __init__(self, reach: Reach, allowed: Sequence[str], folders: Sequence[Path], cwd: Path) -> None:
        self._reach, self._cwd = reach, cwd
        self._folders = [*folders, *(Path(os.path.realpath(folder)) for folder in reach.folders)]
        # A bare name would open that name anywhere on the disk.
        globs = [glob if _HAS_A_START.match(glob) else f"${{workspaceFolder}}/{glob}" for glob in allowed]
        exceptions = [f"!{glob}" for glob in globs if not why_unusable(glob)]
        self._closed: list[tuple[_Matcher, str]] = [(PathGlobs(["//**", *exceptions], folders).match, "write")]
        self._closed += [(_matcher_for(rules, folders, cwd), rules.on) for rules in reach.openings]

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
        bases = list(dict.fromkeys(filter(None, (self.cwd, self.root)))) if has_project else []
        self._reading: list[tuple[_Matcher, str]] = []
        self._writing: list[tuple[_Matcher, str]] = []
        for glob in settings.denied_paths:
            if problem := why_unusable(glob):  # it may have meant any file
                self._reading.append((lambda *_: True, f"paths.deny, as is every path: {shorten(glob)!r} {problem}"))
        if settings.denied_paths:
            self._reading.append((PathGlobs(settings.denied_paths, bases).match, "paths.deny in the settings"))
        self._about_files = list(self._reading)
        for rules in settings.rule_sets_in(self.cwd):
            rule = (_matcher_for(rules, bases, self.cwd), rules.source)
            (self._reading if rules.on == "read" else self._writing).append(rule)
            # A set that closes every path stands for a hook, which the client's own results have been through.
            if rules.on == "read" and list(rules.patterns) != ["//**"]:
                self._about_files.append(rule)
        self.has_denials = bool(self._reading)
        opened = [*bases, *filter(None, [self.root])]
        self._boundary = settings.reach and _Boundary(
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

    def denies_quoting(self, path: str) -> bool:
        """Whether a stored result may no longer show its text from a file."""
        return bool(self._about_files and _denial(self._about_files, Path(path), real_path(path)))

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


def _denial(rules: list[tuple[_Matcher, str]], *forms: Path) -> str | None:
    for path in dict.fromkeys(forms) if rules else ():
        is_folder = os.path.isdir(path)
        for matches, source in rules:
            if matches(path.as_posix(), is_folder):
                return f"is denied by {source}"
    return None
