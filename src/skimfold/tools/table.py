"""The reader tools, declared once for the server, the command line and the Python API."""

import importlib
import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from skimfold.core.errors import AccessError, UsageError
from skimfold.core.render import EXPANSION_BUDGET, MAX_BUDGET, MIN_BUDGET, VIEW_BUDGET
from skimfold.core.wording import shorten
from skimfold.store.settings import switched_on
from skimfold.tools.call import Call, Reply, Workspace
from skimfold.tools.interrupted import with_interruption_note

Kind = Literal["string", "integer", "number", "boolean", "strings", "objects"]

_EXPECTED = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "strings": "a list of strings",
    "objects": "a list of objects",
}


@dataclass(frozen=True)
class Param:
    name: str
    kind: Kind
    help: str  # for the command line; the tool list is paid for in every session, so it has no room for this
    required: bool = False
    positional: bool = False
    choices: tuple[str, ...] = ()
    minimum: float = 0
    ceiling: int = 2**32  # a larger number counts as this one
    fields: tuple["Param", ...] = ()  # of each object in a list

    @property
    def schema(self) -> dict[str, Any]:
        if self.kind == "strings":
            return {"type": "array", "items": {"type": "string"}}
        if self.kind == "objects":
            return {"type": "array", "items": object_schema(self.fields)}
        return {"type": self.kind, "enum": list(self.choices)} if self.choices else {"type": self.kind}


def object_schema(params: Sequence[Param]) -> dict[str, Any]:
    schema: dict[str, Any] = {"type": "object", "properties": {param.name: param.schema for param in params}}
    if required := [param.name for param in params if param.required]:
        schema["required"] = required
    return schema


