"""What pi's own `grep` and `bash` printed, folded."""

from pathlib import Path
from typing import Any

from skimfold.adapters.folding import Printed, fold_printed
from skimfold.adapters.pi.artifacts import save_artifact, with_link
from skimfold.adapters.pi.tools import CUT, STATUS
from skimfold.core.regions import Note, Origin, Request
from skimfold.tools.call import Call, Reply
from skimfold.tools.open import label_of, view_bytes
from skimfold.trim.commands import parse_command


def index_grep(call: Call, request: dict[str, Any], searched: Path, max_bytes: int) -> Reply:
    from skimfold.tools.grep_view import view_printed_grep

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
    """Only the extension of 0.1.0 asks for this. Later ones have `trim` do it."""
    command, text = request["input"]["command"], request["output"]
    if (parsed := parse_command(command)).is_read:
        return None
    label, notes = "exit 0", list[str]()
    if request["failed"]:
        if not (status := STATUS.search(text)):
            return None
        text = text[: status.start()]
        label, notes = (f"exit {status[2]}", []) if status[2] else (status[3] or "cancelled", [status[1]])
    if (cut := CUT.search(text)) and cut[2]:
        return None
    saved = Path(cut[1]) if cut else None
    milliseconds = request.get("milliseconds")
    origin = Origin("output", command, label_of(label, milliseconds and milliseconds / 1000), tuple(notes))
    base = Path(request["cwd"]) if "search" in parsed.roles and not request["failed"] else None
    link = Note(f"for folded lines read {saved or save_artifact(call.workspace, text)} with offset and limit")
    return fold_printed(call, Printed(origin, text, saved, request["failed"], base), [link])
