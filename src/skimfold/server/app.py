"""The MCP server on standard input and output: routes each request to the tools that it offers."""

import contextlib
import os
import re
import signal
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold import __version__
from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.errors import ReachError, SkimError, UsageError
from skimfold.core.wording import shorten
from skimfold.server.protocol import (
    SPAN_PREFIX,
    Bookkeeper,
    Context,
    ReportProgress,
    Workers,
    error_result,
    text_result,
    unknown,
)
from skimfold.store.settings import RuleSet, Settings
from skimfold.tools.access import may_be_project
from skimfold.tools.call import Workspace
from skimfold.tools.table import ALWAYS_LOAD, INSTRUCTIONS, TOOLS, Tool, object_schema

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory

# From the working folder, whether it is a project, the client's name and its roots.
Load = Callable[[Path, bool, str, Sequence[Path]], Settings]

_MAX_AGE_SECONDS = 10  # for rules that are in no file, such as those in the Windows registry
_CLOCK_STEP_SECONDS = 2  # a file that is this new can change again and keep its time

_ROOTS_KEY = "skimfold-roots"
_ROOTS_WAIT_SECONDS = 5  # a client may declare roots and never answer

_SPAN_TEMPLATE = types.ResourceTemplate(
    name="span",
    uri_template=SPAN_PREFIX + "{handle}/span/{anchor}",
    description="The exact text at an anchor of a snapshot, as skim_expand gives it.",
    mime_type="text/plain",
)
_SPAN_URI = re.compile(rf"{SPAN_PREFIX}([^/]+)/span/(.+)", re.DOTALL)


class Reloader:
    """Keeps a workspace's settings in step with their files, and with what the client says about itself."""

    def __init__(self, workspace: Workspace, load: Load) -> None:
        self._workspace, self._load = workspace, load
        self.client = ""
        self.roots: list[Path] = []
        self._read_for: tuple[str, list[Path]] | None = None
        self._stamps: list[tuple[int, ...]] = []
        self._good_until = 0.0

    def refresh(self) -> None:
        """Called before each request. While nothing changes, it costs one `stat` for each file."""
        is_current = self._read_for == (self.client, self.roots) and time.monotonic() < self._good_until
        if is_current and self._stamps == self._present_stamps():
            return
        workspace, started = self._workspace, time.time()
        cwd, is_project = workspace.cwd, workspace.access.has_project
        if self.roots and not is_project:
            cwd, is_project = self.roots[0], True
        try:
            settings, is_broken = self._load(cwd, is_project, self.client, self.roots), False
        except SkimError as error:  # the rule that is being written may be for any file
            closed = RuleSet(f"settings that cannot be read: {str(error).rstrip('.')}", ["//**"])
            values = workspace.settings.values | {"run.enabled": False}
            settings, is_broken = Settings(values=values, rule_layers=[[closed]]), True
            settings.obstacles.append(f"there are {closed.source}")
        # Searches cache their verdicts for as long as the rules stay the same.
        if (settings, cwd) != (workspace.settings, workspace.cwd):
            workspace.enter(cwd, settings, is_project=is_project)
        self._read_for, self._stamps = (self.client, self.roots), self._present_stamps()
        is_fresh = any(stamp and abs(stamp[0] / 1e9 - started) < _CLOCK_STEP_SECONDS for stamp in self._stamps)
        self._good_until = 0 if is_broken or is_fresh else time.monotonic() + _MAX_AGE_SECONDS

    def _present_stamps(self) -> list[tuple[int, ...]]:
        return list(map(_stamp, self._workspace.settings.watched))


def _stamp(path: Path) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino


