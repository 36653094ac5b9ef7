"""Gemini CLI's sandbox, lists of tools and policies."""

import fnmatch
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skimfold.install.editing import all_strings, find, strings_at, table_at
from skimfold.permissions.files import RulesFile, read_rules_file
from skimfold.permissions.limits import COMMAND_RULES, EVERYTHING, SANDBOX, Limits, from_path

_SHELL = ("run_shell_command", "ShellTool")
_FILE_TOOLS = {"read": ("read_file", "ReadFileTool"), "write": ("replace", "write_file", "EditTool", "WriteFileTool")}
_SANDBOX_KEYS = (("sandbox",), ("tools", "sandbox"), ("security", "toolSandboxing"))
_KNOWN = ("sandbox", "toolSandboxing", "sandboxAllowedPaths", "sandboxNetworkAccess")
_ARGUMENTS = '{\0"file_path":"PATH"\0}'  # the text that a policy's argsPattern is tried on
_CONDITIONS = ("modes", "interactive", "subagent", "toolAnnotations")


def read_gemini(files: list[RulesFile], limits: Limits) -> None:
    for file in files:
        limits.check_names(file, _KNOWN, ("tools", "security", "admin"))
        sandboxes = [find(file.content, keys) for keys in _SANDBOX_KEYS]
        if any(each.get("enabled", True) if isinstance(each, dict) else each for each in sandboxes):
            limits.obstacles.add(SANDBOX)
        _tool_lists(file, limits)
        limits.open(from_path(path, None) for path in strings_at(file.content, "context", "includeDirectories"))
    rules = _policy_rules([*files, *_named_policies(files, limits)])
    if any(_is_for(rule, _SHELL) and rule.get("decision") != "allow" for rule in rules):
        limits.obstacles.add(COMMAND_RULES)
    for on, tools in _FILE_TOOLS.items():
        patterns = []
        for rule in (rule for rule in rules if _is_for(rule, tools)):
            pattern, decision = str(rule.get("argsPattern") or "."), rule.get("decision")
            if decision == "allow":
                # One that holds only in some modes lifts nothing, since the mode is not known.
                patterns += [f"!{pattern}"] * (not any(key in rule for key in _CONDITIONS))
            elif pattern != "." or _closes_tool(rule, on):
                patterns.append(f"(?:{pattern})")
        limits.add(f"policies for {tools[0]}", patterns, on=on, syntax="regex", subject=_ARGUMENTS)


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
    if any(name.startswith(_SHELL) for name in excluded + asking) or (
        allowed is not None and not {*_SHELL} & {*allowed}
    ):
        limits.obstacles.add(COMMAND_RULES)
    for on, tools in _FILE_TOOLS.items():
        if {*tools} & {*excluded, *asking * (on == "read")} or (allowed is not None and not {*tools} & {*allowed}):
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
        rules = file.content.get("rule")
        for rule in (rule for rule in rules if isinstance(rule, dict)) if isinstance(rules, list) else ():
            priority = rule["priority"] if isinstance(rule.get("priority"), int | float) else 0
            ranked.append(((file.is_managed, priority, rule.get("decision") != "allow"), rule))
    return [rule for _, rule in sorted(ranked, key=lambda pair: pair[0])]


def _is_for(rule: dict[str, Any], tools: tuple[str, ...]) -> bool:
    if "commandPrefix" in rule or "commandRegex" in rule:
        return tools == _SHELL
    names = list(all_strings(rule.get("toolName", "*")))
    return "mcpName" not in rule and any(fnmatch.fnmatchcase(tool, name) for tool in tools for name in names)
