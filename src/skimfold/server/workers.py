"""Runs blocking work in threads, so that no call waits for another, and passes cancellation on to it."""

import asyncio
import threading
from collections.abc import Awaitable, Callable
from typing import TypeVar

import anyio

from skimfold.operations.call import Call
from skimfold.operations.workspace import Workspace

T = TypeVar("T")
ReportProgress = Callable[[float, float | None, str | None], Awaitable[None]]

_MAX_THREADS = 256  # anyio's default of 40 would let long commands starve other calls
_STOP_SECONDS = 4  # enough to kill a command's process tree


class Workers:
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
