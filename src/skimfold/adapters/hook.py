"""`skimfold hook`: a client's events on standard input, and the answers on standard output.

Most events of a settings hook need no answer, and the agent waits for each. So that is told with `json` and `os` alone.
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


def _stream(client: str, fold_with: str) -> None:
    """Answers each line with one line, until the input ends."""
    from skimfold.adapters.trimming import Relay

    with Relay(client, persist=False) as relay:
        for line in sys.stdin.buffer:
            try:
                event = json.loads(line.decode(errors="replace"))
                answer = relay.answer(event) if "kind" in event else answer_event(client, event, fold_with)
            except Exception:
                answer = None
                _note_fault()
            print(json.dumps(answer or {}), flush=True)


def debug(message: str) -> None:
    if os.environ.get("SKIM_HOOK_DEBUG"):
        print(message, file=sys.stderr)


def _note_fault() -> None:
    import traceback

    debug(traceback.format_exc())


def adapter_package(client: str) -> str:
    """`skimfold.adapters` says what it holds."""
    return f"skimfold.adapters.{client.replace('-', '_')}"


def answer_event(client: str, event: "Json", fold_with: str = "") -> "Json | None":
    if "kind" in event:  # a request for trimming, which is the same for every client
        from skimfold.adapters.trimming import Relay

        with Relay(client, persist=True) as relay:
            return relay.answer(event)
    adapter = __import__(f"{adapter_package(client)}.adapter", fromlist=["answer"])
    return adapter.answer(event, fold_with)  # type: ignore[no-any-return]


def is_large_whole_read(folder: str, path: str, arguments: "Json", *prefixes: str, in_subagent: bool = False) -> bool:
    """`prefixes` name the variables that apply; the first that is set counts."""

    def variable(name: str) -> str:
        return next(filter(None, (os.environ.get(f"{prefix}_{name}", "").strip() for prefix in prefixes)), "")

    wanted = variable("NUDGE").lower()
    if wanted in _OFF or (wanted == "subagents" and not in_subagent):
        return False
    if arguments.get("offset") is not None or arguments.get("limit") is not None:
        return False
    chosen, path = variable("NUDGE_BYTES"), os.path.join(folder, os.path.expanduser(path))
    return os.path.isfile(path) and os.path.getsize(path) > (int(chosen) if chosen.isdecimal() else NUDGE_BYTES)
