"""A stdio server's process.

The SDK's own transport gives no exit code, keeps no stderr, leaves a server's children running, and takes longer
to stop than clients wait.
"""

import contextlib
import os
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, TextIO

import anyio
import psutil
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.client.stdio import get_default_environment
from mcp.shared.message import SessionMessage

from skimfold.core.terminal import on_screen
from skimfold.core.wording import shorten
from skimfold.gateway.config.entries import Launch
from skimfold.gateway.config.variables import inherited
from skimfold.gateway.errors import UpstreamError
from skimfold.gateway.upstream.messages import MAX_MESSAGE_BYTES, parse_message
from skimfold.operations.run.process_tree import kill_tree, list_tree

_TAIL_BYTES = 8192
_GRACE_SECONDS = 0.75  # after closing its input, and again after SIGTERM
_POLL_SECONDS, _WATCH_SECONDS = 0.01, 1
# Its input closes when the gateway dies, even of SIGKILL, and it then ends the server's process group.
_GUARD = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'


class Child:
    def __init__(self, launch: Launch, base: Mapping[str, str] | None = None) -> None:
        """`base` is the environment under the entry's own, where a client decides it."""
        self._launch, self._base = launch, base
        self._process: Any = None
        self._tail = b""
        self._tail_reader: threading.Thread | None = None
        self.exit_code: int | None = None  # set only if it ended by itself

    @property
    def is_dead(self) -> bool:
        return self._process is not None and self._process.returncode is not None

    @property
    def is_gone(self) -> bool:
        """Asks the system, since the event loop hears of an exit a moment late."""
        return self.is_dead or (self._process is not None and not psutil.pid_exists(self._process.pid))

    @property
    def stderr_tail(self) -> str:
        if self._tail_reader and self.exit_code is not None:
            self._tail_reader.join(_POLL_SECONDS * 10)
        lines = (on_screen(line).strip() for line in self._tail.decode(errors="replace").split("\n"))
        return "\n".join(line for line in lines if line)

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        received, incoming = anyio.create_memory_object_stream[SessionMessage | Exception](0)
        outgoing, to_send = anyio.create_memory_object_stream[SessionMessage](0)
        with received, incoming, outgoing, to_send, self._error_pipe() as errors:
            with anyio.CancelScope(shield=True):
                self._process = await self._start(errors)
            errors.close()
            with _guarded(self._process.pid):
                try:
                    async with anyio.create_task_group() as group:
                        group.start_soon(self._read, received)
                        group.start_soon(self._write, to_send, received)
                        group.start_soon(self._watch, received)
                        yield incoming, outgoing
                        group.cancel_scope.cancel()
                finally:
                    with anyio.CancelScope(shield=True):
                        await self._stop()

    def _error_pipe(self) -> TextIO:
        readable, writable = os.pipe()

        def keep_tail() -> None:
            with open(readable, "rb", buffering=0) as pipe:
                while data := pipe.read(1 << 16):
                    self._tail = (self._tail + data)[-_TAIL_BYTES:]

        self._tail_reader = threading.Thread(target=keep_tail, name="stderr-tail", daemon=True)
        self._tail_reader.start()
        return open(writable, "w", encoding="utf-8")

    async def _start(self, errors: TextIO) -> Any:
        launch = self._launch
        if not os.path.isdir(launch.cwd):
            raise UpstreamError(f"its cwd {launch.cwd} is not a folder")
        env = {
            **get_default_environment(),
            **(inherited(launch.env) if self._base is None else self._base),
            **launch.env,
        }
        try:
            if sys.platform == "win32":
                from mcp.os.win32.utilities import create_windows_process, get_windows_executable_command

                env = {name.upper(): value for name, value in env.items()}
                command = get_windows_executable_command(launch.command)
                return await create_windows_process(command, list(launch.args), env, errors, launch.cwd)
            words = [launch.command, *launch.args]
            return await anyio.open_process(words, env=env, stderr=errors, cwd=launch.cwd, start_new_session=True)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise UpstreamError(f"its command {shorten(launch.command, 200)!r} cannot be run: {reason}") from None

    async def _read(self, received: MemoryObjectSendStream[SessionMessage | Exception]) -> None:
        line = bytearray()
        with received, contextlib.suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async for chunk in self._process.stdout:
                *ends, rest = chunk.split(b"\n")
                for end in ends:
                    if message := parse_message(bytes(line + end)):
                        await received.send(SessionMessage(message))
                    else:  # servers print banners, and sometimes their last words, on the wrong stream
                        self._tail = (self._tail + bytes(line + end)[:_TAIL_BYTES] + b"\n")[-_TAIL_BYTES:]
                    line.clear()
                line += rest
                if len(line) > MAX_MESSAGE_BYTES:
                    self._tail += f"\n(skimfold: a message is over {MAX_MESSAGE_BYTES >> 20} MB)".encode()
                    return
            await self._note_exit()

    async def _write(
        self, to_send: MemoryObjectReceiveStream[SessionMessage], received: MemoryObjectSendStream[Any]
    ) -> None:
        with to_send:
            try:
                async for sent in to_send:
                    text = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
                    await self._process.stdin.send(text.encode() + b"\n")
            except (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
                await self._note_exit()
                received.close()

    async def _watch(self, received: MemoryObjectSendStream[Any]) -> None:
        """A child of the server may keep its output open after it has died."""
        while not self.is_dead:
            await anyio.sleep(_WATCH_SECONDS)
        await anyio.sleep(_GRACE_SECONDS)
        await self._note_exit()
        received.close()

    async def _note_exit(self) -> None:
        await self._exited()
        self.exit_code = self._process.returncode

    async def _exited(self) -> None:
        with anyio.move_on_after(_GRACE_SECONDS):
            while not self.is_dead:
                await anyio.sleep(_POLL_SECONDS)

    async def _stop(self) -> None:
        tree = [] if self.is_dead else list_tree(self._process.pid)
        await _close(self._process.stdin)
        await self._exited()
        await anyio.to_thread.run_sync(kill_tree, self._process.pid, tree, _GRACE_SECONDS)
        if sys.platform == "win32":  # the SDK's job object also holds the children of a server that has died
            from mcp.os.win32.utilities import terminate_windows_process_tree

            await terminate_windows_process_tree(self._process)
        await _close(self._process if hasattr(self._process, "aclose") else self._process.stdout)


async def _close(resource: Any) -> None:
    with anyio.move_on_after(_GRACE_SECONDS), contextlib.suppress(OSError, anyio.BrokenResourceError):
        await resource.aclose()


@contextlib.contextmanager
def _guarded(pid: int) -> Iterator[None]:
    """On Windows the SDK's job object does this work."""
    guard = None
    if sys.platform != "win32":
        with contextlib.suppress(OSError):
            words, nowhere = ["/bin/sh", "-c", _GUARD, "skimfold-guard", str(pid)], subprocess.DEVNULL
            guard = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=nowhere, stderr=nowhere, env={}, start_new_session=True
            )
    try:
        yield
    finally:
        if guard:
            guard.kill()
            guard.communicate()
