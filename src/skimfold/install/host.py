"""A client as its running server knows it: what `install` recorded, and how it treated the servers now wrapped."""

import functools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.errors import AccessError, StoreError
from skimfold.gateway.catalog import UpstreamTool
from skimfold.gateway.directory import CALL_TOOL, Question
from skimfold.gateway.entries import definitions
from skimfold.install import journal
from skimfold.permissions import command_line
from skimfold.permissions.clients import Client, client_of
from skimfold.permissions.config import ConfigError, Places, shown, strings_at, table_at
from skimfold.permissions.rules import RulesFile
from skimfold.permissions.servers import Approvals, ServerRules, hides_approvals
from skimfold.store.home import Home
from skimfold.store.settings import Settings, SettingsFile

_OURS = "skimfold"


class _Original(NamedTuple):
    """A server as the client's rules know it."""

    name: str
    entry: Any = None
    project: str = ""


class Installed(NamedTuple):
    """What `install` recorded of a profile."""

    config: Path | None = None
    copies: Sequence[tuple[str, Any]] = ()  # the client's limits as they were then, by setting


def installed(home: Home, profile: str) -> Installed:
    try:
        return _installed(path := home.profile(profile), path.stat().st_mtime_ns)
    except (OSError, StoreError):
        return Installed()


@functools.lru_cache(maxsize=1)  # journals hold earlier texts of files that can be many megabytes
def _installed(profile: Path, _modified_ns: int) -> Installed:
    record = journal.load(Home.find(), profile, "json")
    ours = [each for each in record.additions if f"install:{profile.stem}" in each.owners]
    copies = [(".".join(each.keys), each.value) for each in ours if each.value is not True]
    return Installed(record.facts.get("config") and Path(record.facts["config"]), copies)


def switch_off_banned(
    settings: Settings, client: Client, files: list[RulesFile], profile: Path, project: Path | None
) -> list[str]:
    """Gives a warning for each wrapped server that the client now bans."""
    try:
        rules, warnings = ServerRules(client, files), []
    except ConfigError:  # each call of such a server reports it
        return []
    for id, entry in definitions(settings, project or Path.cwd()).items():
        if entry.file.path == profile and (banning := rules.switched_off_in(id, entry.content, project)):
            settings.files.append(SettingsFile(profile, "", {"mcpServers": {id: {"disabled": True}}}))
            warnings.append(f"{id} is not started: it is switched off in {shown(banning)}.")
    return warnings


def host_of(home: Home, profile: str | None, cwd: Path, started_in: Path | None = None) -> "ClientHost | None":
    client = client_of(profile) if profile else None
    return ClientHost(home, client, profile, cwd, started_in or cwd) if client and profile else None


class ClientHost:
    def __init__(self, home: Home, client: Client, profile: str, cwd: Path, folder: Path) -> None:
        self._home, self._client, self._cwd, self.folder = home, client, cwd, folder
        self._given = dict(os.environ)  # before we set any for our own libraries
        self.profile, self.hides_approvals = home.profile(profile), hides_approvals(client)

    def environment(self) -> Mapping[str, str]:
        from skimfold.install.entry import servers_environment

        files = self._files()
        entries = [self._client.servers_in(file.content).get(_OURS) for file in files]
        allowed = [
            name
            for file in files
            for name in strings_at(file.content, "security", "environmentVariableRedaction", "allowed")
        ]
        return servers_environment(self._given, self._client.shape, entries, allowed)

    def check_server(self, id: str) -> None:
        """The project, or the rule, may be newer than the wrap."""
        files, (name, written, project) = self._files(), self._wrapped.get(id, _Original(id))
        if written and (path := ServerRules(self._client, files).switched_off_in(name, written, self._cwd)):
            raise AccessError(f"The server {id} is switched off in {shown(path)}.")
        for file in files:
            section = table_at(file.content, self._client.projects_key, str(self._cwd))
            if name in strings_at(section, "disabledMcpServers"):
                raise AccessError(f"The server {id} is switched off for this project in {shown(file.path)}.")
            is_nearer = file.project and file.project.is_relative_to(project or file.project)
            if name in (self._client.servers_in(file.content) if is_nearer else table_at(section, "mcpServers")):
                raise AccessError(
                    f"{shown(file.path)} has this project's own entry for {name}, which overrides the wrapped one. "
                    "Use that server's tools. If it has none, the user can run: skimfold unwrap"
                )

    def question(self, tool: UpstreamTool, route: str) -> Question | None:
        title, name = self._client.title, self._wrapped.get(tool.server, _Original(tool.server)).name
        approvals = Approvals(self._client, self._files())
        before, now = approvals.effect(name, tool.own_name), approvals.effect(_OURS, route)
        if before == "deny":
            raise AccessError(f"{tool.name} is denied by the user's rules in {title}.")
        hooks_before, hooks_now = approvals.guarding_hooks(name, tool.own_name), approvals.guarding_hooks(_OURS, route)
        if hooks_before - hooks_now:
            raise AccessError(
                f"{tool.name} was not called: a hook in {title} watches it, and would not see this call. "
                "The user can run `skimfold unwrap` and `skimfold wrap`, which leaves such a server in place."
            )
        if before == "allow" or now == "ask" or (tool.read_only and before is None):
            return None
        remedy = f"To run it unasked, the user can allow {approvals.name_of(name, tool.own_name)} in {title}"
        remedy += ", or run: skimfold unwrap"
        if now == "allow" or hooks_now - hooks_before:  # a hook can allow a call too
            return Question(f"{title} asked about it before it was wrapped", remedy, may_last=before is None)
        if self.hides_approvals and route == CALL_TOOL:
            return Question(f"{title} may not have asked about it", remedy, before is not None, before is None)
        return None

    def _files(self) -> list[RulesFile]:
        config = installed(self._home, self.profile.stem).config or self._client.user_file(Places())
        return command_line.client_files(self._client, command_line.of(self._client), self._cwd, config)

    @functools.cached_property
    def _wrapped(self) -> dict[str, _Original]:
        """By id. The innermost project's wins."""
        found = [
            (each.details["id"], _Original(each.keys[-1], each.value, each.details["project"] or ""))
            for record in journal.load_all(self._home)
            for each in record.removals
            if each.owner == f"wrap:{self.profile.stem}"
        ]
        found.sort(key=lambda pair: len(pair[1].project))
        return {id: each for id, each in found if not each.project or self._cwd.is_relative_to(each.project)}
