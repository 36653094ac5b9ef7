"""Plans `install` and `uninstall`."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.places import shown
from skimfold.clients.hooks.installing import changes_for
from skimfold.clients.hooks.others import present_hooks
from skimfold.clients.journal.draft import Draft
from skimfold.clients.journal.plan import Plan
from skimfold.clients.journal.records import Addition
from skimfold.clients.permissions.collect import asking_first, find_limits
from skimfold.clients.permissions.files import RulesFile, known_projects, notes_on, read_rules_files
from skimfold.clients.permissions.limits import Limits
from skimfold.clients.permissions.servers import ServerRules
from skimfold.clients.setup.entry import NAME, launch_of, settle_entries
from skimfold.clients.setup.program import program_notes
from skimfold.clients.setup.rule import rule_for, rules_file
from skimfold.clients.setup.targets import Setup
from skimfold.core.errors import SkimError
from skimfold.store.home import Home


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
    wanted |= {config: asking_first(setup.client, config, files)}
    wanted |= _hooks(plan, setup, facts["fold_commands"])
    for draft in dict.fromkeys([*wanted, *plan.open_owned(setup.owner("install"))]):
        draft.settle(setup.owner("install"), wanted.get(draft, []))
    _add_rule(plan, setup, choices.rule, cwd)

    plan.notes += _limit_notes(setup, limits, facts["allow_run"]) + _hook_notes(setup, cwd) + program_notes()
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
    return files, *find_limits(setup.client, files, projects)


def _obstacles(limits: Limits) -> str:
    return " and ".join(sorted(limits.obstacles))


def _carried_limits(limits: Limits, allow_run: bool) -> list[Addition]:
    additions = [Addition("item", ["paths", "deny"], glob, f"paths.deny: {glob}") for glob in limits.denied_paths]
    for rules in limits.rule_sets:
        label = f"paths.rules: {rules.source}{', for edits' * (rules.on == 'write')}" + f", in {rules.project}" * bool(
            rules.project
        )
        additions.append(Addition("item", ["paths", "rules"], rules._asdict(), label))
    if limits.obstacles:
        label = f"run.enabled: {str(allow_run).lower()}"
        additions.append(Addition("member", ["run", "enabled"], allow_run, label, enforced=False))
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
        if any(hook.guarded - hook.sees_ours for hook in present_hooks(setup.client, cwd)):
            return ["Some of skimfold's tools stand back for your hooks. skimfold doctor says how to trust a hook."]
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
        if path := rules_file(
            client, cwd if scope == "project" else None, held, setup.open_config(plan).document.value
        ):
            paths.append(path)
        elif client.rules.project:
            plan.notes.append(f"{client.title} has no file for global rules. Use --rule project in each project.")
        else:
            plan.notes.append(f"{client.title} has no rules file, so only the tools' descriptions guide it.")
    for path in paths:
        plan.open(path, "text").settle(owner, [rule_for(client, path)])
