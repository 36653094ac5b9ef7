"""The running servers, and the short sessions that index the others."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup
from mcp.shared.exceptions import SessionNotFoundError

from skimfold.core.errors import StoreError
from skimfold.gateway.catalog import Lists
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.upstream.callers import Caller, client_callbacks, unattended
from skimfold.gateway.upstream.connection import Connection, Notify, Send, T
from skimfold.gateway.upstream.link import Link

_MAX_INDEXING = 8  # more would starve each other of CPU, and time out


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
            async with link.opened(client_callbacks(caller.capabilities, caller.ask)) as client:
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
