"""Finds and reads the files that hold a client's rules, and the one form that the rules are read into."""

import json
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.decoding import file_text
from skimfold.core.errors import UsageError
from skimfold.core.matching import compile_pattern
from skimfold.core.wording import shorten
from skimfold.permissions.clients import Client
from skimfold.permissions.config import ConfigError, Places, find, read_bytes, read_config, shown, table_at
from skimfold.repo.globs import literal, why_unusable
from skimfold.repo.walk import checkout_of
from skimfold.store.settings import RuleSet, is_remark

_FRONT_MATTER = re.compile(r"\ufeff?\s*---.*\n((?:.*\n)*?)(?:---|\Z)")
_AGENT_RULES = re.compile(r"""^["']?(?:permissions?|tools|disabled?)["']? *:.*\n(?:(?![\w"']).*\n)*""", re.MULTILINE)

# Reasons to leave skim_run off. Each completes "the client has ...".
COMMAND_RULES, FILE_RULES, SANDBOX = "rules for commands", "rules for files", "a sandbox"
EVERYTHING, PROJECT = "//**", "${workspaceFolder}"

_SOUNDS_LIKE_A_GUARD = re.compile("permission|sandbox", re.IGNORECASE)
_LOOK_AROUND = re.compile(r"(?<!\\)\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)")


class RulesFile(NamedTuple):
    path: Path
    project: Path | None  # None for the user's own, and for an administrator's
    content: dict[str, Any]
    is_managed: bool = False
    error: str = ""  # why a project's file could not be read


@dataclass
class Limits:
    """What a client forbids its own tools, in the terms of skimfold's settings."""

    client_title: str
    project: Path | None = None  # the folder that they are for, or None for any without settings of its own
    denied_paths: list[str] = field(default_factory=list)  # as `paths.deny` takes them
    rule_sets: list[RuleSet] = field(default_factory=list)  # as `paths.rules` does
    obstacles: set[str] = field(default_factory=set)  # what a command of skim_run's would get round
    openings: list[RuleSet] = field(default_factory=list)  # beside the project, what its own tools reach unasked
    watched: list[Path] = field(default_factory=list)  # files and folders that a reader has found by itself
    protected: list[Path] = field(default_factory=list)  # files that are never patched

    def open(self, globs: Iterable[str], on: str = "write") -> None:
        """What may be written may be read too."""
        if exceptions := [f"!{glob}" for glob in globs if not why_unusable(glob)]:
            self.openings.append(RuleSet("", [EVERYTHING, *exceptions], on))

    def deny(self, globs: Iterable[str]) -> None:
        if usable := self._usable(RuleSet("", list(globs))):
            self.denied_paths += [glob for glob in dict.fromkeys(usable) if glob not in self.denied_paths]
            self.obstacles.add(FILE_RULES)

    def add(self, what: str, patterns: Iterable[str], *, binds_shell: bool = True, **options: str) -> None:
        """A rule set. Without `binds_shell`, the client's own shell gets round it too."""
        rules = RuleSet(f"{self.client_title}'s {what}", list(patterns), **options)
        rules = rules._replace(patterns=self._usable(rules))
        if not all(pattern.startswith("!") for pattern in rules.patterns):
            self.rule_sets.append(rules)
            self.obstacles |= {FILE_RULES} if binds_shell else set()

    def not_understood(self, what: str, where: Path | None = None) -> None:
        place = f" in {shown(where)}" if where else ""
        self.obstacles.add(f"a setting that skimfold does not understand ({shorten(what)}{place})")

    def check_section(self, file: RulesFile, section: str, known: Collection[str]) -> None:
        """Every key in a section of permissions may be a guard, so one that is not known is taken for one."""
        content = find(file.content, section.split("."))
        if content and not isinstance(content, dict):
            self.not_understood(section, file.path)
        for key, value in table_at(content).items():
            if _is_unknown(key, value, known):
                self.not_understood(f"{section}.{key}", file.path)

    def check_lists(self, file: RulesFile, section: str, keys: Iterable[str]) -> None:
        """A rule of another type would be passed over in silence."""
        for key in keys:
            value = find(file.content, [*section.split("."), key]) or []
            if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
                self.not_understood(f"{section}.{key}", file.path)

    def check_names(self, file: RulesFile, known: Collection[str], sections: Iterable[str] = ()) -> None:
        """Elsewhere, at the top of a file and in `sections`, a key's name tells whether it may be a guard."""
        for keys in ([], *(section.split(".") for section in sections)):
            for key, value in table_at(file.content, *keys).items():
                if _SOUNDS_LIKE_A_GUARD.search(key) and _is_unknown(key, value, known):
                    self.not_understood(".".join([*keys, key]), file.path)

    def _usable(self, rules: RuleSet) -> list[str]:
        """A pattern that cannot be matched must not keep the server from starting."""
        usable = []
        for pattern in rules.patterns:
            if _can_match(pattern, rules.syntax):
                usable.append(pattern)
                continue
            self.not_understood(f"the pattern {pattern}")
            if rules.syntax == "regex" and not pattern.startswith("!"):
                # The client's engine may take it. Without its look-arounds it can only match more.
                wider = _LOOK_AROUND.sub("", pattern)
                usable.append(wider if _can_match(wider, "regex") else ".")
        return usable


