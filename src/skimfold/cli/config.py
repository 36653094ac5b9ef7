"""`skimfold config` and `skimfold store`, and the options that choose settings files."""

import argparse
import contextlib
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import warn
from skimfold.core.wording import plural
from skimfold.permissions.clients import client_of, clients_of
from skimfold.store.expiry import Retention
from skimfold.store.files import store_failure, write_private
from skimfold.store.home import Home
from skimfold.store.settings import FORMAT_VERSION, Settings, load_settings
from skimfold.store.snapshots import Store

_TEMPLATE = {
    "version": FORMAT_VERSION,
    "mcpServers": {},
    "tools": {"mode": "allow", "deny": [], "pin": []},
    "paths": {"deny": []},
}


def register(commands: Commands) -> None:
    config = add_command(commands, "config", "create, show or check the settings")
    actions = config.add_subparsers(title="actions", metavar="ACTION", required=True)
    add_command(actions, "init", "write a first config.json, unless there is one").set_defaults(handler=_init)
    for name, handler, summary in (
        ("show", _show, "print the settings in force, with secrets masked"),
        ("validate", _validate, "check the settings and every server's entry; starts nothing"),
    ):
        parser = add_command(actions, name, summary)
        add_settings_options(parser)
        parser.set_defaults(handler=handler)

    parser = add_command(commands, "store", "find or empty the store of snapshots and indexes")
    actions = parser.add_subparsers(title="actions", metavar="ACTION", required=True)
    add_command(actions, "path", "print the folder of the store").set_defaults(handler=_path)
    summary = "delete all snapshots and indexes; settings, logins, backups and the ledger stay"
    add_command(actions, "purge", summary).set_defaults(handler=_purge)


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
    from skimfold.install import host
    from skimfold.permissions.collect import add_present_limits, reach_of
    from skimfold.permissions.config import Places

    home, owner = Home.find(), client_of(options.profile) if options.profile else None
    installed = host.installed(home, options.profile) if options.profile else host.Installed()
    # The profile's copy of the rules stands in only where the server cannot find the files that it was made from.
    is_live = is_project and owner and installed.config == owner.user_file(Places())
    settings = settings_from(options, cwd, installed.copies if is_live else ())
    settings = replace(settings, reach=reach_of(roots, settings))
    for client in clients:
        project = cwd if is_project else None
        files = add_present_limits(settings, client, project, installed.config if client is owner else None)
        if client is owner:
            for warning in host.switch_off_banned(settings, client, files, home.profile(options.profile), project):
                warn(warning)
    if settings.obstacles and ("run.enabled", False) in installed.copies:  # it was not allowed for this client
        settings.values["run.enabled"] = settings_from(options, cwd).values.get("run.enabled", False)
    return settings


def _init(_: argparse.Namespace) -> int:
    path = Home.find().config
    if path.exists():
        print(f"{path} exists already, and was left as it is.")
        return 0
    try:
        write_private(path, json.dumps(_TEMPLATE, indent=2).encode() + b"\n")
    except OSError as error:
        raise store_failure(path, error) from error
    print(f"Wrote {path}. Add servers under mcpServers, then run `skimfold tools index`.")
    return 0


def _show(options: argparse.Namespace) -> int:
    from skimfold.gateway.entries import definitions, masked_entry

    settings = settings_from(options)
    shown: dict[str, Any] = {"files": [str(file.path) for file in settings.files]}
    for key, value in settings.values.items():
        section, _, name = key.partition(".")
        shown.setdefault(section, {})[name] = value
    shown["mcpServers"] = {id: masked_entry(entry.content) for id, entry in definitions(settings, Path.cwd()).items()}
    print(json.dumps(shown, indent=2, ensure_ascii=False))
    return 0


def _validate(options: argparse.Namespace) -> int:
    from skimfold.gateway.entries import configured_servers
    from skimfold.install.doctor import objections

    home, settings = Home.find(), settings_from(options)
    servers = configured_servers(home, settings, Path.cwd())
    problems = [*objections(home, settings, Path.cwd()), *servers.problems.values()]
    for problem in problems:
        warn(problem)
    if problems:
        return 1
    files = ", ".join(str(file.path) for file in settings.files)
    print(f"Valid: {files} ({plural(len(servers.entries), 'server')})." if files else f"There is no {home.config} yet.")
    return 0


def _path(_: argparse.Namespace) -> int:
    print(Home.find().store)
    return 0


def _purge(_: argparse.Namespace) -> int:
    with contextlib.closing(Store(Home.find(), Retention(), str)) as store:
        print(f"Purged {store.purge() / 1e6:.1f} MB. Earlier handles no longer work.")
    return 0
