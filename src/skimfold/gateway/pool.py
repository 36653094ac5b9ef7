"""The running servers, and whoever their requests are made for."""

import contextlib
import contextvars
import functools
import math
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import anyio
from anyio.abc import TaskGroup
from mcp import Client, MCPError, types
from mcp.shared.dispatcher import ProgressFnT
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError

from skimfold.core.errors import StoreError
from skimfold.gateway.catalog import Lists, UpstreamTool
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.link import EXTRAS, Link
from skimfold.store.files import keep_traceback

Ask = Callable[[types.InputRequest], Awaitable[types.InputResponse]]  # raises `MCPError` when there is no answer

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

_MAX_INDEXING = 8  # more would starve each other of CPU, and time out


@dataclass(frozen=True)
class Caller:
    capabilities: types.ClientCapabilities
    ask: Ask
    progress: ProgressFnT
    modern: bool = False  # speaks the newer protocol, in which a server can ask only within a client's request


def can_confirm(capabilities: types.ClientCapabilities) -> bool:
    modes = capabilities.elicitation
    return modes is not None and (modes.form is not None or modes.url is None)


class _PendingRequest:
    """A request in flight. Its timeout restarts at each progress report, and is paused while the user is asked."""

    def __init__(self, caller: Caller, seconds: float) -> None:
        self.caller, self._seconds = caller, seconds
        self.scope = anyio.CancelScope()
        self.questions = 0

    def restart_timeout(self) -> None:
        self.scope.deadline = math.inf if self.questions else anyio.current_time() + self._seconds

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self.restart_timeout()
        await self.caller.progress(progress, total, message)

    async def ask(self, request: types.InputRequest) -> types.InputResponse:
        self.questions += 1
        self.restart_timeout()
        try:
            return await self.caller.ask(request)
        finally:
            self.questions -= 1
            self.restart_timeout()


def unattended(cwd: Path) -> Caller:
    """For indexing and commands. It claims every capability, since servers hide tools from clients that lack one."""

    async def ask(request: types.InputRequest) -> types.InputResponse:
        if isinstance(request, types.ListRootsRequest):
            return types.ListRootsResult.model_validate({"roots": [{"uri": cwd.absolute().as_uri()}]})
        raise MCPError(types.INVALID_REQUEST, "No user or model is here to answer.")

    async def ignore(progress: float, total: float | None, message: str | None) -> None:
        return

    everything: dict[str, Any] = {"roots": {}, "sampling": {}, "elicitation": {"form": {}, "url": {}}}
    return Caller(types.ClientCapabilities.model_validate(everything), ask, ignore)


def _client_callbacks(capabilities: types.ClientCapabilities, ask: Ask) -> dict[str, Any]:
    """Arguments for the SDK's client, so that a server is promised just what the user's client can do."""

    async def answer(request: types.InputRequest) -> types.InputResponse | types.ErrorData:
        try:
            return await ask(request)
        except MCPError as error:
            return error.error

    callbacks: dict[str, Any] = {}
    if capabilities.elicitation is not None:
        callbacks["elicitation_callback"] = lambda _, params: answer(types.ElicitRequest(params=params))
        callbacks["elicitation_capabilities"] = capabilities.elicitation
    if capabilities.sampling is not None:
        callbacks["sampling_callback"] = lambda _, params: answer(types.CreateMessageRequest(params=params))
        callbacks["sampling_capabilities"] = capabilities.sampling
    if capabilities.roots is not None:
        callbacks["list_roots_callback"] = lambda _: answer(types.ListRootsRequest())
    return callbacks


_current: contextvars.ContextVar[_PendingRequest | None] = contextvars.ContextVar("pending", default=None)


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
        self._pending: list[_PendingRequest] = []
        self._holders = 0
        self._idle_scope = anyio.CancelScope()
        self._roots: types.InputResponse | None = None

    @property
    def usable(self) -> bool:
        return not self._closing and not (self._ready.is_set() and self.link.is_gone)

    async def run(self, predecessor: anyio.Event | None) -> None:
        callbacks = _client_callbacks(self._first_caller.capabilities, self._ask) | {"message_handler": self._notified}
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
        pending = _PendingRequest(caller, entry.call_seconds)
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


