"""`skimfold hook`: a client's events on standard input, and the answers on standard output.

Where a client starts a process for each event, most need no answer, and the agent waits for each. So that is told with
`json` and `os` alone.
"""

import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skimfold.adapters.protocol import Json

CLIENT_NAMES = ("claude-code", "opencode", "copilot", "pi")

_MIN_CHARS = 400  # a call with less in its arguments and result has nothing to trim or to remember


def main(client: str, fold_with: str = "", nudge: str = "", stream: bool = False) -> int:
    """`fold_with` is the shell command that test and build commands are piped through, if they are."""
    if nudge and not os.environ.get("SKIM_NUDGE", "").strip():
        os.environ["SKIM_NUDGE"] = nudge
    try:
        if stream:
            _stream(client, fold_with)
            return 0
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "surrogateescape"))
        if answer := answer_event(client, event, fold_with):
            print(json.dumps(answer), flush=True)
    except Exception:  # the client then does what it would have done without us
        _note_fault()
    return 0


def answer_event(client: str, event: "Json", fold_with: str = "") -> "Json | None":
    """For a process that gets only this event."""
    if _is_idle(client, event):
        return None
    from skimfold.adapters.relay import Relay

    with Relay(client, fold_with, persist=True, warn=_debug) as relay:
        return relay.answer(event) or None


def _is_idle(client: str, event: "Json") -> bool:
    if "hook_event_name" in event or "hookEventName" in event:
        return True  # from a stale hook in Claude Code's settings, or from an editor that reads another's hooks
    if client != "copilot" or (result := event.get("toolResult") or {}).get("resultType") != "success":
        return False
    if event["toolName"].endswith(("edit", "create", "patch")):
        return False  # however small, it makes the next run of the tests a new request
    output = result.get("textResultForLlm") or ""
    return len(output) + len(str(event["toolArgs"])) < _MIN_CHARS and " too large " not in output


def _stream(client: str, fold_with: str) -> None:
    """Answers each line with one line, until the input ends."""
    from skimfold.adapters.relay import Relay

    with Relay(client, fold_with, persist=False, warn=_debug) as relay:
        for line in sys.stdin.buffer:
            try:
                answer = relay.answer(json.loads(line.decode(errors="replace")))
            except Exception:
                answer = {}
                _note_fault()
            print(json.dumps(answer), flush=True)


def _debug(message: str) -> None:
    if os.environ.get("SKIM_HOOK_DEBUG"):
        print(message, file=sys.stderr)


def _note_fault() -> None:
    import traceback

    _debug(traceback.format_exc())
