"""What a client says about a server outside the server's own entry."""

import fnmatch
import os
import re
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places, shown
from skimfold.clients.editing.values import all_strings, find, strings_at
from skimfold.clients.permissions.files import RulesFile, read_rules_file

_MAX_NAME_CHARS = 128  # the longest that a tool's whole name may be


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
            if any(_matches(rule, name, entry) for keys in self._guards.disabled_lists for rule in _rules(file, keys)):
                return file.path
            if file.is_managed and file.path.name == self._guards.allowing_file:
                listed = find(file.content, self._client.keys_of_servers(file.content))
                if isinstance(listed, dict) and not any(_is_named(name, key) for key in listed):
                    return file.path
            for keys in self._guards.allowed_lists:
                is_closed = self._guards.empty_list_allows_none and find(file.content, keys.split(".")) == []
                if is_closed or ((rules := _rules(file, keys)) and not _allows(rules, name, entry)):
                    return file.path
        return None

    def objection(self, name: str, entry: Any, project: Path | None) -> str | None:
        """Why a server must stay where the client sees it by name."""
        if path := self.switched_off_in(name, entry, project):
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
    return not project or not file.project or project.is_relative_to(file.project)


def _rules(file: RulesFile, dotted_keys: str) -> list[Any]:
    rules = find(file.content, dotted_keys.split("."))
    return rules if isinstance(rules, list) else []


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
