"""Claude Code's shells and Grep, after they have succeeded, in a version without mods."""

from pathlib import Path
from typing import Any

from skimfold.adapters.claude_code.events import CLIENT, project_of
from skimfold.adapters.folding import Printed, fold_printed
from skimfold.adapters.others import hooks_on
from skimfold.adapters.session import open_workspace, recorded
from skimfold.core.regions import Origin
from skimfold.tools.open import EXPAND_HINT, label_of
from skimfold.trim.commands import parse_command

_MAX_KEPT_STDERR_CHARS = 1000  # the client puts its own short notices there


def fold_response(event: dict[str, Any]) -> dict[str, Any] | None:
    """What takes the place of the tool's response, or None to keep it."""
    return _fold_grep(event) if event["tool_name"] == "Grep" else _fold_bash(event)


def _fold_bash(event: dict[str, Any]) -> dict[str, Any] | None:
    response, command = event["tool_response"], event["tool_input"]["command"]
    if any(response.get(key) for key in ("interrupted", "isImage", "backgroundTaskId")):
        return None
    if (parsed := parse_command(command)).is_read:
        return None
    text, errors = response.get("stdout") or "", response.get("stderr") or ""
    saved = Path(response["persistedOutputPath"]) if response.get("persistedOutputPath") else None
    if len(errors) > _MAX_KEPT_STDERR_CHARS and not saved:
        text, errors = "\n".join(filter(None, [text.removesuffix("\n"), errors])), ""
    # The client counts exit 1 from grep or test as success, and then explains it instead of giving the code.
    failed = None if response.get("returnCodeInterpretation") else False
    milliseconds = event.get("duration_ms")
    label = label_of("output" if failed is None else "exit 0", milliseconds and milliseconds / 1000)
    lost_bytes = (response.get("persistedOutputSize") or 0) - saved.stat().st_size if saved else 0
    notes = (f"the client did not save the last {lost_bytes} bytes",) if lost_bytes > 0 else ()
    base = Path(event["cwd"]) if "search" in parsed.roles and not notes else None
    if not (view := _view(event, Printed(Origin("output", command, label, notes), text, saved, failed, base))):
        return None
    # With the keys of its saved copy, the client would show only a preview of the view.
    kept = {key: value for key, value in response.items() if not key.startswith("persisted")}
    return kept | {"stdout": view, "stderr": errors}


def _fold_grep(event: dict[str, Any]) -> dict[str, Any] | None:
    response: dict[str, Any] = event["tool_response"]
    text = response.get("content") or "\n".join(response["filenames"])
    origin = Origin("grep", f"grep {event['tool_input']['pattern']}", "grep")
    if not (view := _view(event, Printed(origin, text, search_base=Path(event["cwd"])))):
        return None
    # A list of names has no place for other text. The client still adds its own notice of a page limit.
    mode = "count" if response.get("mode") == "count" else "content"
    return response | {"mode": mode, "content": view, "filenames": []}


def _view(event: dict[str, Any], printed: Printed) -> str | None:
    project, rules = project_of(event), None
    if printed.search_base:
        from skimfold.permissions.claude import ReadRules

        if hooks_on("read", CLIENT, project):  # an index of matches opens their files
            return None
        rules = ReadRules(project, printed.search_base)
    with open_workspace(CLIENT, event["session_id"], project) as workspace:
        tool = f"hook {event['tool_name']}"
        return recorded(
            workspace, tool, lambda call: fold_printed(call, printed, [EXPAND_HINT], rules), printed.origin.source
        )
