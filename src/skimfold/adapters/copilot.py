"""Copilot CLI's hooks and tools, in the terms of `trim`."""

import json
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from skimfold.adapters import protocol
from skimfold.adapters.protocol import Adapter, Json, ToolResult, Translation
from skimfold.permissions.config import Places

TRIMMED = ("view", "bash", "powershell", "grep", "rg", "glob")
EDITS = ("edit", "create", "apply_patch", "skimfold-skim_patch")

_EXIT = re.compile(r"\n?<(?:shellId: [^\n>]+ completed|exited) with exit code (-?\d+)>\Z")
_VIEW_NOTICE = re.compile(r"\n\n\[Output truncated\. .*\]\Z")
_TOO_LARGE = re.compile(r"(?:File|Output) too large to read at once \([^)]*\)\.(?: Saved to: (.*))?")
_SHORTENING = re.compile(rb'^\{"type":"session\.(?:compaction_start|compaction_complete|truncation)".*', re.MULTILINE)
_LOG_BYTES = 2 << 20  # a summary that failed is tried again every few calls
_DROPPED = "Old messages were dropped. Where a trimmed result refers to one, expand its handle or repeat the call."


class Copilot(Adapter):
    def translate(self, result: ToolResult) -> Translation:
        given, too_large = result.arguments.get, _TOO_LARGE.match(result.output)
        match result.name:
            case "view" if not too_large and not os.path.isdir(str(given("path"))):
                first, last = given("view_range") or (None, None)
                output, tail = protocol.split_tail(result.output, _VIEW_NOTICE)
                place = {
                    "path": given("path"),
                    "offset": first,
                    "limit": last - first + 1 if last and last > 0 else None,
                }
                return Translation([protocol.event(result, "read", place, output=output, numbering="")], tail=tail)
            case "bash" | "powershell" if ending := _EXIT.search(result.output):  # without it, the command still runs
                saved = too_large[1] if too_large and too_large[1] and _is_clients_copy(Path(too_large[1])) else None
                return protocol.ran(result, result.output[: ending.start()], int(ending[1]), saved, tail=ending[0])
            case "grep" | "rg" if not too_large and not result.output.startswith("["):  # so begins what it has grouped
                return protocol.searched(result, "search", None)
            case "glob" if not too_large:
                return protocol.searched(result, "list", None)
            case "edit":
                return protocol.edited(result, given("path"), (given("old_str"), given("new_str")))
            case "create":
                return protocol.edited(result, given("path"), (None, given("file_text")))
            case "apply_patch":
                return protocol.patched(result, str(given("input") or given("patch")))
        return protocol.untouched(result)

    def answer(self, event: Json, relay: Callable[[Json], Json]) -> Json:
        """Its events do not name their kind. Each that is not about a tool says that the history may have changed."""
        place = {"conversation": event["sessionId"], "cwd": event["cwd"]}
        if "toolName" not in event:
            return relay(place | {"kind": "forget"})
        given, result = event["toolArgs"], event.get("toolResult") or {}
        call = {
            "name": event["toolName"],
            "arguments": {"input": given} if isinstance(given, str) else given,  # a patch comes bare
            "output": result.get("textResultForLlm"),
            "failed": result.get("resultType") != "success",
        }
        log = _end_of_log(event["sessionId"])
        # Until a summary has succeeded, the client may drop any message, and no hook says so.
        if (steps := _SHORTENING.findall(log)) and not json.loads(steps[-1])["data"].get("success"):
            relay(place | {"kind": "forget"})
        trimmed = relay(place | {"kind": "result", **call})
        answer: Json = {"modifiedResult": result | {"textResultForLlm": trimmed["text"]}} if trimmed else {}
        if log.rfind(b'{"type":"session.truncation"') > log.rfind(_DROPPED.encode()):
            answer["additionalContext"] = _DROPPED
        return answer


def _end_of_log(session: str) -> bytes:
    """Whole lines of the client's record of a session. A subagent has none of its own."""
    try:
        with Places().paths(["COPILOT/session-state"])[0].joinpath(session, "events.jsonl").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            return file.read().rpartition(b"\n")[0]
    except OSError:
        return b""


def _is_clients_copy(path: Path) -> bool:
    """The name comes only as text, which a command could print too. It must not lead us to any other file."""
    is_temporary = path.is_file() and path.resolve().parent == Path(tempfile.gettempdir()).resolve()
    return is_temporary and "-copilot-tool-output-" in path.resolve().name
