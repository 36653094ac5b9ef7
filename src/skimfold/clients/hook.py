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


def adapter_package(client: str) -> str:
    """It holds `adapter.answer`, which imports no more than this module does, and `registration.additions`."""
    return f"skimfold.clients.hooks.{client.replace('-', '_')}"


def answer_event(client: str, event: "Json", fold_with: str = "") -> "Json | None":
    adapter = __import__(f"{adapter_package(client)}.adapter", fromlist=["answer"])
    return adapter.answer(event, fold_with)  # type: ignore[no-any-return]


def is_large_whole_read(folder: str, path: str, arguments: "Json", *prefixes: str) -> bool:
    """`prefixes` name the variables that apply; the first that is set counts."""

    def variable(name: str) -> str:
        return next(filter(None, (os.environ.get(f"{prefix}_{name}", "").strip() for prefix in prefixes)), "")

    if arguments.get("offset") is not None or arguments.get("limit") is not None or variable("NUDGE").lower() in _OFF:
        return False
    chosen, path = variable("NUDGE_BYTES"), os.path.join(folder, os.path.expanduser(path))
    return os.path.isfile(path) and os.path.getsize(path) > (int(chosen) if chosen.isdecimal() else NUDGE_BYTES)
