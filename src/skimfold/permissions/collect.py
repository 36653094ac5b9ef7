"""Collects a client's limits: for its profile when `install` runs, and for its server, with how far that reaches."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from skimfold.core.wording import listed
from skimfold.permissions import claude, codex, command_line, opencode, others, user_hooks
from skimfold.permissions.clients import CLIENTS, Client, protected_names
from skimfold.permissions.config import ConfigError, Places, decode_config, read_bytes, shown
from skimfold.permissions.rules import EVERYTHING, Limits, RulesFile, absolute, settings_folders, watched_paths
from skimfold.store.settings import Reach, RuleSet, Settings


def _read_unknown(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        limits.check_names(file, ())


_READERS: dict[str, Callable[[list[RulesFile], Limits], None]] = {
    "": _read_unknown,
    "antigravity": claude.read_antigravity,
    "claude": claude.read_claude,
    "codex": codex.read_codex,
    "copilot": claude.read_copilot,
    "cursor": claude.read_cursor,
    "devin": claude.read_devin,
    "gemini": others.read_gemini,
    "opencode": opencode.read_opencode,
    "vscode": others.read_vscode,
    "zed": others.read_zed,
}
_COMMANDS_ONLY = ("vscode",)  # readers that find no rules for files
_MAX_NAMED_PROJECTS = 3
_MAX_SLUG_CHARS = 200  # Claude Code ends a longer name with a hash


def limits_in(client: Client, files: list[RulesFile], project: Path | None) -> Limits:
    """What holds when the client works in one folder."""
    limits, folders = Limits(client.title, project), settings_folders(project) if project else []
    files = [file for file in files if not file.project or file.project in folders]
    _READERS[client.guards.reader](files, limits)
    guarded = client.guards.project_files or (client.project_files if client.guards.reader else ())
    for file in files:
        if file.error and file.project and any(map(file.path.match, guarded)):
            limits.obstacles.add(f"settings that cannot be read ({shown(file.path)})")
            if client.guards.reader not in _COMMANDS_ONLY:
                what = f"{shown(file.path)}, which cannot be read and may hold rules"
                limits.add(what, [absolute(file.project)], binds_shell=False)
    for path in filter(os.path.isfile, (folder / name for folder in folders for name in client.guards.ignore_files)):
        text, _ = decode_config(path, read_bytes(path), "text")
        lines = [line for line in text.splitlines() if line.strip() and line[0] != "#"]
        limits.add(shown(path), lines, syntax="gitignore", folder=str(path.parent))
    return limits


def find_limits(client: Client, files: list[RulesFile], projects: Iterable[Path]) -> tuple[Limits, list[Path]]:
    """The limits of all projects together, and the projects that have any of their own."""
    general, total, limited = limits_in(client, files, None), limits_in(client, files, None), []
    places: dict[str, list[str]] = {}  # of the obstacles that only projects have
    for project in projects:
        own = limits_in(client, files, project)
        if all(getattr(own, name) == getattr(general, name) for name in ("denied_paths", "rule_sets", "obstacles")):
            continue
        limited.append(project)
        # A project's rule for other folders, such as the home folder, holds only while the client works in it.
        added = [glob for glob in own.denied_paths if glob not in general.denied_paths]
        tops = tuple(
            f"{absolute(file.project)}/" for file in files if file.project and project.is_relative_to(file.project)
        )
        total.deny(glob for glob in added if glob.startswith(tops))
        own.add("rules for files", [glob for glob in added if not glob.startswith(tops)])
        for obstacle in own.obstacles - general.obstacles:
            places.setdefault(obstacle, []).append(shown(project))
        total.rule_sets += [each for each in _differences(own, general, project) if each not in total.rule_sets]
    # One that names its file needs no more.
    total.obstacles = general.obstacles | {
        obstacle if obstacle.endswith(")") else f"{obstacle} (in {listed(folders, _MAX_NAMED_PROJECTS)})"
        for obstacle, folders in places.items()
    }
    return total, limited


def _differences(own: Limits, general: Limits, project: Path) -> Iterable[RuleSet]:
    """A set that is tied to a folder holds everywhere. Any other takes the place of the general one, in its project."""

    def from_source(limits: Limits, rules: RuleSet) -> list[RuleSet]:
        return [each for each in limits.rule_sets if (each.source, each.on) == (rules.source, rules.on)]

    for rules in own.rule_sets + general.rule_sets:
        if (theirs := from_source(own, rules)) != from_source(general, rules):
            for each in theirs or [rules._replace(patterns=[])]:
                yield each if each.folder else each._replace(project=str(project))


def _unreadable(client: Client, error: ConfigError) -> Limits:
    """What holds while a file of the user's, or of an administrator's, is broken."""
    limits, problem = Limits(client.title), str(error).rstrip(".")
    limits.obstacles.add(f"settings that cannot be read ({problem})")
    if client.guards.reader not in _COMMANDS_ONLY:
        limits.rule_sets.append(RuleSet(f"a file that may hold rules, and cannot be read: {problem}", [EVERYTHING]))
    return limits


def reach_of(roots: Sequence[Path], settings: Settings) -> Reach:
    """The project alone, with every client's settings protected. `add_present_limits` adds to it."""
    places, clients = Places(), CLIENTS.values()
    templates = [each for client in clients for each in (*client.user_files, *client.guards.every_user_file)]
    protected = [*places.paths(templates), *(file.path for file in settings.files)]
    return Reach(list(roots), [], protected_names(), protected)


