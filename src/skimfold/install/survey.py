"""Decides which servers of a file can move behind the gateway, and turns their entries into the gateway's."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from skimfold.core.wording import shorten
from skimfold.gateway.directory import CALL_TOOL
from skimfold.gateway.entries import is_skimfold
from skimfold.install.clients import Shape
from skimfold.install.editing import UnmovableError, all_strings, strings_at, table_at
from skimfold.install.entry import NAME, command_line, is_disabled, launch_of
from skimfold.install.journal import Plan
from skimfold.install.targets import ServerFile, Setup
from skimfold.permissions.files import RulesFile, known_projects, notes_on, read_rules_files, settings_folders
from skimfold.permissions.places import shown
from skimfold.permissions.servers import ELICITING, Approvals, ServerRules

# --- Turns a client's entry for a server into the gateway's, or says what would be lost.

_LOGIN, _TOOL_RULES = "the client holds its login", "it has per-tool permission rules"
_LOSSES = {
    **dict.fromkeys(("oauth", "auth", "scopes", "oauth_resource", "authProviderType", "headersHelper"), _LOGIN),
    **dict.fromkeys(("sandbox", "sandboxEnabled"), "the client runs it in a sandbox"),
    **dict.fromkeys(("enabled_tools", "disabled_tools", "includeTools", "excludeTools", "disabledTools"), _TOOL_RULES),
    **dict.fromkeys(("tools", "default_tools_approval_mode", "trust", "autoApprove", "alwaysAllow"), _TOOL_RULES),
    **dict.fromkeys(("alwaysLoad", "exposure", "toolExposure", "omit_tools_from"), "it sets which tools stay in view"),
}
_ALLOW_LISTS = ("enabled_tools", "includeTools", "tools")  # empty, these allow nothing
_UNDERSTOOD = {
    *("command", "args", "env", "cwd", "envFile", "url", "headers", "type", "enabled", "disabled"),
    *("env_vars", "env_http_headers", "bearer_token_env_var", "description", "name"),
}
_TYPES = {"stdio": "stdio", "local": "stdio", "http": "http", "streamablehttp": "http", "sse": "sse", "remote": None}
_CREDENTIAL = re.compile(r"auth|key|token|secret|cookie|password", re.IGNORECASE)
_USUAL_CALL_SECONDS = 60  # the default of the MCP SDKs
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def gateway_entry(written: Any, shape: Shape, project: Path | None) -> dict[str, Any]:
    """Raises `UnmovableError`. `project` is the folder whose file holds the entry."""
    entry = _usual_keys(written, shape)
    _refuse_losses({key: value for key, value in entry.items() if key not in shape.time_limits})

    def text(key: str, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise UnmovableError(f"its {key} holds something other than text")
        return shape.variables.translate(str(value), key, project)

    def table(key: str) -> dict[str, str]:
        return {name: text(key, value) for name, value in _typed(entry, key, dict).items() if value is not None}

    result: dict[str, Any]
    if entry.get("command"):
        result = {key: text(key, entry[key]) for key in ("command", "cwd", "envFile") if entry.get(key)}
        result["args"] = [text("args", word) for word in _typed(entry, "args", list)]
        result["env"] = {name: f"${{env:{name}}}" for name in strings_at(entry, "env_vars")} | table("env")
        for name in (name for name in result["env"] if shape.appends_path and name.upper() == "PATH"):
            result["env"][name] = f"${{env:PATH}}{os.pathsep}{result['env'][name]}"
    else:
        result = {"url": text("url", entry["url"]), "type": _transport(entry, written, shape)}
        result["headers"] = table("headers") | _headers_from_variables(entry)
    return {key: value for key, value in result.items() if value} | _time_limits(entry, shape)


def may_hold_login(written: Any, entry: dict[str, Any]) -> bool:
    """Clients sign in to a remote server unasked, and no config file shows that they have."""
    if "url" not in entry or written.get("oauth") is False:
        return False
    try:
        url = urlsplit(entry["url"])
    except ValueError:
        return True
    return url.hostname not in _LOOPBACK and not any(map(_CREDENTIAL.search, [url.query, *entry.get("headers", {})]))


def outlasts_gateway(entry: dict[str, Any], ours: Any, shape: Shape) -> bool:
    """Whether a server's calls may take longer than the client waits for skimfold's entry, `ours`."""
    waited = _time_limits({**shape.own_keys, **table_at(ours)}, shape).get("callTimeout", _USUAL_CALL_SECONDS)
    return bool(0 < waited < entry.get("callTimeout", 0))


def with_edits(written: dict[str, Any], before: dict[str, Any], after: Any, shape: Shape) -> dict[str, Any] | None:
    """A client's entry with the edits that turned `before` into `after` in the profile, or None if they do not fit."""
    if not isinstance(after, dict) or isinstance(written.get("command"), dict):
        return None
    entry = dict(written)
    for key in (key for key in before | after if before.get(key) != after.get(key)):
        old, new = before.get(key), after.get(key)
        if key == "idleTimeout":  # no client stops a server
            continue
        own = next((name for name in written if shape.renamed.get(name, name) == key), shape.key_for(key))
        if key in ("env", "headers") and isinstance(new, dict | None):
            old, new = old or {}, new or {}
            changed = {name: value for name, value in new.items() if old.get(name) != value}
            if key == "env" and shape.forwarding == "inherited":  # such a client passes these on unasked
                changed = {name: value for name, value in changed.items() if name in old or value != f"${{env:{name}}}"}
            kept = {name: value for name, value in table_at(written, own).items() if name in new or name not in old}
            entry[own], new = kept | changed, changed
        elif key in ("command", "args") and shape.command_is_list:
            entry["command"] = new = command_line(after)
        elif key in ("command", "args", "cwd", "url") and new:
            entry[own] = new
        else:
            return None
        if any("${" in text for text in all_strings(new)):  # the client would read it differently
            return None
    return entry


