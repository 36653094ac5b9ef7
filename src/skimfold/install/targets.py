"""Which client, config file and profile a command is about."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from skimfold.install import journal
from skimfold.install.journal import Draft, Plan
from skimfold.permissions.clients import CLIENTS, Client
from skimfold.permissions.config import ConfigError, Places, all_strings, read_config, shown, table_at
from skimfold.store.home import Home

# For a file at an unknown place: the key that holds its servers, and the client whose habits it is taken to have.
_BY_KEY = {
    "mcpServers": "cursor",
    "mcp_servers": "codex",
    "servers": "vscode",
    "context_servers": "zed",
    "mcp": "opencode",
}


@dataclass(frozen=True)
class Setup:
    """One client with its user file, and the profile that its entry loads."""

    client: Client
    config: Path
    profile: str

    @property
    def title(self) -> str:
        return self.client.title if self.profile == self.client.name else f"{self.client.title} ({shown(self.config)})"

    def owner(self, role: str) -> str:
        """A name under which journals record changes."""
        return f"{role}:{self.profile}"

    def open_config(self, plan: Plan) -> Draft:
        return plan.open(self.config, self.client.format)

    def open_profile(self, plan: Plan) -> Draft:
        """The profile's journal also records the setup, so it is written first and removed last."""
        return plan.open(plan.home.profile(self.profile), "json")

    def facts(self, home: Home) -> dict[str, Any]:
        return self._journal(home).facts

    def is_installed(self, home: Home) -> bool:
        return "installed" in self.facts(home)

    def wrapped_files(self, home: Home) -> list["ServerFile"]:
        files = []
        for record in journal.load_all(home):
            for removal in [each for each in record.removals if each.owner == self.owner("wrap")][:1]:
                project = removal.details["file_project"]
                files.append(ServerFile(self, Path(record.path), project and Path(project)))
        if not files and self.owner("wrap") in self._journal(home).owners:
            return [ServerFile(self, self.config)]  # a killed run left servers in the profile alone
        return files

    def _journal(self, home: Home) -> journal.Journal:
        return journal.load(home, home.profile(self.profile), "json")


@dataclass(frozen=True)
class ServerFile:
    """A file that lists servers: a client's user file, or its file in one project."""

    setup: Setup
    path: Path
    project: Path | None = None
    moved_from: Path | None = None  # where it was wrapped, if its project has been renamed since

    @property
    def title(self) -> str:
        return f"{self.setup.client.title} ({shown(self.path)})"

    @property
    def is_gone(self) -> bool:
        """Whether the project's folder has been renamed, moved or deleted."""
        return self.project is not None and not os.path.isdir(self.project)

    def is_at(self, path: Path) -> bool:
        return journal.file_key(path) == journal.file_key(self.path)


def setup_for(home: Home, client: Client, config: Path | None = None) -> Setup:
    """A client's setup where this environment puts it, or with another file as its config."""
    places = Places()
    config = config or client.user_file(places)
    recorded = recorded_setups(home)
    for setup in recorded:
        if setup.client is client and journal.file_key(setup.config) == journal.file_key(config):
            return setup
    is_usual = config in Places(environment={}).paths(client.user_files)
    is_free = all(setup.profile != client.name for setup in recorded)
    profile = client.name if is_usual and is_free else f"{client.name}-{journal.file_key(config)[:8]}"
    return Setup(client, config, profile)


def chosen_setups(home: Home, names: Sequence[str]) -> list[Setup]:
    """Those of the named clients, or else of all that are on this machine."""
    found = [name for name, client in CLIENTS.items() if client.is_present(Places())]
    return [setup_for(home, CLIENTS[name]) for name in dict.fromkeys(names or found)]


def recorded_setups(home: Home, names: Sequence[str] = ()) -> list[Setup]:
    """Those that install or wrap has changed, wherever the environment points now."""
    facts = [record.facts for record in journal.load_all(home) if record.facts.get("client") in (names or CLIENTS)]
    setups = [Setup(CLIENTS[each["client"]], Path(each["config"]), each["profile"]) for each in facts]
    return sorted(setups, key=lambda setup: (list(CLIENTS).index(setup.client.name), setup.profile))


