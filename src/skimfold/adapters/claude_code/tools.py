"""Claude Code's tools, in the terms of `trim`."""

import re
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from skimfold.adapters import results
from skimfold.adapters.results import ToolResult, Translation

_EXIT = re.compile(r"Exit code (-?\d+)\n")
_PREVIEW = re.compile(r"<persisted-output>\n[^\n]* saved to: ([^\n]*)\n.*</persisted-output>", re.DOTALL)
_CUT = re.compile(r"^\.\.\. \[\d+ characters truncated\] \.\.\.$", re.MULTILINE)
_CUT_NOTE = "\n~ Claude Code cut this output, and may have dropped its end; pipe the command through tail to see that"
_LIMIT_NOTICE = re.compile(r"\n+(?:\[Showing results .*\]|\(Results are truncated.*\)|Found \d+ total .*)\Z")


def translate(result: ToolResult) -> Translation:
    given = result.arguments.get
    match result.name:
        case "Read" if not _PREVIEW.match(result.output):
            place = {"path": given("file_path"), "offset": given("offset"), "limit": given("limit")}
            return Translation([results.event(result, "read", place)])
        case "Bash" | "PowerShell":
            return _shell(result)
        case "Grep" | "Glob":
            return _search(result)
        case "Edit" | "MultiEdit":
            edits = given("edits") or [result.arguments]
            changes = [(edit.get("old_string"), edit.get("new_string")) for edit in edits if isinstance(edit, dict)]
            return results.edited(result, given("file_path"), *changes)
        case "Write":
            return results.edited(result, given("file_path"), (None, given("content")))
    return results.untouched(result)


def covered(folder: Path, paths: Sequence[Path]) -> bool:
    """Whether the user's Read rules, as they stand now, guard any of the files."""
    from skimfold.adapters.claude_code.events import project_of
    from skimfold.permissions.claude import ReadRules

    rules = ReadRules(project_of({"cwd": str(folder)}), folder)
    return bool(rules) and rules.cover(*paths)


def _shell(result: ToolResult) -> Translation:
    output, details = result.output, result.details
    head, tail, code, saved = "", "", None, None
    if result.failed:
        if not (status := _EXIT.match(output)):  # it was refused
            return results.untouched(result)
        head, output, code = status[0], output[status.end() :], int(status[1])
        tail = _CUT_NOTE if _CUT.search(output) else ""
    elif any(details.get(key) for key in ("interrupted", "isImage", "backgroundTaskId")):
        return results.untouched(result)
    else:
        # The client counts exit 1 from grep or diff as success, and then explains it instead of giving the code.
        code = None if details.get("returnCodeInterpretation") else 0
        printed = (details.get("stdout") or "").lstrip("\n").rstrip()
        if preview := _PREVIEW.match(output):
            if preview[1] != details.get("persistedOutputPath"):
                return results.untouched(result)
            printed, saved = preview[0], preview[1]
        if printed and output.startswith(printed):  # the rest is the client's notices
            output, tail = printed, output[len(printed) :]
        tail += _lost_note(saved, details.get("persistedOutputSize") or 0) if saved else ""
    return results.ran(result, output, code, saved, head=head, tail=tail)


def _lost_note(saved: str, size: int) -> str:
    lost_bytes = size - Path(saved).stat().st_size if Path(saved).is_file() else 0
    return f"\n~ Claude Code did not save the last {lost_bytes} bytes" if lost_bytes > 0 else ""


def _search(result: ToolResult) -> Translation:
    tool = "search" if result.name == "Grep" else "list"
    translation = results.searched(result, tool, result.arguments.get("path"), _LIMIT_NOTICE)
    if preview := _PREVIEW.match(result.output):
        # The record does not name the file, but the client calls it after the call's id, which no file's text knows.
        if PureWindowsPath(preview[1]).parts[-2:] != ("tool-results", f"{result.id}.txt"):
            return results.untouched(result)
        translation.events[0]["saved_output"] = preview[1]
    return translation
