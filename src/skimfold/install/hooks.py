"""What `install` adds so that a client calls skimfold around its own tools."""

import json
import shlex
import sys
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

from skimfold.adapters import claude_code, copilot
from skimfold.install.entry import moved_home, program
from skimfold.install.journal import Addition
from skimfold.permissions.clients import CLIENTS, Client
from skimfold.permissions.config import Format, Places
from skimfold.store.home import Home

_COPILOT_TIMEOUT_SECONDS = 10  # after which the client goes on as if there were no hook
# No event announces a rewind, but a prompt always follows one.
_COPILOT_FORGETS = ("sessionStart", "userPromptSubmitted", "preCompact")


class Change(NamedTuple):
    """What `install` adds to one file."""

    path: Path
    format: Format
    additions: list[Addition]


def changes_for(client: Client, home: Home, fold_commands: bool) -> list[Change]:
    client = CLIENTS.get(client.runtime, client)
    if not client.hooks:
        return []
    # A client passes its server entry's variables to the server alone, so hooks get the state folder as an option.
    skimfold = [*program(), "--home", skim_home] if (skim_home := moved_home(home)) else program()
    folder, command = Places().paths([client.hooks.folder])[0], [*skimfold, "hook", client.name]
    match client.name:
        case "claude-code":
            return _claude_code(folder, command, _shell_line([*skimfold, "fold"]) if fold_commands else "")
        case "pi":
            label = "the extension that trims tool results, compacts long conversations, and takes over read and grep"
            return [_own_file(folder / "extensions/skimfold.ts", script("pi.ts", command), label)]
        case "opencode":
            label = "the plugin that trims tool results"
            return [_own_file(folder / "plugins/skimfold.js", script("opencode.js", command), label)]
    return [_own_file(folder / "hooks/skimfold.json", _copilot_hooks(command), "the hooks that trim tool results")]


def script(name: str, command: Sequence[str]) -> str:
    """One of the scripts of `adapters` as a single file, which runs `command`."""
    folder = resources.files("skimfold.adapters")
    lines = folder.joinpath(*name.split("/")).read_text(encoding="utf-8").splitlines(keepends=True)
    for index, line in enumerate(lines):
        if line.startswith("const COMMAND = "):
            lines[index] = f"const COMMAND = {json.dumps(list(command))};\n"
        elif line.endswith('from "./stream.js";\n'):
            # OpenCode takes every export of a plugin's file for a plugin.
            lines[index] = folder.joinpath("stream.js").read_text(encoding="utf-8").replace("\nexport ", "\n")
    return "".join(lines)


def _own_file(path: Path, text: str, label: str) -> Change:
    return Change(path, "text", [Addition("file", [], text, label)])


def _claude_code(folder: Path, command: list[str], fold_with: str) -> list[Change]:
    changes, command = [], [*command, "--nudge", "subagents"]
    if fold_with:
        command += ["--fold-with", fold_with]
        # Allow rules for the two parts that a rewrite adds. The command itself stays under the user's own rules.
        rules = [f"Bash({claude_code.PIPEFAIL})", f"Bash({fold_with})"]
        allowed = [Addition("item", ["permissions", "allow"], rule, f"permissions.allow: {rule}") for rule in rules]
        changes.append(Change(folder / "settings.json", "json", allowed))
    mod = folder / "skills/skimfold"  # the client loads a plugin that lies there, with no entry in its settings
    manifest = {"name": "skimfold", "description": "Trims tool results. From skimfold install."}
    return [
        *changes,
        _own_file(
            mod / "hooks/register.js",
            script("plugin/hooks/register.js", command),
            "the mod that trims tool results, compacts and defers rarely used tools",
        ),
        _own_file(mod / "hooks/hooks.json", script("plugin/hooks/hooks.json", command), "the mod's list of modules"),
        # The manifest is last, so that a client never finds half a mod.
        _own_file(mod / ".claude-plugin/plugin.json", json.dumps(manifest, indent=2) + "\n", "the mod's manifest"),
    ]


def _shell_line(words: list[str]) -> str:
    if sys.platform == "win32":  # Claude Code's shell there is Git Bash
        words = [word.replace("\\", "/") for word in words]
    return shlex.join(words)


def _copilot_hooks(command: list[str]) -> str:
    """An extension would save a process for each call, but needs experimental mode."""
    hook = {"type": "command", "exec": command[0], "args": command[1:], "timeoutSec": _COPILOT_TIMEOUT_SECONDS}
    hooks = {name: [hook] for name in _COPILOT_FORGETS} | {
        "postToolUse": [hook | {"matcher": "|".join(copilot.TRIMMED + copilot.EDITS)}],
        "postToolUseFailure": [hook | {"matcher": "|".join(copilot.EDITS)}],
    }
    return json.dumps({"version": 1, "hooks": hooks}, indent=2) + "\n"
