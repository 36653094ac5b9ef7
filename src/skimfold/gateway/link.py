"""Connects to one server, over whichever transport and protocol era it accepts, and reads its lists."""

import contextlib
import hashlib
import math
from collections.abc import AsyncIterator, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, types
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types.methods import validate_server_result
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold import __version__
from skimfold.core.wording import shorten
from skimfold.gateway.catalog import Lists, UpstreamTool
from skimfold.gateway.directory import Directory
from skimfold.gateway.entries import Launch, ServerEntry, expanded, names_workspace, without_secrets
from skimfold.gateway.errors import MAX_REASON_CHARS, UpstreamError, first_cause, silence_sdk_logs
from skimfold.gateway.schemas import CUT, compact, storable
from skimfold.gateway.transports import Child, Remote, routes
from skimfold.store.files import private_folder
from skimfold.store.home import Home
from skimfold.tools.access import may_be_project

_LOGIN_LAYOUT = "v1"

# Each list's method, and the capability that announces it.
_LISTS = {
    "tools": ("tools/list", "tools"),
    "prompts": ("prompts/list", "prompts"),
    "resources": ("resources/list", "resources"),
    "resourceTemplates": ("resources/templates/list", "resources"),
}
_KINDS = {method: kind for kind, (method, _) in _LISTS.items()}
EXTRAS = ("prompts", "resources", "resourceTemplates")

_MAX_ITEMS = {"tools": 100_000} | dict.fromkeys(EXTRAS, 10_000)
_LISTING_SECONDS = 120  # where calls have no limit: no user is there to cancel a listing
_MAX_NAME_CHARS, _MAX_DESCRIPTION_CHARS = 200, 50_000
# No output schema, since structured content is passed on as text; no icons, which can be megabytes of pictures.
_TOOL_KEYS = ("name", "title", "description", "inputSchema", "annotations", "_meta")

_OUR_NAME = "skimfold"
_MAX_STDERR_CHARS = 800
_UNAUTHORIZED, _FORBIDDEN, _TOO_MANY = 401, 403, 429


def login_folder(home: Home, launch: Launch) -> Path:
    return home.gateway / "logins" / _LOGIN_LAYOUT / hashlib.sha256(launch.url.encode()).hexdigest()[:32]


def _authorization(home: Home, launch: Launch, url: str, *, interactive: bool) -> httpx2.Auth | None:
    """The SDK runs OAuth and keeps the tokens. Only `tools login` is interactive: a model's call opens no browser."""
    folder = login_folder(home, launch)
    if launch.has_own_token or not (interactive or folder.is_dir()):
        return None
    from mcp.client import oauth

    given = launch.oauth
    try:
        client = None
        if "clientId" in given:
            if "issuer" not in given:
                raise ValueError("clientId needs issuer, the authorization server that it is registered with")
            client = oauth.RegisteredClient(
                issuer=given["issuer"], client_id=given["clientId"], client_secret=given.get("clientSecret")
            )
        scopes = given["scope"].split() if "scope" in given else None
        settings = oauth.ServerSettings(client=client, scopes=scopes, redirect_uri=given.get("redirectUri"))
    except ValueError as error:
        raise UpstreamError(f"its oauth settings are wrong: {error}") from None
    app = oauth.OAuthApp(
        "skimfold",
        store=oauth.FileOAuthStore(private_folder(folder), encryption_key=None),
        server_settings={url: settings},
        authorization_handler=oauth.authorize_in_browser if interactive else None,
    )
    return app.auth(url, user_id="local")


