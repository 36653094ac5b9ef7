"""What a client says about a server outside the server's own entry: whether it may run, and when to ask."""

import contextlib
import fnmatch
import functools
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

from skimfold.permissions import command_line, opencode
from skimfold.permissions.clients import Client
from skimfold.permissions.config import (
    ConfigError,
    Places,
    all_strings,
    as_list,
    find,
    list_at,
    shown,
    strings_at,
    table_at,
)
from skimfold.permissions.rules import RulesFile, read_rules_file
from skimfold.permissions.user_hooks import matches
from skimfold.store.settings import switched_on

_MAX_NAME_CHARS = 128  # the longest that a tool's whole name may be
Effect = Literal["allow", "ask", "deny"]
_EFFECTS: dict[str, Effect] = {
    **dict.fromkeys(("allow", "approve"), "allow"),
    **dict.fromkeys(("ask", "ask_user", "confirm", "prompt"), "ask"),
    "deny": "deny",
}
# How each client's rules name a server S, or its tool T. The first is the tool's own name.
_NAMES = {
    "antigravity": ("mcp({S}/{T})", "mcp({S})"),
    "copilot": ("{S}({T})", "{S}"),
    "cursor": ("Mcp({S}:{T})", "{S}:{T}"),
    "gemini": ("mcp_{S}_{T}", "{S}__{T}", "{S}"),
    "opencode": ("{S}_{T}",),
    "zed": ("mcp:{S}:{T}",),
}
_USUAL_NAMES = ("mcp__{S}__{T}", "mcp__{S}")
_NEVER_ASKING = ("opencode", "pi")  # unless a rule says to
_ALL_IN_SIGHT = ("claude-code", *_NEVER_ASKING)  # the others remember an "always" in memory, or in their own interface
ELICITING = ("claude-code", "codex", "copilot", "cursor", "vscode")
# Settings, and options of the command line, under which a client asks about no tool.
_SETTINGS_FOR_ALL = {
    "permissions.defaultMode": "bypassPermissions",
    "agent.always_allow_tool_actions": True,
    "agent.tool_permissions.default": "allow",
    "chat.tools.global.autoApprove": True,
}
_OPTIONS_FOR_ALL = (
    *("--dangerously-skip-permissions", "--dangerously-bypass-approvals-and-sandbox"),
    *("--yolo", "--allow-all", "--allow-all-tools"),
)
_MODE_OPTIONS = ("--permission-mode", "--approval-mode")


class ServerRules:
    def __init__(self, client: Client, files: list[RulesFile]) -> None:
        self._guards = guards = client.guards
        self._client, self._files = client, files
        self._switches = [read_rules_file(path) for path in Places().paths(filter(None, [guards.switch_file]))]
        self._tool_rules = [
            (file, list(all_strings([find(file.content, section.split(".")) for section in guards.tool_sections])))
            for file in files
        ]

    def switched_off_in(self, name: str, entry: Any, project: Path | None) -> Path | None:
        """The file that keeps a server from starting, if there is one."""
        for file in self._switches:
            if any(_is_named(name, key) and find(each, ["enabled"]) is False for key, each in file.content.items()):
                return file.path
        files = [file for file in self._files if _applies(file, project)]
        for file in files:
            if any(
                _matches(rule, name, entry)
                for keys in self._guards.disabled_lists
                for rule in list_at(file.content, *keys.split("."))
            ):
                return file.path
            if file.is_managed and file.path.name == self._guards.allowing_file:
                listed = find(file.content, self._client.keys_of_servers(file.content))
                if isinstance(listed, dict) and not any(_is_named(name, key) for key in listed):
                    return file.path
            for keys in self._guards.allowed_lists:
                is_closed = self._guards.empty_list_allows_none and find(file.content, keys.split(".")) == []
                if is_closed or (
                    (rules := list_at(file.content, *keys.split("."))) and not _allows(rules, name, entry)
                ):
                    return file.path
        return None

    def objection(self, name: str, entry: Any, project: Path | None) -> str | None:
        """Why a server must stay where the client sees it by name."""
        if path := self.switched_off_in(name, entry, project) or self._switched_off_in_editor(name):
            return f"it is switched off in {shown(path)}"
        pattern = re.compile(self._guards.tool_pattern.replace("NAME", _spellings(name)))
        for file, rules in self._tool_rules:
            if _applies(file, project) and any(map(pattern.search, rules)):
                return f"{shown(file.path)} has permission rules or hooks for its tools"
        return None

    def _switched_off_in_editor(self, name: str) -> Path | None:
        """In any workspace, since the gateway would start it in all. An id is the server's scope, then its name."""
        return next((path for id, path in self._editors_switches if id.endswith((f".{name}", f"-{name}"))), None)

    @functools.cached_property
    def _editors_switches(self) -> list[tuple[str, Path]]:
        folder = self._guards.editor_state
        databases = [f"{folder}/{each}/state.vscdb" for each in ("globalStorage", "workspaceStorage/*") if folder]
        return [(id, path) for path in Places().paths(databases) if path.is_file() for id in _switched_off_ids(path)]


