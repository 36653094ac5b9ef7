"""Connects to one server, over whichever transport and protocol era it accepts, and explains what goes wrong."""

import contextlib
import math
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold import __version__
from skimfold.core.wording import shorten
from skimfold.gateway.config.masking import without_secrets
from skimfold.gateway.config.variables import expanded, names_workspace
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import MAX_REASON_CHARS, UpstreamError, first_cause, silence_sdk_logs
from skimfold.gateway.upstream.child import Child
from skimfold.gateway.upstream.discovery import ListReader
from skimfold.gateway.upstream.logins import authorization
from skimfold.gateway.upstream.remote import Remote, routes
from skimfold.operations.access import may_be_project

_OUR_NAME = "skimfold"
_MAX_STDERR_CHARS = 800
_UNAUTHORIZED, _FORBIDDEN, _TOO_MANY = 401, 403, 429


class Link:
    """One session with a server. Enter and leave `opened` in one task."""

    client: Client

    def __init__(self, directory: Directory, id: str, *, interactive: bool = False) -> None:
        self.entry = entry = directory.entries[id]
        self._home, self._cwd, self._host = directory.home, directory.cwd, directory.host_of(id)
        self._launch, self._interactive = entry.launch, interactive
        self._base: Mapping[str, str] | None = None
        self._peer: Child | Remote | None = None
        self.list_reader = ListReader(entry)
        self.ended = anyio.Event()  # the server has hung up

    @property
    def modern(self) -> bool:
        return self.client.session.protocol_version in MODERN_PROTOCOL_VERSIONS

    @property
    def is_gone(self) -> bool:
        return self.ended.is_set() or (isinstance(self._peer, Child) and self._peer.is_gone)

    @property
    def http_status(self) -> int:
        return self._peer.status if isinstance(self._peer, Remote) else 0

    @contextlib.asynccontextmanager
    async def opened(self, callbacks: Mapping[str, Any], *, modern_first: bool = False) -> AsyncIterator[Client]:
        """Raises `UpstreamError`. The era that the user's client speaks is tried first, as it would be without us."""
        silence_sdk_logs()
        seconds = math.inf if self._interactive else self.entry.connect_seconds
        try:
            with anyio.move_on_after(seconds) as scope:
                async with contextlib.AsyncExitStack() as stack:
                    self.client = await self._connect(stack, callbacks, modern_first)
                    scope.deadline = math.inf
                    if (info := self.client.session.server_info) and info.name == _OUR_NAME:
                        raise UpstreamError("it is skimfold itself, which it does not proxy")
                    yield self.client
                return
            raise UpstreamError(f"it did not answer within {seconds:g} s (its connectTimeout)")
        except Exception as error:
            raise UpstreamError(self.explain(error)) from error

    def explain(self, error: BaseException) -> str:
        """A sentence or two that start in lower case, with the end of the server's stderr."""
        given = replace(self._launch, env={**(self._base or {}), **self._launch.env})
        reason = shorten(without_secrets(self._reason(first_cause(error)), given), MAX_REASON_CHARS)
        tail = without_secrets(self._peer.stderr_tail, given) if isinstance(self._peer, Child) else ""
        return f"{reason.rstrip('.')}." + (f" Its stderr ended:\n{tail[-_MAX_STDERR_CHARS:]}" if tail else "")

    def _reason(self, error: BaseException) -> str:
        if isinstance(error, UpstreamError):
            return str(error)
        if isinstance(self._peer, Child) and self._peer.exit_code is not None:
            return f"it exited with code {self._peer.exit_code}"
        if isinstance(self._peer, Remote):
            from mcp.client.oauth import AuthorizationRequiredError, OAuthError

            if self._launch.has_own_token and self.http_status == _UNAUTHORIZED:
                return "it refused the entry's Authorization header (HTTP 401)"
            if isinstance(error, OAuthError) and not isinstance(error, AuthorizationRequiredError):
                return f"OAuth failed: {error}"
            if isinstance(error, OAuthError) or self.http_status == _UNAUTHORIZED:
                return f"it needs a login. The user can run: skimfold tools login {self.entry.id}{self.entry.options}"
            if isinstance(error, httpx2.TransportError):
                return f"{self._launch.url} cannot be reached ({str(error) or type(error).__name__})"
            if self.http_status >= 400:
                return f"{self._launch.url} answered HTTP {self.http_status}"
        if isinstance(error, ConnectionClosedError):
            return "it closed the connection"
        return f"it answered: {error}" if isinstance(error, MCPError) else f"{type(error).__name__}: {error}"

    async def _connect(self, stack: contextlib.AsyncExitStack, callbacks: Mapping[str, Any], modern: bool) -> Client:
        self._launch = expanded(self.entry.launch, self._cwd)
        if self._host and names_workspace(self.entry.launch) and not may_be_project(self._cwd):
            raise UpstreamError("its entry has ${workspaceFolder}, and the client has named no project")
        if self._host and self._launch.command:
            self._launch = replace(
                self._launch, cwd=self._launch.cwd if self.entry.launch.cwd else str(self._host.folder)
            )
            self._base = await anyio.to_thread.run_sync(self._host.environment)
        first: UpstreamError | None = None
        for peer, mode in self._attempts(modern):
            self._peer, self.ended = peer, anyio.Event()
            client = Client(
                self._watched(peer),
                mode=mode,
                client_info=types.Implementation(name=_OUR_NAME, version=__version__),
                validate_tool_results=False,
                middleware=[self.list_reader.repair],
                cache=None,
                **callbacks,
            )
            try:
                return await stack.enter_async_context(client)
            except Exception as error:
                if not self._is_refusal(first_cause(error), mode):
                    raise
                first = first or UpstreamError(self._reason(first_cause(error)))
        raise first or UpstreamError("it has no address")

    def _attempts(self, modern_first: bool) -> Iterator[tuple[Child | Remote, str]]:
        modes = ("auto", "legacy") if modern_first else ("legacy", "auto")
        if self._launch.transport == "stdio":
            yield from ((Child(self._launch, self._base), mode) for mode in modes)
            return
        for transport, url in routes(self._launch):
            auth = authorization(self._home, self._launch, url, interactive=self._interactive)
            for mode in modes if transport == "http" else ("legacy",):
                yield Remote(self._launch, transport, url, auth), mode

    def _is_refusal(self, error: BaseException, mode: str) -> bool:
        """Whether another era, transport or URL might fare better."""
        if isinstance(self._peer, Child):  # some older servers die of the newer era's first question
            return isinstance(error, MCPError) and (mode == "auto" or not isinstance(error, ConnectionClosedError))
        refused = isinstance(error, MCPError | UpstreamError | httpx2.HTTPStatusError | httpx2.SSEError)
        return refused and self.http_status not in (0, _UNAUTHORIZED, _FORBIDDEN, _TOO_MANY)

    @contextlib.asynccontextmanager
    async def _watched(self, peer: Child | Remote) -> AsyncIterator[tuple[Any, Any]]:
        """The SDK does not tell when an idle server goes away, and the next call would look like a crash."""
        ended = self.ended
        passed, incoming = anyio.create_memory_object_stream[Any](0)

        async def pass_on(source: Any) -> None:
            with passed, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError):
                try:
                    async for message in source:
                        await passed.send(message)
                finally:
                    ended.set()

        async with peer.streams() as (source, outgoing), anyio.create_task_group() as group:
            group.start_soon(pass_on, source)
            with incoming:
                yield incoming, outgoing
            group.cancel_scope.cancel()