def _time_limits(entry: dict[str, Any], shape: Shape) -> dict[str, float]:
    limits = dict(shape.default_limits)
    for key, (name, units_per_second) in shape.time_limits.items():
        if not isinstance(value := entry.get(key, 0), int | float):
            raise UnmovableError(f"its {key} is not a number")
        if value > 0:
            limits[name] = value / units_per_second
    return limits


def _usual_keys(written: Any, shape: Shape) -> dict[str, Any]:
    if not isinstance(written, dict):
        raise UnmovableError("it is not a server's entry")
    entry = {shape.renamed.get(key, key): value for key, value in written.items() if key not in shape.ignored}
    if entry.get("tools") == ["*"]:  # Copilot CLI's way to say that there are no rules
        del entry["tools"]
    command = entry.get("command")
    if isinstance(command, dict):  # as Zed once wrote it
        entry |= {"command" if key == "path" else key: value for key, value in command.items()}
    elif isinstance(command, list) and command:
        entry |= {"command": command[0], "args": command[1:]}
    return entry


def _refuse_losses(entry: dict[str, Any]) -> None:
    if is_disabled(entry):
        raise UnmovableError("it is disabled")
    if is_skimfold(entry):
        raise UnmovableError("it is skimfold itself")
    if not entry.get("command") and not entry.get("url"):
        raise UnmovableError("it has no command or URL of its own")
    if prompt := next(filter(None, (re.search(r"\$\{input:[^}]*\}", text) for text in all_strings(entry))), None):
        raise UnmovableError(f"the client asks for {shorten(prompt[0])}")
    for key, value in entry.items():
        if key not in _UNDERSTOOD and (value or (key in _ALLOW_LISTS and value != {})):
            raise UnmovableError(f"{_LOSSES.get(key, 'the gateway does not know one of its keys')} ({shorten(key)})")
    if len(strings_at(entry, "env_vars")) != len(_typed(entry, "env_vars", list)):
        raise UnmovableError("its env_vars are not plain names")
    if _type_name(entry) not in ("", *_TYPES):
        raise UnmovableError(f"the gateway does not speak {shorten(str(entry['type']))}")


def _typed(entry: dict[str, Any], key: str, kind: type) -> Any:
    value = entry.get(key) or kind()
    if not isinstance(value, kind):
        raise UnmovableError(f"its {key} must be {'a list' if kind is list else 'an object'}")
    return value


def _type_name(entry: dict[str, Any]) -> str:
    return re.sub(r"[-_]", "", str(entry.get("type") or "")).lower()


def _transport(entry: dict[str, Any], written: dict[str, Any], shape: Shape) -> str | None:
    """None leaves it to the gateway to find out, as the client did."""
    implied = next((kind for key, kind in shape.url_types.items() if key in written), None)
    if (kind := _TYPES.get(_type_name(entry)) or implied) == "stdio":
        raise UnmovableError("it has no command")
    return kind


def _headers_from_variables(entry: dict[str, Any]) -> dict[str, str]:
    headers = {name: f"${{env:{variable}}}" for name, variable in table_at(entry, "env_http_headers").items()}
    if variable := entry.get("bearer_token_env_var"):
        headers["Authorization"] = f"Bearer ${{env:{variable}}}"
    return headers


# --- Decides which servers of a file can move behind the gateway.


@dataclass
class Server:
    keys: list[str]
    project: Path | None
    written: Any
    entry: dict[str, Any] = field(default_factory=dict)  # in the gateway's form
    objection: str = ""

    @property
    def name(self) -> str:
        return self.keys[-1]


