"""Runs the server on standard input and output, until the input ends or a signal arrives."""

import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

import anyio
from mcp.server.stdio import stdio_server

from skimfold.operations.workspace import Workspace
from skimfold.server.app import App
from skimfold.server.reloading import Load

if TYPE_CHECKING:
    from skimfold.gateway.directory import Directory


def serve(
    workspace: Workspace, load: Load, directory: "Directory | None", readers: bool, abort: Callable[[int], None]
) -> None:
    """After a signal it cleans up and calls `abort`, which must end the process at once.

    Returning would not do: the transport would wait for standard input to end.
    """
    anyio.run(_serve, workspace, load, directory, readers, abort)


async def _serve(
    workspace: Workspace, load: Load, directory: "Directory | None", readers: bool, abort: Callable[[int], None]
) -> None:
    received: list[int] = []
    async with stdio_server() as (read, write), anyio.create_task_group() as watchers:
        group = anyio.create_task_group()
        app = App(workspace, load, group, directory, readers=readers)
        watchers.start_soon(_stop_on_signal, group.cancel_scope, received)
        try:
            async with group:
                await app.server.run(read, write, app.initialization_options())
                group.cancel_scope.cancel()
        finally:
            app.close()
        if received:
            abort(received[0])
        watchers.cancel_scope.cancel()


async def _stop_on_signal(scope: anyio.CancelScope, received: list[int]) -> None:
    """Keeps catching signals during the clean-up: clients often send a second one, which would cut it short."""
    if sys.platform == "win32":  # it has no such signals; a job object ends the servers
        return
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async for number in signals:
            received.append(number)
            scope.cancel()
