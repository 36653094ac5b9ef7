"""The upstream servers that the settings name."""

import hashlib
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.errors import SettingsError
from skimfold.gateway.config.ids import ID_RULE, is_valid_id
from skimfold.store.home import Home
from skimfold.store.settings import LOCAL_FILE, Settings, SettingsFile, is_strings

_SECTIONS = ("servers", "mcpServers")  # the first is VS Code's name
_URL_KEYS = ("url", "serverUrl", "httpUrl")
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_DEFAULT_SECONDS = {"connectTimeout": 15, "callTimeout": 60, "idleTimeout": math.inf}
_WRAPPED_SECONDS = {"connectTimeout": 60, "callTimeout": math.inf}  # the client cancels a call at its own limit
_MAX_PLAIN_TIMEOUT_SECONDS = 3600  # clients disagree on the unit of `timeout`; above this it is milliseconds
_OAUTH_KEYS = ("issuer", "clientId", "clientSecret", "redirectUri", "scope")
_OUR_PROGRAM = re.compile(r"(?:.*[/\\])?skimfold(?:\.exe|\.cmd|[\[@=<>~].*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Launch:
    """How to reach a server. An entry holds it as written, with its variables unexpanded."""

    transport: str
    command: str = ""
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    env_file: str = ""
    cwd: str = ""
    url: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    oauth: Mapping[str, str] = field(default_factory=dict)

    @property
    def has_own_token(self) -> bool:
        return any(name.lower() == "authorization" for name in self.headers)


@dataclass(frozen=True)
class ServerEntry:
    id: str
    launch: Launch
    slot: str  # where it is defined, which outlasts edits to the entry
    options: str  # what a command needs to see this entry, such as " --profile zed"
    connect_seconds: float
    call_seconds: float
    idle_seconds: float
    is_wrapped: bool = False  # it stands in the profile of a client, which would otherwise run it

    @property
    def fingerprint(self) -> str:
        return hashlib.sha256(json.dumps(vars(self.launch), sort_keys=True).encode()).hexdigest()


@dataclass(frozen=True)
class Servers:
    entries: dict[str, ServerEntry]
    problems: dict[str, str]  # by id, for the entries that cannot be used; the others still work


class Definition(NamedTuple):
    """One entry as it stands in a file."""

    file: SettingsFile
    keys: list[str]
    content: Any

    def error(self, key: str, problem: str) -> SettingsError:
        return self.file.error([*self.keys, key] if key else self.keys, problem)


def is_skimfold(entry: Mapping[str, Any]) -> bool:
    """Whether an entry starts skimfold, directly or through a launcher such as uvx, python -m or a shell."""
    command, args = entry.get("command"), entry.get("args")
    parts = [*(command if isinstance(command, list) else [command]), *(args if isinstance(args, list) else [])]
    if parts and _OUR_PROGRAM.fullmatch(str(parts[0])):
        return True
    words = [word.strip("\"';") for part in parts for word in str(part).split()]
    return any(word == "serve" and _OUR_PROGRAM.fullmatch(words[at]) for at, word in enumerate(words[1:]))


def configured_servers(home: Home, settings: Settings, cwd: Path, profile: Path | None = None) -> Servers:
    """The servers in `profile` are wrapped ones."""
    servers = Servers({}, {})
    for id, definition in definitions(settings, cwd).items():
        try:
            servers.entries[id] = _parse(home, definition, definition.file.path == profile)
        except SettingsError as error:
            servers.problems[id] = str(error)
    return servers


def definitions(settings: Settings, cwd: Path) -> dict[str, Definition]:
    """The entries that are switched on in this folder, by id. A later file, and an inner project, wins."""
    found: dict[str, Definition] = {}
    for file in settings.files:
        for keys, scope in [([], file.content), *_projects(file, cwd)]:
            for section in _SECTIONS:
                entries = scope.get(section) or {}
                if not isinstance(entries, dict):
                    raise file.error([*keys, section], "must be an object with one entry for each server")
                found |= {id: Definition(file, [*keys, section, id], entry) for id, entry in entries.items()}
            if keys and is_strings(disabled := scope.get("disabled")):
                found = {id: definition for id, definition in found.items() if id not in (disabled or ())}
    return {id: definition for id, definition in found.items() if not _is_off(definition.content)}


def _projects(file: SettingsFile, cwd: Path) -> Iterator[tuple[list[str], dict[str, Any]]]:
    projects = file.content.get("projects")
    if isinstance(projects, dict):
        here = _real(cwd)
        for folder in sorted(projects, key=len):
            if isinstance(projects[folder], dict) and os.path.isabs(folder) and here.is_relative_to(_real(folder)):
                yield ["projects", folder], projects[folder]


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))


