"""`skimfold config`."""

import argparse
import json
from pathlib import Path
from typing import Any

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import warn
from skimfold.cli.settings_options import add_settings_options, settings_from
from skimfold.core.wording import plural
from skimfold.store.files import store_failure, write_private
from skimfold.store.home import Home
from skimfold.store.settings import FORMAT_VERSION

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
    from skimfold.gateway.config.entries import definitions
    from skimfold.gateway.config.masking import masked_entry

    settings = settings_from(options)
    shown: dict[str, Any] = {"files": [str(file.path) for file in settings.files]}
    for key, value in settings.values.items():
        section, _, name = key.partition(".")
        shown.setdefault(section, {})[name] = value
    shown["mcpServers"] = {id: masked_entry(entry.content) for id, entry in definitions(settings, Path.cwd()).items()}
    print(json.dumps(shown, indent=2, ensure_ascii=False))
    return 0


def _validate(options: argparse.Namespace) -> int:
    from skimfold.clients.doctor.settings import objections
    from skimfold.gateway.config.entries import configured_servers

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