def checked(params: Sequence[Param], arguments: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """The arguments in their declared types, without nulls. Raises `UsageError`."""
    by_name = {param.name: param for param in params}
    given = {name: value for name, value in arguments.items() if value is not None}
    takes = f"It takes {', '.join(by_name)}."
    if unknown := [name for name in given if name not in by_name]:
        raise UsageError(f"{owner} has no argument {shorten(unknown[0])!r}. {takes}")
    if missing := [param.name for param in params if param.required and param.name not in given]:
        raise UsageError(f"{owner} needs {' and '.join(missing)}. {takes}")
    return {name: _checked_value(by_name[name], value) for name, value in given.items()}


def _checked_value(param: Param, value: Any) -> Any:
    converted = _convert(param, _unquoted(value) if param.kind != "string" else value)
    if converted is None and param.kind == "strings":  # one name that happens to be JSON, such as the heading 1.5
        converted = _convert(param, value)
    if converted is None:
        raise UsageError(f"{param.name} must be {_EXPECTED[param.kind]}, not {shorten(repr(value))}.")
    if param.choices and converted not in param.choices:
        raise UsageError(f"{param.name} must be one of {', '.join(param.choices)}, not {shorten(repr(value))}.")
    if param.kind not in ("integer", "number"):
        return converted
    if converted < param.minimum:
        raise UsageError(f"{param.name} must be at least {param.minimum:g}, not {shorten(repr(value))}.")
    return min(converted, param.ceiling)


def _unquoted(value: Any) -> Any:
    """Models often send a number, a flag or a list as its JSON text. Refusing that would only cost a call."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError):
        return value


def _convert(param: Param, value: Any) -> Any:
    """None if the value cannot be of the parameter's kind."""
    items = value if isinstance(value, list | tuple) else [value]
    is_number = type(value) is int or (type(value) is float and math.isfinite(value))
    match param.kind:
        case "string":
            return value if isinstance(value, str) else None
        case "boolean":
            return value if isinstance(value, bool) else None
        case "number":
            return value if is_number else None
        case "integer":
            return int(value) if is_number and value == int(value) else None
        case "strings":
            return [str(item) for item in items] if all(type(item) in (str, int) for item in items) else None
        case "objects":
            if not all(isinstance(item, Mapping) for item in items):
                return None
            return [checked(param.fields, item, f"An item of {param.name}") for item in items]


ALWAYS_LOAD = "anthropic/alwaysLoad"  # in a tool's `_meta`, it says whether Claude Code may put it behind tool search
INSTRUCTIONS = (
    "A path or . works as a handle. Batch names, anchors and edits. "
    "A reply starts [HANDLE origin]; `46-90|text` is line 46, folded to 90; `~` is a note. "
    "Expand folded text before relying on it. Budgets are tokens."
)
# `install` adds this to the agent's standing instructions.
RULE = """\
With skimfold's tools, each of these takes one call:
- A symbol's callers or subtypes: skim_find. Its code: skim_expand.
- Rename, move, or edit several files: skim_patch.
- A question about a large file or log: skim_open. About unfamiliar code: skim_repo.
- Why tests fail: skim_run, if listed.
Built-in tools suit small files and narrow searches."""


@dataclass(frozen=True)
class Tool:
    name: str
    function: str  # "module.function" in this package, imported on first use and called with the `Call` first
    summary: str  # for the command line
    description: str  # for models
    params: tuple[Param, ...]
    read_only: bool = True
    always_load: bool = False  # whether it is worth its tokens in every request, where a client can search for tools

    @property
    def mcp_name(self) -> str:
        return f"skim_{self.name}"

    def why_off(self, workspace: Workspace) -> str | None:
        switch = f"SKIM_{self.name.upper()}_DISABLED"
        if not self.read_only and switched_on(switch):
            return f"{switch} is set"
        if self.name == "run":
            enabled = workspace.settings.values.get("run.enabled")
            if enabled is False and (obstacles := workspace.settings.obstacles):
                return f"{', and '.join(obstacles)}, which a command would get round. Use the client's own shell"
            if enabled is False:
                return "run.enabled is false in the settings"
            if enabled is None and workspace.access.confined:
                return "a shell would get round the root folder and paths.deny. Set run.enabled to allow it"
        return None

    def invoke(self, call: Call, arguments: Mapping[str, Any]) -> Reply:
        """Checks the arguments, does the work and records it. Raises `SkimError`."""
        first = self.params[0].name
        subject = str(arguments.get(first) or "") if first in ("path", "handle", "command") else ""
        return call.recorded(self.mcp_name, lambda: self.perform(call, arguments), subject)

    def perform(self, call: Call, arguments: Mapping[str, Any]) -> Reply:
        """Like `invoke`, but leaves no line in the ledger."""
        if reason := self.why_off(call.workspace):
            raise AccessError(f"{self.mcp_name} is switched off: {reason}.")
        values = checked(self.params, arguments, self.mcp_name)
        module, _, function = self.function.rpartition(".")
        work = getattr(importlib.import_module(f"{__package__}.{module}"), function)
        return with_interruption_note(call, work, values)


BUDGET = Param(
    "budget", "integer", f"most tokens in the reply (default {VIEW_BUDGET})", minimum=MIN_BUDGET, ceiling=MAX_BUDGET
)
QUERY = Param("query", "string", "what you are looking for; it steers the view")
_HANDLE = Param("handle", "string", "a handle from an earlier reply, or a path", required=True, positional=True)
_IGNORE_CASE = Param("ignore_case", "boolean", "ignore letter case")
_EDIT = (
    Param("anchor", "string", "the lines or symbol to change"),
    Param("new_text", "string", "what takes its place; empty text deletes"),
    Param("old_text", "string", "replace only the one occurrence of this, in the anchor or else the file"),
    Param("all", "boolean", "replace every occurrence of the old text"),
    Param("where", "string", "insert whole lines beside the anchor or the old text", choices=("before", "after")),
    Param("rename", "string", "give the anchor's symbol this name, in every file that uses it"),
    Param("move", "string", "take the anchor's symbol, or with no anchor the file, to this path, and mend the imports"),
)

_DECLARED = (
    Tool(
        "open",
        "open.open_path",
        "show a file whole, or a folded view of it",
        "A file's outline, failures or data shape; whole if small. query gives just the answer.",
        (
            Param("path", "string", "a file, or a folder for its map", required=True, positional=True),
            QUERY,
            Param(
                "detail", "string", "how much to show (default auto)", choices=("auto", "names", "signatures", "docs")
            ),
            Param("encoding", "string", "read it in this encoding, such as cp1252, instead of guessing"),
            BUDGET,
        ),
        always_load=True,
    ),
    Tool(
        "expand",
        "expand.expand",
        "show the exact text of lines, symbols, headings or JSON Pointers",
        "Exact text at anchors: Class.method, L120-180, @LINE, a heading, /json/*/key. "
        "In a folder: path#anchor, or a symbol.",
        (
            _HANDLE,
            Param("anchors", "strings", "L120-180, a symbol, a heading or a pointer", required=True, positional=True),
            Param("numbered", "boolean", "put its number before each line"),
            replace(BUDGET, help=f"most tokens in the reply (default {EXPANSION_BUDGET})"),
        ),
        always_load=True,
    ),
    Tool(
        "search",
        "search.search",
        "find text in one file or saved output",
        "Find text in one file or output.",
        (
            _HANDLE,
            Param("query", "string", "the text to find", required=True, positional=True),
            Param("regex", "boolean", "read the query as a regular expression"),
            _IGNORE_CASE,
            Param("context", "integer", "lines around each match (default 2)"),
            Param("max_matches", "integer", "most matches to show (default 20)", minimum=1),
            BUDGET,
        ),
    ),
    Tool(
        "patch",
        "patch.patch.patch",
        "edit files from what was read",
        "Replace an anchor, or old_text, with new_text; where inserts. rename, or move to a path, the anchor's symbol "
        "(no anchor: the file) and mend all uses. To replace an anchor, or a grep's matches, give that reply's handle.",
        (
            replace(_HANDLE, help="a file's or a grep's handle; a path or . will do unless an anchor is overwritten"),
            *(replace(param, positional=param.name in ("anchor", "new_text")) for param in _EDIT),
            Param(
                "edits",
                "objects",
                "a JSON list of objects with those arguments, and any handle of their own",
                fields=(*_EDIT, replace(_HANDLE, required=False)),
            ),
        ),
        read_only=False,
        always_load=True,
    ),
    Tool(
        "run",
        "run.run",
        "run a shell command and show what matters in its output",
        "Run tests or a build: exit code and failures. timeout in seconds.",
        (
            Param(
                "command", "string", "the command: one argument, or its words after --", required=True, positional=True
            ),
            Param("cwd", "string", "the folder to run it in"),
            Param("timeout", "number", "seconds before it is killed (default 120)", minimum=0.01),
            QUERY,
            BUDGET,
        ),
        read_only=False,
    ),
    Tool(
        "grep",
        "grep.grep",
        "search files, and name the owner of each match",
        "Regex search across files; names each match's function.",
        (
            Param("pattern", "string", "a regular expression", required=True, positional=True),
            Param("path", "string", "a folder or file (default: the working folder)", positional=True),
            Param("glob", "string", "only files that match, such as '*.py'; it may be repeated"),
            _IGNORE_CASE,
            Param("literal", "boolean", "read the pattern as plain text"),
            Param("context", "integer", "lines around each match (default 0)"),
            Param("mode", "string", "exact pages a large result instead of indexing it", choices=("auto", "exact")),
            Param("max_per_file", "integer", "most matches that an index shows for one file", minimum=1),
            BUDGET,
        ),
    ),
    Tool(
        "repo",
        "repo.repo",
        "rank a repository's files for a question, or map it",
        "Where to look: the best files and code for query (a question or a whole issue), or a map without one.",
        (
            Param("path", "string", "the folder (default: the working folder)", positional=True),
            replace(QUERY, help="a name, a path, a question or a whole issue", positional=True),
            BUDGET,
        ),
    ),
    Tool(
        "find",
        "find.find",
        "show where names are defined, what they call, and their uses",
        "A symbol's definition and uses; only gives a tree. names: Cart.total, file#total.",
        (
            Param("names", "strings", "total, Cart.total or lib/cart.py#Cart.total", required=True, positional=True),
            Param("path", "string", "list only the uses in this folder (default: the working folder)"),
            Param("body", "boolean", "show each definition whole"),
            Param("only", "string", "show just this, as a tree", choices=("subtypes", "callers", "callees")),
            Param("depth", "integer", "levels of that tree (default: all subtypes, or 1)", minimum=1),
            BUDGET,
        ),
        always_load=True,
    ),
)
TOOLS = {tool.name: tool for tool in _DECLARED}
