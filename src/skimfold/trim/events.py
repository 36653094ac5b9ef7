"""One finished tool call, as a client's adapter describes it."""

import ntpath
import posixpath
import re
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from skimfold.core.errors import UsageError
from skimfold.trim.memory import key_of

TOOLS = ("read", "shell", "search", "list", "edit", "other")

_WINDOWS_ROOT = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_TYPE_NAMES: dict[type, str] = {
    str: "a string",
    int: "a whole number",
    bool: "true or false",
    Mapping: "an object",
    list: "a list",
}


class Event(NamedTuple):
    tool: str
    input: Mapping[str, Any]
    output: str
    exit_code: int | None = None
    cwd: str = ""
    id: str = ""
    numbering: str = "\t"  # what follows the number of a read's line; empty if lines have none
    saved_output: str = ""  # the client's file of all the output, where `output` was cut
    private: bool = False
    may_compact: bool = False  # earlier results may be gone before the model sees this one

    @classmethod
    def parse(cls, message: Mapping[str, Any]) -> Self:
        """Raises `UsageError`. Unknown fields are ignored, so that a newer adapter can talk to this engine."""
        if (tool := message.get("tool")) not in TOOLS:
            raise UsageError(f"tool must be one of: {', '.join(TOOLS)}.")
        types: dict[str, type] = {"input": Mapping, "exit_code": int, "private": bool, "may_compact": bool}
        given = {name: field(message, name, types.get(name, str)) for name in cls._fields}
        event = cls(tool, {}, "")._replace(**{name: value for name, value in given.items() if value is not None})
        for name in ("path", "command", "pattern", "old_text", "new_text"):
            field(event.input, name, str)
        return event

    def argument(self, name: str) -> str:
        return self.input.get(name) or ""

    @property
    def failed(self) -> bool:
        return bool(self.exit_code)

    @property
    def path(self) -> str:
        return resolve(self.cwd, self.argument("path"))

    @property
    def first_line(self) -> int:
        offset = str(self.input.get("offset"))
        return max(1, int(found[0])) if (found := re.match(r"[0-9]{1,9}", offset)) else 1

    @property
    def newline(self) -> str:
        """A carriage return on every line is the line ending. On only some, it may be what the agent looks for."""
        return "\r\n" if self.output.count("\r\n") == self.output.count("\n") > 0 else "\n"

    @property
    def request(self) -> int:
        """Equal for two calls that ask the same."""
        place = (path_key(self.path), self.first_line, str(self.input.get("limit")))
        return key_of(repr((self.tool, *place, self.argument("command").strip(), self.argument("pattern"))))


def field(message: Mapping[str, Any], name: str, kind: type) -> Any:
    """A field's value, or None. Raises `UsageError` if it has another type."""
    if (value := message.get(name)) is not None and not isinstance(value, kind):
        raise UsageError(f"{name} must be {_TYPE_NAMES[kind]}.")
    return value


def resolve(cwd: str, path: str) -> str:
    """An absolute path by the rules of the agent's system, which need not be this one. The disk is not asked."""
    system = ntpath if _WINDOWS_ROOT.match(cwd) or _WINDOWS_ROOT.match(path) else posixpath
    return str(system.normpath(path if path.startswith("~") else system.join(cwd, path)))


def path_key(path: str) -> str:
    """Equal for two spellings of one absolute path."""
    return ntpath.normcase(path) if _WINDOWS_ROOT.match(path) else path


def relative(cwd: str, path: str) -> str:
    """The path from `cwd` if it lies inside, and otherwise as it is."""
    folder = cwd.rstrip("/\\")
    is_inside = folder and path[len(folder) :][:1] in ("/", "\\") and path_key(path[: len(folder)]) == path_key(folder)
    return path[len(folder) + 1 :] if is_inside else path


def split_path(path: str) -> tuple[str, str]:
    """The folder with its closing separator, and the name. A folder's name keeps its own separator."""
    cut = max(path.rfind("/", 0, -1), path.rfind("\\", 0, -1)) + 1
    return path[:cut], path[cut:]
