"""The options that choose settings files, which `serve`, `tools` and `config` share."""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skimfold.cli.printing import warn
from skimfold.clients.descriptions.known import client_of, clients_of
from skimfold.store.home import Home
from skimfold.store.settings import Settings, load_settings


def add_settings_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--profile", metavar="NAME", help="add one client's wrapped servers")
    parser.add_argument("--config", type=Path, metavar="FILE", help="add a settings file, or any file with mcpServers")
    parser.add_argument("--allow-cwd", action="store_true", help="trust skimfold.json in the working folder")


def settings_from(
    options: argparse.Namespace, cwd: Path | None = None, outdated: Sequence[tuple[str, Any]] = ()
) -> Settings:
    return load_settings(
        Home.find(),
        cwd or Path.cwd(),
        config=options.config,
        profile=options.profile,
        allow_cwd=options.allow_cwd,
        outdated=outdated,
    )


def guarded_settings(
    options: argparse.Namespace,
    cwd: Path,
    is_project: bool,
    name: str = "",
    roots: Sequence[Path] = (),
    warn: Callable[[str], None] = warn,
) -> Settings:
    """With the present rules and the reach of the client that the server runs for, which calls itself `name`."""
    clients = clients_of(options.profile, name)
    if not clients and not options.profile:
        return settings_from(options, cwd)
    from skimfold.clients.descriptions.places import Places
    from skimfold.clients.permissions import present

    home, owner = Home.find(), client_of(options.profile) if options.profile else None
    installed = present.installed(home, options.profile) if options.profile else present.Installed()
    # The profile's copy of the rules stands in only where the server cannot find the files that it was made from.
    is_live = is_project and owner and installed.config == owner.user_file(Places())
    settings = settings_from(options, cwd, installed.copies if is_live else ())
    settings = replace(settings, reach=present.reach_of(roots, settings))
    for client in clients:
        profile, config = (home.profile(options.profile), installed.config) if client is owner else (None, None)
        for warning in present.add_present_limits(settings, client, cwd if is_project else None, profile, config):
            warn(warning)
    if settings.obstacles and ("run.enabled", False) in installed.copies:  # it was not allowed for this client
        settings.values["run.enabled"] = settings_from(options, cwd).values.get("run.enabled", False)
    return settings
