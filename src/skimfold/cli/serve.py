"""`skimfold serve`."""

import argparse
import contextlib
import gc
import os
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import warn
from skimfold.cli.settings_options import add_settings_options, settings_from
from skimfold.operations.workspace import Workspace

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory

_SIGNAL_BASE = 128


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", "run the MCP server on standard input and output")
    parser.add_argument("--only", choices=("readers", "gateway"), help="list only these tools")
    parser.add_argument("--root", type=Path, metavar="DIR", help="refuse files outside this folder")
    parser.add_argument("--tui", action="store_true", help="draw this session's meter on standard error")
    add_settings_options(parser)
    parser.set_defaults(handler=_serve)


def _serve(options: argparse.Namespace) -> int:
    if not (options.root or options.config):  # those may be relative to where we were started
        _enter_open_project()
    with contextlib.ExitStack() as stack:
        workspace = Workspace(root=options.root, settings=settings_from(options))
        stack.callback(workspace.close)
        if directory := _directory(workspace, options.only):
            stack.callback(directory.close)
        display = stack.enter_context(contextlib.ExitStack())
        if options.tui:
            from skimfold.meter.terminal import live

            display.enter_context(live(workspace.home, workspace.ledger.session))

        def abort(signal_number: int) -> None:
            display.close()  # gives the terminal its cursor back
            os._exit(_SIGNAL_BASE + signal_number)

        # The SDK's import makes a great many objects that never die; collecting among them only delays the start.
        gc.disable()
        from skimfold.server.stdio import serve

        gc.freeze()
        gc.enable()
        serve(workspace, directory, options.only != "gateway", abort)
    return 0


def _enter_open_project() -> None:
    """Cursor may start its servers in the home folder, and names the open project only in this variable."""
    cwd = Path.cwd()
    project = os.environ.get("WORKSPACE_FOLDER_PATHS", "").partition(",")[0]
    if os.path.isdir(project) and cwd in (Path.home().resolve(), cwd.parent):
        os.chdir(project)


def _directory(workspace: Workspace, only: str | None) -> "Directory | None":
    if only == "readers":
        return None
    from skimfold.gateway.config.entries import configured_servers

    servers = configured_servers(workspace.home, workspace.settings, workspace.cwd)
    for problem in servers.problems.values():
        warn(problem)
    if not servers.entries and only != "gateway":
        return None
    from skimfold.gateway.directory import Directory

    return Directory(workspace.home, workspace.settings, workspace.cwd)