def _is_unknown(key: str, value: Any, known: Collection[str]) -> bool:
    return key not in known and not is_remark(key) and value not in (None, [], {})


def absolute(path: Path | str) -> str:
    """A glob for this file or folder alone."""
    return "//" + (literal(path).lstrip("/") or "**")


def within(folder: Path | None, glob: str) -> str:
    """A glob as .gitignore has it, tied to a folder if there is one."""
    if not folder or glob.startswith(("//", "~")):
        return glob
    glob = glob.removeprefix("./")
    depth = "**/" if "/" not in glob.rstrip("/") and glob != "**" else ""
    return f"//{literal(folder).lstrip('/')}/{depth}{glob.lstrip('/')}"


def from_path(path: str, folder: Path | None) -> str:
    """A glob for a path as a shell takes it: absolute, from home, or else from a folder or the project."""
    if path.startswith("~"):
        return path
    if path.startswith("/") or os.path.isabs(path):
        return "//" + (path.lstrip("/") or "**")
    return f"{absolute(folder) if folder else PROJECT}/{path}".removesuffix("/.")


def _can_match(pattern: str, syntax: str) -> bool:
    if syntax == "regex":
        try:
            compile_pattern(pattern.removeprefix("!"), regex=True)
        except UsageError:
            return False
    return syntax not in ("globs", "paths") or not why_unusable(pattern)


def known_projects(client: Client, config: dict[str, Any]) -> list[Path]:
    """The folders that a client's user file lists."""
    key = client.projects_key or client.guards.projects_key
    return [Path(folder) for folder in table_at(config, key) if os.path.isabs(folder)] if key else []


def read_rules_files(client: Client, config: RulesFile | None, projects: Iterable[Path]) -> list[RulesFile]:
    """From the weakest to the strongest: the user's files, each project's, and an administrator's.

    Raises `ConfigError` for a broken file, unless it is a project's.
    """
    guards, places = client.guards, Places()
    paths = list(filter(os.path.isfile, places.paths(guards.user_files)))
    files = [config if config and path == config.path else read_rules_file(path) for path in paths]
    if config and config.path not in paths:
        files.insert(0, config)
    users = {os.path.realpath(file.path) for file in files}  # in the home folder, a project's file is the user's
    for folder in dict.fromkeys(folder for project in projects for folder in settings_folders(project)):
        for path in _in_project(folder, guards.project_files + client.project_files):
            if os.path.isfile(path) and os.path.realpath(path) not in users:
                files.append(read_or_note(path)._replace(project=folder))
    managed = [read_rules_file(path) for path in places.paths(guards.managed_files) if os.path.isfile(path)]
    return files + [file._replace(is_managed=True) for file in (*managed, *_in_registry(guards.registry_key))]


