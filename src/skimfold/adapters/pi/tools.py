"""pi's tools, in the terms of `trim`."""

import re

from skimfold.adapters import results
from skimfold.adapters.results import NO_EXIT_CODE, ToolResult, Translation

# pi reports a timeout as bare text, so its closing words are the one source that every ending has.
STATUS = re.compile(r"\n\n(Command (?:exited with code (\d+)|(timed out) after .*|aborted|terminated .*))\Z")
CUT = re.compile(
    r"\n\n\[Showing (?:lines|last) .*\. "
    r"(?:Full output: (.*[/\\]pi-(?:bash|powershell)-[^/\\]*)|(Could not save .*))\]\Z"
)
_READ_NOTICE = re.compile(r"\n\n\[(?:Showing lines \d|\d+ more lines in file).* to continue\.\]\Z")
_LIMIT_NOTICE = re.compile(r"\n\n\[.*(?:limit reached|truncated).*\]\Z")


def translate(result: ToolResult) -> Translation:
    """What the extension's own actions give has had its budget, and `exact` asks for pi's result."""
    given = result.arguments.get
    match result.name:
        case "read" if not given("action"):
            output, tail = results.split_tail(result.output, _READ_NOTICE)
            place = {"path": _path(result), "offset": given("offset"), "limit": given("limit")}
            return Translation([results.event(result, "read", place, output=output, numbering="")], tail=tail)
        case "bash" | "powershell":
            return _shell(result)
        case "grep" if given("mode") != "exact":
            return results.searched(result, "search", _path(result), _LIMIT_NOTICE)
        case "find" | "ls":
            return results.searched(result, "list", _path(result), _LIMIT_NOTICE)
        case "edit":
            edits = given("edits") if isinstance(given("edits"), list) else [result.arguments]
            changes = [(edit.get("oldText"), edit.get("newText")) for edit in edits or () if isinstance(edit, dict)]
            return results.edited(result, _path(result), *changes)
        case "write":
            return results.edited(result, _path(result), (None, given("content")))
    return results.untouched(result)


def _path(result: ToolResult) -> str:
    return str(result.arguments.get("path") or "").removeprefix("@")  # pi ignores the @ of a mention


def _shell(result: ToolResult) -> Translation:
    output, tail, code = result.output, "", 0
    if result.failed:
        if not (status := STATUS.search(output)):  # it was blocked, or did not start
            return results.untouched(result)
        output, tail, code = output[: status.start()], status[0], int(status[2] or NO_EXIT_CODE)
    saved = None
    if cut := CUT.search(output):
        # Where another extension has changed the text, say to hide a secret, pi's saved copy must not undo that.
        saved = None if result.details.get("changed") else cut[1]
        if not saved:
            output, tail = output[: cut.start()], cut[0] + tail
    return results.ran(result, output, code, saved, tail=tail)
