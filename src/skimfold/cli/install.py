"""`skimfold install` and `skimfold uninstall`."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.cli import prompts
from skimfold.cli.changes import Changes, add_change_options, is_asking
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.wrap import unwrap_files
from skimfold.clients.descriptions.known import CLIENTS
from skimfold.core.errors import UsageError
from skimfold.store.home import Home

if TYPE_CHECKING:
    from skimfold.clients.journal.plan import Plan

_REACH = (
    "A client's own Read and Bash rules and its sandbox do not cover skimfold's tools, which run with your rights.\n"
    "So skimfold applies the rules in the client's files itself, and install pre-approves none of its tools.\n"
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "install", "add skimfold's server, rule and hooks to your agent clients")
    add_change_options(parser)
    parser.add_argument("--rule", choices=("project", "global"), help="where the rule goes (default global)")
    switch = argparse.BooleanOptionalAction
    parser.add_argument(
        "--fold-commands", action=switch, help="in Claude Code, fold failing test and build commands too"
    )
    parser.add_argument("--allow-run", action=switch, help="keep skim_run even where a client limits its own shell")
    parser.set_defaults(handler=_install)

    parser = add_command(commands, "uninstall", "remove what install added")
    add_change_options(parser)
    parser.set_defaults(handler=_uninstall)


def _install(options: argparse.Namespace) -> int:
    from skimfold.clients.setup.install import Choices, plan_install, run_obstacles
    from skimfold.clients.setup.targets import Setup, chosen_setups

    home, cwd = Home.find(), Path.cwd()
    setups = chosen_setups(home, options.client)
    if not setups:
        raise UsageError(f"No agent client was found. Name one with --client: {', '.join(CLIENTS)}.")
    choices = {setup.profile: Choices(options.rule, options.fold_commands, options.allow_run) for setup in setups}
    changes = Changes[Setup](home, options, lambda setup: plan_install(home, setup, choices[setup.profile], cwd))
    print(_REACH)
    chosen = changes.choose(setups, "Install skimfold in:")
    for setup in (setup for setup in chosen if is_asking(options) and not setup.is_installed(home)):
        if setup.client.hooks and setup.client.hooks.can_fold_commands and options.fold_commands is None:
            question = (
                f"{setup.title} cuts the end off a long failing command. Pipe test and build commands through "
                "`skimfold fold`? This adds allow rules for `set -o pipefail` and `skimfold fold`."
            )
            choices[setup.profile] = replace(
                choices[setup.profile], fold_commands=prompts.confirm(question, default=False)
            )
        if options.allow_run is None and (obstacles := run_obstacles(home, setup, cwd)):
            question = f"{setup.title} has {obstacles}. Turn on skim_run, whose commands would get round that?"
            choices[setup.profile] = replace(choices[setup.profile], allow_run=prompts.confirm(question, default=False))
    changes.make(chosen, "Installed in")
    if changes.done:
        print("`skimfold doctor` checks the setup. `skimfold wrap` puts your other MCP servers behind skimfold.")
    return changes.exit_code


def _uninstall(options: argparse.Namespace) -> int:
    from skimfold.clients.setup.install import plan_uninstall
    from skimfold.clients.setup.leftovers import purge_store, remove_keys, saved_edits
    from skimfold.clients.setup.targets import Setup, recorded_setups

    def make_plan(setup: Setup) -> "Plan":
        plan = plan_uninstall(home, setup)
        plan.is_undo = True
        plan.notes.append("Its backups are deleted. With the last client, so are all snapshots and indexes.")
        return plan

    home, exit_code = Home.find(), 0
    edits = saved_edits(home)  # not those that this command saves, which the user has yet to see
    setups = recorded_setups(home, options.client)
    wrapped = [file for setup in setups for file in setup.wrapped_files(home)]
    if wrapped and is_asking(options) and prompts.confirm("Some servers are wrapped. Unwrap them first?", default=True):
        exit_code = unwrap_files(home, options, wrapped)
    changes = Changes[Setup](home, options, make_plan)
    if installed := [setup for setup in setups if setup.is_installed(home)]:
        changes.make(changes.choose(installed, "Remove skimfold from:"), "Removed from")
    else:
        print(f"Nothing to remove: {home.path} has no record of an install.")
    is_agreed = changes.done or (options.yes and not options.print_only and not options.client)
    if is_agreed and home.path.is_dir() and not any(setup.is_installed(home) for setup in recorded_setups(home)):
        purge_store(home)
        remove_keys(home, edits)
    if titles := [setup.title for setup in setups if setup.wrapped_files(home)]:
        print(f"The wrapped servers of {', '.join(titles)} still need skimfold. `skimfold unwrap` moves them back.")
    return exit_code or changes.exit_code
