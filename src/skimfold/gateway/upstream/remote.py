"""A server that is reached over HTTP."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from skimfold.gateway.config.entries import Launch
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.upstream.messages import MAX_MESSAGE_BYTES

# A streamable server may accept the GET of the older transport, and then never name an endpoint.
_ENDPOINT_SECONDS = 5
_GOODBYE_SECONDS = 1


def routes(launch: Launch) -> list[tuple[str, str]]:
    """Transports and URLs to try: the entry's own, the other transport, then the URL with or without /sse."""
    parts = urlsplit(launch.url)
    base = parts.path.rstrip("/")
    stem = base.removesuffix("/sse").removesuffix("/mcp")
    paths = [("sse", f"{base}/sse"), ("sse", f"{stem}/sse")]
    if base.endswith("/sse"):
        paths = [("http", base.removesuffix("/sse")), ("sse", base.removesuffix("/sse")), ("http", f"{stem}/mcp")]
    other = "sse" if launch.transport == "http" else "http"
    variants = [(transport, parts._replace(path=path).geturl()) for transport, path in paths]
    return list(dict.fromkeys([(launch.transport, launch.url), (other, launch.url), *variants]))


class Remote:
    def __init__(self, launch: Launch, transport: str, url: str, auth: httpx2.Auth | None) -> None:
        self._launch, self._transport, self._url, self._auth = launch, transport, url, auth
        self.status = 0  # of the latest answer that matters
        self._opening: anyio.CancelScope | None = None  # while an event stream has yet to name its endpoint

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        with anyio.CancelScope() as scope:
            if self._transport == "http":
                async with (
                    self._client() as http,
                    streamable_http_client(self._url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES) as pair,
                ):
                    try:
                        yield pair
                    finally:
                        scope.deadline = anyio.current_time() + _GOODBYE_SECONDS
                return
            self._opening = scope
            async with sse_client(
                self._url, httpx_client_factory=self._client, max_sse_event_size=MAX_MESSAGE_BYTES
            ) as pair:
                self._opening, scope.deadline = None, float("inf")
                yield pair
        if self._opening:
            raise UpstreamError("it opened an event stream but named no endpoint")

    def _client(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        # No timeouts here: the gateway keeps its own deadlines, which progress extends.
        hooks = {"response": [self._note_status]}
        return httpx2.AsyncClient(headers=dict(self._launch.headers), auth=self._auth, timeout=None, event_hooks=hooks)

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST" or self._opening:
            self.status = response.status_code
        if self._opening and response.is_success and "event-stream" in response.headers.get("content-type", ""):
            self._opening.deadline = anyio.current_time() + _ENDPOINT_SECONDS
