"""Copilot CLI's events. They do not name their kind, so it is told from their fields."""

import json

from skimfold.adapters.hook import answer_event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skimfold.adapters.hook import Json

# A call with less than this in its arguments and result has nothing to trim or to remember. The agent waits for each
# hook, so the engine is not even imported.
_MIN_CHARS = 400


def answer(event: "Json", _fold_with: str) -> "Json | None":
    if "hook_event_name" in event or "hookEventName" in event:  # VS Code reads the same folder, and replaces nothing
        return None
    request = {"kind": "forget", "conversation": event["sessionId"], "cwd": event["cwd"]}
    result = event.get("toolResult") or {}
    if "toolName" in event:
        output, failed = result.get("textResultForLlm") or "", result.get("resultType") != "success"
        if not failed and len(output) + len(str(event["toolArgs"])) < _MIN_CHARS and " too large " not in output:
            return None
        request |= {
            "kind": "result",
            "name": event["toolName"],
            "arguments": _arguments(event["toolArgs"]),
            "output": output,
            "failed": failed,
        }
    trimmed = answer_event("copilot", request)
    return {"modifiedResult": result | {"textResultForLlm": trimmed["text"]}} if trimmed else None


def _arguments(given: "Json | str") -> "Json":
    """Older versions send them as JSON text, and a patch comes bare."""
    if not isinstance(given, str):
        return given
    return json.loads(given) if given.startswith("{") else {"input": given}
