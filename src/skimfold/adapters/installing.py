"""What `install` adds so that a client calls skimfold, and what the clients' `registration` modules share."""

import importlib
import json
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from skimfold.adapters.hook import adapter_package
from skimfold.install.clients import Client
from skimfold.install.document import Format
from skimfold.install.entry import moved_home, program
from skimfold.install.journal import Addition
from skimfold.permissions.places import Places
from skimfold.store.home import Home


class Installation(NamedTuple):
    folder: Path  # the client's own, as `Hooks.folder` names it
    program: list[str]  # starts skimfold, with its state folder
    fold_commands: bool = False


class Change(NamedTuple):
    """What `install` adds to one file."""

    path: Path
    format: Format
    additions: list[Addition]


def changes_for(client: Client, home: Home, fold_commands: bool) -> list[Change]:
    if not client.hooks:
        return []
    installation = Installation(Places().paths([client.hooks.folder])[0], _hook_program(home), fold_commands)
    return list(_registration(client).changes(installation))


def limitation_of(client: Client) -> str:
    """Why the client on this machine cannot trim though it has hooks, or nothing."""
    limitation = getattr(_registration(client), "limitation", None)
    return str(limitation(Places().paths([client.hooks.folder])[0])) if limitation and client.hooks else ""


def _registration(client: Client) -> ModuleType:
    return importlib.import_module(f"{adapter_package(client.name)}.registration")


def _hook_program(home: Home) -> list[str]:
    """A client passes its server entry's variables to the server alone, so hooks get the state folder as an option."""
    skim_home = moved_home(home)
    return [*program(), "--home", skim_home] if skim_home else program()


def own_file(path: Path, text: str, label: str) -> Change:
    return Change(path, "text", [Addition("file", [], text, label)])


def script(name: str, command: Sequence[str]) -> str:
    """One of the scripts in this package as a single file, which runs `command`."""
    folder = resources.files(__package__)
    lines = folder.joinpath(*name.split("/")).read_text(encoding="utf-8").splitlines(keepends=True)
    for index, line in enumerate(lines):
        if line.startswith("const COMMAND = "):
            lines[index] = f"const COMMAND = {json.dumps(list(command))};\n"
        elif line.endswith('from "../stream.js";\n'):
            # OpenCode takes every export of a plugin's file for a plugin.
            lines[index] = folder.joinpath("stream.js").read_text(encoding="utf-8").replace("\nexport ", "\n")
    return "".join(lines)
