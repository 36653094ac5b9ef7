"""The options that choose settings files, which `serve`, `tools` and `config` share."""

import argparse
from pathlib import Path

from skimfold.cli.printing import warn
from skimfold.clients.descriptions.known import client_of
from skimfold.store.home import Home
from skimfold.store.settings import Settings, load_settings


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="NAME", help="add one client's wrapped servers")
    parser.add_argument("--config", type=Path, metavar="FILE", help="add a settings file, or any file with mcpServers")
    parser.add_argument("--allow-cwd", action="store_true", help="trust skimfold.json in the working folder")


def settings_from(options: argparse.Namespace, cwd: Path | None = None) -> Settings:
    return load_settings(
        Home.find(), cwd or Path.cwd(), config=options.config, profile=options.profile, allow_cwd=options.allow_cwd
    )


def guarded_settings(options: argparse.Namespace, cwd: Path, is_project: bool) -> Settings:
    """With the present rules of the client that the server runs for."""
    settings = settings_from(options, cwd)
    if client := client_of(options.profile):
        from skimfold.clients.permissions.collect import add_present_limits

        profile = options.profile and Home.find().profile(options.profile)
        for warning in add_present_limits(settings, client, cwd if is_project else None, profile):
            warn(warning)
    return settings
