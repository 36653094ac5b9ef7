"""Carries messages to and from one server: a process on stdio, or a URL."""

import contextlib
import os
import re
import subprocess
import sys
import threading
from collections.abc import AsyncIterator, Iterator, Mapping
from typing import Any, TextIO
from urllib.parse import urlsplit

import anyio
import httpx2
import psutil
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp import Client, types
from mcp.client.sse import sse_client
from mcp.client.stdio import get_default_environment
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from skimfold import __version__
from skimfold.core.text import on_screen
from skimfold.core.wording import shorten
from skimfold.gateway.entries import Launch, inherited
from skimfold.gateway.errors import MAX_REASON_CHARS, UpstreamError, first_cause, silence_sdk_logs
from skimfold.tools.run import kill_tree, list_tree

_MAX_MESSAGE_BYTES = 256 << 20

_MAX_NESTING = 150  # the SDK's parser refuses a whole message at 200
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')
_ESCAPE = re.compile(r"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.", re.IGNORECASE)

_TAIL_BYTES = 8192
_GRACE_SECONDS = 0.75  # after closing its input, and again after SIGTERM
_POLL_SECONDS, _WATCH_SECONDS = 0.01, 1
# Its input closes when the gateway dies, even of SIGKILL, and it then ends the server's process group.
_GUARD = 'read -r _; kill -s TERM -- "-$1" && sleep 1 && kill -s KILL -- "-$1"'

# A streamable server may accept the GET of the older transport, and then never name an endpoint.
_ENDPOINT_SECONDS = 5
_GOODBYE_SECONDS = 1


def _parse_message(line: bytes) -> types.JSONRPCMessage | None:
    """Repairs what the SDK would refuse. None for a line that is no message."""
    with contextlib.suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    # One bad byte or one schema nested too deeply must not cost the whole answer.
    text = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], line.decode("utf-8-sig", "replace"))
    with contextlib.suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(_shallow(text), by_name=False)
    return None


def _shallow(text: str) -> str:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == _MAX_NESTING:
                kept += [text[start : token.start()], '"(cut by skimfold: nested too deeply)"']
        elif token[0] in "]}":
            if depth == _MAX_NESTING:
                start = token.end()
            depth -= 1
    return "".join([*kept, text[start:]])


class Child:
    """A stdio server's process.

    The SDK's own transport gives no exit code, keeps no stderr, leaves a server's children running, and takes longer
    to stop than clients wait.
    """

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
                    if message := _parse_message(bytes(line + end)):
                        await received.send(SessionMessage(message))
                    else:  # servers print banners, and sometimes their last words, on the wrong stream
                        self._tail = (self._tail + bytes(line + end)[:_TAIL_BYTES] + b"\n")[-_TAIL_BYTES:]
                    line.clear()
                line += rest
                if len(line) > _MAX_MESSAGE_BYTES:
                    self._tail += f"\n(skimfold: a message is over {_MAX_MESSAGE_BYTES >> 20} MB)".encode()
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


def routes(launch: Launch) -> list[tuple[str, str]]:
    """Transports and URLs to try: the entry's own, the other transport, then the URL with or without /sse."""
    parts = urlsplit(launch.url)
    base = parts.path.rstrip("/")
    stem = base.removesuffix("/sse").removesuffix("/mcp")
    paths = [("sse", f"{base}/sse"), ("sse", f"{stem}/sse")]
    if base.endswith("/sse"):
        paths = [("http", base.removesuffix("/sse")), ("sse", base.removesuffix("/sse")), ("http", f"{stem}/mcp")]
    other = "sse" if launch.transport == "http" else "http"
    variants = [(transport, parts._replace(path=path).geturl()) for transport, path in paths]
    return list(dict.fromkeys([(launch.transport, launch.url), (other, launch.url), *variants]))


class Remote:
    def __init__(self, launch: Launch, transport: str, url: str, auth: httpx2.Auth | None) -> None:
        self._launch, self._transport, self._url, self._auth = launch, transport, url, auth
        self.status = 0  # of the latest answer that matters
        self._opening: anyio.CancelScope | None = None  # while an event stream has yet to name its endpoint

    @contextlib.asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        with anyio.CancelScope() as scope:
            if self._transport == "http":
                async with (
                    self._client() as http,
                    streamable_http_client(self._url, http_client=http, max_sse_event_size=_MAX_MESSAGE_BYTES) as pair,
                ):
                    try:
                        yield pair
                    finally:
                        scope.deadline = anyio.current_time() + _GOODBYE_SECONDS
                return
            self._opening = scope
            async with sse_client(
                self._url, httpx_client_factory=self._client, max_sse_event_size=_MAX_MESSAGE_BYTES
            ) as pair:
                self._opening, scope.deadline = None, float("inf")
                yield pair
        if self._opening:
            raise UpstreamError("it opened an event stream but named no endpoint")

    def _client(self, headers: Any = None, timeout: Any = None, auth: Any = None) -> httpx2.AsyncClient:
        # No timeouts here: the gateway keeps its own deadlines, which progress extends.
        hooks = {"response": [self._note_status]}
        return httpx2.AsyncClient(headers=dict(self._launch.headers), auth=self._auth, timeout=None, event_hooks=hooks)

    async def _note_status(self, response: httpx2.Response) -> None:
        if response.request.method == "POST" or self._opening:
            self.status = response.status_code
        if self._opening and response.is_success and "event-stream" in response.headers.get("content-type", ""):
            self._opening.deadline = anyio.current_time() + _ENDPOINT_SECONDS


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
