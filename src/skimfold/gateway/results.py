"""What becomes of an upstream result: small ones pass, and large text becomes a view."""

import json

from mcp import types

from skimfold.core import tokens
from skimfold.core.errors import StoreError
from skimfold.core.regions import Request
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.snapshot import Origin
from skimfold.gateway.directory import CALL_TOOL
from skimfold.operations.call import Call, Reply
from skimfold.operations.show import view_output, view_unsaved

_PROTOCOL_META = "io.modelcontextprotocol/"


def plain(result: types.CallToolResult) -> types.CallToolResult:
    """Without structured content, which some clients would show instead of the text."""
    content = list(result.content)
    if result.structured_content is not None and not text_of(result).strip():
        text = json.dumps(result.structured_content, ensure_ascii=False)
        content = [block for block in content if not isinstance(block, types.TextContent)]
        content.append(types.TextContent(type="text", text=text))
    return types.CallToolResult(content=content, is_error=result.is_error, _meta=own_meta(result.meta))


def own_meta(meta: object) -> dict[str, object] | None:
    """Without the keys that describe one connection, which each side of the gateway sets for itself."""
    items = meta.items() if isinstance(meta, dict) else ()
    return {
        key: value for key, value in items if key != "progress_token" and not key.startswith(_PROTOCOL_META)
    } or None


def text_of(result: types.CallToolResult) -> str:
    return "\n".join(block.text for block in result.content if isinstance(block, types.TextContent))


def surely_fits(text: str) -> bool:
    return len(text) <= VIEW_BUDGET and len(text.encode(errors="replace")) <= VIEW_BUDGET


def folded(call: Call, name: str, result: types.CallToolResult) -> types.CallToolResult | None:
    """The result with one view in place of its text blocks, or None if they fit. Records a view in the ledger."""
    text = text_of(result)
    if len(text) <= VIEW_BUDGET * tokens.MAX_TOKEN_BYTES and Renderer(VIEW_BUDGET).fits(text):
        return None
    view = call.recorded(CALL_TOOL, lambda: _view(call, name, text, result.is_error), name)
    first = next(at for at, block in enumerate(result.content) if isinstance(block, types.TextContent))
    content: list[types.ContentBlock] = [block for block in result.content if not isinstance(block, types.TextContent)]
    content.insert(first, types.TextContent(type="text", text=view.text))
    return result.model_copy(update={"content": content})


def _view(call: Call, name: str, text: str, failed: bool) -> Reply:
    origin = Origin("output", name, name)
    request = Request(VIEW_BUDGET, failed=failed or None, check=call.check)
    with call.workspace.store.spool() as spool:
        spool.write(text.encode(errors="replace"))
        try:
            return view_output(call, origin, spool, request)
        except StoreError as error:  # the call has run, and may not be safe to run again
            return view_unsaved(call, origin, spool, request, error)
