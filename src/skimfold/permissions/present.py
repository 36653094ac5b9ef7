"""The limits of a running server: what its client's files say now, and how far that client reaches."""

import functools
import os
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.decoding import file_text
from skimfold.core.errors import StoreError
from skimfold.gateway.entries import definitions
from skimfold.install import journal as records
from skimfold.install.clients import CLIENTS, Client, protected_names
from skimfold.install.document import read_bytes
from skimfold.install.editing import ConfigError, find
from skimfold.permissions import command_line, opencode, user_hooks
from skimfold.permissions.collect import limits_in, unreadable
from skimfold.permissions.files import RulesFile, read_rules_file, read_rules_files, watched_paths
from skimfold.permissions.limits import Limits, absolute
from skimfold.permissions.places import Places, shown
from skimfold.permissions.servers import ServerRules
from skimfold.repo.walk import checkout_of
from skimfold.store.home import Home
from skimfold.store.settings import Reach, Settings, SettingsFile

_MAX_SLUG_CHARS = 200  # Claude Code ends a longer name with a hash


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
    journal = records.load(Home.find(), profile, "json")
    ours = [each for each in journal.additions if f"install:{profile.stem}" in each.owners]
    copies = [(".".join(each.keys), each.value) for each in ours if each.value is not True]
    return Installed(journal.facts.get("config") and Path(journal.facts["config"]), copies)


def reach_of(roots: Sequence[Path], settings: Settings) -> Reach:
    """The project alone, with every client's settings protected. `add_present_limits` adds to it."""
    places, clients = Places(), CLIENTS.values()
    templates = [each for client in clients for each in (*client.user_files, *client.guards.every_user_file)]
    protected = [*places.paths(templates), *(file.path for file in settings.files)]
    return Reach(list(roots), [], protected_names(), protected)


def add_present_limits(
    settings: Settings, client: Client, project: Path | None, profile: Path | None, config: Path | None = None
) -> list[str]:
    """Gives a warning for each wrapped server that the client now bans. `config` is the file that `install` chose."""
    path, rules = config or client.user_file(Places()), None
    settings.watched.extend(watched_paths(client, project))
    try:
        # A file that lists each project's servers can be many megabytes, and holds no rules.
        own = None if client.projects_key else read_rules_file(path)
        line = command_line.of(client)
        files = command_line.with_its_files(
            client, line, read_rules_files(client, own, filter(None, [project])), project
        )
        limits, rules = limits_in(client, files, project), ServerRules(client, files)
        command_line.add_limits(client, line, limits)
        if client.guards.reader == "opencode":
            _refuse_unasked_edits(files, limits)
        elif client.guards.reader == "gemini" and project:
            _refuse_ignored(files, limits, project)
        user_hooks.add_limits(client, line, files, limits, settings)
    except ConfigError as error:
        limits = unreadable(client, error)
        settings.values["run.enabled"] = False
    settings.watched.extend([*limits.watched, *([] if client.projects_key else [path])])
    if added := [glob for glob in limits.denied_paths if glob not in settings.denied_paths]:
        limits.add("rules for files", added)
    settings.rule_layers.append(limits.rule_sets)
    if limits.obstacles:
        settings.values.setdefault("run.enabled", False)
        settings.obstacles.append(f"{client.title} has {' and '.join(sorted(limits.obstacles))}")
    if settings.reach:
        _widen(settings.reach, client, limits)
    warnings = []
    for id, entry in definitions(settings, project or Path.cwd()).items():
        if rules and entry.file.path == profile and (banning := rules.switched_off_in(id, entry.content, project)):
            settings.files.append(SettingsFile(entry.file.path, "", {"mcpServers": {id: {"disabled": True}}}))
            warnings.append(f"{id} is not started: it is switched off in {shown(banning)}.")
    return warnings


def _refuse_unasked_edits(files: list[RulesFile], limits: Limits) -> None:
    """OpenCode's rule to ask before an edit is met only if it asks before skim_patch, as `install` has it do."""
    rules = opencode.rules_in_force(files)
    ours = [rule.action for rule in rules if fnmatchcase("skimfold_skim_patch", rule.tool)]
    if not ours or ours[-1] == "allow":
        edits = [rule for rule in rules if fnmatchcase("edit", rule.tool)]
        patterns = [f"!{rule.pattern}" if rule.action == "allow" else rule.pattern for rule in edits]
        what = "permission.edit, which asks first, as OpenCode does not for skim_patch"
        limits.add(what, patterns, on="write", syntax="wildcards", binds_shell=False)


def _refuse_ignored(files: list[RulesFile], limits: Limits, project: Path) -> None:
    """Gemini CLI's own read refuses what git ignores, though its shell does not."""
    switches = [find(file.content, ("context", "fileFiltering", "respectGitIgnore")) for file in files]
    if checkout_of(project) and next((each for each in reversed(switches) if each is not None), True):
        limits.watched.append(path := project / ".gitignore")
        lines = file_text(read_bytes(path) or b"").splitlines()
        what = "context.fileFiltering.respectGitIgnore"
        limits.add(what, filter(str.strip, lines), syntax="gitignore", folder=str(project), binds_shell=False)


def _widen(reach: Reach, client: Client, limits: Limits) -> None:
    named = [each for each in os.environ.get(client.guards.folders_variable, "").split(",") if os.path.isabs(each)]
    reach.folders.extend(map(Path, named))
    for project in filter(None, [limits.project, *named]):
        slug = re.sub("[^a-zA-Z0-9]", "-", str(project))
        slug = slug if len(slug) <= _MAX_SLUG_CHARS else f"{slug[:_MAX_SLUG_CHARS]}*"
        saved = Places().patterns(template.replace("SLUG", slug) for template in client.guards.saved_outputs)
        limits.open((f"{absolute(folder)}/{pattern}" for folder, pattern in saved), on="read")
    reach.openings.extend(limits.openings)
    reach.protected.extend(
        [*limits.protected, *(path for path in watched_paths(client, limits.project, folders=False))]
    )
