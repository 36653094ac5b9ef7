"""skim_call: the checks before an upstream call, the call, and the help that follows a wrong one."""

import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.shared.exceptions import SessionNotFoundError

from skimfold.core.errors import AccessError, UsageError
from skimfold.core.render import one_line
from skimfold.core.wording import shorten
from skimfold.gateway.config.ids import split_name
from skimfold.gateway.directory import CALL_TOOL, Directory
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.host import Question
from skimfold.gateway.schemas import compact, has_doubtful_arguments, missing_arguments
from skimfold.gateway.search import hits
from skimfold.gateway.tool import UpstreamTool
from skimfold.gateway.upstream.callers import Caller, can_confirm
from skimfold.gateway.upstream.connection import Connection
from skimfold.gateway.upstream.pool import Pool

_SCHEMA_BUDGET = 1200
_MAX_QUESTION_CHARS = 4000
_ABOUT_ARGUMENTS = re.compile(r"-32602|validation (?:error|fail)|invalid[ _](?:argument|param|input|type)", re.I)
_NO_FIELDS: dict[str, Any] = {"type": "object", "properties": {}}
_FOR_SESSION: dict[str, Any] = {
    "type": "object",
    "properties": {
        "always": {"type": "boolean", "title": "Allow this tool for the rest of the session", "default": False}
    },
}


def name_and_arguments(given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    """From the arguments of skim_call. Raises `UsageError`."""
    name, arguments = given.get("namespaced_name"), given.get("arguments")
    if not isinstance(name, str) or not name.strip():
        raise UsageError(f"{CALL_TOOL} needs namespaced_name, as in server__tool, and takes arguments.")
    if stray := [key for key in given if key not in ("namespaced_name", "arguments")]:
        raise UsageError(f"{CALL_TOOL} has no argument {shorten(stray[0])!r}. Put the tool's own inside arguments.")
    if isinstance(arguments, str):  # models often send an object as its JSON text
        with contextlib.suppress(ValueError, RecursionError):
            arguments = json.loads(arguments or "null")
    if not isinstance(arguments, dict | None):
        raise UsageError(f"arguments must be a JSON object, not {shorten(repr(arguments))}.")
    return name, arguments or {}


async def call_tool(
    pool: Pool, caller: Caller, name: str, arguments: dict[str, Any], meta: Any = None, route: str = ""
) -> types.CallToolResult:
    """The upstream result, whole. Raises `SkimError` when the call was refused or got no answer.

    `route` is the tool of ours that a client called; a command has none.
    """
    directory = pool.directory
    directory.policy.check_name(name)
    server, own_name = split_name(name)
    if server not in directory.entries:
        raise await anyio.to_thread.run_sync(directory.unknown_tool, name)

    async def check_and_send(connection: Connection) -> types.CallToolResult:
        # The checks go by what the running server lists, since the catalog may be older.
        if not (tool := await connection.tool(own_name)):
            raise await anyio.to_thread.run_sync(directory.unknown_tool, name)
        directory.policy.check_tool(tool)
        if missing := missing_arguments(tool.schema, arguments):
            needs = one_line(hits.named(missing, 200))
            return _failure(f"{name} was not called: it needs {needs}.\n{_usage(tool)}")
        if directory.policy.mode == "ask":
            _check_approved(directory, tool)
        host = directory.host_of(server)
        question = await anyio.to_thread.run_sync(host.question, tool, route) if host and route else None
        if tool.needs_user:
            await _confirm(caller, tool, arguments, "its server wants the user to allow each call")
        elif directory.policy.mode == "ask" and not tool.read_only:
            await _confirm(caller, tool, arguments, "tools.mode is ask")
        elif question:
            await _ask_for_client(directory, caller, tool, arguments, question)
        earlier, pool.called[server] = pool.called.get(server, connection), connection
        try:
            result = await _send(connection, caller, tool, arguments, meta)
        except UpstreamError:
            if not connection.usable:  # this failure tells of the restart
                pool.called.pop(server, None)
            raise
        if earlier is not connection:
            restarted = hits.note(f"{server} has been restarted since its last call, and has lost any state it held")
            result.content.append(types.TextContent(type="text", text=restarted))
        return result

    return await pool.use(server, caller, check_and_send)


async def _send(
    connection: Connection, caller: Caller, tool: UpstreamTool, arguments: dict[str, Any], meta: Any
) -> types.CallToolResult:
    try:
        result = await connection.request(
            caller, lambda client, progress: client.call_tool(tool.own_name, arguments, None, progress, meta=meta)
        )
    except MCPError as error:
        if isinstance(error, SessionNotFoundError) or error.code == types.URL_ELICITATION_REQUIRED:
            raise
        detail = f"\n{compact(error.data)}" if error.data else ""
        result = _failure(f"{tool.name} failed with MCP error {error.code}: {error.message}{detail}")
    if result.is_error and _blames_arguments(result, tool, arguments):
        result.content.append(types.TextContent(type="text", text=_usage(tool)))
    return result


def _blames_arguments(result: types.CallToolResult, tool: UpstreamTool, arguments: dict[str, Any]) -> bool:
    texts = (block.text[:2000] for block in result.content if isinstance(block, types.TextContent))
    return has_doubtful_arguments(tool.schema, arguments) or any(map(_ABOUT_ARGUMENTS.search, texts))


def _usage(tool: UpstreamTool) -> str:
    schema, cut = hits.schema_line(tool, _SCHEMA_BUDGET)
    more = hits.note(f"shortened; skim_tools with the query {tool.name} gives all of it") if cut else ""
    return hits.note(f"the schema of {tool.name}") + schema + more


def _failure(text: str) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=True)


