"""The life of a server process: from standard input opening to its end, or to a signal."""

import os
import signal
import sys

import anyio
from mcp.server.stdio import stdio_server

from skimfold.operations.workspace import Workspace
from skimfold.server.app import App

_SIGNAL_BASE = 128


def serve(workspace: Workspace, only: str | None) -> None:
    anyio.run(_serve, workspace, only)


async def _serve(workspace: Workspace, only: str | None) -> None:
    app = App(workspace, only)
    received: list[int] = []
    async with stdio_server() as (read, write):
        try:
            async with anyio.create_task_group() as group:
                if sys.platform != "win32":
                    group.start_soon(_stop_on_signal, group.cancel_scope, received)
                await app.server.run(read, write, app.server.create_initialization_options())
                group.cancel_scope.cancel()
        finally:
            app.workers.stop()
        if received:  # the transport would wait for ever for the thread that reads standard input
            os._exit(_SIGNAL_BASE + received[0])


async def _stop_on_signal(scope: anyio.CancelScope, received: list[int]) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        received.append(await anext(signals))
        scope.cancel()