class _ListReader:
    """Reads every page of a server's lists, so that one malformed item does not hide the others."""

    def __init__(self, entry: ServerEntry) -> None:
        seconds = entry.call_seconds if entry.call_seconds < math.inf else _LISTING_SECONDS
        self._seconds = {"tools": seconds} | dict.fromkeys(EXTRAS, entry.connect_seconds)
        self.skipped = 0  # tools that could not be repaired, in the last listing

    async def tools(self, client: Client) -> Lists:
        """The tools, and the server's advice on using them."""
        self.skipped = 0
        try:
            listed = await self._read(client, "tools")
        except TimeoutError:
            seconds = self._seconds["tools"]
            raise UpstreamError(f"it did not list its tools within {seconds:g} s (its callTimeout)") from None
        except MCPError as error:
            if error.code != types.METHOD_NOT_FOUND:
                raise
            listed = []
        advice = (client.session.instructions or "")[:_MAX_DESCRIPTION_CHARS]
        return {"tools": list({tool["name"]: tool for tool in listed}.values()), "instructions": [{"text": advice}]}

    async def extras(self, client: Client, kinds: tuple[str, ...] = EXTRAS) -> Lists:
        """Prompts and resources, without the lists that fail: they must not cost a server its tools."""
        lists: Lists = {}

        async def read(kind: str) -> None:
            try:
                announced = getattr(client.session.server_capabilities, _LISTS[kind][1], None)
                lists[kind] = await self._read(client, kind) if announced else []
            except (MCPError, TimeoutError, ValueError):
                return

        async with anyio.create_task_group() as group:
            for kind in kinds:
                group.start_soon(read, kind)
        return {kind: lists[kind] for kind in kinds if kind in lists}

    async def repair(self, message: MCPMessage[ClientSession], call_next: SendNext) -> dict[str, Any]:
        """Middleware. The SDK rejects a whole page for one bad item, so items are repaired or dropped first."""
        page = await call_next(message)
        kind = _KINDS.get(message.method)
        if not kind or not isinstance(page.get(kind), list):
            return page

        def is_valid(item: Any) -> bool:
            try:
                validate_server_result(message.method, message.context.protocol_version or "", page | {kind: [item]})
            except ValueError:
                return False
            return True

        repaired = (next(filter(is_valid, _repairs(item) if kind == "tools" else [item]), None) for item in page[kind])
        items = [item for item in repaired if item]
        self.skipped += len(page[kind]) - len(items) if kind == "tools" else 0
        return page | {kind: items}

    async def _read(self, client: Client, kind: str) -> list[dict[str, Any]]:
        session = client.session
        request = {
            "tools": session.list_tools,
            "prompts": session.list_prompts,
            "resources": session.list_resources,
            "resourceTemplates": session.list_resource_templates,
        }[kind]
        items: dict[str, dict[str, Any]] = {}  # by content: a server that means "" as the end sends a page again
        cursor, cursors = None, set[str]()
        with anyio.fail_after(self._seconds[kind]):
            while len(items) < _MAX_ITEMS[kind]:
                params = None if cursor is None else types.PaginatedRequestParams(cursor=cursor)
                try:
                    result = await request(params=params)
                except MCPError as error:
                    if cursor != "" or isinstance(error, ConnectionClosedError):
                        raise
                    break  # or it refuses that cursor
                page = result.model_dump(by_alias=True, mode="json", exclude_none=True)
                known = len(items)
                items |= {compact(item): item for item in page[kind]}
                if (cursor := page.get("nextCursor")) is None or (cursor in cursors and len(items) == known):
                    break
                cursors.add(cursor)
        return list(items.values())[: _MAX_ITEMS[kind]]


def _repairs(item: Any) -> Iterator[dict[str, Any]]:
    """Versions of a tool to try in turn: cut to our size limits, then with more and more optional parts dropped."""
    name = item.get("name") if isinstance(item, dict) else None
    if not isinstance(name, str) or not 0 < len(name) <= _MAX_NAME_CHARS or not name.isprintable() or "]" in name:
        return
    given, description = item.get("inputSchema"), item.get("description")
    schema = storable(given if isinstance(given, dict) else {}) | {"type": "object"}
    tool = {"name": name, "inputSchema": schema}
    if isinstance(description, str):
        is_long = len(description) > _MAX_DESCRIPTION_CHARS
        tool["description"] = description[:_MAX_DESCRIPTION_CHARS] + CUT if is_long else description
    whole = storable({key: item[key] for key in _TOOL_KEYS if key in item and key not in tool}) | tool
    if marks := UpstreamTool("", item).marks:  # neither a cut nor a repair may lift a restriction
        tool["_meta"] = marks
    if UpstreamTool("", whole).marks == marks:
        yield whole
    yield tool
    properties = schema.get("properties")
    kept = properties.items() if isinstance(properties, dict) else ()
    plain = {"type": "object", "properties": {key: value if isinstance(value, dict) else {} for key, value in kept}}
    yield tool | {"inputSchema": schema | plain}
    yield tool | {"inputSchema": plain}


class Link:
    """One session with a server. Enter and leave `opened` in one task."""

    client: Client

    def __init__(self, directory: Directory, id: str, *, interactive: bool = False) -> None:
        self.entry = entry = directory.entries[id]
        self._home, self._cwd, self._host = directory.home, directory.cwd, directory.host_of(id)
        self._launch, self._interactive = entry.launch, interactive
        self._base: Mapping[str, str] | None = None
        self._peer: Child | Remote | None = None
        self.list_reader = _ListReader(entry)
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
            auth = _authorization(self._home, self._launch, url, interactive=self._interactive)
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
