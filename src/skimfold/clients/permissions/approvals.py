"""Whether a client runs a server's tool unasked, asks first, or refuses it."""

import fnmatch
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from skimfold.clients.descriptions.client import Client
from skimfold.clients.editing.values import all_strings, find, strings_at, table_at
from skimfold.clients.permissions import command_line, opencode
from skimfold.clients.permissions.files import RulesFile
from skimfold.store.settings import switched_on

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


class Rule(NamedTuple):
    glob: str
    effect: Effect


def hides_approvals(client: Client) -> bool:
    return client.name not in _ALL_IN_SIGHT


class Approvals:
    def __init__(self, client: Client, files: list[RulesFile]) -> None:
        self._client, self._files = client, files
        self._rules = [Rule("*", "allow")] if client.name in _NEVER_ASKING else []
        if client.name == "copilot" and switched_on("COPILOT_ALLOW_ALL"):
            self._rules.append(Rule("*", "allow"))
        if client.name == "opencode":
            self._rules += [
                Rule(each.tool, _EFFECTS.get(each.action, "ask")) for each in opencode.rules_in_force(files)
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
        matchers = (find(group, ["matcher"]) for each in groups if isinstance(each, list) for group in each)
        return {matcher for matcher in matchers if isinstance(matcher, str) and _is_matched(name, matcher)}

    def _names(self, server: str, tool: str) -> list[str]:
        plain = (re.sub(r"[^\w-]", "_", server), re.sub(r"[^\w-]", "_", tool))
        forms = _NAMES.get(self._client.name, _USUAL_NAMES)
        return [form.format(S=each[0], T=each[1]) for each in (plain, (server, tool)) for form in forms]

    def _in_settings(self, content: dict[str, Any]) -> Iterator[Rule]:
        def of(server: Any, tool: Any, word: Any) -> Iterator[Rule]:
            if effect := _EFFECTS.get(str(word)):
                yield Rule(_NAMES.get(self._client.name, _USUAL_NAMES)[0].format(S=server, T=tool), effect)

        for key, value in _SETTINGS_FOR_ALL.items():
            if value in (content.get(key), find(content, key.split("."))):
                yield Rule("*", "allow")
        if (content.get("approval_policy"), content.get("sandbox_mode")) == ("never", "danger-full-access"):
            yield Rule("*", "allow")
        lists = {f"permissions.{effect}": effect for effect in _EFFECTS.values()}
        lists |= {"mcpAllowlist": "allow", "tools.allowed": "allow", "tools.exclude": "deny"}
        for key, effect in lists.items():
            yield from (Rule(glob, effect) for glob in strings_at(content, *key.split(".")))
        for name, rule in table_at(content, "agent", "tool_permissions", "tools").items():  # Zed
            if stated := _EFFECTS.get(str(find(rule, ["default"]))):
                yield Rule(name, stated)
        for rule in map(table_at, content["rule"] if isinstance(content.get("rule"), list) else []):  # Gemini CLI
            for tool in all_strings(rule.get("toolName", "*")):
                if "mcpName" in rule:
                    yield from of(rule["mcpName"], tool, rule.get("decision"))
                elif stated := _EFFECTS.get(str(rule.get("decision"))):
                    yield Rule(tool, stated)
        for server, entry in table_at(content, *self._client.keys_of_servers(content)).items():
            yield from of(server, "*", "allow" if find(entry, ["trust"]) is True else None)
            yield from of(server, "*", find(entry, ["default_tools_approval_mode"]))
            for tool, settings in table_at(entry, "tools").items():
                yield from of(server, tool, find(settings, ["approval_mode"]))
            for tool in (*strings_at(entry, "autoApprove"), *strings_at(entry, "alwaysAllow")):
                yield from of(server, tool, "allow")


def _in_options(line: command_line.CommandLine) -> Iterator[Rule]:
    if line.has(*_OPTIONS_FOR_ALL) or {"bypassPermissions", "yolo"} & {*line.values(*_MODE_OPTIONS)}:
        yield Rule("*", "allow")
    yield from (Rule(glob, "allow") for glob in line.names("--allowedTools", "--allowed-tools", "--allow-tool"))


def _is_matched(name: str, matcher: str) -> bool:
    """A matcher is a list of exact names, or else a regular expression."""
    if re.fullmatch(r"[\w|, -]*|\*", matcher):
        return matcher in ("", "*") or name in re.split(r"[|, ]+", matcher)
    try:
        return bool(re.search(matcher, name))
    except re.error:
        return False
