"""Claude Code's tools in the terms of `trim`, and the answers to what else its mod, in `plugin`, asks."""

import contextlib
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from skimfold.adapters import protocol
from skimfold.adapters.protocol import Adapter, Json, ToolResult, Translation
from skimfold.core import tokens
from skimfold.core.render import Rendered
from skimfold.permissions import command_line
from skimfold.permissions.claude import ReadRules, patterns_for
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.user_hooks import hooks_on
from skimfold.store.home import Home
from skimfold.store.ledger import Ledger
from skimfold.store.settings import load_settings
from skimfold.tools.call import Reply, record
from skimfold.tools.table import TOOLS

PIPEFAIL = "set -o pipefail"

_CLIENT = "claude-code"
_ADVICE = "or skim_expand a name; repeat the same Read for all of it"
_EXIT = re.compile(r"Exit code (-?\d+)\n")
_PREVIEW = re.compile(r"<persisted-output>\n[^\n]* saved to: ([^\n]*)\n.*</persisted-output>", re.DOTALL)
_CUT = re.compile(r"^\.\.\. \[\d+ characters truncated\] \.\.\.$", re.MULTILINE)
_CUT_NOTE = "\n~ Claude Code cut this output, and may have dropped its end; pipe the command through tail to see that"
_LIMIT_NOTICE = re.compile(r"\n+(?:\[Showing results .*\]|\(Results are truncated.*\)|Found \d+ total .*)\Z")

# Words and whole quotes, without a character that could chain, redirect, substitute or comment, even in a quote.
_UNSAFE = frozenset("|&;<>`$(){}#!\\\n\r")
_CLOSED_QUOTES = r"""(?:[^'"]|'[^']*'|"[^"]*")*"""
_RUNNERS = (
    r"\w+=\S*|timeout \S+|(?:uv|poetry|pdm|hatch|pipenv|pixi) run|uvx|npx|bunx|(?:pnpm|npm|yarn|bundle) exec"
    r"|(?:\S*/)?(?:python[\d.]*|py) -m"
)
_TESTS_AND_BUILDS = (
    r"pytest|unittest|tox|nox|mypy|pyright|ruff check|pylint|flake8|jest|vitest run|mocha|tsc|eslint|playwright test"
    r"|(?:npm|pnpm|yarn|bun)(?: run)? (?:test|build|lint|check|typecheck)\S*|node --test|deno (?:test|check|lint)"
    r"|cargo (?:test|build|check|clippy|nextest)|go (?:test|build|vet)|(?:dotnet|swift|zig|bazel|stack) (?:test|build)"
    r"|g?make|ninja|ctest|cmake --build|meson (?:test|compile)|mvnw?|gradlew?|sbt (?:test|compile)|xcodebuild"
    r"|rspec|(?:rake|rails) test|phpunit|mix (?:test|compile)"
)
# `fold` shows nothing until its input ends, so what serves, watches or prompts must keep the terminal.
_NEVER_ENDS = r"watch|(?<![\w/.])(?:serve|server|dev|start|pdb|continuous|looponfail|ui)(?![\w/.])| -w(?: |$)"
_RUNS_THE_PRODUCT = r"(?:^|[ :]|boot)run(?: |$)"  # as in `make run`


@dataclass
class ClaudeCode(Adapter):
    fold_with: str = ""  # the shell command that test and build commands are piped through, if they are

    def translate(self, result: ToolResult) -> Translation:
        given = result.arguments.get
        match result.name:
            case "Read" if not _PREVIEW.match(result.output):
                place = {"path": given("file_path"), "offset": given("offset"), "limit": given("limit")}
                return Translation([protocol.event(result, "read", place)])
            case "Bash" | "PowerShell":
                return _shell(result)
            case "Grep" | "Glob":
                return _search(result)
            case "Edit" | "MultiEdit" | "Write":
                return _edit(result)
        return protocol.untouched(result)

    def answer(self, event: Json, relay: Callable[[Json], Json]) -> Json:
        match event["kind"]:
            case "call":
                return self._advice(event)
            case "deferrable":
                # Our entry says `alwaysLoad`, so that the client waits for the server. That overrules a tool's mark.
                ours = [tool.mcp_name for tool in TOOLS.values() if not tool.always_load]
                return {"ours": ours, "theirs": load_settings(Home.find(), Path(os.devnull)).deferred_tools}
            case "deferral":
                _record_deferral(event["session"], event["descriptions"])
        return {}

    def covers(self, folder: Path, paths: Sequence[Path]) -> bool:
        rules = ReadRules(_project_of(folder), folder)
        return bool(rules) and rules.cover(*paths)

    def _advice(self, call: Json) -> Json:
        """Before a call: an outline with which to `deny` a Read, or another `command` for Bash."""
        cwd = Path(call["cwd"])
        if call["name"] == "Read" and (outline := _outline(call, cwd)):
            return {"deny": outline.strip()}
        # A hook of the user's would see another command, and what `fold` stores would pass it by.
        if call["name"] == "Bash" and (piped := _piped(call["arguments"], self.fold_with)):
            return {} if hooks_on("run", _CLIENT, cwd) else {"command": piped}
        return {}


