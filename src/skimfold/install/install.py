"""Plans `install` and `uninstall`, and deletes what may hold a user's secrets once no client needs it."""

import contextlib
import os
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skimfold.core.errors import SkimError
from skimfold.install import editing, journal
from skimfold.install.entry import NAME, launch_of, program_notes, settle_entries
from skimfold.install.hooks import changes_for
from skimfold.install.journal import Addition, Draft, Plan
from skimfold.install.targets import Setup
from skimfold.permissions import opencode
from skimfold.permissions.clients import CLIENTS, Client, clients_of
from skimfold.permissions.collect import find_limits
from skimfold.permissions.config import Places, all_strings, find, shown, table_at
from skimfold.permissions.rules import Limits, RulesFile, known_projects, notes_on, read_rules_files
from skimfold.permissions.servers import ServerRules
from skimfold.permissions.user_hooks import present_hooks
from skimfold.store.expiry import Retention
from skimfold.store.files import locked
from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.store.snapshots import Store
from skimfold.tools.table import RULE, TOOLS

EDITS = "edits"  # among the backups: wrapped servers' entries, with edits that their client could not take back


@dataclass(frozen=True)
class Choices:
    """None keeps what an earlier run chose."""

    rule: str | None = None  # "global" or "project"
    fold_commands: bool | None = None
    allow_run: bool | None = None


def plan_install(home: Home, setup: Setup, choices: Choices, cwd: Path) -> Plan:
    plan = Plan(home)
    profile = setup.open_profile(plan)
    earlier = profile.journal.facts.get("installed", {})
    files, limits, projects = _read_limits(plan, setup, cwd)
    chosen = {"fold_commands": choices.fold_commands, "allow_run": choices.allow_run}
    facts: dict[str, Any] = {
        name: earlier.get(name, False) if value is None else value for name, value in chosen.items()
    }
    profile.journal.facts["installed"] = facts | {"projects": sorted(map(str, projects))}

    settle_entries(plan, setup)
    wanted = {profile: _carried_limits(limits, facts["allow_run"])}
    config = setup.open_config(plan)
    wanted[config] = _asking_first(config, files) if setup.client.guards.reader == "opencode" else []
    wanted |= _hooks(plan, setup, facts["fold_commands"])
    for draft in dict.fromkeys([*wanted, *plan.open_owned(setup.owner("install"))]):
        draft.settle(setup.owner("install"), wanted.get(draft, []))
    _add_rule(plan, setup, choices.rule, cwd)

    runs = find(profile.document.value, ["run", "enabled"]) is True  # the user may have edited it
    plan.notes += _limit_notes(setup, limits, runs) + _hook_notes(setup, cwd) + program_notes()
    plan.notes += _compaction_notes(home, setup.client, cwd)
    if path := ServerRules(setup.client, files).switched_off_in(NAME, launch_of(setup), cwd):
        plan.notes.append(f"{shown(path)} keeps {NAME} from starting. Allow it there.")
    return plan


def plan_uninstall(home: Home, setup: Setup) -> Plan:
    plan = Plan(home)
    profile = setup.open_profile(plan)
    profile.journal.facts.pop("installed", None)
    for owner in (setup.owner("install"), setup.owner("rule")):
        for draft in plan.open_owned(owner):
            draft.settle(owner, [])
    settle_entries(plan, setup)
    plan.write_last(profile)  # the deny rules outlive the tools that they confine
    return plan


def run_obstacles(home: Home, setup: Setup, cwd: Path) -> str:
    """What the client has that skim_run would get round, or nothing."""
    return _obstacles(_read_limits(Plan(home), setup, cwd)[1])


