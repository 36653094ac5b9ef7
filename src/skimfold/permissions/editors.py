"""The guards in the settings of VS Code and Zed."""

import re
from collections.abc import Iterator
from typing import Any

from skimfold.install.editing import find, strings_at, table_at
from skimfold.permissions.files import RulesFile
from skimfold.permissions.limits import COMMAND_RULES, SANDBOX, Limits, within

_VSCODE_SANDBOX = re.compile(r"chat\.(?:agent|tools\.terminal)\.sandbox(?:\.enabled\w*)?")
_VSCODE_COMMANDS = re.compile(r"chat\.(?:agent|tools)\.terminal\.autoApprove")
_VSCODE_AGENT = re.compile(r"(?:github\.copilot\.)?chat\..*(?:permission|sandbox|denyList)", re.IGNORECASE)
_VSCODE_MODES = ("chat.permissions.default", "github.copilot.chat.claudeAgent.allowDangerouslySkipPermissions")
_ZED_PRIVATE = ("**/.env*", "**/*.pem", "**/*.key", "**/*.cert", "**/*.crt", "**/secrets.yml")
_ZED_TOOL_KEYS = ("default", "always_allow", "always_deny", "always_confirm")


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
        rules = find(permissions, ("tools", tool, key))
        return [
            f"(?{'' if find(rule, ['case_sensitive']) else 'i'}:{find(rule, ['pattern']) or rule})"
            for rule in (rules if isinstance(rules, list) else ())
        ]

    default = find(permissions, ("tools", tool, "default")) or permissions.get("default")
    rest = [] if default in (None, "allow", "confirm") else [".", *(f"!{each}" for each in listed("always_allow"))]
    return rest + listed("always_confirm") + listed("always_deny")
