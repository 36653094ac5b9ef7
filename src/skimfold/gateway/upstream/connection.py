"""A running server: started by its first request, kept up to date, and stopped at its idleTimeout, if it has one."""

import contextlib
import contextvars
import math
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import anyio
from mcp import Client, MCPError, types
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from skimfold.gateway.catalog import Lists
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.tool import UpstreamTool
from skimfold.gateway.upstream.callers import Caller, PendingRequest, client_callbacks
from skimfold.gateway.upstream.discovery import EXTRAS
from skimfold.gateway.upstream.link import Link
from skimfold.store.faults import keep_traceback

T = TypeVar("T")
Send = Callable[[Client, ProgressFnT], Awaitable[T]]
Notify = Callable[[types.ServerNotification], Awaitable[None]]

_RESOURCE_LISTS = ("resources", "resourceTemplates")
_STALE_LISTS: dict[type, tuple[str, ...]] = {
    types.ToolListChangedNotification: ("tools",),
    types.PromptListChangedNotification: ("prompts",),
    types.ResourceListChangedNotification: _RESOURCE_LISTS,
}
_RELIST_PAUSE_SECONDS = 0.2  # a server may announce each of many new tools by itself
_RELISTEN_SECONDS = 2
_LAST_ANSWERS_SECONDS = 1
_MAY_HAVE_RUN = "The request may have run, so it was not repeated"


_current: contextvars.ContextVar[PendingRequest | None] = contextvars.ContextVar("pending", default=None)


