"""The reader tools and span resources, in MCP's terms."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from mcp import MCPError, types

from skimfold.core.decoding import printable
from skimfold.core.errors import SkimError
from skimfold.server.protocol import ReportProgress, Workers, text_result
from skimfold.tools.call import Workspace
from skimfold.tools.table import ALWAYS_LOAD, TOOLS, Tool, object_schema

SPAN_PREFIX = "skim://doc/"
SPAN_TEMPLATE = types.ResourceTemplate(
    name="span",
    uri_template=SPAN_PREFIX + "{handle}/span/{anchor}",
    description="The exact text at an anchor of a snapshot, as skim_expand gives it.",
    mime_type="text/plain",
)
SPAN_URI = re.compile(rf"{SPAN_PREFIX}([^/]+)/span/(.+)", re.DOTALL)


class Readers:
    def __init__(self, workspace: Workspace, workers: Workers) -> None:
        self._workspace, self._workers = workspace, workers
        self.by_name = {tool.mcp_name: tool for tool in TOOLS.values()}

    @property
    def listed(self) -> list[types.Tool]:
        return [_describe(tool) for tool in TOOLS.values() if not tool.why_off(self._workspace)]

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
        _meta=ALWAYS_LOAD,
    )
