"""What Claude Code's settings must hold for the hooks to run."""

import shlex
import sys
from typing import Any

from skimfold.clients.hooks.claude_code.rewrite import PIPEFAIL
from skimfold.clients.journal.records import Addition

_TIMEOUT_SECONDS = 30  # after which the client goes on as if there were no hook


def claude_hooks(program: list[str], *, skim_home: str | None, fold_commands: bool) -> dict[str, Any]:
    """The value of "hooks" in the settings. `program` is the command that starts skimfold."""
    command, *arguments = [*with_home(program, skim_home), "hook", "claude-code"]

    def group(matcher: str, *options: str) -> dict[str, Any]:
        # With `args` no shell is involved, so nothing needs quoting on any system.
        hook = {"type": "command", "command": command, "args": [*arguments, *options], "timeout": _TIMEOUT_SECONDS}
        return {"matcher": matcher, "hooks": [hook]}

    before = [group("Read")]
    if fold_commands:
        before.append(group("Bash", "--fold-with", _fold_command(program, skim_home)))
    return {"PreToolUse": before, "PostToolUse": [group("Bash|Grep")]}


def additions(program: list[str], skim_home: str | None, fold_commands: bool) -> list[Addition]:
    hooks = claude_hooks(program, skim_home=skim_home, fold_commands=fold_commands)
    # Allow rules for the two parts that a rewrite adds. The command itself stays under the user's own rules.
    rules = [f"Bash({PIPEFAIL})", f"Bash({_fold_command(program, skim_home)})"] * fold_commands
    return [
        Addition("item", ["hooks", event], group, f"hooks.{event} for {group['matcher']}")
        for event, groups in hooks.items()
        for group in groups
    ] + [Addition("item", ["permissions", "allow"], rule, f"permissions.allow: {rule}") for rule in rules]


def with_home(program: list[str], skim_home: str | None) -> list[str]:
    """A client passes its server entry's variables to the server alone, so hooks get the state folder as an option."""
    return [*program, "--home", skim_home] if skim_home else list(program)


def _fold_command(program: list[str], skim_home: str | None) -> str:
    words = [*with_home(program, skim_home), "fold"]
    if sys.platform == "win32":  # the client's shell there is Git Bash
        words = [word.replace("\\", "/") for word in words]
    return shlex.join(words)
