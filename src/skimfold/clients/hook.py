"""`skimfold hook`: one event on standard input, and perhaps an answer on standard output.

Most events need no answer, and the agent waits for each. So this module tells that with `json` and `os` alone.
"""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

FOLD_BYTES = 8 << 10
NUDGE_BYTES = 20 << 10
_OFF = ("0", "false", "no", "off")


def main(client: str, fold_with: str = "") -> int:
    """`fold_with` is the shell command that test and build commands are piped through, if they are."""
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
        if answer := answer_event(client, event, fold_with):
            print(json.dumps(answer), flush=True)
    except Exception:  # the client then does what it would have done without us
        if os.environ.get("SKIM_HOOK_DEBUG"):
            sys.excepthook(*sys.exc_info())
    return 0


def answer_event(client: str, event: "Json", fold_with: str = "") -> "Json | None":
    return _for_pi(event) if client == "pi" else _for_claude_code(event, fold_with)


def _for_claude_code(event: "Json", fold_with: str) -> "Json | None":
    moment, arguments = event["hook_event_name"], event["tool_input"]
    answer = None
    match moment, event["tool_name"]:
        case "PreToolUse", "Read" if _is_large_whole_read(event["cwd"], arguments["file_path"], arguments, "SKIM"):
            from skimfold.clients.hooks.claude_code.pre_tool import nudge

            answer = nudge(event)
        case "PreToolUse", "Bash" if fold_with and not arguments.get("run_in_background"):
            from skimfold.clients.hooks.claude_code.rewrite import piped

            if command := piped(arguments["command"], fold_with):
                answer = {"updatedInput": arguments | {"command": command}}
        case "PostToolUse", "Bash" | "Grep" if _is_long(event["tool_response"]):
            from skimfold.clients.hooks.claude_code.post_tool import fold_response

            if response := fold_response(event):
                answer = {"updatedToolOutput": response}
    return answer and {"hookSpecificOutput": {"hookEventName": moment, **answer}}


def _for_pi(request: "Json") -> "Json | None":
    arguments = request["input"]
    is_plain_read = request["tool"] == "read" and not arguments.get("action")
    if is_plain_read and not _is_large_whole_read(request["cwd"], arguments["path"], arguments, "PI_SKIM", "SKIM"):
        return None
    from skimfold.clients.hooks.pi.requests import answer

    return answer(request)


def _is_large_whole_read(folder: str, path: str, arguments: "Json", *prefixes: str) -> bool:
    """`prefixes` name the variables that apply; the first that is set counts."""

    def variable(name: str) -> str:
        return next(filter(None, (os.environ.get(f"{prefix}_{name}", "").strip() for prefix in prefixes)), "")

    if arguments.get("offset") is not None or arguments.get("limit") is not None or variable("NUDGE").lower() in _OFF:
        return False
    chosen, path = variable("NUDGE_BYTES"), os.path.join(folder, os.path.expanduser(path))
    return os.path.isfile(path) and os.path.getsize(path) > (int(chosen) if chosen.isdecimal() else NUDGE_BYTES)


def _is_long(response: "Json") -> bool:
    texts = [response.get(key) or "" for key in ("stdout", "stderr", "content")]
    text = "".join(texts) + "\n".join(response.get("filenames") or ())
    return bool(response.get("persistedOutputPath")) or len(text.encode(errors="replace")) > FOLD_BYTES
