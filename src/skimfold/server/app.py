"""Routes MCP requests to the tools that this server offers."""

import contextlib
from functools import partial
from typing import TYPE_CHECKING, Any

from anyio.abc import TaskGroup
from mcp import types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions

from skimfold import __version__
from skimfold.core import tokens
from skimfold.core.errors import ReachError, UsageError
from skimfold.core.wording import shorten
from skimfold.operations.tools import INSTRUCTIONS
from skimfold.operations.workspace import Workspace
from skimfold.server.bookkeeping import Bookkeeper
from skimfold.server.project import Roots
from skimfold.server.protocol import Context, error_result, unknown
from skimfold.server.readers import SPAN_TEMPLATE, SPAN_URI, Readers
from skimfold.server.reloading import Load, Reloader
from skimfold.server.workers import Workers

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory


class App:
    """Given a `directory` it is also a gateway, whose upstream servers stop when `group` is cancelled."""

    def __init__(
        self, workspace: Workspace, load: Load, group: TaskGroup, directory: "Directory | None", *, readers: bool
    ) -> None:
        self._workspace = workspace
        self._workers, self._books = Workers(workspace), Bookkeeper(workspace)
        self._readers = Readers(workspace, self._workers) if readers else None
        self._reloader = Reloader(workspace, load)
        self._roots = Roots(self._reloader)
        self._listed_once = False
        self.server: Server[Any] = Server(
            "skimfold",
            version=__version__,
            instructions=INSTRUCTIONS if readers else None,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            on_list_resources=self._list_resources,
            on_list_resource_templates=self._list_templates,
            on_read_resource=self._read_resource,
        )
        self.server.middleware.append(self._before_request)
        self._gateway = None
        if directory:
            from skimfold.server.gateway import Gateway

            self._gateway = Gateway(directory, group, self._workers, self._books, folds=readers)
            self._gateway.register(self.server)

    def initialization_options(self) -> InitializationOptions:
        changing = self._gateway is not None
        return self.server.create_initialization_options(NotificationOptions(changing, changing, changing))

    def close(self) -> None:
        self._workers.stop()
        if self._gateway:
            self._gateway.count_schemas()
        self._books.close()

    async def _before_request(self, ctx: Context, call_next: CallNext) -> HandlerResult:
        if client := ctx.session.client_params:
            self._workspace.ledger.client = self._reloader.client = client.client_info.name
        if ctx.method == "notifications/roots/list_changed":
            self._roots.forget()
        elif self._readers and ctx.method in ("tools/list", "tools/call", "resources/read"):
            self._reloader.refresh()
        # Not during the handshake: a gateway that has started us by mistake hangs up after it.
        if self._gateway and ctx.request_id is not None and ctx.method not in ("initialize", "server/discover"):
            self._gateway.before_request(ctx)
        return await call_next(ctx)

    async def _list_tools(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListToolsResult:
        tools = [
            *(self._readers.listed if self._readers else ()),
            *(self._gateway.list_tools() if self._gateway else ()),
        ]
        if not self._listed_once:
            self._listed_once = True
            self._books.listing(tools, self.server.instructions or "")
        return types.ListToolsResult(tools=tools)

    async def _call_tool(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        tokens.warm()
        if self._gateway and self._gateway.has_tool(params.name):
            return await self._gateway.call(context, params)
        try:
            if self._readers and params.name in self._readers.by_name:
                return await self._call_reader(self._readers, context, params)
            hint = " Upstream tools are called through skim_call." if self._gateway else ""
            raise UsageError(f"This server has no tool {shorten(params.name)!r}.{hint}")
        except Exception as error:
            return error_result(error)

    async def _call_reader(
        self, readers: Readers, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        call = partial(readers.call, params.name, params.arguments or {}, context.session.report_progress)
        self._roots.take_answer(params)
        if not self._roots.can_ask(context, params):
            return await call()
        if self._workspace.access.has_project or self._roots.are_known:
            # The user may have added the folder in the client. A call that is refused has done nothing.
            with contextlib.suppress(ReachError):
                return await call()
        return await self._roots.ask(context) or await call()

    async def _list_resources(self, _: Context, __: types.PaginatedRequestParams | None) -> types.ListResourcesResult:
        return types.ListResourcesResult(resources=self._gateway.resources.list_resources() if self._gateway else [])

    async def _list_templates(
        self, _: Context, __: types.PaginatedRequestParams | None
    ) -> types.ListResourceTemplatesResult:
        upstream = self._gateway.resources.list_templates() if self._gateway else []
        return types.ListResourceTemplatesResult(resource_templates=[SPAN_TEMPLATE] * bool(self._readers) + upstream)

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        if self._readers and (span := SPAN_URI.fullmatch(params.uri)):
            return await self._readers.read_span(span)
        if self._gateway:
            return await self._gateway.resources.read_resource(context, params)
        raise unknown("resource", params.uri)
