"""The reader tools and span resources, in MCP's terms."""

import logging
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from mcp import MCPError, types

from skimfold.core.decoding import printable
from skimfold.core.errors import SkimError, shorten
from skimfold.operations.parameters import object_schema
from skimfold.operations.tools import TOOLS, Tool
from skimfold.operations.workspace import Workspace
from skimfold.server.workers import ReportProgress, Workers

SPAN_TEMPLATE = types.ResourceTemplate(
    name="span",
    uri_template="skim://doc/{handle}/span/{anchor}",
    description="The exact text at an anchor of a snapshot, as skim_expand gives it.",
    mime_type="text/plain",
)
SPAN_URI = re.compile(r"skim://doc/([^/]+)/span/(.+)", re.DOTALL)
_MAX_ERROR_CHARS = 1500


def text_result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


def error_result(error: Exception) -> types.CallToolResult:
    message = str(error)
    if not isinstance(error, SkimError):
        logging.getLogger("skimfold").error("A call failed", exc_info=error)
        message = f"skimfold failed unexpectedly ({type(error).__name__}: {error}). Use another tool for this call."
    return text_result(printable(shorten(message, _MAX_ERROR_CHARS)), failed=True)


class Readers:
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self._workers = workers
        self.by_name = {tool.mcp_name: tool for tool in TOOLS.values()}
        self.listed = [_describe(tool) for tool in TOOLS.values() if not tool.why_off(workspace)]

    async def call(self, name: str, arguments: Mapping[str, Any], report: ReportProgress) -> types.CallToolResult:
        reply = await self._workers.run(lambda call: self.by_name[name].invoke(call, arguments), report)
        return text_result(reply.text)

    async def read_span(self, uri: re.Match[str]) -> types.ReadResourceResult:
        arguments = {"handle": unquote(uri[1]), "anchors": [unquote(uri[2])]}
        try:
            reply = await self._workers.run(lambda call: TOOLS["expand"].invoke(call, arguments))
        except SkimError as error:
            raise MCPError(types.INVALID_PARAMS, printable(str(error))) from None
        contents = types.TextResourceContents(uri=uri[0], mime_type="text/plain", text=reply.text)
        return types.ReadResourceResult(contents=[contents])


def _describe(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        read_only_hint=tool.read_only, destructive_hint=not tool.read_only, open_world_hint=tool.name == "run"
    )
    return types.Tool(
        name=tool.mcp_name,
        description=tool.description,
        input_schema=object_schema(tool.params),
        annotations=hints,
        _meta={"anthropic/alwaysLoad": True},
    )
