"""The rule sets of `paths.rules`, in which `install` keeps a client's rules with their exceptions.

Clients disagree on what a pattern means, and a translation would lose exceptions. So a set keeps its client's syntax.
"""

import fnmatch
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from skimfold.core.decoding import printable
from skimfold.core.errors import SettingsError, UsageError
from skimfold.core.matching import compile_pattern
from skimfold.repo.globs import PathGlobs, Rules, comparable, share_a_branch
from skimfold.repo.ignores import checkout_of
from skimfold.store.settings import RuleSet

Matcher = Callable[[str, bool], bool]  # an absolute path with forward slashes, and whether it is a folder -> refused
REPOSITORY = "${repository}"  # in wildcards: the top of the checkout, or else the working folder


def matcher_for(rules: RuleSet, bases: Sequence[Path], cwd: Path) -> Matcher:
    """`bases` are the folders of the project, and empty if it is unknown."""
    match rules.syntax:
        case "globs":
            return PathGlobs(rules.patterns, bases).match
        case "paths":
            return PathGlobs(rules.patterns, bases).longest_first().match
        case "gitignore":
            return _ignore_file(rules.patterns, Path(os.path.realpath(rules.folder)) if rules.folder else cwd)
        case "wildcards":
            return _wildcards(rules.patterns, checkout_of(cwd) or cwd, cwd)
        case _:
            return _regexes(rules, cwd)


def _ignore_file(lines: Sequence[str], folder: Path) -> Matcher:
    """As git reads them: no exception reaches into a folder that is ignored."""
    rules, start = Rules(map(comparable, lines), any_case=True), comparable(folder.as_posix().rstrip("/")) + "/"

    def matches(path: str, is_folder: bool) -> bool:
        if not (text := comparable(path)).startswith(start):
            return False
        inside = text[len(start) :]
        parents = (inside[: slash.start()] for slash in re.finditer("/", inside))
        return any(rules.verdict(parent, True) for parent in parents) or bool(rules.verdict(inside, is_folder))

    return matches


def _wildcards(patterns: Sequence[str], repository: Path, cwd: Path) -> Matcher:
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
        absolute, relative, local = (
            comparable(form) + "/" * is_folder if form != "." else "" for form in (path, from_top(path), from_cwd(path))
        )
        for pattern, denies, is_absolute, fixed in rules:
            # A denial is read broadly: `*/keys/*` was surely meant for the top folder too.
            forms = [absolute] if is_absolute else [relative, f"/{relative}", local] if denies else [relative]
            if any(map(pattern.match, forms)) or (is_folder and not denies and share_a_branch(forms[0], fixed)):
                return denies
        return False

    return matches


def _regexes(rules: RuleSet, cwd: Path) -> Matcher:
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
