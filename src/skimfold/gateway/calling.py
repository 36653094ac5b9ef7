"""skim_call: the checks before an upstream call, the call, and what becomes of its result."""

import contextlib
import functools
import json
import re
import sys
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.shared.exceptions import SessionNotFoundError

from skimfold.core import tokens
from skimfold.core.errors import AccessError, SkimError, StoreError, UsageError
from skimfold.core.regions import Origin, Request
from skimfold.core.render import VIEW_BUDGET, one_line
from skimfold.core.wording import Progress, shorten
from skimfold.gateway import search
from skimfold.gateway.catalog import UpstreamTool
from skimfold.gateway.directory import CALL_TOOL, Directory, Question
from skimfold.gateway.entries import split_name
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.pool import Caller, Connection, Pool, can_confirm, unattended
from skimfold.gateway.schemas import compact, has_doubtful_arguments, missing_arguments
from skimfold.tools.call import Call, Reply
from skimfold.tools.open import view_output, view_unsaved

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

_PROTOCOL_META = "io.modelcontextprotocol/"
_JSON_START = re.compile(r"[\[{]")
_MIN_REPEAT_CHARS = 200  # a shorter string costs less to repeat than to explain
_REPEATED = "(skimfold: the same as in the content above)"
_MAX_VIEWS = 4  # with more resources, a view of each would be too small to show anything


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
            needs = one_line(search.named(missing, 200))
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
            restarted = search.note(f"{server} has been restarted since its last call, and has lost any state it held")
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
    schema, cut = search.schema_line(tool, _SCHEMA_BUDGET)
    more = search.note(f"shortened; skim_tools with the query {tool.name} gives all of it") if cut else ""
    return search.note(f"the schema of {tool.name}") + schema + more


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
            raise AccessError(f"{tool.name} may be destructive, so it is listed among your tools. Call it there.")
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


class _Data(types.TextContent):
    """Structured content as JSON."""


def plain(result: types.CallToolResult) -> types.CallToolResult:
    """With its structured content as a last text block, since some clients would show that alone, and others never."""
    content = list(result.content)
    if (data := result.structured_content) is not None and not _is_repeated(data, content):
        content = [block for block in content if not isinstance(block, types.TextContent) or block.text.strip()]
        payloads = {payload for payload in map(_payload, content) if len(payload) >= _MIN_REPEAT_CHARS}
        content.append(_Data(type="text", text=compact(_without(payloads, data))))
    return types.CallToolResult(content=content, is_error=result.is_error, _meta=own_meta(result.meta))


def _is_repeated(data: Any, content: Sequence[types.ContentBlock]) -> bool:
    """Whether the text holds the same data: as JSON, or as the one value that an SDK has wrapped in an object."""
    texts = [block.text for block in content if isinstance(block, types.TextContent)]
    held = [*texts, texts, *(values := [_json_in(text) for text in texts]), values]
    wrapped = list(data.values()) if isinstance(data, dict) and len(data) == 1 else []
    return bool(texts) and (data == {} or any(value in held for value in (data, *wrapped)))


def _json_in(text: str) -> Any:
    """The value that a text is, or has after some words of introduction; else the text itself."""
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    with contextlib.suppress(ValueError, RecursionError):
        if start := _JSON_START.search(text):
            return json.JSONDecoder().raw_decode(text, start.start())[0]
    return text


def _payload(block: types.ContentBlock) -> str:
    if isinstance(block, types.ImageContent | types.AudioContent):
        return block.data
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.BlobResourceContents):
        return block.resource.blob
    return block_text(block)


def _without(payloads: Collection[str], data: Any) -> Any:
    if isinstance(data, dict):
        return {key: _without(payloads, value) for key, value in data.items()}
    if isinstance(data, list):
        return [_without(payloads, value) for value in data]
    return _REPEATED if isinstance(data, str) and data in payloads else data


def own_meta(meta: object) -> dict[str, object] | None:
    """Without the keys that describe one connection, which each side of the gateway sets for itself."""
    items = meta.items() if isinstance(meta, dict) else ()
    return {
        key: value for key, value in items if key != "progress_token" and not key.startswith(_PROTOCOL_META)
    } or None


def text_of(result: types.CallToolResult) -> str:
    """All that a model reads as text, embedded resources included."""
    return "\n".join(filter(None, map(block_text, result.content)))


def block_text(block: types.ContentBlock) -> str:
    if isinstance(block, types.EmbeddedResource) and isinstance(block.resource, types.TextResourceContents):
        return block.resource.text
    return block.text if isinstance(block, types.TextContent) else ""


