"""`install`, `wrap`, their undoing and `doctor`. A change to a client's files is shown and confirmed first."""

import argparse
import contextlib
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from skimfold import __version__
from skimfold.cli import terminal
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import plain, plain_lines, progress_bar, warn
from skimfold.core.errors import SkimError, UsageError
from skimfold.core.wording import plural
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.config import shown
from skimfold.store.home import Home
from skimfold.store.settings import load_settings

if TYPE_CHECKING:
    from skimfold.install.doctor import Finding
    from skimfold.install.journal import Plan
    from skimfold.install.targets import ServerFile, Setup

Target = TypeVar("Target", "Setup", "ServerFile")

_REACH = (
    "A client's own Read and Bash rules and its sandbox do not cover skimfold's tools, which run with your rights.\n"
    "So skimfold applies the rules in the client's files itself, and install pre-approves none of its tools.\n"
)


def register(commands: Commands) -> None:
    parser = add_command(commands, "install", "add skimfold's server, rule and hooks to your agent clients")
    _add_change_options(parser)
    parser.add_argument("--rule", choices=("project", "global"), help="where the rule goes (default global)")
    switch = argparse.BooleanOptionalAction
    parser.add_argument(
        "--fold-commands", action=switch, help="in Claude Code, fold failing test and build commands too"
    )
    parser.add_argument("--allow-run", action=switch, help="keep skim_run even where a client limits its own shell")
    parser.set_defaults(handler=_install)

    parser = add_command(commands, "uninstall", "remove what install added")
    _add_change_options(parser)
    parser.set_defaults(handler=_uninstall)

    parser = add_command(commands, "wrap", "move your clients' MCP servers behind skimfold's gateway")
    _add_wrap_options(parser)
    summary = "only this server, even if the client may hold a login for it; may be repeated"
    parser.add_argument("--server", action="append", default=[], metavar="NAME", help=summary)
    parser.add_argument("--no-index", action="store_true", help="do not start the servers to list their tools")
    parser.set_defaults(handler=_wrap)

    parser = add_command(commands, "unwrap", "move wrapped servers back to their clients")
    _add_wrap_options(parser)
    parser.set_defaults(handler=_unwrap)

    parser = add_command(commands, "doctor", "check what is set up and what works, and say how to mend the rest")
    _add_client_option(parser)
    parser.set_defaults(handler=_doctor)


def _add_change_options(parser: argparse.ArgumentParser) -> None:
    _add_client_option(parser)
    parser.add_argument("--print-only", action="store_true", help="show the changes and make none")
    parser.add_argument("--yes", "-y", action="store_true", help="make the changes without asking")


def _add_client_option(parser: argparse.ArgumentParser) -> None:
    summary = f"only this client; may be repeated ({', '.join(CLIENTS)})"
    parser.add_argument("--client", action="append", default=[], choices=list(CLIENTS), metavar="NAME", help=summary)


def _is_asking(options: argparse.Namespace) -> bool:
    return not options.yes and not options.print_only and terminal.can_ask()


@dataclass
class Changes(Generic[Target]):
    """Shows what would change, asks, and then does it. A fault in one client's files does not hold up the others."""

    home: Home
    options: argparse.Namespace
    make_plan: "Callable[[Target], Plan]"
    done: list[Target] = field(default_factory=list)
    exit_code: int = 0

    def choose(self, targets: Sequence[Target], heading: str) -> list[Target]:
        pending = [target for target in targets if self._preview(target)]
        if not pending or self.options.print_only:
            return []
        if self.options.yes:
            return pending
        if not terminal.can_ask():
            raise UsageError("Nothing was changed: there is no terminal to confirm in. Add --yes to go ahead.")
        chosen = [pending[at] for at in terminal.checklist(heading, [target.title for target in pending])]
        if not chosen:
            print("Nothing was changed.")
        return chosen

    def make(self, targets: Sequence[Target], verb: str) -> None:
        from skimfold.install.journal import carry_out

        for target in targets:
            try:
                carry_out(self.home, partial(self.make_plan, target))
            except SkimError as error:
                self._fail(error)
            else:
                self.done.append(target)
        if self.done:
            print(f"{verb} {', '.join(target.title for target in self.done)}. Restart any that is running.")

    def _preview(self, target: Target) -> bool:
        try:
            plan = self.make_plan(target)
        except SkimError as error:
            self._fail(error)
            return False
        lines = [target.title + ("" if plan.has_work else ": nothing to change")]
        for draft in (draft for draft in plan.drafts if draft.changes):
            lines.append(f"  {shown(draft.document.path)}{' (new)' if draft.document.original is None else ''}")
            lines += [f"    {change}" for change in draft.changes]
        lines += [f"  note: {note}" for note in dict.fromkeys(plan.notes)]
        print(*map(plain, lines), sep="\n", end="\n\n")
        return plan.has_work

    def _fail(self, error: SkimError) -> None:
        sys.stdout.flush()
        warn(plain(str(error)))
        self.exit_code = 1


