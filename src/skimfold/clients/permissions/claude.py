"""Claude Code's permission rules, such as `Read(.env)` and `Bash(rm *)`. Cursor writes its own the same way."""

import fnmatch
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.known import CLIENTS
from skimfold.clients.descriptions.places import Places
from skimfold.clients.editing.values import strings_at
from skimfold.clients.hooks.claude_code.events import CLIENT
from skimfold.repo.globs import PathGlobs
from skimfold.store.settings import read_settings_file

_RULE = re.compile(r"\s*([^(]+?)(?:\((.*)\))?\s*", re.DOTALL)


def patterns_for(tools: Sequence[str], settings: dict[str, Any], kinds: Sequence[str] = ("deny",)) -> Iterator[str]:
    """What stands in the brackets of each rule for these tools; "" for a rule on the whole tool."""
    for kind in kinds:
        for rule in filter(None, map(_RULE.fullmatch, strings_at(settings, "permissions", kind))):
            if any(fnmatch.fnmatchcase(tool, rule[1]) for tool in tools):
                yield (rule[2] or "").strip()


def within(folder: Path | None, glob: str) -> str:
    """A glob that is relative to a folder, as an absolute one."""
    if not folder or glob.startswith(("//", "~")):
        return glob
    glob = glob.removeprefix("./")
    at_any_depth = "/" not in glob.rstrip("/") and glob != "**"
    base = re.sub(r"[][*\\{}]", "?", folder.as_posix().rstrip("/"))  # a backslash cannot escape them on Windows
    return f"{base}/{'**/' * at_any_depth}{glob.lstrip('/')}"


def path_globs(pattern: str, project: Path | None, settings_folder: Path) -> list[str]:
    """A rule's pattern as `paths.deny` takes it. `project` is the folder that it counts from, if there is only one."""
    if pattern.startswith("!"):
        return []
    if os.name == "nt":  # there, Claude Code writes C:/ as //c/
        pattern = re.sub(r"^//([a-zA-Z])/", r"//\1:/", pattern)
    globs = [within(project, pattern or "**")]
    if re.match("/[^/]", pattern) and not project:
        # One slash means "beside the settings file", yet people write it for the root. Both stay denied.
        globs.insert(0, within(settings_folder, pattern))
    return globs


class ReadRules:
    """The Read rules as the settings hold them now. Raises `SettingsError` for a file that cannot be read.

    A hook runs before the client asks the user, so it must not show what the client might ask about. A false match
    costs only one outline, so rules are read broadly.
    """

    def __init__(self, project: Path, cwd: Path) -> None:
        self._globs = [
            glob
            for path in _settings_files(project)
            for pattern in patterns_for(["Read"], read_settings_file(path).content, ("deny", "ask"))
            for folder in (project, cwd, *[path.parent] * pattern.startswith("/"))
            for glob in path_globs(_widened(pattern), folder, path.parent)
        ]

    def __bool__(self) -> bool:
        return bool(self._globs)

    def cover(self, *paths: Path) -> bool:
        """Whether a deny or ask rule matches any of the paths, as it is written or as its symlinks resolve."""
        globs = PathGlobs(self._globs, ignore_case=True)
        return any(globs.match(Path(form(path))) for path in paths for form in (os.path.abspath, os.path.realpath))


def _widened(pattern: str) -> str:
    if pattern.startswith(("!", "/", "~/")):
        return pattern
    if not pattern or ".." in pattern.split("/"):
        return "//**/" + (pattern.rpartition("..")[2].lstrip("/") or "*")
    return "**/" + (re.sub(r"^\.(?:/|$)", "", pattern) or "*")


def _settings_files(project: Path) -> list[Path]:
    guards = CLIENTS[CLIENT].guards
    files = Places().paths([*guards.user_files, "CLAUDE/remote-settings.json"])
    files += [drop_in for file in files for drop_in in file.parent.glob("managed-settings.d/*.json")]
    # Local settings live at the top of the repository, which for a worktree is the main checkout.
    folders = [project, *project.parents]
    folders += filter(None, [_main_checkout(folder) for folder in folders])
    files += [folder / name for folder in folders for name in guards.project_files]
    return [file for file in dict.fromkeys(files) if file.is_file()]


def _main_checkout(folder: Path) -> Path | None:
    if not (folder / ".git").is_file():
        return None
    target = folder / os.fsdecode((folder / ".git").read_bytes()).removeprefix("gitdir:").strip()
    return next((parent.parent for parent in target.parents if parent.name == ".git"), None)