def _check_approved(directory: Directory, tool: UpstreamTool) -> None:
    if directory.catalog.listings()[tool.server].has_changed(tool):
        command = f"skimfold tools approve {tool.name}{directory.entries[tool.server].options}"
        raise AccessError(
            f"{tool.name} has changed since it was first indexed. It is held until the user runs: {command}"
        )


async def _ask_for_client(
    directory: Directory, caller: Caller, tool: UpstreamTool, arguments: dict[str, Any], question: Question
) -> None:
    if question.may_last and tool.name in directory.allowed:
        return
    if not question.is_certain and not can_confirm(caller.capabilities):
        if directory.needs_own_name(tool):
            raise AccessError(f"{tool.name} is destructive, so it is listed among your tools. Call it there.")
        return  # the client has asked about this call, unless its user told it never to
    fields = _FOR_SESSION if question.may_last else _NO_FIELDS
    if (await _confirm(caller, tool, arguments, question.why, question.remedy, fields)).get("always") is True:
        directory.allowed.add(tool.name)


async def _confirm(
    caller: Caller,
    tool: UpstreamTool,
    arguments: dict[str, Any],
    why: str,
    remedy: str = "",
    fields: dict[str, Any] = _NO_FIELDS,
) -> Mapping[str, Any]:
    """What the user filled in. Raises `AccessError` unless they allow the call."""

    def refusal(reason: str) -> AccessError:
        return AccessError(f"{tool.name} was not called: {reason}. {remedy}".rstrip())

    if not can_confirm(caller.capabilities):
        raise refusal(f"{why}, and this client cannot ask the user (no elicitation)")
    room = _MAX_QUESTION_CHARS // max(1, len(arguments))  # so that one long value cannot push the others out of sight
    shown = "".join(
        f"\n{one_line(shorten(f'{key}: {compact(value)}', max(room, 80)))}" for key, value in arguments.items()
    )
    question = types.ElicitRequestFormParams(message=f"Allow {tool.name}?{shown}", requested_schema=fields)
    try:
        answer = await caller.ask(types.ElicitRequest(params=question))
    except MCPError as error:
        raise refusal(f"the user could not be asked ({error.message})") from None
    if not isinstance(answer, types.ElicitResult) or answer.action != "accept":
        raise refusal("the user did not allow it")
    return answer.content or {}