def surely_fits(text: str) -> bool:
    return len(text) <= VIEW_BUDGET and len(text.encode(errors="replace")) <= VIEW_BUDGET


def folded(call: Call, name: str, result: types.CallToolResult) -> types.CallToolResult | None:
    """The result with views in place of its large text, or None if it fits. Records each view in the ledger.

    The text, the structured content and each embedded resource need different views, so they share the budget.
    """
    if _cost(text_of(result)) <= VIEW_BUDGET:
        return None
    blocks = _joined(result.content, lambda block: type(block) is types.TextContent)
    if sum(map(bool, map(block_text, blocks))) > _MAX_VIEWS:
        blocks = _joined(blocks, lambda block: isinstance(block, types.EmbeddedResource) and bool(block_text(block)))
    waiting = sorted((_cost(block_text(block)), at) for at, block in enumerate(blocks) if block_text(block))
    room = VIEW_BUDGET
    for done, (cost, at) in enumerate(waiting):  # the small ones first, which leave what they do not need
        if cost > (share := room // (len(waiting) - done) - 1):
            request = Request(share, failed=result.is_error or None, check=call.check)
            view = call.recorded(CALL_TOOL, functools.partial(_view, call, name, blocks[at], request), name)
            blocks[at], cost = types.TextContent(type="text", text=view.text), _cost(view.text)
        room -= cost + 1
    return result.model_copy(update={"content": blocks})


def _joined(blocks: Sequence[types.ContentBlock], is_chosen: Callable[[Any], bool]) -> list[types.ContentBlock]:
    """With one text block in place of the chosen ones."""
    if len(chosen := [at for at, block in enumerate(blocks) if is_chosen(block)]) < 2:
        return list(blocks)
    others = [block for block in blocks if not is_chosen(block)]
    others.insert(chosen[0], types.TextContent(type="text", text="\n".join(_with_uri(blocks[at]) for at in chosen)))
    return others


def _cost(text: str) -> int:
    return tokens.count_up_to(text, VIEW_BUDGET)


def _with_uri(block: types.ContentBlock) -> str:
    title = f"==> {one_line(block.resource.uri)} <==\n" if isinstance(block, types.EmbeddedResource) else ""
    return title + block_text(block)


def _view(call: Call, name: str, block: types.ContentBlock, request: Request) -> Reply:
    uri = block.resource.uri if isinstance(block, types.EmbeddedResource) else ""
    origin = Origin("resource", uri, uri) if uri else Origin("output", name, name)
    with call.workspace.store.spool() as spool:
        spool.write(block_text(block).encode(errors="replace"))
        try:
            return view_output(call, origin, spool, request)._replace(origin=name)
        except StoreError as error:  # the call has run, and may not be safe to run again
            return view_unsaved(call, origin, spool, request, error)


def call_once(directory: Directory, name: str, arguments: dict[str, Any], progress: Progress) -> types.CallToolResult:
    """The whole result of a command's one call, for which a server is started and stopped. Raises `SkimError`."""
    outcome = anyio.run(_call, directory, _at_terminal(unattended(directory.cwd), progress), name, arguments)
    if isinstance(outcome, SkimError):
        raise outcome
    return plain(outcome)


async def _call(
    directory: Directory, caller: Caller, name: str, arguments: dict[str, Any]
) -> types.CallToolResult | SkimError:
    outcome: types.CallToolResult | SkimError  # an error that was raised here would arrive in an exception group
    async with anyio.create_task_group() as group:
        try:
            outcome = await call_tool(Pool(directory, group), caller, name, arguments)
        except SkimError as error:
            outcome = error
        except MCPError as error:
            outcome = UpstreamError(f"{name} failed: {error.message} {error.data or ''}")
        group.cancel_scope.cancel()
    return outcome


def _at_terminal(caller: Caller, show: Progress) -> Caller:
    """A person can answer a question of yes or no. A pipe, which may be an agent's, cannot."""

    async def ask(request: types.InputRequest) -> types.InputResponse:
        form = request.params
        if not isinstance(form, types.ElicitRequestFormParams):
            return await caller.ask(request)
        if form.requested_schema.get("properties") or not sys.stdin.isatty():
            return await caller.ask(request)
        print(f"{form.message}\n[y/N] ", end="", file=sys.stderr, flush=True)
        answer = await anyio.to_thread.run_sync(sys.stdin.readline, abandon_on_cancel=True)
        agreed = answer.strip().lower() in ("y", "yes")
        return types.ElicitResult(action="accept", content={}) if agreed else types.ElicitResult(action="decline")

    async def report(progress: float, total: float | None, message: str | None) -> None:
        show(progress, total, message or "Calling")

    return replace(caller, ask=ask, progress=report)
