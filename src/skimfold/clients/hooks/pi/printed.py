"""What pi's own `grep` and `bash` printed, folded."""

import re
from pathlib import Path
from typing import Any

from skimfold.clients.hooks.commands import purpose_of
from skimfold.clients.hooks.folding import Printed, fold_printed
from skimfold.clients.hooks.pi.artifacts import save_artifact, with_link
from skimfold.core.regions import Note, Request
from skimfold.core.snapshot import Origin
from skimfold.operations.call import Call, Reply
from skimfold.operations.show import label_of, view_bytes

# pi reports a timeout as bare text, so its closing words are the one source that every ending has.
_STATUS = re.compile(r"\n\n(Command (?:exited with code (\d+)|(timed out) after .*|aborted|terminated .*))\Z")
_CUT = re.compile(
    r"\n\n\[Showing (?:lines|last) .*\. (?:Full output: (.*[/\\]pi-bash-[^/\\]*)|(Could not save .*))\]\Z"
)


def index_grep(call: Call, request: dict[str, Any], searched: Path, max_bytes: int) -> Reply:
    from skimfold.operations.grep.grep_view import view_printed_grep

    text, arguments = request["output"], request["input"]
    data, source = text.encode(errors="replace"), f"grep {arguments['pattern']}"
    base = searched if searched.is_dir() else searched.parent
    link = Note(f"for the exact result read {save_artifact(call.workspace, text)}, or grep with mode exact")

    def index(room: int) -> Reply:
        request = Request(min(room, len(data)), in_bytes=True)  # with room for all of it, it would come back whole
        found = view_printed_grep(call, source, data, base, request, max_per_file=arguments.get("maxPerFile"))
        return found or view_bytes(call, Origin("grep", source, "grep"), data, request)

    return with_link(index, link, max_bytes)


def fold_bash(call: Call, request: dict[str, Any]) -> Reply | None:
    command, text = request["input"]["command"], request["output"]
    if (purpose := purpose_of(command)) == "read":
        return None
    label, notes = "exit 0", list[str]()
    if request["failed"]:
        if not (status := _STATUS.search(text)):
            return None
        text = text[: status.start()]
        label, notes = (f"exit {status[2]}", []) if status[2] else (status[3] or "cancelled", [status[1]])
    if (cut := _CUT.search(text)) and cut[2]:
        return None
    saved = Path(cut[1]) if cut else None
    milliseconds = request.get("milliseconds")
    origin = Origin("output", command, label_of(label, milliseconds and milliseconds / 1000), tuple(notes))
    base = Path(request["cwd"]) if purpose == "search" and not request["failed"] else None
    link = Note(f"for folded lines read {saved or save_artifact(call.workspace, text)} with offset and limit")
    return fold_printed(call, Printed(origin, text, saved, request["failed"], base), [link])
