"""Config files of agent clients, and a way to run the commands that change them."""

import contextlib
import io
import json
from pathlib import Path
from typing import NamedTuple

from skimfold.cli.parser import run
from skimfold.gateway.entries import configured_servers, expanded
from skimfold.install.entry import command_line
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.config import Places, read_config, table_at
from skimfold.store.home import Home
from skimfold.store.settings import load_settings

NOTES = {"command": "notes-server", "args": ["--stdio"], "env": {"API_KEY": "dummy-key"}}


class Done(NamedTuple):
    code: int
    out: str
    err: str


def cli(*arguments):
    """Runs a command in this process, whatever its exit code."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        code = run(list(map(str, arguments)))
    return Done(code, out.getvalue(), err.getvalue())


def do(command, *arguments):
    """Runs a command that must succeed, and gives what it printed."""
    done = cli(command, *arguments, "--yes", *(["--no-index"] if command == "wrap" else []))
    assert done.code == 0, done.err
    return done.out


def place(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    content = json.dumps(content, indent=2) if isinstance(content, dict) else content
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def user_file(name):
    return CLIENTS[name].user_file(Places())


def configure(name, content):
    return place(user_file(name), content)


def parsed(path):
    return read_config(path)


def servers_in(name, path=None):
    content = parsed(path or user_file(name))
    return table_at(content, *CLIENTS[name].keys_of_servers(content))


def settings_of(name, folder=None, path=None):
    """The settings that a client's entry would load."""
    words = command_line(servers_in(name, path)["skimfold"])
    return load_settings(Home.find(), folder or Path.cwd(), profile=words[words.index("--profile") + 1])


def behind_gateway(name, folder=None, path=None):
    """How the gateway would start each server in a folder, by id."""
    folder = folder or Path.cwd()
    servers = configured_servers(Home.find(), settings_of(name, folder, path), folder)
    assert not servers.problems
    return {id: expanded(entry.launch, folder) for id, entry in servers.entries.items()}


def tree(folder):
    """Every file's bytes and every folder."""
    return {path: path.read_bytes() if path.is_file() else None for path in folder.rglob("*")}
