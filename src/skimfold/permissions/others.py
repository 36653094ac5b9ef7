"""The guards of the clients that write theirs in ways of their own: Gemini CLI, VS Code and Zed."""

import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skimfold.permissions.config import all_strings, find, list_at, strings_at, table_at
from skimfold.permissions.rules import (
    COMMAND_RULES,
    EVERYTHING,
    SANDBOX,
    Limits,
    RulesFile,
    from_path,
    read_rules_file,
    within,
)
from skimfold.repo.walk import checkout_of

_VSCODE_SANDBOX = re.compile(r"chat\.(?:agent|tools\.terminal)\.sandbox(?:\.enabled\w*)?")
_VSCODE_COMMANDS = re.compile(r"chat\.(?:agent|tools)\.terminal\.autoApprove")
_VSCODE_AGENT = re.compile(r"(?:github\.copilot\.)?chat\..*(?:permission|sandbox|denyList)", re.IGNORECASE)
_VSCODE_MODES = ("chat.permissions.default", "github.copilot.chat.claudeAgent.allowDangerouslySkipPermissions")
_ZED_PRIVATE = ("**/.env*", "**/*.pem", "**/*.key", "**/*.cert", "**/*.crt", "**/secrets.yml")
_ZED_TOOL_KEYS = ("default", "always_allow", "always_deny", "always_confirm")

_GEMINI_SHELL = ("run_shell_command", "ShellTool")
_GEMINI_FILE_TOOLS = {
    "read": ("read_file", "ReadFileTool"),
    "write": ("replace", "write_file", "EditTool", "WriteFileTool"),
}
_GEMINI_SANDBOX_KEYS = (("sandbox",), ("tools", "sandbox"), ("security", "toolSandboxing"))
_GEMINI_KNOWN = ("sandbox", "toolSandboxing", "sandboxAllowedPaths", "sandboxNetworkAccess")
_GEMINI_ARGUMENTS = '{\0"file_path":"PATH"\0}'  # the text that a policy's argsPattern is tried on
_GEMINI_CONDITIONS = ("modes", "interactive", "subagent", "toolAnnotations")


