"""Collects a client's limits: for its profile when `install` runs, and for its server."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

from skimfold.core.wording import listed
from skimfold.install.clients import Client
from skimfold.install.document import Document
from skimfold.install.editing import ConfigError
from skimfold.install.journal import Addition, Draft
from skimfold.permissions import claude, codex, editors, gemini, opencode
from skimfold.permissions.files import RulesFile, settings_folders
from skimfold.permissions.limits import EVERYTHING, Limits, absolute
from skimfold.permissions.places import shown
from skimfold.store.settings import RuleSet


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
    "gemini": gemini.read_gemini,
    "opencode": opencode.read_opencode,
    "vscode": editors.read_vscode,
    "zed": editors.read_zed,
}
_COMMANDS_ONLY = ("vscode",)  # readers that find no rules for files
_MAX_NAMED_PROJECTS = 3


def limits_in(client: Client, files: list[RulesFile], project: Path | None) -> Limits:
    """What holds when the client works in one folder."""
    limits, folders = Limits(client.title, project), settings_folders(project) if project else []
    files = [file for file in files if not file.project or file.project in folders]
    _READERS[client.guards.reader](files, limits)
    guarded = client.guards.project_files or client.project_files * bool(client.guards.reader)
    for file in files:
        if file.error and file.project and any(map(file.path.match, guarded)):
            limits.obstacles.add(f"settings that cannot be read ({shown(file.path)})")
            if client.guards.reader not in _COMMANDS_ONLY:
                what = f"{shown(file.path)}, which cannot be read and may hold rules"
                limits.add(what, [absolute(file.project)], binds_shell=False)
    for path in filter(os.path.isfile, (folder / name for folder in folders for name in client.guards.ignore_files)):
        lines = [line for line in Document(path, "text").text.splitlines() if line.strip() and line[0] != "#"]
        limits.add(shown(path), lines, syntax="gitignore", folder=str(path.parent))
    return limits


def find_limits(client: Client, files: list[RulesFile], projects: Iterable[Path]) -> tuple[Limits, list[Path]]:
    """The limits of all projects together, and the projects that have any of their own."""
    general, total, limited = limits_in(client, files, None), limits_in(client, files, None), []
    places: dict[str, list[str]] = {}  # of the obstacles that only projects have
    for project in projects:
        own = limits_in(client, files, project)
        if (own.denied_paths, own.rule_sets, own.obstacles) == (
            general.denied_paths,
            general.rule_sets,
            general.obstacles,
        ):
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


def asking_first(client: Client, config: Draft, files: list[RulesFile]) -> list[Addition]:
    """What a client's config needs for the client to ask before skim_run and skim_patch."""
    return opencode.ask_first(config, files) if client.guards.reader == "opencode" else []


def unreadable(client: Client, error: ConfigError) -> Limits:
    """What holds while a file of the user's, or of an administrator's, is broken."""
    limits, problem = Limits(client.title), str(error).rstrip(".")
    limits.obstacles.add(f"settings that cannot be read ({problem})")
    if client.guards.reader not in _COMMANDS_ONLY:
        limits.rule_sets.append(RuleSet(f"a file that may hold rules, and cannot be read: {problem}", [EVERYTHING]))
    return limits