def add_present_limits(
    settings: Settings, client: Client, project: Path | None, config: Path | None = None
) -> list[RulesFile]:
    """For a running server, from the client's files as they are now, which it returns. `install` chose `config`."""
    # A file that lists each project's servers can be many megabytes, and holds no rules.
    config = None if client.projects_key else config or client.user_file(Places())
    settings.watched.extend(watched_paths(client, project))
    try:
        line = command_line.of(client)
        files = command_line.client_files(client, line, project, config)
        limits = limits_in(client, files, project)
        command_line.add_limits(client, line, limits)
        if client.guards.reader == "opencode":
            opencode.refuse_unasked_edits(files, limits)
        elif client.guards.reader == "gemini" and project:
            others.refuse_ignored(files, limits, project)
        user_hooks.add_limits(client, line, files, limits, settings)
    except ConfigError as error:
        files, limits = [], _unreadable(client, error)
        settings.values["run.enabled"] = False
    settings.watched.extend([*limits.watched, *filter(None, [config])])
    if added := [glob for glob in limits.denied_paths if glob not in settings.denied_paths]:
        limits.add("rules for files", added)
    settings.rule_layers.append(limits.rule_sets)
    if limits.obstacles:
        settings.values.setdefault("run.enabled", False)
        settings.obstacles.append(f"{client.title} has {' and '.join(sorted(limits.obstacles))}")
    if settings.reach:
        _widen(settings.reach, client, limits)
    return files


def _widen(reach: Reach, client: Client, limits: Limits) -> None:
    named = [each for each in os.environ.get(client.guards.folders_variable, "").split(",") if os.path.isabs(each)]
    reach.folders.extend(map(Path, named))
    for project in filter(None, [limits.project, *named]):
        slug = re.sub("[^a-zA-Z0-9]", "-", str(project))
        slug = slug if len(slug) <= _MAX_SLUG_CHARS else f"{slug[:_MAX_SLUG_CHARS]}*"
        saved = Places().patterns(template.replace("SLUG", slug) for template in client.guards.saved_outputs)
        limits.open((f"{absolute(folder)}/{pattern}" for folder, pattern in saved), on="read")
    reach.openings.extend(limits.openings)
    reach.protected.extend([*limits.protected, *watched_paths(client, limits.project, folders=False)])
