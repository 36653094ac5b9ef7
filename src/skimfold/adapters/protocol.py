"""What every client's adapter implements, and the pieces from which it builds events for `trim`."""

import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

Json = dict[str, Any]

NO_EXIT_CODE = -1  # a command that was stopped has failed, and the client gives no code for it

_PATCHED_FILE = re.compile(r"^\*\*\* (?:Add|Update) File: (.+?)\s*$", re.MULTILINE)


class ToolResult(NamedTuple):
    name: str
    arguments: Mapping[str, Any] = {}
    output: str = ""  # what the model would be shown
    failed: bool = False
    id: str = ""
    details: Mapping[str, Any] = {}  # the client's own record of the call, which a command cannot forge


class Translation(NamedTuple):
    """The events lack `conversation` and `cwd`. A trimmed text goes between `head` and `tail`, the client's notices."""

    events: list[Json]
    head: str = ""
    tail: str = ""

    def around(self, text: str) -> str:
        """The model's own tools can open a saved output, so the name of its file is never lost."""
        saved = self.events[-1].get("saved_output")
        link = f"\n~ the whole output is also in {saved}" if saved and saved not in text else ""
        return self.head + (text.removesuffix("\n") if link or self.tail else text) + link + self.tail


class Adapter(Protocol):
    def translate(self, result: ToolResult) -> Translation:
        """Its events and the text around them lose no character of the result."""

    def answer(self, event: Json, relay: Callable[[Json], Json]) -> Json:
        """To an event that only this client sends. `relay` answers the requests that all clients share."""
        return {}

    def covers(self, folder: Path, paths: Sequence[Path]) -> bool:
        """Whether the client's rules, as they stand now, guard any of the files."""
        return False


def event(result: ToolResult, tool: str, arguments: Mapping[str, Any], **fields: Any) -> Json:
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


def split_tail(output: str, notice: re.Pattern[str]) -> tuple[str, str]:
    """The output without a closing notice, and that notice."""
    found = notice.search(output)
    return (output[: found.start()], found[0]) if found else (output, "")
