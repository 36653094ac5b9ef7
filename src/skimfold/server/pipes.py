"""Standard input and output without threads, where the system allows it.

The SDK hands each read, write and flush to a thread, and on a busy machine those hand-overs are most of a call.
"""

import os
import select
import stat
import sys
from collections.abc import AsyncIterator
from typing import Any

import anyio

_READ_BYTES = 1 << 16


def protocol_streams() -> tuple[Any, Any]:
    """Arguments for the SDK's `stdio_server`; both are None unless the streams are POSIX pipes or sockets."""
    if sys.platform == "win32" or not all(map(_is_pollable, (0, 1))):
        return None, None
    incoming, outgoing = os.dup(0), os.dup(1)
    # As the SDK would: no child may read the client's requests, and no stray print may reach the client.
    with open(os.devnull, "rb") as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    return _lines(incoming), _Writer(outgoing)


def _is_pollable(descriptor: int) -> bool:
    mode = os.fstat(descriptor).st_mode
    return stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode)


async def _lines(descriptor: int) -> AsyncIterator[str]:
    line = bytearray()
    while True:
        await anyio.wait_readable(descriptor)
        if not (chunk := os.read(descriptor, _READ_BYTES)):
            break
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            yield (line + end).decode(errors="replace")
            line.clear()
        line += rest
    if line:
        yield line.decode(errors="replace")


class _Writer:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    async def write(self, text: str) -> None:
        # The descriptor blocks, since other processes may share it. With room, a write of this size never waits.
        rest = memoryview(text.encode())
        while rest:
            if not select.select([], [self._descriptor], [], 0)[1]:
                await anyio.wait_writable(self._descriptor)
            rest = rest[os.write(self._descriptor, rest[: select.PIPE_BUF]) :]

    async def flush(self) -> None:
        return
