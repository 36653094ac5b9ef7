"""What becomes of an upstream result: a small one passes, and large text becomes a view."""

import contextlib
import functools
import json
import re
from collections.abc import Callable, Collection, Sequence
from typing import Any

from mcp import types

from skimfold.core import tokens
from skimfold.core.errors import StoreError
from skimfold.core.regions import Request
from skimfold.core.render import VIEW_BUDGET, one_line
from skimfold.core.snapshot import Origin
from skimfold.gateway.directory import CALL_TOOL
from skimfold.gateway.schemas import compact
from skimfold.operations.call import Call, Reply
from skimfold.operations.show import view_output, view_unsaved

_PROTOCOL_META = "io.modelcontextprotocol/"
_JSON_START = re.compile(r"[\[{]")
_MIN_REPEAT_CHARS = 200  # a shorter string costs less to repeat than to explain
_REPEATED = "(skimfold: the same as in the content above)"
_MAX_VIEWS = 4  # with more resources, a view of each would be too small to show anything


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