def _unwrap_files(home: Home, options: argparse.Namespace, files: "list[ServerFile]", *, is_named: bool = False) -> int:
    from skimfold.install.install import remove_keys
    from skimfold.install.targets import found_again
    from skimfold.install.wrap import plan_unwrap

    cwd = Path.cwd()
    files = [found_again(home, file, cwd) for file in files]
    changes = Changes["ServerFile"](home, options, lambda file: plan_unwrap(home, file, cwd, is_named=is_named))
    changes.make(changes.choose(files, "Unwrap:"), "Unwrapped")
    if changes.done:
        remove_keys(home)
    return changes.exit_code


def _add_wrap_options(parser: argparse.ArgumentParser) -> None:
    summary = "only this config file, which may be a project's; may be repeated"
    parser.add_argument("--path", action="append", default=[], type=Path, metavar="FILE", help=summary)
    _add_change_options(parser)


def _named_files(home: Home, options: argparse.Namespace) -> "list[ServerFile]":
    from skimfold.install.targets import file_at

    if len(options.client) > 1:
        raise UsageError("With --path, give one --client at most: the one that reads the file.")
    return [file_at(home, path, CLIENTS[options.client[0]] if options.client else None) for path in options.path]


def _wrap(options: argparse.Namespace) -> int:
    from skimfold.install.targets import ServerFile, chosen_setups
    from skimfold.install.wrap import plan_wrap

    home, cwd = Home.find(), Path.cwd()
    if options.path:
        files = _named_files(home, options)
    else:
        setups = chosen_setups(home, options.client)
        files = [ServerFile(setup, setup.config) for setup in setups if setup.config.exists()]
    changes = Changes["ServerFile"](home, options, lambda file: plan_wrap(home, file, options.server, cwd))
    if not files:
        print("No client's config file was found. Name one with --path.")
    changes.make(changes.choose(files, "Wrap the servers of:"), "Wrapped")
    for file in changes.done:
        if options.no_index:
            print(f"`skimfold tools index --profile {file.setup.profile}` lists the tools and counts the saving.")
        elif file.setup.wrapped_files(home):
            _index(home, file, file.project or cwd)
    return changes.exit_code


def _index(home: Home, file: "ServerFile", cwd: Path) -> None:
    from skimfold.gateway.directory import Directory
    from skimfold.gateway.indexing import index_directory
    from skimfold.install.host import host_of

    settings = load_settings(home, cwd, profile=file.setup.profile)
    host = host_of(home, file.setup.profile, cwd)
    with contextlib.closing(Directory(home, settings, cwd, host)) as directory, progress_bar() as progress:
        if directory.model.needs_download:
            print(f"Downloading the embedding model {directory.model.name} for tool search, this once.", flush=True)
        report = index_directory(directory, [], progress)
    print(f"\n{plain(file.title)}")
    for server in report.servers:
        outcome = f"did not start: {server.error}" if server.error else plural(server.tools, "tool")
        print(f"  {server.id}:", plain_lines(outcome, indent=4))
    if any(server.error for server in report.servers):
        print(f"  Mend its entry in {home.profile(file.setup.profile)}, or run `skimfold unwrap`.")
    if not report.servers:
        print("  Its servers belong to other projects, and are indexed when first used there.")
    elif report.schema_tokens:
        saved = report.schema_tokens - report.gateway_tokens
        verdict = f"{saved:,} tokens saved" if saved > 0 else "nothing is saved with so few tools"
        print(f"  Tool schemas: {report.schema_tokens:,} tokens before, {report.gateway_tokens:,} now; {verdict}.")
        if report.why_keywords_only:
            print(f"  Tool search uses keywords alone: {report.why_keywords_only}.")