def read_gemini(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        limits.check_names(file, _GEMINI_KNOWN, ("tools", "security", "admin"))
        sandboxes = [find(file.content, keys) for keys in _GEMINI_SANDBOX_KEYS]
        if any(each.get("enabled", True) if isinstance(each, dict) else each for each in sandboxes):
            limits.obstacles.add(SANDBOX)
        _tool_lists(file, limits)
        limits.open(from_path(path, None) for path in strings_at(file.content, "context", "includeDirectories"))
    rules = _policy_rules([*files, *_named_policies(files, limits)])
    if any(_is_for(rule, _GEMINI_SHELL) and rule.get("decision") != "allow" for rule in rules):
        limits.obstacles.add(COMMAND_RULES)
    for on, tools in _GEMINI_FILE_TOOLS.items():
        patterns = []
        for rule in (rule for rule in rules if _is_for(rule, tools)):
            pattern, decision = str(rule.get("argsPattern") or "."), rule.get("decision")
            if decision == "allow":
                # One that holds only in some modes lifts nothing, since the mode is not known.
                if not any(key in rule for key in _GEMINI_CONDITIONS):
                    patterns.append(f"!{pattern}")
            elif pattern != "." or _closes_tool(rule, on):
                patterns.append(f"(?:{pattern})")
        limits.add(f"policies for {tools[0]}", patterns, on=on, syntax="regex", subject=_GEMINI_ARGUMENTS)


def refuse_ignored(files: list[RulesFile], limits: Limits, project: Path) -> None:
    """Gemini CLI's own read refuses what git ignores, though its shell does not."""
    switches = [find(file.content, ("context", "fileFiltering", "respectGitIgnore")) for file in files]
    if (top := checkout_of(project)) and next((each for each in reversed(switches) if each is not None), True):
        what = "context.fileFiltering.respectGitIgnore"
        limits.add(what, [".gitignore"], syntax="ignore_files", folder=str(top), binds_shell=False)


def _closes_tool(rule: dict[str, Any], on: str) -> bool:
    """To ask about every edit, or about every tool, is what the client does for skimfold's tools too."""
    is_about_reading = on == "read" and rule.get("toolName", "*") != "*"
    return rule.get("modes") != ["plan"] and (rule.get("decision") == "deny" or is_about_reading)


def _tool_lists(file: RulesFile, limits: Limits) -> None:
    """An entry is a tool's name, or for the shell also `NAME(command)`."""
    core = table_at(file.content, "tools").get("core", file.content.get("coreTools"))
    allowed = None if core is None else list(all_strings(core))
    excluded = strings_at(file.content, "tools", "exclude") + strings_at(file.content, "excludeTools")
    asking = strings_at(file.content, "tools", "confirmationRequired")
    if any(name.startswith(_GEMINI_SHELL) for name in excluded + asking) or (
        allowed is not None and not {*_GEMINI_SHELL} & {*allowed}
    ):
        limits.obstacles.add(COMMAND_RULES)
    for on, tools in _GEMINI_FILE_TOOLS.items():
        refused = excluded + asking if on == "read" else excluded
        if {*tools} & {*refused} or (allowed is not None and not {*tools} & {*allowed}):
            limits.add(f"lists of tools, for {tools[0]}", [EVERYTHING], on=on)


def _named_policies(files: list[RulesFile], limits: Limits) -> Iterator[RulesFile]:
    for file in files:
        for key in ("policyPaths", "adminPolicyPaths"):
            for written in strings_at(file.content, key):
                path = (file.project or Path.home()) / os.path.expanduser(written)
                limits.watched += (paths := [path, *sorted(path.glob("*.toml"))])
                for each in filter(os.path.isfile, paths):
                    yield read_rules_file(each)._replace(is_managed=file.is_managed)


def _policy_rules(files: list[RulesFile]) -> list[dict[str, Any]]:
    """The weakest first: an administrator's beat the user's, then priority counts, and then a denial."""
    ranked = []
    for file in files:
        for rule in (rule for rule in list_at(file.content, "rule") if isinstance(rule, dict)):
            priority = rule["priority"] if isinstance(rule.get("priority"), int | float) else 0
            ranked.append(((file.is_managed, priority, rule.get("decision") != "allow"), rule))
    return [rule for _, rule in sorted(ranked, key=lambda pair: pair[0])]


def _is_for(rule: dict[str, Any], tools: tuple[str, ...]) -> bool:
    if "commandPrefix" in rule or "commandRegex" in rule:
        return tools == _GEMINI_SHELL
    names = list(all_strings(rule.get("toolName", "*")))
    return "mcpName" not in rule and any(fnmatch.fnmatchcase(tool, name) for tool in tools for name in names)


def read_vscode(files: list[RulesFile], limits: Limits) -> None:
    for file in (file for file in files if file.path.name == "settings.json"):
        for key, value in _dotted(file.content):
            if _VSCODE_SANDBOX.fullmatch(key):
                limits.obstacles |= set() if value in (None, False, "off") else {SANDBOX}
            elif _VSCODE_COMMANDS.fullmatch(key):
                verdicts = [
                    rule.get("approve") if isinstance(rule, dict) else rule for rule in table_at(value).values()
                ]
                limits.obstacles |= {COMMAND_RULES} if False in verdicts else set()
            elif _VSCODE_AGENT.match(key) and key not in _VSCODE_MODES and value not in (None, [], {}):
                limits.not_understood(key, file.path)


def _dotted(table: dict[str, Any], start: str = "") -> Iterator[tuple[str, Any]]:
    """VS Code takes a key whole, or as nested objects."""
    for key, value in table.items():
        if isinstance(value, dict) and value and not _VSCODE_COMMANDS.fullmatch(start + key):
            yield from _dotted(value, f"{start}{key}.")
        else:
            yield start + key, value


def read_zed(files: list[RulesFile], limits: Limits) -> None:
    # The user's list adds to the defaults. Zed's own terminal can read these files.
    limits.add("default private_files", _ZED_PRIVATE, binds_shell=False)
    excluded = []
    for file in files:
        limits.check_names(file, ["tool_permissions"], ["agent"])
        limits.check_section(file, "agent.tool_permissions", ("default", "tools"))
        limits.deny(within(file.project, glob) for glob in strings_at(file.content, "private_files"))
        excluded += strings_at(file.content, "file_scan_exclusions")
        permissions = table_at(file.content, "agent", "tool_permissions")
        for tool in table_at(permissions, "tools"):
            if "." not in tool:
                limits.check_section(file, f"agent.tool_permissions.tools.{tool}", _ZED_TOOL_KEYS)
        if _zed_patterns(permissions, "terminal"):
            limits.obstacles.add(COMMAND_RULES)
        limits.add("rules for edit_file", _zed_patterns(permissions, "edit_file"), on="write", syntax="regex")
        if table_at(permissions, "tools", "read_file"):  # the general default is not for reading
            limits.add("rules for read_file", _zed_patterns(permissions, "read_file"), syntax="regex")
    limits.add("file_scan_exclusions", excluded, syntax="gitignore", binds_shell=False)


def _zed_patterns(permissions: dict[str, Any], tool: str) -> list[str]:
    """Regular expressions, the weakest first; none if nothing is refused."""

    def listed(key: str) -> list[str]:
        return [
            f"(?{'' if find(rule, ['case_sensitive']) else 'i'}:{find(rule, ['pattern']) or rule})"
            for rule in list_at(permissions, "tools", tool, key)
        ]

    default = find(permissions, ("tools", tool, "default")) or permissions.get("default")
    rest = [] if default in (None, "allow", "confirm") else [".", *(f"!{each}" for each in listed("always_allow"))]
    return rest + listed("always_confirm") + listed("always_deny")