class Roots:
    """The client's folders. It is asked only if the server has no project, or would refuse a path as outside it."""

    def __init__(self, reloader: Reloader) -> None:
        self._reloader = reloader
        self.are_known = self._is_mute = False
        self._asking = anyio.Lock()

    def can_ask(self, context: Context, params: types.CallToolRequestParams) -> bool:
        capabilities = context.session.client_capabilities
        has_roots = capabilities is not None and capabilities.roots is not None
        return has_roots and not self._is_mute and params.input_responses is None

    async def ask(self, context: Context) -> types.InputRequiredResult | None:
        """Since 2026 the question is a result, and the client repeats its call with the answer."""
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return types.InputRequiredResult(input_requests={_ROOTS_KEY: types.ListRootsRequest()})
        async with self._asking:
            answer = None
            if not self._is_mute:
                with anyio.move_on_after(_ROOTS_WAIT_SECONDS), contextlib.suppress(MCPError, ValueError):
                    answer = await context.session.send_request(types.ListRootsRequest(), types.ListRootsResult)
            self._take(answer)
        return None

    def take_answer(self, params: types.CallToolRequestParams) -> None:
        if params.input_responses is not None:
            self._take(params.input_responses.get(_ROOTS_KEY))

    def forget(self) -> None:
        self._reloader.roots, self.are_known, self._is_mute = [], False, False

    def _take(self, answer: object) -> None:
        from urllib.request import url2pathname

        folders = []
        for root in answer.roots if isinstance(answer, types.ListRootsResult) else ():
            url = urlsplit(str(root.uri))
            host = f"//{url.netloc}" if url.netloc not in ("", "localhost") else ""
            folders.append(Path(url2pathname(host + url.path.replace("%3A", ":"))))  # VS Code escapes a drive's colon
        self._reloader.roots = [folder for folder in folders if os.path.isdir(folder) and may_be_project(folder)]
        self.are_known, self._is_mute = True, not isinstance(answer, types.ListRootsResult)
        self._reloader.refresh()


class Readers:
    """The reader tools and span resources, in MCP's terms."""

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
        _meta={ALWAYS_LOAD: tool.always_load},
    )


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
        elif ctx.method in ("tools/call", "resources/read") or (self._readers and ctx.method == "tools/list"):
            self._reloader.refresh()
        # Not during the handshake: a gateway that has started us by mistake hangs up after it.
        if self._gateway and ctx.request_id is not None and ctx.method not in ("initialize", "server/discover"):
            self._gateway.before_request(ctx, self._workspace.settings)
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
        return types.ListResourceTemplatesResult(
            resource_templates=[_SPAN_TEMPLATE, *upstream] if self._readers else upstream
        )

    async def _read_resource(
        self, context: Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult | types.InputRequiredResult:
        if self._readers and (span := _SPAN_URI.fullmatch(params.uri)):
            return await self._readers.read_span(span)
        if self._gateway:
            return await self._gateway.resources.read_resource(context, params)
        raise unknown("resource", params.uri)


def serve(
    workspace: Workspace, load: Load, directory: "Directory | None", readers: bool, abort: Callable[[int], None]
) -> None:
    """Runs until the input ends. After a signal it cleans up and calls `abort`, which must end the process at once.

    Returning would not do: the transport would wait for standard input to end.
    """
    anyio.run(_serve, workspace, load, directory, readers, abort)


async def _serve(
    workspace: Workspace, load: Load, directory: "Directory | None", readers: bool, abort: Callable[[int], None]
) -> None:
    received: list[int] = []
    async with stdio_server() as (read, write), anyio.create_task_group() as watchers:
        group = anyio.create_task_group()
        app = App(workspace, load, group, directory, readers=readers)
        watchers.start_soon(_stop_on_signal, group.cancel_scope, received)
        try:
            async with group:
                await app.server.run(read, write, app.initialization_options())
                group.cancel_scope.cancel()
        finally:
            app.close()
        if received:
            abort(received[0])
        watchers.cancel_scope.cancel()


async def _stop_on_signal(scope: anyio.CancelScope, received: list[int]) -> None:
    """Keeps catching signals during the clean-up: clients often send a second one, which would cut it short."""
    if sys.platform == "win32":  # it has no such signals; a job object ends the servers
        return
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async for number in signals:
            received.append(number)
            scope.cancel()