def file_at(home: Home, written: Path, client: Client | None) -> ServerFile:
    """Tells a file's client and scope from where it lies, or else from what it holds."""
    path = Path(os.path.abspath(os.path.expanduser(written)))
    for setup in recorded_setups(home):
        for file in setup.wrapped_files(home):
            if file.is_at(path):
                return file
    if not os.path.exists(path):
        raise ConfigError(f"{path} does not exist.")
    candidates = [client] if client else list(CLIENTS.values())
    for each in candidates:
        for user_file in Places().paths(each.user_files):
            if journal.file_key(user_file) == journal.file_key(path):
                return ServerFile(setup_for(home, each, user_file), user_file)
    for each in candidates:
        for parts in (Path(name).parts for name in each.project_files):
            if path.parts[-len(parts) :] == parts:
                file = ServerFile(setup_for(home, each), path, Path(os.path.realpath(path.parents[len(parts) - 1])))
                return _as_renamed(home, file) or file
    return ServerFile(setup_for(home, client or _guess_client(path), path), path)


def folder_identity(folder: Path) -> int:
    """It stays the same when a folder is renamed, or moved within a disk."""
    return os.stat(folder).st_ino if os.path.isdir(folder) else 0


def found_again(home: Home, file: ServerFile, cwd: Path) -> ServerFile:
    """Looks for a renamed project beside its old place, and in the working folder and above it."""
    identity, name = _recorded_identity(home, file), _name_in_project(file)
    if not file.project or file.moved_from or identity in (None, folder_identity(file.project)):
        return file
    siblings = sorted(file.project.parent.glob("*/"))
    for folder in (cwd, *cwd.parents, *siblings):
        moved = ServerFile(file.setup, folder / name, folder, file.path)
        if folder_identity(folder) == identity and lacks_its_journal(home, moved):
            return moved
    return file


def _as_renamed(home: Home, file: ServerFile) -> ServerFile | None:
    """A file that is wrapped, though no journal says so, may be that of a project that is gone."""
    if not file.project or not lacks_its_journal(home, file):
        return None
    alike = [
        each
        for each in file.setup.wrapped_files(home)
        if each.project and _name_in_project(each) == _name_in_project(file)
    ]
    gone = [each for each in alike if _recorded_identity(home, each) == folder_identity(file.project)]
    gone = gone or [each for each in alike if each.is_gone]
    if len(gone) > 1:
        projects = " or ".join(str(each.project) for each in gone)
        raise ConfigError(f"{file.path} may have been wrapped in {projects}. Move it back there, and unwrap it.")
    return replace(file, moved_from=gone[0].path) if gone else None


def lacks_its_journal(home: Home, file: ServerFile) -> bool:
    """Whether a file has an entry that wrap wrote, and nothing records that."""
    client = file.setup.client
    try:
        content = read_config(file.path)
    except ConfigError:
        return False
    words = all_strings(client.servers_in(content).get("skimfold"))
    return "--profile" in words and not journal.load(home, file.path, client.format).owners


def _recorded_identity(home: Home, file: ServerFile) -> Any:
    removals = journal.load(home, file.path, file.setup.client.format).removals
    return next((each.details["folder"] for each in removals if each.details.get("folder")), None)


def _name_in_project(file: ServerFile) -> str:
    return max(
        (name for name in file.setup.client.project_files if file.path.match(name)), key=len, default=file.path.name
    )


def _guess_client(path: Path) -> Client:
    content = read_config(path)
    named = [each for each in CLIENTS.values() if any(name.endswith(f"/{path.name}") for name in each.user_files)]
    if len(named) == 1:
        return named[0]
    if any(re.search(r"\$\{[A-Z_]", text) for text in all_strings(table_at(content, "mcpServers"))):
        return CLIENTS["claude-code"]  # of those with this key, the one that fills in ${NAME} everywhere
    for key, name in _BY_KEY.items():
        if table_at(content, key):
            return CLIENTS[name]
    raise ConfigError(f"{path} lists no MCP servers under any of {', '.join(_BY_KEY)}.")
