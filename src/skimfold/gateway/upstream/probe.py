"""Tells whether a command starts an MCP server."""

import anyio
from mcp import Client, types

from skimfold import __version__
from skimfold.core.wording import shorten
from skimfold.gateway.config.entries import Launch
from skimfold.gateway.errors import MAX_REASON_CHARS, UpstreamError, first_cause, silence_sdk_logs
from skimfold.gateway.upstream.child import Child


def why_not_starting(launch: Launch, seconds: float) -> str:
    """Empty if the server answers a handshake. Nothing is listed or called, so nothing reaches its ledger."""
    silence_sdk_logs()
    child = Child(launch)
    try:
        anyio.run(_shake_hands, child, seconds)
    except TimeoutError:
        return f"it did not answer within {seconds:g} s"
    except Exception as error:
        cause = first_cause(error)
        last_words = child.stderr_tail.rpartition("\n")[2]
        ended = "" if child.exit_code is None else f"it exited with code {child.exit_code}"
        return shorten(
            str(cause) if isinstance(cause, UpstreamError) else last_words or ended or str(cause), MAX_REASON_CHARS
        )
    return ""


async def _shake_hands(child: Child, seconds: float) -> None:
    with anyio.fail_after(seconds):
        info = types.Implementation(name="skimfold-doctor", version=__version__)
        async with Client(child.streams(), mode="legacy", client_info=info):
            pass
