"""Routes MCP requests to the tools that this server offers."""

import asyncio
import json
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server

from skimfold import __version__
from skimfold.core import tokens
from skimfold.core.errors import UsageError, shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.tools import INSTRUCTIONS
from skimfold.operations.workspace import Workspace
from skimfold.server.readers import SPAN_TEMPLATE, SPAN_URI, Readers, error_result
from skimfold.server.workers import Workers

Context = ServerRequestContext[Any]

_AFTER_REPLY_SECONDS = 0.05


class App:
    def __init__(self, workspace: Workspace, only: str | None) -> None:
        self._workspace = workspace
        self.workers = Workers(workspace)
        self._readers = Readers(workspace, self.workers) if only != "gateway" else None
        self._instructions = INSTRUCTIONS if self._readers else None
        self._listed_once = False
        self.server: Server[Any] = Server(
            "skimfold",
            version=__version__,
            instructions=self._instructions,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
        )

    async def _list_tools(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = self._readers.listed if self._readers else []
        if not self._listed_once:
            self._listed_once = True
            # Counting loads the token table, which the first call needs but this reply must not wait for.
            loop = asyncio.get_running_loop()
            loop.call_later(_AFTER_REPLY_SECONDS, loop.run_in_executor, None, self._record_listing, tools)
        return types.ListToolsResult(tools=tools)

    def _record_listing(self, tools: list[types.Tool]) -> None:
        tokens.warm()
        shown = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
        ]
        listing = Reply(json.dumps(shown, separators=(",", ":")) + (self._instructions or ""))
        Call(self._workspace).recorded("tools/list", lambda: listing)

    async def _call_tool(self, context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        tokens.warm()
        try:
            if self._readers and params.name in self._readers.by_name:
                return await self._readers.call(params.name, params.arguments or {}, context.session.report_progress)
            raise UsageError(f"This server has no tool {shorten(params.name)!r}.")
        except Exception as error:
            return error_result(error)

    async def _list_resources(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=[])

    async def _list_templates(
        self, _: Context, __: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        return types.ListResourceTemplatesResult(resource_templates=[SPAN_TEMPLATE] if self._readers else [])

    async def _read_resource(self, _: Context, params: types.ReadResourceRequestParams) -> types.ReadResourceResult:
        if self._readers and (span := SPAN_URI.fullmatch(params.uri)):
            return await self._readers.read_span(span)
        raise MCPError(types.INVALID_PARAMS, f"Unknown resource {shorten(params.uri)!r}.")
