"""What makes Claude Code call skimfold: a mod, or for a version without mods, hooks in its settings."""

import contextlib
import json
import re
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path

from skimfold.adapters.claude_code.rewrite import PIPEFAIL
from skimfold.adapters.installing import Change, Installation, own_file, script
from skimfold.install.journal import Addition

FIRST_WITH_MODS = (2, 1, 287)
MOD_FOLDER = "skills/skimfold"  # the client loads a plugin that lies there, with no entry in its settings

_TIMEOUT_SECONDS = 30  # after which the client goes on as if there were no hook
_TAIL_BYTES = 1 << 20  # of a transcript; it holds several records


def changes(installation: Installation) -> list[Change]:
    folder, program, fold_commands = installation
    command = [*program, "hook", "claude-code", "--nudge", "subagents"]
    folding = ["--fold-with", _fold_command(program)] * fold_commands
    # Allow rules for the two parts that a rewrite adds. The command itself stays under the user's own rules.
    rules = [f"Bash({PIPEFAIL})", f"Bash({_fold_command(program)})"] * fold_commands
    settings = [Addition("item", ["permissions", "allow"], rule, f"permissions.allow: {rule}") for rule in rules]
    if not has_mods(folder):
        return [Change(folder / "settings.json", "json", [*_settings_hooks(command, folding), *settings])]
    mod = [own_file(folder / MOD_FOLDER / name, *content) for name, content in mod_files(command + folding).items()]
    return [Change(folder / "settings.json", "json", settings)] * bool(settings) + mod


def mod_files(command: list[str]) -> dict[str, tuple[str, str]]:
    """The text and a label for each. The manifest is last, so that a client never finds half a mod."""
    manifest = {"name": "skimfold", "description": "Trims tool results. From skimfold install."}
    return {
        "hooks/register.js": (script("claude_code/register.js", command), "the mod that trims tool results"),
        "hooks/hooks.json": ('{ "modules": ["./register.js"] }\n', "the mod's list of modules"),
        ".claude-plugin/plugin.json": (json.dumps(manifest, indent=2) + "\n", "the mod's manifest"),
    }


def limitation(folder: Path) -> str:
    version = ".".join(map(str, FIRST_WITH_MODS))
    return "" if has_mods(folder) else f"before version {version} there are no mods, and hooks only fold large output"


def has_mods(folder: Path) -> bool:
    """By the version that wrote the newest transcript. The desktop app and editors bring their own, not on PATH."""
    with contextlib.suppress(OSError):
        if newest := max(folder.glob("projects/*/*.jsonl"), key=lambda path: path.stat().st_mtime, default=None):
            return next(_versions(newest), FIRST_WITH_MODS) >= FIRST_WITH_MODS
    return True


def _versions(transcript: Path) -> Iterator[tuple[int, ...]]:
    """The latest first: a resumed conversation may have begun under an older one."""
    with transcript.open("rb") as file:
        file.seek(max(0, transcript.stat().st_size - _TAIL_BYTES))
        lines = file.read().splitlines()
    for line in reversed(lines):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            if version := re.match(r"(\d+)\.(\d+)\.(\d+)", json.loads(line)["version"]):
                yield tuple(map(int, version.groups()))


def _settings_hooks(command: list[str], folding: list[str]) -> Iterator[Addition]:
    groups = [("PreToolUse", "Read", command), ("PostToolUse", "Bash|PowerShell|Grep", command)]
    for event, matcher, words in groups + [("PreToolUse", "Bash", command + folding)] * bool(folding):
        # With `args` no shell is involved, so nothing needs quoting on any system.
        hook = {"type": "command", "command": words[0], "args": words[1:], "timeout": _TIMEOUT_SECONDS}
        yield Addition("item", ["hooks", event], {"matcher": matcher, "hooks": [hook]}, f"hooks.{event} for {matcher}")


def _fold_command(program: list[str]) -> str:
    words = [*program, "fold"]
    if sys.platform == "win32":  # the client's shell there is Git Bash
        words = [word.replace("\\", "/") for word in words]
    return shlex.join(words)
