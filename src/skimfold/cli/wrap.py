"""`skimfold wrap` and `skimfold unwrap`."""

import argparse
import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.cli.changes import Changes, add_change_options
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import plain, plain_lines
from skimfold.cli.progress import progress_bar
from skimfold.clients.descriptions.known import CLIENTS
from skimfold.core.errors import UsageError
from skimfold.core.wording import plural
from skimfold.store.home import Home
from skimfold.store.settings import load_settings

if TYPE_CHECKING:
    from skimfold.clients.setup.targets import ServerFile


def register(commands: Commands) -> None:
    parser = add_command(commands, "wrap", "move your clients' MCP servers behind skimfold's gateway")
    _add_options(parser)
    summary = "only this server, even if the client may hold a login for it; may be repeated"
    parser.add_argument("--server", action="append", default=[], metavar="NAME", help=summary)
    parser.add_argument("--no-index", action="store_true", help="do not start the servers to list their tools")
    parser.set_defaults(handler=_wrap)

    parser = add_command(commands, "unwrap", "move wrapped servers back to their clients")
    _add_options(parser)
    parser.set_defaults(handler=_unwrap)


def unwrap_files(home: Home, options: argparse.Namespace, files: "list[ServerFile]", *, is_named: bool = False) -> int:
    from skimfold.clients.setup.leftovers import remove_keys
    from skimfold.clients.setup.targets import found_again
    from skimfold.clients.setup.wrap import plan_unwrap

    cwd = Path.cwd()
    files = [found_again(home, file, cwd) for file in files]
    changes = Changes["ServerFile"](home, options, lambda file: plan_unwrap(home, file, cwd, is_named=is_named))
    changes.make(changes.choose(files, "Unwrap:"), "Unwrapped")
    if changes.done:
        remove_keys(home)
    return changes.exit_code


def _add_options(parser: argparse.ArgumentParser) -> None:
    summary = "only this config file, which may be a project's; may be repeated"
    parser.add_argument("--path", action="append", default=[], type=Path, metavar="FILE", help=summary)
    add_change_options(parser)


def _named_files(home: Home, options: argparse.Namespace) -> "list[ServerFile]":
    from skimfold.clients.setup.targets import file_at

    if len(options.client) > 1:
        raise UsageError("With --path, give one --client at most: the one that reads the file.")
    return [file_at(home, path, CLIENTS[options.client[0]] if options.client else None) for path in options.path]


def _wrap(options: argparse.Namespace) -> int:
    from skimfold.clients.setup.targets import ServerFile, chosen_setups
    from skimfold.clients.setup.wrap import plan_wrap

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
    from skimfold.clients.setup.host import host_of
    from skimfold.gateway.directory import Directory
    from skimfold.gateway.indexing import index_directory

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
    from skimfold.clients.setup.targets import recorded_setups

    home = Home.find()
    if options.path:
        files = _named_files(home, options)
    else:
        setups = recorded_setups(home, options.client)
        files = [file for setup in setups for file in setup.wrapped_files(home)]
    if not files:
        print(f"Nothing to unwrap: {home.path} has no record of a wrap.")
    return unwrap_files(home, options, files, is_named=bool(options.path))
