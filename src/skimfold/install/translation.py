"""Turns a client's entry for a server into the gateway's, variables included, or says what would be lost."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from skimfold.core.errors import SkimError
from skimfold.core.wording import shorten
from skimfold.gateway.entries import is_skimfold
from skimfold.install.entry import command_line, is_disabled
from skimfold.permissions.clients import Shape
from skimfold.permissions.config import all_strings, strings_at, table_at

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
_NAME = r"[A-Za-z_]\w*"
_GATEWAY_FOLDERS = ("workspaceFolder", "userHome")
# A variable as the client writes it, and the project that the file belongs to -> the gateway's form, or None for text
_Rewrite = Callable[[re.Match[str], Path | None], str | None]


class UnmovableError(SkimError):
    """A server would lose something behind the gateway. The message completes "left in place: ..."."""


class _Syntax(NamedTuple):
    pattern: str
    rewrite: _Rewrite
    only_in: tuple[str, ...] = ()  # the keys in which variables count, if not all
    tilde_in: tuple[str, ...] = ()  # the keys in which `~/` is the home folder
    commands_in: tuple[str, ...] = ()  # the keys in which `!` starts a command that gives the value
    bare_names_in: tuple[str, ...] = ()  # the keys in which a variable's name alone stands for its value, if it is set

    def translate(self, text: str, key: str, project: Path | None) -> str:
        """Raises `UnmovableError` for a variable that only the client can fill in."""
        if key in self.commands_in and text.startswith("!"):
            raise UnmovableError(f"the client runs a command to fill in its {key}")
        if key in self.tilde_in and (text == "~" or text.startswith(("~/", f"~{os.sep}"))):
            return "${userHome}" + self.translate(text[1:], "", project)
        if key in self.bare_names_in and re.fullmatch(r"[A-Z_][A-Z\d_]*", text):
            return f"${{{text}:-{text}}}"
        if self.only_in and key not in self.only_in:
            return _literal(text)
        result, offset = "", 0
        for found in re.finditer(self.pattern, text):
            if (rewritten := self.rewrite(found, project)) is None:
                continue
            result += _literal(text[offset : found.start()])
            if result.endswith("$"):
                raise UnmovableError("the gateway cannot read a `$` directly before a variable")
            result, offset = result + rewritten, found.end()
        return result + _literal(text[offset:])


def _literal(text: str) -> str:
    return text.replace("${", "$${")


def _only_the_client_knows(found: re.Match[str]) -> UnmovableError:
    return UnmovableError(f"only the client can fill in {shorten(found[0])}")


def _claude(found: re.Match[str], _: Path | None) -> str | None:
    return None if found[1] in _GATEWAY_FOLDERS else found[0]


def _editor(found: re.Match[str], project: Path | None) -> str | None:
    name = found[1]
    if name in ("pathSeparator", "/"):
        return os.sep
    if project and name in ("workspaceFolder", "workspaceFolderBasename"):
        return _literal(str(project) if name == "workspaceFolder" else project.name)
    if name in _GATEWAY_FOLDERS or re.fullmatch(f"env:{_NAME}", name):
        return found[0]
    if re.fullmatch(r"[A-Z_][A-Z\d_]*(?:\W.*)?", name):  # meant for a shell that the entry starts
        return None
    raise _only_the_client_knows(found)


def _shell(found: re.Match[str], _: Path | None) -> str | None:
    default = found.groupdict().get("default")
    name = next(filter(None, found.groups()))
    return f"${{env:{name}}}" if default is None else f"${{{name}:-{default}}}"


def _pi(found: re.Match[str], project: Path | None) -> str | None:
    return _shell(found, project) if any(found.groups()) else _literal(found[0][1:])  # `$` escapes `$` and `!`


def _opencode(found: re.Match[str], _: Path | None) -> str | None:
    if not re.fullmatch(f"env:{_NAME}", found[1]):
        raise _only_the_client_knows(found)
    return f"${found[0]}"


_SHELL_PATTERN = rf"\$({_NAME})|\$\{{({_NAME})(?::-(?P<default>[^}}]*))?\}}"

_EDITOR = _Syntax(r"\$\{([^}]+)\}", _editor)
_SYNTAXES = {
    "": _Syntax(r"(?!)", lambda *_: None),
    "claude": _Syntax(rf"\$\{{({_NAME})(?::-[^}}]*)?\}}", _claude),
    "copilot": _Syntax(_SHELL_PATTERN, _shell, bare_names_in=("env",)),
    "editor": _EDITOR,
    "vscode": _EDITOR._replace(tilde_in=("command", "args", "cwd")),
    "gemini": _Syntax((f"%({_NAME})%|" if sys.platform == "win32" else "") + _SHELL_PATTERN, _shell),
    "opencode": _Syntax(r"\{((?:env|file):[^}]+)\}", _opencode),
    "pi": _Syntax(
        rf"\$({_NAME})|\$\{{({_NAME})\}}|\$\$\{{?|\$!",
        _pi,
        only_in=("env", "headers"),
        tilde_in=("command", "args", "cwd"),
        commands_in=("env", "headers"),
    ),
}


def gateway_entry(written: Any, shape: Shape, project: Path | None) -> dict[str, Any]:
    """Raises `UnmovableError`. `project` is the folder whose file holds the entry."""
    entry = _usual_keys(written, shape)
    _refuse_losses({key: value for key, value in entry.items() if key not in shape.time_limits})

    def text(key: str, value: Any) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise UnmovableError(f"its {key} holds something other than text")
        return _SYNTAXES[shape.variables].translate(str(value), key, project)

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
