"""Finds and reads the files that hold a client's rules."""

import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.decoding import file_text
from skimfold.install.clients import Client
from skimfold.install.document import read_bytes, read_config
from skimfold.install.editing import ConfigError, table_at
from skimfold.permissions.places import Places
from skimfold.repo.walk import checkout_of

_FRONT_MATTER = re.compile(r"\ufeff?\s*---.*\n((?:.*\n)*?)(?:---|\Z)")
_AGENT_RULES = re.compile(r"""^["']?(?:permissions?|tools|disabled?)["']? *:.*\n(?:(?![\w"']).*\n)*""", re.MULTILINE)


class RulesFile(NamedTuple):
    path: Path
    project: Path | None  # None for the user's own, and for an administrator's
    content: dict[str, Any]
    is_managed: bool = False
    error: str = ""  # why a project's file could not be read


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
                try:
                    files.append(read_rules_file(path)._replace(project=folder))
                except ConfigError as error:
                    files.append(RulesFile(path, folder, {}, error=str(error)))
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
