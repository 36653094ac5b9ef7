"""What a client forbids its own Read, Edit and shell tools."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.client import Client
from skimfold.clients.editing.document import Document
from skimfold.clients.editing.values import all_strings, find, strings_at, table_at
from skimfold.clients.permissions.claude import path_globs, patterns_for, within
from skimfold.clients.permissions.files import RulesFile

_DENY_RULES, _SANDBOX = "deny rules for commands", "a sandbox"


@dataclass
class Limits:
    denied_paths: list[str] = field(default_factory=list)  # as `paths.deny` takes them
    on_commands: set[str] = field(default_factory=set)  # each completes "the client has ..."
    on_edits: bool = False
    projects: set[Path] = field(default_factory=set)  # those that added any of this

    def deny(self, glob: str, project: Path | None) -> None:
        self.denied_paths.append(within(project, glob))


def find_limits(client: Client, files: list[RulesFile], projects: Iterable[Path]) -> Limits:
    limits = Limits()
    for file in files:
        own = Limits()
        if reader := _READERS.get(client.guards.reader):
            reader(file, own)
        if file.project and own != Limits():
            limits.projects.add(file.project)
        limits.denied_paths += own.denied_paths
        limits.on_commands |= own.on_commands
        limits.on_edits |= own.on_edits
    for project in projects:
        for path in (project / name for name in client.guards.ignore_files):
            if os.path.isfile(path):
                limits.projects.add(project)
                _ignore_file(path, project, limits)
    limits.denied_paths = list(dict.fromkeys(limits.denied_paths))
    return limits


def _ignore_file(path: Path, project: Path, limits: Limits) -> None:
    # Exceptions (`!`) are left out: among the rules of other files, one could lift more than it did here.
    for line in map(str.strip, Document(path, "text").text.splitlines()):
        if line and not line.startswith(("#", "!")):
            limits.deny(line, project)


def _tool_rules(file: RulesFile, limits: Limits) -> None:
    if list(patterns_for(("Bash", "PowerShell", "Shell"), file.content)):
        limits.on_commands.add(_DENY_RULES)
    limits.on_edits = bool(list(patterns_for(("Edit", "Write"), file.content)))


def _claude(file: RulesFile, limits: Limits) -> None:
    _tool_rules(file, limits)
    for pattern in patterns_for(["Read"], file.content):
        limits.denied_paths += path_globs(pattern, file.project, file.path.parent)
    if find(file.content, ("sandbox", "enabled")):
        limits.on_commands.add(_SANDBOX)


def _cursor(file: RulesFile, limits: Limits) -> None:
    _tool_rules(file, limits)
    for glob in (glob for glob in patterns_for(["Read"], file.content) if not glob.startswith("!")):
        limits.deny(glob or "**", None if os.path.isabs(glob) else file.project)
    if find(file.content, ("sandbox", "mode")) == "enabled":
        limits.on_commands.add(_SANDBOX)


def _codex(file: RulesFile, limits: Limits) -> None:
    if file.path.suffix != ".toml":
        return
    # The sandbox is on unless the user's file turns it off.
    if file.content.get("sandbox_mode", None if file.project else "on") not in (None, "danger-full-access"):
        limits.on_commands.add(_SANDBOX)
    if any(b"forbidden" in path.read_bytes() for path in file.path.parent.glob("rules/*.rules") if path.is_file()):
        limits.on_commands.add(_DENY_RULES)


def _gemini(file: RulesFile, limits: Limits) -> None:
    if find(file.content, ("tools", "sandbox")) or file.content.get("sandbox"):
        limits.on_commands.add(_SANDBOX)
    rules = file.content.get("rule")
    denials = [rule for rule in rules if find(rule, ["decision"]) == "deny"] if isinstance(rules, list) else []
    named = all_strings([denials, find(file.content, ("tools", "exclude")), file.content.get("excludeTools")])
    if any(name.startswith(("run_shell_command", "ShellTool", "commandPrefix", "commandRegex")) for name in named):
        limits.on_commands.add(_DENY_RULES)


def _opencode(file: RulesFile, limits: Limits) -> None:
    def denied(tool: str) -> list[str]:
        rule: Any = "deny" if find(file.content, ("tools", tool)) is False else find(file.content, ("permission", tool))
        return [
            glob for glob, verdict in (rule if isinstance(rule, dict) else {"*": rule}).items() if verdict == "deny"
        ]

    for glob in denied("read"):
        limits.deny(glob, None if os.path.isabs(glob) else file.project)
    if denied("bash") or denied("*"):
        limits.on_commands.add(_DENY_RULES)
    limits.on_edits = bool(denied("edit"))


def _vscode(file: RulesFile, limits: Limits) -> None:
    if False in table_at(file.content, "chat.tools.terminal.autoApprove").values():
        limits.on_commands.add(_DENY_RULES)
    switches = ("chat.tools.terminal.sandbox.enabled", "chat.agent.sandbox.enabled")
    if any(file.content.get(switch) not in (None, False, "off") for switch in switches):
        limits.on_commands.add(_SANDBOX)


def _zed(file: RulesFile, limits: Limits) -> None:
    for glob in strings_at(file.content, "private_files"):
        limits.deny(glob, file.project)
    terminal = table_at(file.content, "agent", "tool_permissions", "tools", "terminal")
    if terminal.get("always_deny") or terminal.get("default") == "deny":
        limits.on_commands.add(_DENY_RULES)


_READERS: dict[str, Callable[[RulesFile, Limits], None]] = {
    "claude": _claude,
    "codex": _codex,
    "cursor": _cursor,
    "gemini": _gemini,
    "opencode": _opencode,
    "vscode": _vscode,
    "zed": _zed,
}
