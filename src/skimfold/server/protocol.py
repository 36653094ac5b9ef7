"""What the handlers share: a request's context, results and errors in MCP's terms, and work done beside them."""

import asyncio
import contextlib
import json
import logging
import os
import threading
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, TypeVar

import anyio
from mcp import MCPError, types
from mcp.server.context import ServerRequestContext
from mcp.server.session import ServerSession
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler
from mcp.shared.subscriptions import event_from_wire
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.errors import SkimError
from skimfold.core.render import Rendered
from skimfold.core.wording import shorten
from skimfold.permissions.clients import Client, clients_of
from skimfold.permissions.config import Places
from skimfold.store.ledger import Outcome
from skimfold.store.ledger_schema import LISTING_TOOL, SCHEMAS_TOOL
from skimfold.tools.call import Call, Reply, Workspace, record
from skimfold.tools.table import ALWAYS_LOAD, RULE

Context = ServerRequestContext[Any]

# Background work starts this long after a reply is ready, so that it does not hold the GIL while the reply is sent.
AFTER_REPLY_SECONDS = 0.05

SPAN_PREFIX = "skim://doc/"

_MAX_ERROR_CHARS = 1500

T = TypeVar("T")
ReportProgress = Callable[[float, float | None, str | None], Awaitable[None]]

_MAX_THREADS = 256  # anyio's default of 40 would let long commands starve other calls
_STOP_SECONDS = 4  # enough to kill a command's process tree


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


class Workers:
    """Runs blocking work in threads, so that no call waits for another, and passes cancellation on to it."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._limiter = anyio.CapacityLimiter(_MAX_THREADS)
        self._running: set[Call] = set()
        self._changed = threading.Condition()

    async def run(self, work: Callable[[Call], T], report: ReportProgress | None = None) -> T:
        loop = asyncio.get_running_loop()

        async def send(done: float, total: float | None, message: str) -> None:
            if report and not call.cancelled.is_set():
                await report(done, total, message)

        def progress(done: float, total: float | None, message: str) -> None:
            if not loop.is_closed():
                asyncio.run_coroutine_threadsafe(send(done, total, message), loop)

        call = Call(self._workspace, progress)
        try:
            return await anyio.to_thread.run_sync(self._work, work, call, abandon_on_cancel=True, limiter=self._limiter)
        finally:
            call.cancelled.set()

    def stop(self) -> None:
        """Cancels what is still running and gives it a moment to clean up."""
        with self._changed:
            for call in self._running:
                call.cancelled.set()
            self._changed.wait_for(lambda: not self._running, _STOP_SECONDS)

    def _work(self, work: Callable[[Call], T], call: Call) -> T:
        with self._changed:
            self._running.add(call)
        try:
            call.check()
            return work(call)
        finally:
            with self._changed:
                self._running.remove(call)
                self._changed.notify_all()


class Notifier:
    """Tells the client that a list or a resource has changed."""

    def __init__(self) -> None:
        self._bus = InMemorySubscriptionBus()
        self.listen = ListenHandler(self._bus)
        self.session: ServerSession | None = None
        self._shown: dict[Callable[[], Any], tuple[Any, types.ServerNotification]] = {}

    def track(self, current: Callable[[], Any], notification: types.ServerNotification) -> Any:
        """Returns `current()` and remembers it, so that `check` reports changes only to lists that the client has."""
        self._shown[current] = (shown := current()), notification
        return shown

    async def check(self) -> None:
        for current, (shown, notification) in list(self._shown.items()):
            if current() != shown and self._shown.pop(current, None):
                await self.notify(notification)

    async def notify(self, notification: types.ServerNotification) -> None:
        if self.session and self.session.protocol_version not in MODERN_PROTOCOL_VERSIONS:
            await self.session.send_notification(notification)
        elif event := event_from_wire(notification.method, notification.model_dump(by_alias=True).get("params")):
            await self._bus.publish(event)


class Bookkeeper:
    """Writes to the ledger after the reply has gone, and before the process ends."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._thread = ThreadPoolExecutor(1, "ledger")

    def listing(self, tools: list[types.Tool], instructions: str) -> None:
        """What the client sends of ours with every request."""
        client = next(iter(clients_of(None, self._workspace.ledger.client)), None)
        if client and client.name == "claude-code" and os.environ.get("ENABLE_TOOL_SEARCH") not in ("false", "0"):
            tools = [tool for tool in tools if (tool.meta or {}).get(ALWAYS_LOAD)]
        shown = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
        ]
        rule = RULE if client and self._has_rule(client) else ""
        self._later(LISTING_TOOL, Reply(Rendered(json.dumps(shown, separators=(",", ":")) + instructions + rule)))

    def schemas(self, source_tokens: int) -> None:
        self._later(SCHEMAS_TOOL, Reply(Rendered("")), source_tokens=source_tokens)

    def reply(self, tool: str, origin: str, text: str, started: float, outcome: Outcome) -> None:
        """A reply that is `whole` would have cost just as much without us. Any other is our own cost."""
        self._later(tool, Reply(Rendered(text), outcome, origin=origin), time.perf_counter() - started)

    def close(self) -> None:
        self._thread.shutdown()

    def _has_rule(self, client: Client) -> bool:
        for path in (*Places().paths(client.rules.user), *map(Path, client.rules.project)):
            with contextlib.suppress(OSError):
                if path.is_file() and RULE.partition("\n")[0].encode() in path.read_bytes():
                    return True
        return False

    def _later(self, tool: str, reply: Reply, seconds: float = 0, **known: Any) -> None:
        due = time.monotonic() + AFTER_REPLY_SECONDS

        def when_due() -> None:
            time.sleep(max(0, due - time.monotonic()))
            tokens.warm()
            record(self._workspace.ledger, tool, reply, seconds, **known)

        self._thread.submit(when_due)