def _read_limits(plan: Plan, setup: Setup, cwd: Path) -> tuple[list[RulesFile], Limits, list[Path]]:
    """From the user's files, this project's, and those of the projects that the client or an earlier run has seen."""
    config = setup.open_config(plan).document
    earlier = setup.facts(plan.home).get("installed", {}).get("projects", [])
    projects = sorted({cwd, *known_projects(setup.client, config.value), *map(Path, earlier)})
    files = read_rules_files(setup.client, RulesFile(config.path, None, config.value), projects)
    plan.notes += notes_on(files)
    limits, limited = find_limits(setup.client, files, projects)
    if runtime := CLIENTS.get(setup.client.runtime):  # the server reads its rules for files as they stand
        limits.obstacles |= find_limits(runtime, read_rules_files(runtime, None, projects), projects)[0].obstacles
    return files, limits, limited


def _obstacles(limits: Limits) -> str:
    return " and ".join(sorted(limits.obstacles))


def _carried_limits(limits: Limits, allow_run: bool) -> list[Addition]:
    additions = [Addition("item", ["paths", "deny"], glob, f"paths.deny: {glob}") for glob in limits.denied_paths]
    for rules in limits.rule_sets:
        scope = [*(["for edits"] if rules.on == "write" else []), *([f"in {rules.project}"] if rules.project else [])]
        label = ", ".join([f"paths.rules: {rules.source}", *scope])
        additions.append(Addition("item", ["paths", "rules"], rules._asdict(), label))
    if limits.obstacles:
        label = f"run.enabled: {str(allow_run).lower()}"
        additions.append(Addition("member", ["run", "enabled"], allow_run, label, enforced=False))
    return additions


def _asking_first(config: Draft, files: list[RulesFile]) -> list[Addition]:
    """OpenCode's rules for our tools. They come last, so each is added only where it cannot lift a denial."""
    content, additions = config.document.value, []
    is_second_version = isinstance(content.get("permissions"), list) or "servers" in table_at(content, "mcp")
    tools = [f"{NAME}_{tool.mcp_name}" for tool in TOOLS.values()]
    for agent, tool, action, rules in opencode.rules_for_us([file for file in files if not file.project], tools):
        if is_second_version:
            keys = [*(["agents", agent] if agent else []), "permissions"]
            item = {"action": tool, "resource": "*", "effect": action}
            addition = Addition("item", keys, item, f"{'.'.join(keys)}: {action} {tool}")
        else:
            keys = [*(["agent", agent] if agent else []), "permission", tool]
            addition = Addition("member", keys, action, f"{'.'.join(keys)}: {action}", enforced=False)
        if isinstance(find(content, [*keys[: 2 if agent else 0], "permission"]), str):
            continue  # one word for everything, which has no room for ours
        is_ours = any(map(addition.is_same, config.journal.additions))
        others = [rule for rule in rules if not (is_ours and rule.tool == tool)]
        if not others or others[-1] == ("*", "*", "allow"):
            additions.append(addition)
    return additions


def _limit_notes(setup: Setup, limits: Limits, allow_run: bool) -> list[str]:
    title, notes = setup.client.title, ["The tools keep to the project and its extra folders. paths.allow opens more."]
    if limits.denied_paths or limits.rule_sets:
        notes.append(f"skimfold refuses the files that {title} denies or asks about.")
    if obstacles := _obstacles(limits):
        state, switch = ("on", "--no-allow-run turns it off") if allow_run else ("off", "--allow-run turns it on")
        notes.append(f"skim_run is {state}: {title} has {obstacles}, which its commands would get round. {switch}.")
    return notes


def _hook_notes(setup: Setup, cwd: Path) -> list[str]:
    with contextlib.suppress(SkimError):  # doctor reports a broken file
        hooks = [hook for client in clients_of(setup.client.name, "") for hook in present_hooks(client, cwd)]
        if any(hook.guarded - hook.sees_ours for hook in hooks):
            return ["Some of skimfold's tools stand back for your hooks. skimfold doctor says how to trust a hook."]
    return []


def _compaction_notes(home: Home, client: Client, cwd: Path) -> list[str]:
    with contextlib.suppress(SkimError):  # doctor reports broken settings
        if client.hooks and client.hooks.compacts and (tokens := load_settings(home, cwd).compact_at):
            return [
                f"Past {tokens:,} tokens, old results give way to handles and old thinking is dropped. "
                "trim.compact in config.json moves that or turns it off."
            ]
    return []


