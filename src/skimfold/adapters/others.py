"""The user's other hooks, as our adapters meet them."""

import os
from pathlib import Path

from skimfold.install.clients import CLIENTS, Client
from skimfold.permissions import command_line
from skimfold.permissions.files import read_rules_file, read_rules_files
from skimfold.permissions.places import Places
from skimfold.permissions.user_hooks import UserHook, find_hooks
from skimfold.store.home import Home
from skimfold.store.settings import load_settings


def hooks_on(kind: str, client: str, cwd: Path) -> list[UserHook]:
    """Those that may now refuse or change a read or a run. Raises a `SkimError` if that cannot be told."""
    # An event's folder follows the shell, and the client's settings stay those of the folder that it started in.
    project = Path(os.path.abspath(os.environ.get(CLIENTS[client].guards.sign) or cwd))
    return [hook for hook in present_hooks(CLIENTS[client], project, is_running=True) if kind in hook.guarded]


def present_hooks(client: Client, project: Path, *, is_running: bool = False) -> list[UserHook]:
    """With `is_running`, the client has started this process, and its command line counts."""
    config = None if client.hooks else read_rules_file(client.user_file(Places()))  # theirs list only servers
    files = read_rules_files(client, config, [project])
    line = command_line.of(client) if is_running else command_line.CommandLine()
    return find_hooks(
        client,
        command_line.with_its_files(client, line, files, project),
        project,
        load_settings(Home.find(), project),
        line,
    )