def _unwrap(options: argparse.Namespace) -> int:
    from skimfold.install.targets import recorded_setups

    home = Home.find()
    if options.path:
        files = _named_files(home, options)
    else:
        setups = recorded_setups(home, options.client)
        files = [file for setup in setups for file in setup.wrapped_files(home)]
    if not files:
        print(f"Nothing to unwrap: {home.path} has no record of a wrap.")
    return _unwrap_files(home, options, files, is_named=bool(options.path))


def _install(options: argparse.Namespace) -> int:
    from skimfold.install.install import Choices, plan_install, run_obstacles
    from skimfold.install.targets import Setup, chosen_setups

    home, cwd = Home.find(), Path.cwd()
    setups = chosen_setups(home, options.client)
    if not setups:
        raise UsageError(f"No agent client was found. Name one with --client: {', '.join(CLIENTS)}.")
    choices = {setup.profile: Choices(options.rule, options.fold_commands, options.allow_run) for setup in setups}
    changes = Changes[Setup](home, options, lambda setup: plan_install(home, setup, choices[setup.profile], cwd))
    print(_REACH)
    chosen = changes.choose(setups, "Install skimfold in:")
    for setup in (setup for setup in chosen if _is_asking(options) and not setup.is_installed(home)):
        if setup.client.hooks and setup.client.hooks.can_fold_commands and options.fold_commands is None:
            question = (
                f"{setup.title} cuts the end off a long failing command. Pipe test and build commands through "
                "`skimfold fold`? This adds allow rules for `set -o pipefail` and `skimfold fold`."
            )
            choices[setup.profile] = replace(
                choices[setup.profile], fold_commands=terminal.confirm(question, default=False)
            )
        if options.allow_run is None and (obstacles := run_obstacles(home, setup, cwd)):
            question = f"{setup.title} has {obstacles}. Turn on skim_run, whose commands would get round that?"
            choices[setup.profile] = replace(
                choices[setup.profile], allow_run=terminal.confirm(question, default=False)
            )
    changes.make(chosen, "Installed in")
    if changes.done:
        print("`skimfold doctor` checks the setup. `skimfold wrap` puts your other MCP servers behind skimfold.")
    return changes.exit_code


def _uninstall(options: argparse.Namespace) -> int:
    from skimfold.install.install import plan_uninstall, purge_store, remove_keys, saved_edits
    from skimfold.install.targets import Setup, recorded_setups

    def make_plan(setup: Setup) -> "Plan":
        plan = plan_uninstall(home, setup)
        plan.is_undo = True
        plan.notes.append("Its backups are deleted. With the last client, so are all snapshots and indexes.")
        return plan

    home, exit_code = Home.find(), 0
    edits = saved_edits(home)  # not those that this command saves, which the user has yet to see
    setups = recorded_setups(home, options.client)
    wrapped = [file for setup in setups for file in setup.wrapped_files(home)]
    if (
        wrapped
        and _is_asking(options)
        and terminal.confirm("Some servers are wrapped. Unwrap them first?", default=True)
    ):
        exit_code = _unwrap_files(home, options, wrapped)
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


def _doctor(options: argparse.Namespace) -> int:
    from skimfold.install.doctor import check_client, check_system
    from skimfold.install.targets import chosen_setups, recorded_setups

    home, cwd = Home.find(), Path.cwd()
    faults = _report(f"skimfold {__version__}", check_system(home, cwd))
    setups = {
        each.profile: each for each in chosen_setups(home, options.client) + recorded_setups(home, options.client)
    }
    for setup in setups.values():
        faults += _report(setup.title, check_client(home, setup, cwd))
    if not setups:
        print("No agent client was found. `skimfold install --client NAME` sets one up.")
    print(f"{plural(faults, 'fault')}." if faults else "No faults.")
    return 1 if faults else 0


def _report(heading: str, findings: "Iterable[Finding]") -> int:
    """Prints each finding as it comes, and counts the faults."""
    faults = 0
    print(plain(heading))
    for state, text, remedy in findings:
        faults += state == "fault"
        print(f"  {state:<5}", plain_lines(text, indent=8), flush=True)
        if remedy:
            print(f"        -> {plain(remedy)}")
    print()
    return faults
