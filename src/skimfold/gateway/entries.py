"""The upstream servers that the settings name: their ids, entries, variables and secrets."""

import hashlib
import io
import json
import math
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.errors import SettingsError
from skimfold.gateway.errors import UpstreamError
from skimfold.store.home import Home
from skimfold.store.settings import LOCAL_FILE, Settings, SettingsFile, is_strings, read_text

_ID_RULE = "letters, digits, '-' and '_', with no '__' and no final '_'"
SEPARATOR = "__"

_SECTIONS = ("servers", "mcpServers")  # the first is VS Code's name
_URL_KEYS = ("url", "serverUrl", "httpUrl")
_TRANSPORTS = {"stdio": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse"}
_DEFAULT_SECONDS = {"connectTimeout": 15, "callTimeout": 60, "idleTimeout": math.inf}
_WRAPPED_SECONDS = {"connectTimeout": 60, "callTimeout": math.inf}  # the client cancels a call at its own limit
_MAX_PLAIN_TIMEOUT_SECONDS = 3600  # clients disagree on the unit of `timeout`; above this it is milliseconds
_OAUTH_KEYS = ("issuer", "clientId", "clientSecret", "redirectUri", "scope")
_OUR_PROGRAM = re.compile(r"(?:.*[/\\])?skimfold(?:\.exe|\.cmd|[\[@=<>~].*)?", re.IGNORECASE)

_VARIABLE = re.compile(r"\$\$\{|\$\{(?P<env>env:)?(?P<name>[^{}:$]+)(?::-(?P<default>[^}]*))?\}")
_FOLDERS = ("workspaceFolder", "userHome")

_PROXIES = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY"
# What a local server that is not wrapped gets from the gateway's environment, on top of the SDK's few. These describe
# the machine, or choose an account: without one, a call would succeed on the default. Any other may be a secret.
_INHERITED = tuple(
    f"""{_PROXIES} {_PROXIES.lower()} NODE_USE_ENV_PROXY npm_config_proxy npm_config_https_proxy npm_config_noproxy
    SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE NODE_EXTRA_CA_CERTS NODE_USE_SYSTEM_CA GIT_SSL_CAINFO
    GIT_SSL_CAPATH AWS_CA_BUNDLE PIP_CERT UV_NATIVE_TLS UV_SYSTEM_CERTS DENO_CERT DENO_TLS_CA_STORE npm_config_cafile
    GRPC_DEFAULT_SSL_ROOTS_FILE_PATH SSH_AUTH_SOCK SSH_AGENT_PID
    DISPLAY WAYLAND_DISPLAY XAUTHORITY XDG_RUNTIME_DIR XDG_SESSION_TYPE DBUS_SESSION_BUS_ADDRESS
    TMPDIR TMP TEMP LANG LC_ALL LC_CTYPE TZ XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME
    AWS_PROFILE AWS_DEFAULT_PROFILE AWS_REGION AWS_DEFAULT_REGION AWS_CONFIG_FILE AWS_SHARED_CREDENTIALS_FILE
    GOOGLE_CLOUD_PROJECT CLOUDSDK_CONFIG CLOUDSDK_CORE_PROJECT CLOUDSDK_ACTIVE_CONFIG_NAME AZURE_CONFIG_DIR
    AZURE_SUBSCRIPTION_ID KUBECONFIG DOCKER_HOST DOCKER_CONTEXT GH_HOST TF_WORKSPACE""".split()
)

_MASK = "***"
_SECRET_NAME = re.compile(r"(?i)key|token|secret|pass|pwd|auth|credential|cookie|bearer|session|(?<![a-z])pat(?![a-z])")

_URL = re.compile(r"(?P<scheme>\w{1,20}://)(?P<user>[^/\s]*@)?(?P<place>[^?#\s]*)(?P<query>[?#]\S*)?")
# A long run of letters with a digit in it is far more often a key than a name.
_KEY_LIKE = re.compile(r"(?<![\w-])(?=[\w-]*\d)(?=[\w-]*[A-Za-z\d]{16})[\w-]{20,}")
_ONLY_A_VARIABLE = re.compile(r"(?:Bearer )?\$\{(?:env:)?\w+\}")
_NAMED_VALUE = re.compile(r"""([\w-]+)["']?\s*(?:=|:(?!//))\s*""")
_MIN_SECRET_CHARS = 6  # a shorter value would also match ordinary words


def is_valid_id(id: str) -> bool:
    """The rule makes the first `__` of a name the end of the id, whatever a server calls its tools."""
    return bool(re.fullmatch(r"[a-zA-Z0-9_-]+", id)) and SEPARATOR not in id and not id.endswith("_")


def join_name(server: str, name: str) -> str:
    return f"{server}{SEPARATOR}{name}"


def split_name(namespaced: str) -> tuple[str, str]:
    server, _, name = namespaced.partition(SEPARATOR)
    return server, name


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
        raise definition.error("", f"is not a server id: use {_ID_RULE}")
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


def inherited(own: Mapping[str, str]) -> dict[str, str]:
    """Without those that an entry sets in any letter case: an inherited `https_proxy` would beat its `HTTPS_PROXY`."""
    taken = {name.upper() for name in own}
    return {name: os.environ[name] for name in _INHERITED if os.environ.get(name) and name.upper() not in taken}


def names_in(text: str) -> list[str]:
    """The environment variables that a string reads."""
    names = (found["name"] or "" for found in _VARIABLE.finditer(text))
    return [name for name in names if name.isidentifier() and name not in _FOLDERS]


def names_workspace(launch: Launch) -> bool:
    texts = (launch.command, *launch.args, *launch.env.values(), launch.cwd, launch.url, *launch.headers.values())
    return any(found["name"] == "workspaceFolder" for text in texts for found in _VARIABLE.finditer(text))


def expand(text: str, cwd: Path) -> str:
    def value(found: re.Match[str]) -> str:
        name = found["name"]
        if name is None:
            return "${"
        if not found["env"] and name in _FOLDERS:
            return str(cwd if name == "workspaceFolder" else Path.home())
        if found["default"] is not None:
            return os.environ.get(name) or found["default"]
        return os.environ.get(name, "" if found["env"] else found[0])

    return _VARIABLE.sub(value, text)


def expanded(launch: Launch, cwd: Path) -> Launch:
    """The launch as it is to be run: its env file read, and its folder absolute. Raises `UpstreamError`."""

    def table(values: Mapping[str, str]) -> dict[str, str]:
        return {name: expand(value, cwd) for name, value in values.items()}

    def path(text: str) -> Path:
        return cwd / os.path.expanduser(expand(text, cwd))

    return replace(
        launch,
        command=os.path.expanduser(expand(launch.command, cwd)),
        args=tuple(expand(arg, cwd) for arg in launch.args),
        env=(_read_env_file(path(launch.env_file)) if launch.env_file else {}) | table(launch.env),
        cwd=str(path(launch.cwd)),
        url=expand(launch.url, cwd),
        headers=table(launch.headers),
        oauth=table(launch.oauth),
    )


def _read_env_file(path: Path) -> dict[str, str]:
    from dotenv import dotenv_values

    try:
        values = dotenv_values(stream=io.StringIO(read_text(path), newline=None), interpolate=False)
    except SettingsError as error:
        raise UpstreamError(f"its envFile is of no use. {error}") from None
    return {name: value for name, value in values.items() if value is not None}


def masked_entry(entry: Any) -> Any:
    """An entry for display. Every value of `env` and `headers` is hidden, since a name does not say what it holds."""
    if not isinstance(entry, dict):
        return _masked_value("", entry)
    return {
        key: {name: _hidden(item) for name, item in value.items()}
        if key in ("env", "headers") and isinstance(value, dict)
        else _masked_value(key, value)
        for key, value in entry.items()
    }


def without_secrets(text: str, launch: Launch) -> str:
    """Text that a server or its transport produced, without the secrets that it was given."""
    named = {**launch.env, **launch.oauth, "PWD": "", "OLDPWD": ""}  # those two are folders
    values = [value for name, value in named.items() if _SECRET_NAME.search(name)]
    values += [value.rpartition(" ")[2] for value in launch.headers.values()]
    values += [arg for arg, shown in zip(launch.args, _masked_list(launch.args), strict=True) if shown == _MASK]
    for value in sorted(values, key=len, reverse=True):
        if len(value) >= _MIN_SECRET_CHARS:
            text = text.replace(value, _MASK)
    return _mask_urls(text)


def _mask_urls(text: str) -> str:
    def masked(url: re.Match[str]) -> str:
        user, query = f"{_MASK}@" if url["user"] else "", f"?{_MASK}" if url["query"] else ""
        return f"{url['scheme']}{user}{_mask_keys(url['place'])}{query}"

    return _URL.sub(masked, text)


def _mask_keys(text: str) -> str:
    return _KEY_LIKE.sub(_MASK, text)


def _hidden(value: Any) -> Any:
    return value if isinstance(value, str) and _ONLY_A_VARIABLE.fullmatch(value) else _MASK


def _masked_value(name: str, value: Any) -> Any:
    if isinstance(value, dict):
        return masked_entry(value)
    if isinstance(value, list):
        return _masked_list(value)
    if _SECRET_NAME.search(name):
        return _hidden(value)
    if not isinstance(value, str):
        return value
    value = _mask_urls(value)
    for named in _NAMED_VALUE.finditer(value):
        if _SECRET_NAME.search(named[1]):
            value = value[: named.end()] + _hidden(value[named.end() :])
            break
    return _mask_keys(value)


def _masked_list(items: list[Any] | tuple[str, ...]) -> list[Any]:
    """An argument takes its meaning from the option before it."""
    options = ["", *(item if re.fullmatch(r"-[\w-]+", str(item)) else "" for item in items)]
    return [_masked_value(str(option), item) for option, item in zip(options, items, strict=False)]
