"""Claude Code's own Read rules, as its settings files hold them now.

A hook runs before the client asks the user, so it must not show what the client might ask about. Erring towards a
match costs one outline; so rules are read broadly, and a negated rule lifts nothing.
"""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path

from skimfold.clients.descriptions.known import CLIENTS
from skimfold.clients.descriptions.places import Places
from skimfold.clients.hooks.claude_code.events import CLIENT
from skimfold.store.settings import read_settings_file

_RULE = re.compile(r"([^(]+)(?:\((.*)\))?", re.DOTALL)


class ReadRules:
    """Raises `SettingsError` for a settings file that cannot be read, since it may hold a rule."""

    def __init__(self, project: Path, cwd: Path) -> None:
        self._globs = [
            glob
            for path in _settings_files(project)
            for pattern in _read_patterns(path)
            for glob in _absolute_globs(pattern, [project, cwd], path.parent)
        ]

    def __bool__(self) -> bool:
        return bool(self._globs)

    def cover(self, *paths: Path) -> bool:
        """Whether a deny or ask rule matches any of the paths, as it is written or as its symlinks resolve."""
        if not self._globs:
            return False
        import pathspec

        spec = pathspec.PathSpec.from_lines("gitignore", [glob.lower() for glob in self._globs])
        return any(spec.match_file(form.lower()) for path in paths for form in _forms(path))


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


def _read_patterns(settings_file: Path) -> Iterator[str]:
    permissions = read_settings_file(settings_file).content.get("permissions") or {}
    for rule in [*permissions.get("deny", ()), *permissions.get("ask", ())]:
        if (parts := _RULE.fullmatch(rule.strip())) and fnmatch.fnmatchcase("Read", parts[1]):
            yield (parts[2] or "").strip() or "//**"


def _absolute_globs(pattern: str, working_folders: list[Path], settings_folder: Path) -> list[str]:
    if pattern.startswith("!"):
        return []
    if pattern.startswith("//"):
        return [pattern[1:], *_forms(Path(pattern[1:]))]
    if pattern.startswith("~/"):
        anchors, rest = [Path.home()], pattern[1:]
    elif pattern.startswith("/"):
        anchors, rest = [*working_folders, settings_folder], pattern
    elif ".." in pattern.split("/"):
        return ["/**/" + (pattern.rpartition("..")[2].lstrip("/") or "*")]
    else:
        anchors, rest = working_folders, "/**/" + (re.sub(r"^\.(?:/|$)", "", pattern) or "*")
    return [re.sub(r"[][*?]", r"\\\g<0>", form).rstrip("/") + rest for anchor in anchors for form in _forms(anchor)]


def _forms(path: Path) -> set[str]:
    """As rules spell a path: on Windows, C:\\Users is /C/Users."""
    spellings = (Path(os.path.abspath(path)).as_posix(), Path(os.path.realpath(path)).as_posix())
    return {re.sub(r"^(\w):", r"/\1", spelling) for spelling in spellings}
