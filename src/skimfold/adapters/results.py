"""A client's tool result, and its translation into events for `trim`."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.text import ESCAPE

NO_EXIT_CODE = -1  # a command that was stopped has failed, and the client gives no code for it

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update) File: (.+?)\s*$", re.MULTILINE)
_PREVIEW = re.compile(
    r"^Preview \(first [^)]*\):\n(.*?)\n?(?:\.\.\.)?\s*(?:</persisted-output>)?\Z", re.DOTALL | re.MULTILINE
)
_PREVIEWED_BYTES = 64 << 10


class ToolResult(NamedTuple):
    name: str
    arguments: Mapping[str, Any] = {}
    output: str = ""  # what the model would be shown
    failed: bool = False
    id: str = ""
    details: Mapping[str, Any] = {}  # the client's own record of the call, which a command cannot forge


class Translation(NamedTuple):
    """The events lack `conversation` and `cwd`. A trimmed text goes between `head` and `tail`, the client's notices."""

    events: list[dict[str, Any]]
    head: str = ""
    tail: str = ""

    def around(self, text: str) -> str:
        """The model's own tools can open a saved output, so the name of its file is never lost."""
        saved = self.events[-1].get("saved_output")
        link = f"\n~ the whole output is also in {saved}" if saved and saved not in text else ""
        return self.head + (text.removesuffix("\n") if link or self.tail else text) + link + self.tail


def event(result: ToolResult, tool: str, arguments: Mapping[str, Any], **fields: Any) -> dict[str, Any]:
    basics = {"tool": tool, "id": result.id, "output": result.output, "exit_code": 1 if result.failed else None}
    return basics | {"input": {name: value for name, value in arguments.items() if value is not None}} | fields


def untouched(result: ToolResult) -> Translation:
    """It is still sent, since it pushes older results out of the memory's reach."""
    return Translation([event(result, "other", {})])


def ran(
    result: ToolResult, output: str, code: int | None, saved: str | None, *, head: str = "", tail: str = ""
) -> Translation:
    """`saved` is the client's file of all the output, where it has cut `output`."""
    command = {"command": result.arguments.get("command")}
    return Translation([event(result, "shell", command, output=output, exit_code=code, saved_output=saved)], head, tail)


def edited(result: ToolResult, path: object, *changes: tuple[object, object]) -> Translation:
    """Each change is the old text, or None for a whole file, and the new."""
    return Translation(
        [event(result, "edit", {"path": path, "old_text": old, "new_text": new}) for old, new in changes or [("", "")]]
    )


def patched(result: ToolResult, patch: str) -> Translation:
    """A patch in OpenAI's format. Only its files are named, so that the read after a failure comes whole."""
    events = [edited(result, path).events[0] for path in _PATCHED_FILE.findall(patch)]
    return Translation(events) if events else untouched(result)


def searched(result: ToolResult, tool: str, path: object, notice: re.Pattern[str] | None = None) -> Translation:
    """A search or a listing. Its options stand in the pattern, since a call with other options is another request."""
    options = [f"{name}={value}" for name, value in sorted(result.arguments.items()) if name not in ("pattern", "path")]
    pattern = " ".join([str(result.arguments.get("pattern", "")), *options]).strip()
    output, tail = split_tail(result.output, notice) if notice else (result.output, "")
    return Translation([event(result, tool, {"pattern": pattern, "path": path}, output=output)], tail=tail)


def previews(output: str, saved: Path) -> bool:
    """False if the output has a preview of the saved copy's start, and that shows a word which is not there."""
    if not (preview := _PREVIEW.search(output)):
        return True
    with saved.open("rb") as file:
        start = file.read(_PREVIEWED_BYTES).decode(errors="replace")
    start += ESCAPE.sub("", start)
    return all(word.rstrip("\ufffd") in start for word in preview[1].split())


def split_tail(output: str, notice: re.Pattern[str]) -> tuple[str, str]:
    """The output without a closing notice, and that notice."""
    found = notice.search(output)
    return (output[: found.start()], found[0]) if found else (output, "")
