"""The reader tools, declared once for the server, the command line and the Python API."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from skimfold.core.errors import AccessError
from skimfold.core.render import EXPANSION_BUDGET, MAX_BUDGET, MIN_BUDGET, VIEW_BUDGET
from skimfold.operations.call import Call, Reply
from skimfold.operations.interrupted import with_interruption_note
from skimfold.operations.parameters import Param, checked
from skimfold.operations.workspace import Workspace
from skimfold.store.settings import switched_on

ALWAYS_LOAD = {"anthropic/alwaysLoad": True}  # in a tool's `_meta`, it keeps Claude Code from hiding the tool
INSTRUCTIONS = (
    "Use these for symbols, edits across files, large files and noisy commands. "
    "Paths work as handles, so skip opening first; batch names, anchors and edits in one call. "
    "A reply starts [HANDLE origin]; `46-90|text` is line 46 verbatim, folded to line 90; `~` is a note. "
    "Expand folded text before relying on it. Budgets are tokens."
)


@dataclass(frozen=True)
class Tool:
    name: str
    function: str  # "module.function" in this package, imported on first use and called with the `Call` first
    summary: str  # for the command line
    description: str  # for models
    params: tuple[Param, ...]
    read_only: bool = True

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
)

_DECLARED = (
    Tool(
        "open",
        "open.open_path",
        "show a file whole, or a folded view of it",
        "Read a file: whole if small, else its outline, failures or data's shape. query gives just the answer.",
        (
            Param("path", "string", "a file, or a folder for its map", required=True, positional=True),
            QUERY,
            Param(
                "detail", "string", "how much to show (default auto)", choices=("auto", "names", "signatures", "docs")
            ),
            Param("encoding", "string", "read it in this encoding, such as cp1252, instead of guessing"),
            BUDGET,
        ),
    ),
    Tool(
        "expand",
        "expand.expand",
        "show the exact text of lines, symbols, headings or JSON Pointers",
        "Exact text at anchors: Class.method, L120-180, @LINE (its definition), a heading, /json/*/key. "
        "With handle '.': path#anchor, or a symbol from any file.",
        (
            _HANDLE,
            Param("anchors", "strings", "L120-180, a symbol, a heading or a pointer", required=True, positional=True),
            Param("numbered", "boolean", "put its number before each line"),
            replace(BUDGET, help=f"most tokens in the reply (default {EXPANSION_BUDGET})"),
        ),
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
        "Replace an anchor, or old_text, with new_text; where inserts. A path as handle needs old_text. "
        "rename renames the anchor's symbol in all files. A grep's handle edits its matches. edits may span files.",
        (
            replace(_HANDLE, help="a file's or a grep's handle from an earlier reply; with old text, also a path"),
            *(replace(param, positional=param.name in ("anchor", "new_text")) for param in _EDIT),
            Param(
                "edits",
                "objects",
                "a JSON list of objects with those arguments, and any handle of their own",
                fields=(*_EDIT, replace(_HANDLE, required=False)),
            ),
        ),
        read_only=False,
    ),
    Tool(
        "run",
        "run.run.run",
        "run a shell command and show what matters in its output",
        "Run tests or a build: exit code and failures. timeout in seconds.",
        (
            Param("command", "string", "the command, as one argument", required=True, positional=True),
            Param("cwd", "string", "the folder to run it in"),
            Param("timeout", "number", "seconds before it is killed (default 120)", minimum=0.01),
            QUERY,
            BUDGET,
        ),
        read_only=False,
    ),
    Tool(
        "grep",
        "grep.grep.grep",
        "search files, and name the owner of each match",
        "Regex search across files; names each match's function.",
        (
            Param("pattern", "string", "a regular expression", required=True, positional=True),
            Param("path", "string", "a folder or file (default: the working folder)", positional=True),
            Param("glob", "string", "only files that match, such as '*.py'"),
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
        "repo.repo.repo",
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
        "find.find.find",
        "show where names are defined, what they call, and their uses",
        "A symbol's definition, callees, subtypes and every use (callers). names: total, Cart.total, file#total.",
        (
            Param("names", "strings", "total, Cart.total or lib/cart.py#Cart.total", required=True, positional=True),
            Param("path", "string", "list only the uses in this folder (default: the working folder)"),
            Param("body", "boolean", "show each definition whole"),
            BUDGET,
        ),
    ),
)
TOOLS = {tool.name: tool for tool in _DECLARED}
