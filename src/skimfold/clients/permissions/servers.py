"""What a client says about a server outside the server's own entry."""

import re
from pathlib import Path

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places, shown
from skimfold.clients.editing.values import all_strings, find, strings_at
from skimfold.clients.permissions.files import RulesFile, read_rules_file

_MAX_NAME_CHARS = 128  # the longest that a tool's whole name may be


class ServerRules:
    def __init__(self, client: Client, files: list[RulesFile]) -> None:
        self._guards = guards = client.guards
        self._files = files
        self._switches = [read_rules_file(path, None) for path in Places().paths(filter(None, [guards.switch_file]))]
        self._tool_rules = [
            (file, list(all_strings([find(file.content, section.split(".")) for section in guards.tool_sections])))
            for file in files
        ]

    def switched_off_in(self, name: str, project: Path | None) -> Path | None:
        """The file that keeps a server from starting, if there is one."""
        for file in self._switches:
            if False in (find(file.content, (spelling, "enabled")) for spelling in (name, name.lower())):
                return file.path
        for file in (file for file in self._files if _applies(file, project)):
            disabled = [each for keys in self._guards.disabled_lists for each in _names(file, keys)]
            allowed = [each for keys in self._guards.allowed_lists for each in _names(file, keys)]
            if name in disabled or (allowed and name not in allowed):
                return file.path
        return None

    def objection(self, name: str, project: Path | None) -> str | None:
        """Why a server must stay where the client sees it by name."""
        if path := self.switched_off_in(name, project):
            return f"it is switched off in {shown(path)}"
        pattern = re.compile(self._guards.tool_pattern.replace("NAME", _spellings(name)))
        for file, rules in self._tool_rules:
            if _applies(file, project) and any(map(pattern.search, rules)):
                return f"{shown(file.path)} has permission rules or hooks for its tools"
        return None


def _spellings(name: str) -> str:
    """A pattern for a name, or its start and a wildcard. Clients put `_` for what a tool's name cannot hold."""
    chars = [char if char.isascii() and char.isalnum() else f"[_{re.escape(char)}]" for char in name[:_MAX_NAME_CHARS]]
    starts = [rf"{''.join(chars[:length])}\.?\*" for length in range(1, len(chars))]
    return f"(?:{'|'.join([''.join(chars), *starts])})"


def _applies(file: RulesFile, project: Path | None) -> bool:
    """A server of the user's runs in every project, so the rules of each one count."""
    return project is None or file.project in (None, project)


def _names(file: RulesFile, dotted_keys: str) -> list[str]:
    return strings_at(file.content, *dotted_keys.split("."))
