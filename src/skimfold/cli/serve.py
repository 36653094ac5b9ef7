"""`skimfold serve`."""

import argparse
import contextlib
import gc
import os
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from skimfold.cli.config import add_settings_options, guarded_settings
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import warn
from skimfold.tools.access import may_be_project
from skimfold.tools.call import Workspace, working_folder

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory

_SIGNAL_BASE = 128
_OBJECTS_PER_COLLECTION = 100_000  # at Python's default, collecting is a fifth of a call that parses many files
_PROJECT_VARIABLES = ("CLAUDE_PROJECT_DIR", "WORKSPACE_FOLDER_PATHS")  # the second is Cursor's, and may list several


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", "run the MCP server on standard input and output")
    parser.add_argument("--only", choices=("readers", "gateway"), help="list only these tools")
    parser.add_argument("--root", type=Path, metavar="DIR", help="refuse files outside this folder")
    parser.add_argument("--tui", action="store_true", help="draw this session's meter on standard error")
    add_settings_options(parser)
    parser.set_defaults(handler=_serve)


def _serve(options: argparse.Namespace) -> int:
    options.root, options.config = (path and path.absolute() for path in (options.root, options.config))
    started_in = working_folder()
    is_project = _enter_project(options.root)
    with contextlib.ExitStack() as stack:
        settings = guarded_settings(options, Path.cwd(), is_project)
        workspace = Workspace(root=options.root, settings=settings)
        workspace.enter(workspace.cwd, settings, is_project=is_project)
        stack.callback(workspace.close)
        if directory := _directory(workspace, options.only, options.profile, started_in):
            stack.callback(directory.close)
        display = stack.enter_context(contextlib.ExitStack())
        if options.tui:
            from skimfold.meter.text import live

            display.enter_context(live(workspace.home, workspace.ledger.session))

        def abort(signal_number: int) -> None:
            display.close()  # gives the terminal its cursor back
            os._exit(_SIGNAL_BASE + signal_number)

        # The SDK's import makes a great many objects that never die; collecting among them only delays the start.
        gc.disable()
        from skimfold.server.app import serve

        gc.freeze()
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        gc.enable()
        serve(
            workspace,
            partial(guarded_settings, options, warn=lambda _: None),
            directory,
            options.only != "gateway",
            abort,
        )
    return 0


def _enter_project(root: Path | None) -> bool:
    """Some clients start a server in the home folder or at the top of the disk. False if no project is named."""
    named = [root, *(os.environ.get(name, "").partition(",")[0] for name in _PROJECT_VARIABLES)]
    for folder in (working_folder(), *filter(None, named)):
        if os.path.isdir(folder) and (folder is root or may_be_project(Path(folder))):
            os.chdir(folder)
            return True
    return False


def _directory(workspace: Workspace, only: str | None, profile: str | None, started_in: Path) -> "Directory | None":
    if only == "readers":
        return None
    from skimfold.gateway.entries import configured_servers

    servers = configured_servers(workspace.home, workspace.settings, workspace.cwd)
    for problem in servers.problems.values():
        warn(problem)
    if not servers.entries and only != "gateway":
        return None
    from skimfold.gateway.directory import Directory
    from skimfold.install.host import host_of

    host = host_of(workspace.home, profile, workspace.cwd, started_in)
    return Directory(workspace.home, workspace.settings, workspace.cwd, host)