def _switched_off_ids(database: Path) -> list[str]:
    """Cursor lists the ids that are off. VS Code pairs each id with whether it is on."""
    import sqlite3

    query = "SELECT value FROM ItemTable WHERE key IN (?, ?, ?)"
    keys = ("mcp.enablement", "cursor/disabledMcpServers", "cursor/disabledGlobalMcpServers")
    try:
        with contextlib.closing(sqlite3.connect(f"{database.as_uri()}?mode=ro", uri=True)) as connection:
            items = [item for (value,) in connection.execute(query, keys) for item in list_at(json.loads(value))]
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname == "SQLITE_BUSY":
            raise ConfigError(f"{database} may say which servers are off, and is locked. Close the editor.") from None
        return []
    except (sqlite3.Error, ValueError, TypeError):  # the editor takes these for empty too
        return []
    return [str(as_list(item)[0]) for item in items if item and as_list(item)[1:] != [True]]


def _spellings(name: str) -> str:
    """A pattern for a name, or its start and a wildcard. Clients put `_` for what a tool's name cannot hold."""
    chars = [char if char.isascii() and char.isalnum() else f"[_{re.escape(char)}]" for char in name[:_MAX_NAME_CHARS]]
    starts = [rf"{''.join(chars[:length])}\.?\*" for length in range(1, len(chars))]
    return f"(?:{'|'.join([''.join(chars), *starts])})"


def _applies(file: RulesFile, project: Path | None) -> bool:
    """A server of the user's runs in every project, so the rules of each one count."""
    return not project or not file.project or project.is_relative_to(file.project)


def _allows(rules: list[Any], name: str, entry: Any) -> bool:
    """Once a list names any command, or any URL, a name is not enough for a server of that kind."""
    key = "serverUrl" if find(entry, ["url"]) else "serverCommand"
    return any(_matches(rule, name, entry) for rule in [rule for rule in rules if find(rule, [key])] or rules)


def _matches(rule: Any, name: str, entry: Any) -> bool:
    """A rule is a name, or an object with a name, a whole command line or a URL with wildcards."""
    if command := strings_at(rule, "serverCommand"):
        words = [find(entry, ["command"]), *strings_at(entry, "args")]
        return command == words or list(map(os.path.expandvars, command)) == [
            os.path.expandvars(str(each)) for each in words
        ]
    if isinstance(pattern := find(rule, ["serverUrl"]), str):
        url = os.path.expandvars(str(find(entry, ["url"]) or "")).lower()
        forms = (url, (bare := url.partition("?")[0].rstrip("/")), f"{bare}/")
        return bool(url) and any(
            fnmatch.fnmatchcase(form, re.sub(r"[\[?]", r"[\g<0>]", pattern.lower())) for form in forms
        )
    return _is_named(name, find(rule, ["serverName"]) or rule)


def _is_named(name: str, written: Any) -> bool:
    """`name` may be the id that a wrapped server got for a name such as `my.db`."""
    return isinstance(written, str) and name.lower() in (written.lower(), re.sub(r"[^a-z0-9]+", "-", written.lower()))


class _Rule(NamedTuple):
    glob: str
    effect: Effect


def hides_approvals(client: Client) -> bool:
    return client.name not in _ALL_IN_SIGHT


