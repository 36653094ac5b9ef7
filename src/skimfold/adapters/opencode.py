"""The tools of OpenCode 1 and 2, in the terms of `trim`. Its plugin is `opencode.js`."""

import re
import shlex
from collections.abc import Callable
from pathlib import Path

from skimfold.adapters import protocol
from skimfold.adapters.protocol import NO_EXIT_CODE, Adapter, Json, ToolResult, Translation
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.command_line import CommandLine, client_files
from skimfold.permissions.opencode import rules_for_us

_SHELL_NOTICE = re.compile(
    r"\n\n(?:<(shell|bash)_metadata>\n.{0,2000}\n</\1_metadata>|Command exceeded timeout [^\n]*)\Z", re.DOTALL
)
_SAVED = re.compile(r"^\[showing [^\n;]*; full output saved to (.*[/\\]opencode[/\\]shell[/\\].*)\]\Z", re.MULTILINE)
_LIST_NOTICE = re.compile(r"\n\n\(Results .*\)\Z")


class OpenCode(Adapter):
    def translate(self, result: ToolResult) -> Translation:
        """`grep` passes: it names each file once already, and stops at a hundred matches."""
        given = result.arguments.get
        path = given("filePath") or given("path")
        match result.name:
            case "read" if "\n<type>file</type>\n" in result.output or result.output.startswith("Read file "):
                place = {"path": path, "offset": given("offset"), "limit": given("limit")}
                return Translation([protocol.event(result, "read", place, numbering=": ")])
            # A call fails only if the command never ran.
            case "bash" | "shell" if not result.failed and result.details.get("status", "completed") == "completed":
                return _shell(result)
            case "glob":
                return protocol.searched(result, "list", path, _LIST_NOTICE)
            case "edit":
                return protocol.edited(result, path, (given("oldString"), given("newString")))
            case "write":
                return protocol.edited(result, path, (None, given("content")))
            case "apply_patch" | "patch":
                return protocol.patched(result, str(given("patchText")))
        return protocol.untouched(result)

    def answer(self, event: Json, relay: Callable[[Json], Json]) -> Json:
        """Before an agent calls one of our tools: an `error` if that would do what the agent may not."""
        agent, tool = event.get("agent"), event["tool"]
        files = client_files(CLIENTS["opencode"], CommandLine(), Path(event["cwd"]))
        for name, ours, action, rules in rules_for_us(files, [tool]):
            if (name, ours, action) == (agent, tool, "deny") and not any(rule.tool == tool for rule in rules):
                return {"error": f"The rules of the agent {agent} forbid what {tool} does. Nothing was done."}
        return {}


def _shell(result: ToolResult) -> Translation:
    output, tail = protocol.split_tail(result.output, _SHELL_NOTICE)
    code, saved = result.details.get("exit"), result.details.get("outputPath")
    # Version 2 names the file only in its closing words. Where it has cut the output, those are not the command's.
    if not saved and result.details.get("truncated") and (named := _SAVED.search(output)):
        saved = named[1]
    if folder := result.arguments.get("workdir"):  # the same words in another folder are another command
        command = f"cd {shlex.quote(str(folder))} && {result.arguments.get('command')}"
        result = result._replace(arguments={"command": command})
    return protocol.ran(result, output, NO_EXIT_CODE if code is None else code, saved, tail=tail)
