"""Reads every page of a server's lists, so that one malformed item does not hide the others."""

import math
from collections.abc import Iterator
from typing import Any

import anyio
from mcp import Client, MCPError, types
from mcp.client import ClientSession, MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError
from mcp.types.methods import validate_server_result

from skimfold.gateway.catalog import Lists
from skimfold.gateway.config.entries import ServerEntry
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.schemas import CUT, compact, storable
from skimfold.gateway.tool import UpstreamTool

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


class ListReader:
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
        tool["description"] = description[:_MAX_DESCRIPTION_CHARS] + CUT * (len(description) > _MAX_DESCRIPTION_CHARS)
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