def watched_paths(client: Client, project: Path | None, *, folders: bool = True) -> list[Path]:
    """Where `read_rules_files` looks, whether or not a file is there. A folder's time tells of a new file in it."""
    guards, places = client.guards, Places()
    templates = (*guards.user_files, *guards.managed_files)
    paths = places.paths(templates)
    if folders:
        paths += [base / rest.partition("*")[0] for base, rest in places.patterns(templates) if "*" in rest]
    names = (*guards.project_files, *client.project_files, *guards.ignore_files)
    if folders:
        names += tuple(name.partition("*")[0] for name in names)
    for folder in settings_folders(project) if project else ():
        paths += _in_project(folder, names)
    return paths


def notes_on(files: list[RulesFile]) -> list[str]:
    return [f"Any rules in this file were not read: {file.error}" for file in files if file.error]


def settings_folders(project: Path) -> list[Path]:
    """Clients look for settings from the top of the repository down to the working folder."""
    top = checkout_of(project)
    return [folder for folder in (*reversed(project.parents), project) if not top or folder.is_relative_to(top)]


def read_rules_file(path: Path) -> RulesFile:
    return RulesFile(path, None, {".plist": _read_plist, ".md": _read_agent}.get(path.suffix, read_config)(path))


def read_or_note(path: Path) -> RulesFile:
    """A file that cannot be read comes empty, with its error."""
    try:
        return read_rules_file(path)
    except ConfigError as error:
        return RulesFile(path, None, {}, error=str(error))


def _in_project(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    for place in filter(None, (_main_checkout(folder), folder)):
        for name in dict.fromkeys(names):
            yield from sorted(place.glob(name)) if "*" in name else [place / name]


def _read_agent(path: Path) -> dict[str, Any]:
    """An agent's front matter, as a config would state it. Only the rules are parsed: a description is seldom valid."""
    import yaml

    front = _FRONT_MATTER.match(file_text(read_bytes(path) or b"").replace("\r\n", "\n") + "\n")
    try:
        rules = yaml.safe_load("".join(_AGENT_RULES.findall(front[1])) if front else "")
        return {"agent": {path.stem: table_at(json.loads(json.dumps(rules, default=str)))}}  # with text for every key
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        raise ConfigError(f"The rules in the front matter of {path} are not valid YAML.") from None


def _main_checkout(folder: Path) -> Path | None:
    """Of a git worktree. Settings that are not committed lie there alone."""
    if not os.path.isfile(folder / ".git"):
        return None
    target = folder / os.fsdecode(read_bytes(folder / ".git") or b"").removeprefix("gitdir:").strip()
    return next((each.parent for each in target.parents if each.name == ".git" and "worktrees" in target.parts), None)


def _read_plist(path: Path) -> dict[str, Any]:
    import plistlib
    from xml.parsers.expat import ExpatError

    try:
        return table_at(plistlib.loads(read_bytes(path) or b""))
    except (ValueError, ExpatError):
        raise ConfigError(f"{path} is not a valid property list.") from None


def _in_registry(key: str) -> list[RulesFile]:
    """A Windows policy: JSON in the value `Settings`."""
    files: list[RulesFile] = []
    if sys.platform == "win32" and key:
        import winreg

        for name, hive in (("HKCU", winreg.HKEY_CURRENT_USER), ("HKLM", winreg.HKEY_LOCAL_MACHINE)):
            try:
                with winreg.OpenKey(hive, key) as opened:
                    content = json.loads(winreg.QueryValueEx(opened, "Settings")[0] or "{}")
            except FileNotFoundError:
                continue
            except (OSError, ValueError, TypeError) as error:
                raise ConfigError(f"Cannot read the policy in {name}\\{key}: {error}.") from None
            files.append(RulesFile(Path(name, key), None, table_at(content)))
    return files
