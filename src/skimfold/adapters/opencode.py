"""OpenCode's tools, in the terms of `trim`. Its plugin is `opencode.js`."""

import re
import shlex

from skimfold.adapters import protocol
from skimfold.adapters.protocol import NO_EXIT_CODE, Adapter, ToolResult, Translation

_SHELL_NOTICE = re.compile(r"\n\n<(shell|bash)_metadata>\n.{0,2000}\n</\1_metadata>\Z", re.DOTALL)
_LIST_NOTICE = re.compile(r"\n\n\(Results .*\)\Z")


class OpenCode(Adapter):
    def translate(self, result: ToolResult) -> Translation:
        """`grep` passes: it names each file once already, and stops at a hundred matches."""
        given = result.arguments.get
        match result.name:
            case "read" if "\n<type>file</type>\n" in result.output:
                place = {"path": given("filePath"), "offset": given("offset"), "limit": given("limit")}
                return Translation([protocol.event(result, "read", place, numbering=": ")])
            case "bash" | "shell" if not result.failed:  # a call fails only if the command never ran
                output, tail = protocol.split_tail(result.output, _SHELL_NOTICE)
                code, saved = result.details.get("exit"), result.details.get("outputPath")
                if given("workdir"):  # the same words in another folder are another command
                    result = result._replace(
                        arguments={"command": f"cd {shlex.quote(str(given('workdir')))} && {given('command')}"}
                    )
                return protocol.ran(result, output, NO_EXIT_CODE if code is None else code, saved, tail=tail)
            case "glob":
                return protocol.searched(result, "list", given("path"), _LIST_NOTICE)
            case "edit":
                return protocol.edited(result, given("filePath"), (given("oldString"), given("newString")))
            case "write":
                return protocol.edited(result, given("filePath"), (None, given("content")))
            case "apply_patch":
                return protocol.patched(result, str(given("patchText")))
        return protocol.untouched(result)
