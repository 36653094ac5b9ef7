"""skim_tools, skim_call and the pinned tools, in MCP's terms."""

import contextlib
import time
from typing import Any

import anyio
from anyio.abc import TaskGroup
from mcp import MCPError, types
from mcp.server.lowlevel import Server

from skimfold.core.errors import SkimError, StoreError
from skimfold.gateway import calling
from skimfold.gateway.calling import call_tool, name_and_arguments
from skimfold.gateway.directory import CALL_TOOL, SEARCH_PARAMS, SEARCH_TOOL, Directory
from skimfold.gateway.entries import split_name
from skimfold.gateway.pool import Caller, Pool, can_confirm
from skimfold.server.input_requests import InputRelay
from skimfold.server.protocol import (
    AFTER_REPLY_SECONDS,
    Bookkeeper,
    Context,
    Notifier,
    Workers,
    error_result,
    text_result,
)
from skimfold.server.resources import ResourceProxy
from skimfold.store.settings import Settings
from skimfold.tools.table import checked

# How long after indexing starts a search waits for it: briefly if there is anything else to search.
_PATIENCE_SECONDS, _EMPTY_PATIENCE_SECONDS = 3, 20


class Gateway:
    def __init__(
        self, directory: Directory, group: TaskGroup, workers: Workers, books: Bookkeeper, *, folds: bool
    ) -> None:
        self._directory, self._group, self._workers, self._books, self._folds = directory, group, workers, books, folds
        self._notifier = Notifier()
        self._pool = Pool(directory, group, self._notifier.check, self._notifier.notify)
        self._inputs = InputRelay(group)
        self.resources = ResourceProxy(self._pool, self._inputs, self._notifier)
        self._indexing: set[str] = set()  # servers that have never been tried
        self._indexed = anyio.Event()
        self._patient_until: float | None = None
        self._listed = self._counted = False

    def register(self, server: Server[Any]) -> None:
        self.resources.register(server)
        server.add_notification_handler(
            "notifications/roots/list_changed", types.NotificationParams, lambda _, __: self._pool.roots_changed()
        )

    def before_request(self, context: Context, settings: Settings) -> None:
        """Every request comes by here. The first starts the indexing of new, changed and failed servers."""
        self._notifier.session = context.session
        self._directory.follow(settings)
        if self._patient_until is not None:
            return
        self._directory.can_confirm = can_confirm(context.session.client_capabilities or types.ClientCapabilities())
        listings = self._directory.catalog.listings()
        wanted = [id for id in self._directory.open_servers if listings[id].error or not listings[id].indexed]
        self._indexing = {id for id in wanted if not listings[id].error}
        empty = not any(listing.indexed for listing in listings.values())
        self._patient_until = anyio.current_time() + (_EMPTY_PATIENCE_SECONDS if empty else _PATIENCE_SECONDS)
        for id in sorted(wanted, key=lambda id: id not in self._indexing):
            self._group.start_soon(self._index, id)

    def list_tools(self) -> list[types.Tool]:
        self._listed = True
        if not self._indexing:
            self.count_schemas()
        definitions = self._notifier.track(self._directory.definitions, types.ToolListChangedNotification())
        return [types.Tool.model_validate(definition) for definition in definitions]

    def count_schemas(self) -> None:
        """Once for each session in which the tools were listed, as soon as the total is known."""
        if self._listed and not self._counted:
            self._counted = True
            if total := sum(listing.schema_tokens for listing in self._directory.catalog.listings().values()):
                self._books.schemas(total)

    def has_tool(self, name: str) -> bool:
        return name in (SEARCH_TOOL, CALL_TOOL) or self._directory.policy.is_pinned(name) or self._is_listed(name)

    def _is_listed(self, name: str) -> bool:
        return split_name(name)[0] in self._directory.entries and any(
            tool.name == name for tool in self._directory.pinned()
        )

    async def call(
        self, context: Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult | types.InputRequiredResult:
        started, given = time.perf_counter(), params.arguments or {}
        tool, origin = (SEARCH_TOOL, "") if params.name == SEARCH_TOOL else (CALL_TOOL, params.name)
        try:
            if tool == SEARCH_TOOL:
                return await self._search(given, started)
            origin, arguments = name_and_arguments(given) if params.name == CALL_TOOL else (params.name, given)
            meta = calling.own_meta(context.meta)
            return await self._inputs.run(
                context,
                params,
                (origin, arguments),
                lambda caller: self._relay(caller, origin, arguments, meta, params.name),
            )
        except MCPError:
            raise
        except Exception as error:
            failure = error_result(error)
            self._books.reply(tool, origin, calling.text_of(failure), started, "error")
            return failure

    async def _index(self, id: str) -> None:
        await anyio.sleep(AFTER_REPLY_SECONDS)
        with contextlib.suppress(StoreError):  # the catalog keeps it in memory
            await self._pool.index(id)
        self._indexing.discard(id)
        if not self._indexing:
            self._indexed.set()
            self.count_schemas()

    async def _search(self, given: dict[str, Any], started: float) -> types.CallToolResult:
        values = checked(SEARCH_PARAMS, given, SEARCH_TOOL)
        if self._indexing:
            with anyio.CancelScope(deadline=self._patient_until or 0):
                await self._indexed.wait()
        indexing = set(self._indexing)
        text = await self._workers.run(lambda _: self._directory.answer(**values, indexing=indexing))
        self._books.reply(SEARCH_TOOL, "", text, started, "other")
        await self._notifier.check()  # another process may have indexed or approved something
        return text_result(text)

    async def _relay(
        self, caller: Caller, name: str, arguments: dict[str, Any], meta: Any, route: str
    ) -> types.CallToolResult:
        started = time.perf_counter()
        result = calling.plain(await call_tool(self._pool, caller, name, arguments, meta, route))
        self.resources.remember_links(split_name(name)[0], result.content)
        text = calling.text_of(result)
        if self._folds and not calling.surely_fits(text):
            with contextlib.suppress(SkimError):  # better whole than lost
                if view := await self._workers.run(lambda call: calling.folded(call, name, result)):
                    return view
        self._books.reply(CALL_TOOL, name, text, started, "whole")
        return result