class Connection:
    """`run` owns it, in a task of its own. It is never reopened: the pool makes a new one."""

    def __init__(
        self,
        link: Link,
        caller: Caller,
        save: Callable[[Lists], Awaitable[None]],
        notify: Notify,
        watched: dict[str, str],
    ) -> None:
        self.link, self._first_caller, self._save, self._notify = link, caller, save, notify
        self._watched = watched  # subscribed resources, from the server's URI to the client's
        self._tools: dict[str, UpstreamTool] = {}
        self._relisting = anyio.Lock()
        self.failure = ""
        self.closed = anyio.Event()
        self._ready, self._stale_event, self._watched_event = anyio.Event(), anyio.Event(), anyio.Event()
        self._stale = set(EXTRAS)
        self._closing = False
        self._pending: list[PendingRequest] = []
        self._holders = 0
        self._idle_scope = anyio.CancelScope()
        self._roots: types.InputResponse | None = None

    @property
    def usable(self) -> bool:
        return not self._closing and not (self._ready.is_set() and self.link.is_gone)

    async def run(self, predecessor: anyio.Event | None) -> None:
        callbacks = client_callbacks(self._first_caller.capabilities, self._ask) | {"message_handler": self._notified}
        try:
            if predecessor:  # two copies of a server may fight over a port or a lock
                await predecessor.wait()
            async with self.link.opened(callbacks, modern_first=self._first_caller.modern):
                try:
                    await self._learn_roots()
                    await self._relist_tools()
                    self._ready.set()
                    await self._serve()
                finally:
                    self._closing = True
        except UpstreamError as error:
            self.failure = str(error)
        finally:
            self._closing = True
            self._ready.set()
            self.closed.set()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps the server from being stopped as idle."""
        self._holders += 1
        self._restart_idle_timer()
        try:
            yield
        finally:
            self._holders -= 1
            self._restart_idle_timer()

    async def wait_ready(self) -> None:
        await self._ready.wait()
        if self.failure:
            raise UpstreamError(f"The server {self.link.entry.id} is unavailable: {self.failure}")

    async def tool(self, own_name: str) -> UpstreamTool | None:
        """As the server has it now. An unknown name lists the tools again, since not all servers announce new ones."""
        if own_name not in self._tools or "tools" in self._stale or self._relisting.locked():
            with contextlib.suppress(MCPError, UpstreamError, ValueError):
                await self._relist_tools()
        return self._tools.get(own_name)

    async def request(self, caller: Caller, send: Send[T]) -> T:
        """Raises `MCPError` for the server's own errors, and `UpstreamError` when it gave no answer."""
        entry = self.link.entry
        pending = PendingRequest(caller, entry.call_seconds)
        self._pending.append(pending)
        token = _current.set(pending)
        try:
            with pending.scope:
                pending.restart_timeout()
                return await send(self.link.client, pending.progress)
        except Exception as error:
            raise self._translated(error) from None
        finally:
            _current.reset(token)
            self._pending.remove(pending)
        raise UpstreamError(
            f"The server {entry.id} gave no answer or progress for {entry.call_seconds:g} s (its callTimeout), "
            f"and was told to cancel. {_MAY_HAVE_RUN}."
        )

    async def watch(self, own_uri: str, shown_as: str | None) -> None:
        """Subscribes to a resource, which the client knows as `shown_as`; None unsubscribes."""
        request: types.ClientRequest
        if shown_as:
            request = types.SubscribeRequest(params=types.SubscribeRequestParams(uri=own_uri))
            self._watched[own_uri] = shown_as
        else:
            request = types.UnsubscribeRequest(params=types.UnsubscribeRequestParams(uri=own_uri))
            self._watched.pop(own_uri, None)
        self._watched_event.set()
        try:
            if not self.link.modern:
                await self.link.client.session.send_request(request, types.EmptyResult, self.link.entry.call_seconds)
        except MCPError:
            self._watched.pop(own_uri, None)
            raise

    async def roots_changed(self) -> None:
        if self._ready.is_set() and self.usable and not self.link.modern:
            with contextlib.suppress(MCPError):
                await self.link.client.session.send_notification(types.RootsListChangedNotification())

    def _translated(self, error: Exception) -> Exception:
        id = self.link.entry.id
        refused = self.link.http_status >= 400 and not self.link.modern
        if isinstance(error, ValueError):
            keep_traceback(error)
            return UpstreamError(f"The server {id} gave a malformed answer. {_MAY_HAVE_RUN}.")
        if isinstance(error, MCPError) and not refused and not isinstance(error, ConnectionClosedError):
            return error
        self._closing = True
        self._restart_idle_timer()
        if isinstance(error, SessionNotFoundError):
            return error
        keep_traceback(error)
        reason = self.failure or self.link.explain(error)
        return UpstreamError(f"The server {id} failed. {_MAY_HAVE_RUN}; the next one reconnects. Cause: {reason}")

    async def _serve(self) -> None:
        self._restart_idle_timer()
        with self._idle_scope:
            async with anyio.create_task_group() as group:
                group.start_soon(self._follow_lists)
                group.start_soon(self._listen if self.link.modern else self._resubscribe)
                await self.link.ended.wait()
                await anyio.sleep(_LAST_ANSWERS_SECONDS if self._pending else 0)
                group.cancel_scope.cancel()

    def _restart_idle_timer(self) -> None:
        seconds = 0 if self._closing else math.inf if self._watched else self.link.entry.idle_seconds
        self._idle_scope.deadline = math.inf if self._holders else anyio.current_time() + seconds

    async def _relist_tools(self) -> None:
        async with self._relisting:
            self._stale.discard("tools")
            lists = await self.link.list_reader.tools(self.link.client)
            self._tools = {tool["name"]: UpstreamTool(self.link.entry.id, tool) for tool in lists["tools"]}
            await self._save(lists)

    async def _follow_lists(self) -> None:
        while True:
            self._stale_event = anyio.Event()
            with contextlib.suppress(Exception):  # the lists stay as they were, and calls report their own failures
                if "tools" in self._stale:
                    await self._relist_tools()
                kinds = tuple(kind for kind in EXTRAS if kind in self._stale)
                self._stale.difference_update(kinds)
                await self._save(await self.link.list_reader.extras(self.link.client, kinds))
            await anyio.sleep(_RELIST_PAUSE_SECONDS)
            await self._stale_event.wait()

    async def _notified(self, message: Any) -> None:
        if kinds := _STALE_LISTS.get(type(message)):
            self._stale.update(kinds)
            self._stale_event.set()
        elif isinstance(message, types.ElicitCompleteNotification):
            await self._notify(message)
        elif isinstance(message, types.ResourceUpdatedNotification):
            params = types.ResourceUpdatedNotificationParams(
                uri=self._watched.get(message.params.uri, message.params.uri)
            )
            await self._notify(types.ResourceUpdatedNotification(params=params))

    async def _listen(self) -> None:
        """In the newer protocol, a server reports changes only to subscribers. They arrive in `_notified`."""
        while True:
            self._watched_event = anyio.Event()
            async with anyio.create_task_group() as group:
                group.start_soon(self._hold_subscription)
                await self._watched_event.wait()
                group.cancel_scope.cancel()

    async def _hold_subscription(self) -> None:
        changes = {f"{kind}_list_changed": True for kind in ("tools", "prompts", "resources")}
        while True:
            try:
                async with self.link.client.listen(**changes, resource_subscriptions=sorted(self._watched)) as events:
                    async for _ in events:
                        pass
            except MCPError:
                return
            except Exception as error:  # the stream was lost, and a change may have been lost with it
                keep_traceback(error)
                self._stale.update(("tools", *EXTRAS))
                self._stale_event.set()
            await anyio.sleep(_RELISTEN_SECONDS)

    async def _resubscribe(self) -> None:
        for own_uri, shown_as in list(self._watched.items()):
            with contextlib.suppress(MCPError):
                await self.watch(own_uri, shown_as)

    async def _learn_roots(self) -> None:
        """An older server asks for roots at any time, but a newer client can be asked only during its request."""
        if self._first_caller.modern and self._first_caller.capabilities.roots is not None and not self.link.modern:
            with contextlib.suppress(MCPError), anyio.move_on_after(self.link.entry.connect_seconds):
                await self._ask(types.ListRootsRequest())

    async def _ask(self, request: types.InputRequest) -> types.InputResponse:
        # A newer server asks within the request's own task. An older one does not say which request it asks for.
        own = _current.get()
        asker = own if own in self._pending else min(reversed(self._pending), key=lambda v: v.questions, default=None)
        if not isinstance(request, types.ListRootsRequest):
            return await (asker or self._first_caller).ask(request)
        if not (self._roots and self._first_caller.modern and not self.link.modern):
            self._roots = await (asker or self._first_caller).ask(request)
        return self._roots
