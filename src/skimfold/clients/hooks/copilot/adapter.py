"""Copilot CLI's events. They do not name their kind, so it is told from their fields."""

import contextlib
import json
from typing import Any

from skimfold.clients.hook import answer_event


def answer(event: dict[str, Any], _fold_with: str) -> dict[str, Any] | None:
    if "hook_event_name" in event or "hookEventName" in event:  # VS Code reads the same folder, and replaces nothing
        return None
    request = {"kind": "forget", "conversation": event["sessionId"], "cwd": event["cwd"]}
    result = event.get("toolResult") or {}
    if "toolName" in event:
        request |= {
            "kind": "result",
            "name": event["toolName"],
            "arguments": _arguments(event["toolArgs"]),
            "output": result.get("textResultForLlm") or "",
            "failed": result.get("resultType") != "success",
        }
    trimmed = answer_event("copilot", request)
    return {"modifiedResult": result | {"textResultForLlm": trimmed["text"]}} if trimmed else None


def _arguments(given: Any) -> Any:
    """Older versions send them as JSON text, and a patch comes bare."""
    if isinstance(given, str):
        with contextlib.suppress(ValueError):
            given = json.loads(given)
    return given if isinstance(given, dict) else {"input": given}
