"""`skimfold serve`."""

import argparse
import contextlib
from pathlib import Path

from skimfold.cli.parser import Commands, add_command
from skimfold.operations.workspace import Workspace
from skimfold.store.home import Home
from skimfold.store.settings import Settings, load_settings


def register(commands: Commands) -> None:
    parser = add_command(commands, "serve", "run the MCP server on standard input and output")
    parser.add_argument("--only", choices=("readers", "gateway"), help="list only these tools")
    parser.add_argument("--root", type=Path, metavar="DIR", help="refuse files outside this folder")
    add_settings_options(parser)
    parser.set_defaults(handler=_serve)


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="NAME", help="add one client's wrapped servers")
    parser.add_argument("--config", type=Path, metavar="FILE", help="add a settings file, or any file with mcpServers")
    parser.add_argument("--allow-cwd", action="store_true", help="trust skimfold.json in the working folder")


def settings_from(options: argparse.Namespace) -> Settings:
    return load_settings(
        Home.find(), Path.cwd(), config=options.config, profile=options.profile, allow_cwd=options.allow_cwd
    )


def _serve(options: argparse.Namespace) -> int:
    with contextlib.closing(Workspace(root=options.root, settings=settings_from(options))) as workspace:
        from skimfold.server.stdio import serve

        serve(workspace, options.only)
    return 0