def _is_off(content: Any) -> bool:
    return isinstance(content, dict) and (content.get("disabled") is True or content.get("enabled") is False)


def _parse(home: Home, definition: Definition, is_wrapped: bool) -> ServerEntry:
    id = definition.keys[-1]
    if not is_valid_id(id):
        raise definition.error("", f"is not a server id: use {ID_RULE}")
    if not isinstance(definition.content, dict):
        raise definition.error("", "must be an object with a command or a url")
    if is_skimfold(definition.content):
        raise definition.error("", "is skimfold itself, which it does not proxy")
    path, state = _real(definition.file.path), _real(home.path)
    place = path.relative_to(state) if path.is_relative_to(state) else path
    slot = json.dumps([place.as_posix(), *definition.keys])
    defaults = _DEFAULT_SECONDS | (_WRAPPED_SECONDS if is_wrapped else {})
    connect, call, idle = (_seconds(definition, key, default) for key, default in defaults.items())
    options = _options(home, definition.file.path)
    return ServerEntry(id, _launch(definition), slot, options, connect, call, idle, is_wrapped)


def _options(home: Home, path: Path) -> str:
    if path == home.config:
        return ""
    if path == home.profile(path.stem):
        return f" --profile {path.stem}"
    return " --allow-cwd" if path.name == LOCAL_FILE else f' --config "{path.absolute()}"'


def _launch(definition: Definition) -> Launch:
    url_key = next((key for key in _URL_KEYS if definition.content.get(key)), "url")
    command, url = _text(definition, "command"), _text(definition, url_key)
    named = _text(definition, "type")
    transport = _TRANSPORTS.get(re.sub(r"[-_]", "", named.lower()))
    if named and not transport:
        raise definition.error("type", "must be stdio, http, streamable-http or sse")
    if command and transport in (None, "stdio"):
        args = definition.content.get("args") or []
        if not isinstance(args, list) or any(isinstance(arg, dict | list | None) for arg in args):
            raise definition.error("args", "must be a list of strings")
        env, env_file, cwd = _table(definition, "env"), _text(definition, "envFile"), _text(definition, "cwd")
        return Launch("stdio", command, tuple(map(_as_text, args)), env, env_file, cwd)
    if not url or transport == "stdio":
        needed = {None: "a command or a url", "stdio": "a command"}.get(transport, "a url")
        raise definition.error("", f"needs {needed}")
    if not re.match(r"(?i)https?://|\$\{", url):
        raise definition.error(url_key, "must start with http:// or https://")
    transport = transport or ("sse" if url.partition("?")[0].rstrip("/").endswith("/sse") else "http")
    return Launch(transport, url=url, headers=_table(definition, "headers"), oauth=_oauth(definition))


def _oauth(definition: Definition) -> dict[str, str]:
    given = definition.content.get("oauth")
    if not isinstance(given, dict):
        return {}
    return {key: given[key] for key in _OAUTH_KEYS if isinstance(given.get(key), str)}


def _text(definition: Definition, key: str) -> str:
    value = definition.content.get(key)
    if not isinstance(value, str | None):
        raise definition.error(key, "must be a string")
    return value or ""


def _table(definition: Definition, key: str) -> dict[str, str]:
    table = definition.content.get(key) or {}
    if not isinstance(table, dict) or any(isinstance(value, dict | list) for value in table.values()):
        raise definition.error(key, "must be an object of strings")
    return {name: _as_text(value) for name, value in table.items() if value is not None}


def _as_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value)


def _seconds(definition: Definition, key: str, default: float) -> float:
    value, plain = definition.content.get(key), definition.content.get("timeout")
    if value is None:
        if key == "callTimeout" and isinstance(plain, int | float) and plain > 0:
            return plain / 1000 if plain > _MAX_PLAIN_TIMEOUT_SECONDS else plain
        return default
    if type(value) not in (int, float) or not value >= 0:
        raise definition.error(key, "must be a number of seconds, or 0 for no limit")
    return float(value) or math.inf