class Indexing(NamedTuple):
    scope: anyio.CancelScope
    done: anyio.Event


async def _ignore(_: object = None) -> None:
    return


class Pool:
    """Its servers stop when `group` is cancelled."""

    def __init__(
        self,
        directory: Directory,
        group: TaskGroup,
        on_change: Callable[[], Awaitable[None]] = _ignore,
        notify: Notify = _ignore,
    ) -> None:
        self.directory, self._group, self._on_change, self._notify = directory, group, on_change, notify
        self._connections: dict[str, Connection] = {}
        self._indexing: dict[str, Indexing] = {}
        self._limiter = anyio.CapacityLimiter(_MAX_INDEXING)
        self._watched: defaultdict[str, dict[str, str]] = defaultdict(dict)  # it outlasts a server's restart
        self.called: dict[str, Connection] = {}  # by server: where its last tool call went, and left any state

    @contextlib.asynccontextmanager
    async def connected(self, id: str, caller: Caller) -> AsyncIterator[Connection]:
        """Starts the server unless it is running. Raises `UpstreamError`, or `AccessError` if it is off."""
        if host := self.directory.host_of(id):
            await anyio.to_thread.run_sync(host.check_server, id)
        connection = self._connections.get(id)
        if not connection or not connection.usable:
            predecessor = connection.closed if connection else None
            if indexing := self._indexing.pop(id, None):  # the connection reads the same lists
                indexing.scope.cancel()
                predecessor = indexing.done
            link = Link(self.directory, id)
            save = functools.partial(self._save_if_possible, id)
            connection = self._connections[id] = Connection(link, caller, save, self._notify, self._watched[id])
            self._group.start_soon(connection.run, predecessor)
        with connection.held():
            try:
                await connection.wait_ready()
            except UpstreamError:
                await anyio.to_thread.run_sync(self.directory.catalog.save_failure, id, connection.failure)
                raise
            yield connection

    async def request(self, id: str, caller: Caller, send: Send[T]) -> T:
        return await self.use(id, caller, lambda connection: connection.request(caller, send))

    async def use(self, id: str, caller: Caller, work: Callable[[Connection], Awaitable[T]]) -> T:
        # A server that has forgotten our session ran nothing, so this one failure is safe to repeat.
        with contextlib.suppress(SessionNotFoundError):
            async with self.connected(id, caller) as connection:
                return await work(connection)
        async with self.connected(id, caller) as connection:
            return await work(connection)

    def forget_watched(self, uris: Collection[str]) -> None:
        for watched in self._watched.values():
            for own_uri in [own_uri for own_uri, uri in watched.items() if uri in uris]:
                del watched[own_uri]

    async def roots_changed(self) -> None:
        for connection in list(self._connections.values()):
            await connection.roots_changed()

    async def index(self, id: str, *, interactive: bool = False) -> int:
        """Stores a server's lists or its failure, and returns how many tools were unusable. Raises `StoreError`."""
        link = Link(self.directory, id, interactive=interactive)
        async with self._limiter:
            if id in self._connections:
                return 0
            indexing = self._indexing[id] = Indexing(anyio.CancelScope(), anyio.Event())
            try:
                with indexing.scope:
                    await self._read_lists(link)
            finally:
                indexing.done.set()
        return link.list_reader.skipped

    async def _read_lists(self, link: Link) -> None:
        caller, lists = unattended(self.directory.cwd), Lists()
        try:
            async with link.opened(_client_callbacks(caller.capabilities, caller.ask)) as client:
                # Tools come last, since some servers add to them just after the handshake.
                lists = await link.list_reader.extras(client)
                lists |= await link.list_reader.tools(client)
        except UpstreamError as error:
            if "tools" not in lists:
                await anyio.to_thread.run_sync(self.directory.catalog.save_failure, link.entry.id, str(error))
                return
        await self._save(link.entry.id, lists)

    async def _save(self, id: str, lists: Lists) -> None:
        try:
            await anyio.to_thread.run_sync(self.directory.catalog.save, id, lists)
        finally:
            await self._on_change()

    async def _save_if_possible(self, id: str, lists: Lists) -> None:
        with contextlib.suppress(StoreError):
            await self._save(id, lists)
