"""Claude Code's events. Each branch imports what it needs only once there is something to do."""

import os

from skimfold.adapters.hook import FOLD_BYTES, is_large_whole_read

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skimfold.adapters.hook import Json
    from skimfold.permissions.user_hooks import UserHook

# Cursor, VS Code and Copilot CLI load Claude Code's hooks too. Their events have one of these keys, and its own none.
_FOREIGN_KEYS = {"cursor_version", "timestamp"}


def answer(event: "Json", fold_with: str) -> "Json | None":
    if not _FOREIGN_KEYS.isdisjoint(event):
        return None
    moment, arguments = event["hook_event_name"], event["tool_input"]
    # The mod marks its session. Hooks that an older install left then do only what the plugin cannot: the rewrite.
    has_mod = os.environ.get("SKIM_MOD_SESSION") == (event.get("session_id") or "unknown")
    reply = None
    match moment, event["tool_name"]:
        case "PreToolUse", "Read" if not has_mod and _wants_outline(event):
            from skimfold.adapters.claude_code.pre_tool import nudge

            reply = nudge(event)
        case "PreToolUse", "Bash" if fold_with and not arguments.get("run_in_background"):
            from skimfold.adapters.claude_code.rewrite import piped

            # A hook would see another command, and what `fold` stores would pass it by.
            if (command := piped(arguments["command"], fold_with)) and not _hooks_on("run", event):
                reply = {"updatedInput": arguments | {"command": command}}
        case "PostToolUse", "Bash" | "PowerShell" | "Grep" if not has_mod and _is_long(event["tool_response"]):
            from skimfold.adapters.claude_code.post_tool import fold_response

            # Settings hooks do not chain, so ours would undo what another one changes.
            others = _hooks_on("read" if event["tool_name"] == "Grep" else "run", event)
            if all(hook.is_before for hook in others) and (response := fold_response(event)):
                reply = {"updatedToolOutput": response}
    return reply and {"hookSpecificOutput": {"hookEventName": moment, **reply}}


def _hooks_on(kind: str, event: "Json") -> "list[UserHook]":
    from pathlib import Path

    from skimfold.adapters.others import hooks_on

    return hooks_on(kind, "claude-code", Path(event["cwd"]))


def _wants_outline(event: "Json") -> bool:
    arguments, in_subagent = event["tool_input"], bool(event.get("agent_id"))
    return is_large_whole_read(event["cwd"], arguments["file_path"], arguments, "SKIM", in_subagent=in_subagent)


def _is_long(response: "Json") -> bool:
    texts = [response.get(key) or "" for key in ("stdout", "stderr", "content")]
    text = "".join(texts) + "\n".join(response.get("filenames") or ())
    return bool(response.get("persistedOutputPath")) or len(text.encode(errors="replace")) > FOLD_BYTES
