"""The running servers, and the short visits that index the others."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from typing import NamedTuple

import anyio
from anyio.abc import TaskGroup
from mcp.shared.exceptions import SessionNotFoundError

from skimfold.core.errors import StoreError
from skimfold.gateway.catalog import Offer
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.upstream.callers import Caller, client_callbacks, unattended
from skimfold.gateway.upstream.connection import Connection, Notify, Send, T
from skimfold.gateway.upstream.link import Link

_MAX_SURVEYS = 8  # more would starve each other of CPU while their clocks run


class Survey(NamedTuple):
    scope: anyio.CancelScope
    done: anyio.Event


async def _nobody(_: object = None) -> None:
    return


class Pool:
    """Its servers stop when `group` is cancelled."""

    def __init__(
        self,
        directory: Directory,
        group: TaskGroup,
        on_change: Callable[[], Awaitable[None]] = _nobody,
        notify: Notify = _nobody,
    ) -> None:
        self.directory, self._group, self._on_change, self._notify = directory, group, on_change, notify
        self._connections: dict[str, Connection] = {}
        self._surveys: dict[str, Survey] = {}
        self._limiter = anyio.CapacityLimiter(_MAX_SURVEYS)
        self._watched: defaultdict[str, dict[str, str]] = defaultdict(dict)  # it outlasts a server's restart

    @contextlib.asynccontextmanager
    async def connected(self, id: str, caller: Caller) -> AsyncIterator[Connection]:
        """Starts the server unless it is running. Raises `UpstreamError`."""
        connection = self._connections.get(id)
        if not connection or not connection.usable:
            predecessor = connection.closed if connection else None
            if survey := self._surveys.pop(id, None):  # the connection reads the same lists
                survey.scope.cancel()
                predecessor = survey.done
            link = Link(self.directory.entries[id], self.directory.home, self.directory.cwd)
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
        """Stores all that a server offers, or why it failed. Gives the number of tools that were beyond repair.

        Raises `StoreError`.
        """
        link = Link(self.directory.entries[id], self.directory.home, self.directory.cwd, interactive=interactive)
        async with self._limiter:
            if id in self._connections:
                return 0
            survey = self._surveys[id] = Survey(anyio.CancelScope(), anyio.Event())
            try:
                with survey.scope:
                    await self._survey(link)
            finally:
                survey.done.set()
        return link.offers.skipped

    async def _survey(self, link: Link) -> None:
        caller, offer = unattended(self.directory.cwd), Offer()
        try:
            async with link.opened(client_callbacks(caller.capabilities, caller.ask)) as client:
                # Tools come last, since some servers add to them just after the handshake.
                offer = await link.offers.extras(client)
                offer |= await link.offers.tools(client)
        except UpstreamError as error:
            if "tools" not in offer:
                await anyio.to_thread.run_sync(self.directory.catalog.save_failure, link.entry.id, str(error))
                return
        await self._save(link.entry.id, offer)

    async def _save(self, id: str, offer: Offer) -> None:
        try:
            await anyio.to_thread.run_sync(self.directory.catalog.save, id, offer)
        finally:
            await self._on_change()

    async def _save_if_possible(self, id: str, offer: Offer) -> None:
        with contextlib.suppress(StoreError):
            await self._save(id, offer)
