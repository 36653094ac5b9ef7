"""Finds and reads the files that hold a client's rules."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places
from skimfold.clients.editing.document import Document, read_config
from skimfold.clients.editing.values import table_at
from skimfold.clients.errors import ConfigError


class RulesFile(NamedTuple):
    path: Path
    project: Path | None  # None for the user's own
    content: dict[str, Any]


def known_projects(client: Client, config: dict[str, Any]) -> list[Path]:
    """The folders that a client's user file lists."""
    folders = table_at(config, client.projects_key) if client.projects_key else {}
    return [Path(folder) for folder in folders if os.path.isabs(folder)]


def read_rules_files(client: Client, config: Document, projects: Iterable[Path], notes: list[str]) -> list[RulesFile]:
    """The user's files, the config first, and then each project's. A broken file of a project becomes a note."""
    files = [RulesFile(config.path, None, config.value)]
    files += [read_rules_file(path, None) for path in Places().paths(client.guards.user_files) if os.path.isfile(path)]
    seen = {os.path.realpath(file.path) for file in files}  # in the home folder, a project's file is the user's
    for project in dict.fromkeys(projects):
        for path in (project / name for name in client.guards.project_files + client.project_files):
            if os.path.isfile(path) and os.path.realpath(path) not in seen:
                try:
                    files.append(read_rules_file(path, project))
                except ConfigError as error:
                    notes.append(f"Any rules in this file were not read: {error}")
    return files


def read_rules_file(path: Path, project: Path | None) -> RulesFile:
    return RulesFile(path, project, read_config(path))
