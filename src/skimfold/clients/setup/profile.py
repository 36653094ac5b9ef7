"""Lays a client's wrapped servers out in its profile, so that each folder sees what it saw before."""

import itertools
import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from skimfold.clients.journal.records import Addition, Removal
from skimfold.clients.setup.survey import Surroundings
from skimfold.gateway.config.ids import is_valid_id

_Entries = dict[str, Any]  # by id


def new_ids(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    """A distinct, valid id for each name. A name that is one already has the first claim to it."""
    ids: dict[str, str] = {}
    for name in sorted(dict.fromkeys(names), key=lambda name: not is_valid_id(name)):
        letters = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
        stem = name if is_valid_id(name) else re.sub(r"[^a-zA-Z0-9]+", "-", letters).strip("-") or "server"
        choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
        ids[name] = next(choice for choice in choices if choice not in taken and choice not in ids.values())
    return ids


def profile_keys(project: str | None, id: str) -> list[str]:
    return [*(["projects", project] if project else []), "mcpServers", id]


def profile_additions(wrapped: list[Removal], around: Surroundings) -> list[Addition]:
    everywhere = {each.details["id"]: each.details["entry"] for each in wrapped if not each.details["project"]}
    additions = [_server(None, id, entry) for id, entry in everywhere.items()]
    folders = {*around.projects, *(Path(each.details["project"]) for each in wrapped if each.details["project"])}
    seen: dict[Path, _Entries] = {}
    for folder in sorted(folders):
        # The gateway hands a folder's servers down to its subfolders, so each one states only how it differs.
        inherited = next((seen[parent] for parent in folder.parents if parent in seen), everywhere)
        seen[folder] = wanted = _seen_in(folder, wrapped, around)
        own = {each.details["id"] for each in wrapped if each.details["project"] == str(folder)}
        additions += [
            _server(str(folder), id, entry) for id, entry in wanted.items() if id in own or inherited.get(id) != entry
        ]
        keys = ["projects", str(folder), "disabled"]
        additions += [Addition("item", keys, id, f"{id}, off in {folder}") for id in inherited if id not in wanted]
    return additions


def _seen_in(folder: Path, wrapped: list[Removal], around: Surroundings) -> _Entries:
    """The user's servers, then those of project files here or above, then the user file's for this very folder."""
    scoped = [(each, each.details["project"], each.details["file_project"]) for each in wrapped]
    layers = [each for each, project, _ in scoped if not project]
    layers += [each for each, project, in_file in scoped if in_file and folder.is_relative_to(project)]
    layers += [each for each, project, in_file in scoped if not in_file and project == str(folder)]
    hidden = around.hiding(folder)
    return {each.details["id"]: each.details["entry"] for each in layers if each.keys[-1] not in hidden}


def _server(project: str | None, id: str, entry: Any) -> Addition:
    return Addition(
        "member",
        profile_keys(project, id),
        entry,
        f"the server {id}" + (f", in {project}" if project else ""),
        enforced=False,
    )
