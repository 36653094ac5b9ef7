"""What the handlers share: a request's context, and results and errors in MCP's terms."""

import logging
from typing import Any

from mcp import MCPError, types
from mcp.server.context import ServerRequestContext

from skimfold.core.decoding import printable
from skimfold.core.errors import SkimError
from skimfold.core.wording import shorten

Context = ServerRequestContext[Any]

# Background work starts this long after a reply is ready, so that it does not hold the GIL while the reply is sent.
AFTER_REPLY_SECONDS = 0.05

_MAX_ERROR_CHARS = 1500


def text_result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=failed)


def error_result(error: Exception) -> types.CallToolResult:
    message = str(error)
    if not isinstance(error, SkimError):
        logging.getLogger("skimfold").error("A call failed", exc_info=error)
        message = f"skimfold failed unexpectedly ({type(error).__name__}: {error}). Use another tool for this call."
    return text_result(printable(shorten(message, _MAX_ERROR_CHARS)), failed=True)


def unknown(kind: str, name: str) -> MCPError:
    return MCPError(types.INVALID_PARAMS, f"Unknown {kind} {shorten(name)!r}.")