def _hooks(plan: Plan, setup: Setup, fold_commands: bool) -> dict[Draft, list[Addition]]:
    changes = changes_for(setup.client, plan.home, fold_commands)
    return {plan.open(path, format): additions for path, format, additions in changes}


def _add_rule(plan: Plan, setup: Setup, scope: str | None, cwd: Path) -> None:
    """Rules add up, one for each project and a global one, until `uninstall`."""
    client, owner = setup.client, setup.owner("rule")
    held = [draft.document.path for draft in plan.open_owned(owner)]
    paths = [path for path in held if path.exists()]
    if scope or not paths:
        if path := _rules_file(
            client, cwd if scope == "project" else None, held, setup.open_config(plan).document.value
        ):
            paths.append(path)
        elif client.rules.project:
            plan.notes.append(f"{client.title} has no file for global rules. Use --rule project in each project.")
        else:
            plan.notes.append(f"{client.title} has no rules file, so only the tools' descriptions guide it.")
    for path in paths:
        plan.open(path, "text").settle(owner, [_rule_for(client, path)])


def _rules_file(client: Client, project: Path | None, held: list[Path], config: dict[str, Any]) -> Path | None:
    """Where the rule goes, for one project or for all. `held` are the files that have it already."""
    paths = [project / name for name in client.rules.project] if project else Places().paths(client.rules.user)
    if names := list(all_strings(find(config, client.rules.renamed_by.split(".")))):
        paths = [paths[0].parent / Path(name).name for name in (*names, names[0])]
    held_files = set(map(os.path.realpath, held))
    chosen = [path for path in paths if os.path.realpath(path) in held_files] or list(filter(os.path.isfile, paths))
    return next(iter(chosen or paths[-1:]), None)


def _rule_for(client: Client, path: Path) -> Addition:
    if front_matter := client.rules.front_matter.get(path.name):
        return Addition("file", [], f"---\n{front_matter}\n---\n\n{editing.put_marked('', RULE)}", "the skimfold rule")
    return Addition("paragraph", [], RULE, "the skimfold rule, between two marker lines")


def saved_edits(home: Home) -> set[Path]:
    return set((home.backups / EDITS).glob("*"))


def purge_store(home: Home) -> None:
    if home.store.exists():
        with contextlib.closing(Store(home, Retention(), str)) as store:
            store.purge()


def remove_keys(home: Home, edits: Collection[Path] = ()) -> None:
    """Once all is undone: every backup, those of earlier versions too, wrapped servers' logins, and these `edits`."""
    with locked(home, home.journals):
        if journal.load_all(home):
            return
        for folder in [*(each for each in home.backups.glob("*") if each.name != EDITS), *_unused_logins(home)]:
            shutil.rmtree(folder, ignore_errors=True)
        for path in [*edits, *home.journals.glob(".skimfold-*.tmp"), *home.profiles.glob(".skimfold-*.tmp")]:
            path.unlink(missing_ok=True)


def _unused_logins(home: Home) -> set[Path]:
    """Those of no server in the user's own settings, in any project."""
    if not (stored := set(home.gateway.glob("logins/*/*"))):
        return set()
    from skimfold.gateway.entries import configured_servers, expanded
    from skimfold.gateway.link import login_folder

    try:
        for profile in (None, *(path.stem for path in home.profiles.glob("*.json"))):
            settings = load_settings(home, Path.cwd(), profile=profile)
            projects = [Path(folder) for file in settings.files for folder in table_at(file.content, "projects")]
            for folder in (Path.cwd(), *projects):
                launches = [entry.launch for entry in configured_servers(home, settings, folder).entries.values()]
                stored -= {login_folder(home, expanded(launch, folder)) for launch in launches if launch.url}
    except SkimError:  # settings that cannot be read may name any of them
        return set()
    return stored