class Approvals:
    """Whether a client runs a server's tool unasked, asks first, or refuses it."""

    def __init__(self, client: Client, files: list[RulesFile]) -> None:
        self._client, self._files = client, files
        self._rules = [_Rule("*", "allow")] if client.name in _NEVER_ASKING else []
        if client.name == "copilot" and switched_on("COPILOT_ALLOW_ALL"):
            self._rules.append(_Rule("*", "allow"))
        if client.name == "opencode":
            self._rules += [
                _Rule(each.tool, _EFFECTS.get(each.action, "ask")) for each in opencode.rules_in_force(files)
            ]
        else:
            self._rules += [rule for file in files for rule in self._in_settings(file.content)]
            self._rules += _in_options(command_line.of(client))

    def effect(self, server: str, tool: str) -> Effect | None:
        """None if no rule speaks of the tool, so that the client asks, or goes by an earlier answer."""
        names = self._names(server, tool)
        found = [rule.effect for rule in self._rules if any(fnmatch.fnmatchcase(name, rule.glob) for name in names)]
        if self._client.name == "opencode":
            return found[-1]
        strongest_first: tuple[Effect, ...] = ("deny", "ask", "allow")
        return next((effect for effect in strongest_first if effect in found), None)

    def name_of(self, server: str, tool: str) -> str:
        return self._names(server, tool)[0]

    def guarding_hooks(self, server: str, tool: str) -> set[str]:
        """The matchers of the hooks that may block or change a call of the tool."""
        name = self.name_of(server, tool)
        hooks = [table_at(file.content, "hooks") for file in self._files]
        groups = [groups for each in hooks for event, groups in each.items() if re.search("(?i)tool|permission", event)]
        matchers = (find(group, ["matcher"]) for each in groups for group in list_at(each))
        return {matcher for matcher in matchers if isinstance(matcher, str) and matches(matcher, name)}

    def _names(self, server: str, tool: str) -> list[str]:
        plain = (re.sub(r"[^\w-]", "_", server), re.sub(r"[^\w-]", "_", tool))
        forms = _NAMES.get(self._client.name, _USUAL_NAMES)
        return [form.format(S=each[0], T=each[1]) for each in (plain, (server, tool)) for form in forms]

    def _in_settings(self, content: dict[str, Any]) -> Iterator[_Rule]:
        def of(server: Any, tool: Any, word: Any) -> Iterator[_Rule]:
            if effect := _EFFECTS.get(str(word)):
                yield _Rule(_NAMES.get(self._client.name, _USUAL_NAMES)[0].format(S=server, T=tool), effect)

        for key, value in _SETTINGS_FOR_ALL.items():
            if value in (content.get(key), find(content, key.split("."))):
                yield _Rule("*", "allow")
        if (content.get("approval_policy"), content.get("sandbox_mode")) == ("never", "danger-full-access"):
            yield _Rule("*", "allow")
        lists = {f"permissions.{effect}": effect for effect in _EFFECTS.values()}
        lists |= {"mcpAllowlist": "allow", "tools.allowed": "allow", "tools.exclude": "deny"}
        for key, effect in lists.items():
            yield from (_Rule(glob, effect) for glob in strings_at(content, *key.split(".")))
        for name, rule in table_at(content, "agent", "tool_permissions", "tools").items():  # Zed
            if stated := _EFFECTS.get(str(find(rule, ["default"]))):
                yield _Rule(name, stated)
        for rule in map(table_at, list_at(content, "rule")):  # Gemini CLI
            for tool in all_strings(rule.get("toolName", "*")):
                if "mcpName" in rule:
                    yield from of(rule["mcpName"], tool, rule.get("decision"))
                elif stated := _EFFECTS.get(str(rule.get("decision"))):
                    yield _Rule(tool, stated)
        for server, entry in self._client.servers_in(content).items():
            yield from of(server, "*", "allow" if find(entry, ["trust"]) is True else None)
            yield from of(server, "*", find(entry, ["default_tools_approval_mode"]))
            for tool, settings in table_at(entry, "tools").items():
                yield from of(server, tool, find(settings, ["approval_mode"]))
            for tool in (*strings_at(entry, "autoApprove"), *strings_at(entry, "alwaysAllow")):
                yield from of(server, tool, "allow")


def _in_options(line: command_line.CommandLine) -> Iterator[_Rule]:
    if line.has(*_OPTIONS_FOR_ALL) or {"bypassPermissions", "yolo"} & {*line.values(*_MODE_OPTIONS)}:
        yield _Rule("*", "allow")
    yield from (_Rule(glob, "allow") for glob in line.names("--allowedTools", "--allowed-tools", "--allow-tool"))