def _project_of(cwd: Path) -> Path:
    """Where the session started, and its server runs. An event's own `cwd` follows the shell."""
    return Path(os.path.abspath(os.environ.get("CLAUDE_PROJECT_DIR") or cwd))


def _shell(result: ToolResult) -> Translation:
    output, details = result.output, result.details
    head, tail, code, saved = "", "", None, None
    if result.failed:
        if not (status := _EXIT.match(output)):  # it was refused
            return protocol.untouched(result)
        head, output, code = status[0], output[status.end() :], int(status[1])
        tail = _CUT_NOTE if _CUT.search(output) else ""
    elif any(details.get(key) for key in ("interrupted", "isImage", "backgroundTaskId")):
        return protocol.untouched(result)
    else:
        # The client counts exit 1 from grep or diff as success, and then explains it instead of giving the code.
        code = None if details.get("returnCodeInterpretation") else 0
        printed = (details.get("stdout") or "").lstrip("\n").rstrip()
        if preview := _PREVIEW.match(output):
            if preview[1] != details.get("persistedOutputPath"):
                return protocol.untouched(result)
            printed, saved = preview[0], preview[1]
        if printed and output.startswith(printed):  # the rest is the client's notices
            output, tail = printed, output[len(printed) :]
        tail += _lost_note(saved, details.get("persistedOutputSize") or 0) if saved else ""
    return protocol.ran(result, output, code, saved, head=head, tail=tail)


def _edit(result: ToolResult) -> Translation:
    """Its confirmation stays as it is, since the screen would show any other text in place of the diff."""
    edits = [edit for edit in result.arguments.get("edits") or [result.arguments] if isinstance(edit, dict)]
    changes = [(edit.get("old_string"), edit.get("new_string", edit.get("content"))) for edit in edits]
    translation = protocol.edited(result._replace(output=""), result.arguments.get("file_path"), *changes)
    return translation._replace(tail=result.output)


def _lost_note(saved: str, size: int) -> str:
    lost_bytes = size - Path(saved).stat().st_size if Path(saved).is_file() else 0
    return f"\n~ Claude Code did not save the last {lost_bytes} bytes" if lost_bytes > 0 else ""


def _search(result: ToolResult) -> Translation:
    tool = "search" if result.name == "Grep" else "list"
    translation = protocol.searched(result, tool, result.arguments.get("path"), _LIMIT_NOTICE)
    if preview := _PREVIEW.match(result.output):
        # The record does not name the file, but the client calls it after the call's id, which no file's text knows.
        if PureWindowsPath(preview[1]).parts[-2:] != ("tool-results", f"{result.id}.txt"):
            return protocol.untouched(result)
        translation.events[0]["saved_output"] = preview[1]
    return translation


def _record_deferral(session: str, descriptions: list[str]) -> None:
    """A mod is shown no tool's schema, so the saving is understated."""
    saving = sum(map(tokens.count, descriptions))
    with contextlib.closing(Ledger(Home.find(), session)) as ledger:
        ledger.client = _CLIENT
        record(ledger, "deferral", Reply(Rendered(""), "other"), trimmed={"deferral": saving})


def _outline(event: Json, cwd: Path) -> str | None:
    from skimfold.adapters.outline import WholeRead, is_large_whole_read, outline_once

    project, agent = _project_of(cwd), event.get("agent") or ""
    file = Path(os.path.abspath(cwd / os.path.expanduser(event["arguments"]["file_path"])))
    if not is_large_whole_read(file, event["arguments"], "SKIM", in_subagent=bool(agent)):
        return None

    def may_show() -> bool:
        options = command_line.with_its_files(CLIENTS[_CLIENT], command_line.of(CLIENTS[_CLIENT]), [], project)
        if any(list(patterns_for(["Read"], each)) for each in options):
            return False
        is_inside = all(form(file).is_relative_to(form(project)) for form in (Path.absolute, Path.resolve))
        return is_inside and not ReadRules(project, cwd).cover(file) and not hooks_on("read", _CLIENT, cwd)

    return outline_once(WholeRead(_CLIENT, "hook Read", event["session"], agent, project, file, _ADVICE), may_show)


def _piped(arguments: Json, fold_with: str) -> str | None:
    """A simple test or build command with its output folded and its exit code kept.

    The client drops the end of a failing run's output before a mod sees it.
    """
    command = arguments["command"].strip()
    if not fold_with or arguments.get("run_in_background") or not _UNSAFE.isdisjoint(command):
        return None
    known = re.fullmatch(rf"(?:(?:{_RUNNERS}) )*(?:\S*/)?(?:{_TESTS_AND_BUILDS})( .*)?", " ".join(command.split()))
    if not known or not re.fullmatch(_CLOSED_QUOTES, command):
        return None
    if re.search(_NEVER_ENDS, command.lower()) or re.search(_RUNS_THE_PRODUCT, (known[1] or "").lower()):
        return None
    return f"{PIPEFAIL}; {command} 2>&1 | {fold_with}"