class Surroundings:
    """What a client's user file and its projects' files hold, as a plan would leave them."""

    def __init__(self, plan: Plan, setup: Setup, projects: Sequence[Path]) -> None:
        self._plan, self._client = plan, setup.client
        self._config = setup.open_config(plan).document
        self.projects = list(dict.fromkeys([*known_projects(setup.client, self._config.value), *projects]))
        config = RulesFile(self._config.path, None, self._config.value)
        self.files = read_rules_files(setup.client, config, self.projects)
        plan.notes += notes_on(self.files)

    def other_file_with(self, name: str, file: ServerFile) -> Path | None:
        """Another file that has an entry of this name, and that the client reads together with this one."""
        for other in self.files:
            is_related = not (file.project and other.project) or other.project in settings_folders(file.project)
            content = self._content(other)
            has_it = name in table_at(content, *self._client.keys_of_servers(content))
            if is_related and has_it and not file.is_at(other.path):
                return other.path
        return None

    def in_user_file(self) -> list[str]:
        return list(table_at(self._config.value, *self._client.keys_of_servers(self._config.value)))

    def our_entry(self) -> dict[str, Any]:
        return table_at(self._config.value, *self._client.keys_of_servers(self._config.value), NAME)

    def in_project_files(self, project: Path) -> list[str]:
        paths = [project / name for name in self._client.project_files]
        contents = [self._content(file) for file in self.files if file.project and file.path in paths]
        return [name for content in contents for name in table_at(content, *self._client.keys_of_servers(content))]

    def switched_off(self, project: Path) -> list[str]:
        return strings_at(self._section(project), "disabledMcpServers")

    def refused(self, project: Path) -> list[str]:
        """The servers of the project's own file that the user has declined."""
        return strings_at(self._section(project), "disabledMcpjsonServers")

    def hiding(self, project: Path) -> set[str]:
        """The names under which a project does not see the user's server: it has its own, or has turned it off."""
        own = table_at(self._section(project), "mcpServers")
        return {*own, *self.in_project_files(project), *self.switched_off(project)}

    def _section(self, project: Path) -> dict[str, Any]:
        sections = table_at(self._config.value, self._client.projects_key)
        return next((table_at(sections, folder) for folder in sections if Path(folder) == project), {})

    def _content(self, file: RulesFile) -> dict[str, Any]:
        drafts = (draft for draft in self._plan.drafts if draft.document.real_path == file.path.resolve())
        return next((draft.document.value for draft in drafts), file.content)


def survey(plan: Plan, file: ServerFile, around: Surroundings, named: Sequence[str]) -> list[Server]:
    """Each server but skimfold's, with its objection if it must stay. With `named`, those servers alone."""
    client = file.setup.client
    servers = [each for each in _listed(plan, file) if each.name != NAME and (not named or each.name in named)]
    rules = ServerRules(client, around.files)
    approvals = Approvals(client, around.files)
    is_unguarded = approvals.effect(NAME, CALL_TOOL) == "allow" and client.name not in ELICITING
    moving: set[str] = set()  # of the user's own, which come first
    for server in servers:
        try:
            server.entry = gateway_entry(server.written, client.shape, server.project)
            if outlasts_gateway(server.entry, around.our_entry(), client.shape):
                raise UnmovableError(f"its timeout is longer than that of the {NAME} entry, which would cut its calls")
        except UnmovableError as error:
            server.objection = str(error)
            continue
        by_rule = rules.objection(server.name, server.written, server.project)
        server.objection = by_rule or _scope_objection(server, file, around, moving)
        if client.shape.merges_entries and (other := around.other_file_with(server.name, file)):
            server.objection = f"{shown(other)} changes a part of its entry, which must stay where the client finds it"
        if path := rules.switched_off_in(NAME, launch_of(file.setup), server.project):
            server.objection = server.objection or f"{shown(path)} keeps {NAME} from starting"
        if is_unguarded and approvals.effect(server.name, "*") != "allow":
            why = f"{client.title} runs {CALL_TOOL} unasked, and would no longer ask about its tools"
            server.objection = server.objection or why
        if not server.objection and not named and may_hold_login(server.written, server.entry):
            server.objection = "the client may hold a login for it; if it needs none, name it with --server"
        if not server.objection and not server.project:
            moving.add(server.name)
    return servers


def _listed(plan: Plan, file: ServerFile) -> list[Server]:
    client = file.setup.client
    document = plan.open(file.path, client.format).document
    sections = [(client.keys_of_servers(document.value), file.project)]
    if client.projects_key and not file.project:
        folders = [folder for folder in table_at(document.value, client.projects_key) if Path(folder).is_absolute()]
        sections += [([client.projects_key, folder, "mcpServers"], Path(folder)) for folder in folders]
    return [
        Server([*keys, name], project, written)
        for keys, project in sections
        for name, written in document.table(keys).items()
    ]


def _scope_objection(server: Server, file: ServerFile, around: Surroundings, moving: set[str]) -> str:
    """The gateway gives a project's servers to its subfolders too, so the home folder cannot be a project."""
    name, project = server.name, server.project
    if project is None:
        hidden = any(name in around.hiding(folder) for folder in around.projects if Path.home().is_relative_to(folder))
        return "it is off in the home folder alone" if hidden else ""
    if name in around.switched_off(project) or (file.project and name in around.refused(project)):
        return "it is disabled"
    if Path.home().is_relative_to(project) and not file.project:
        return "it belongs to the home folder alone"
    hidden_names = set(around.in_user_file()) - moving | set([] if file.project else around.in_project_files(project))
    return "it hides another server of that name, which is not wrapped" if name in hidden_names else ""
