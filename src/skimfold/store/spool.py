"""Holds a stream of any length: its start on disk and its end in memory."""

import contextlib
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, Self

from skimfold.core.wording import plural
from skimfold.store.blobs import Blobs
from skimfold.store.chunks import CHUNK_BYTES
from skimfold.store.files import rename_over

MAX_SPOOL_BYTES = 256 << 20
_TAIL_BYTES = 16 << 20
_PIECE_BYTES = 1 << 16  # a multiple of four, so that a cut between pieces never splits a UTF-16 or UTF-32 unit


class Spool:
    """Past the cap, or once the disk is full, the middle is dropped and counted. Writing never fails."""

    def __init__(self, blobs: Blobs) -> None:
        self.head = b""  # the first bytes, which tell the encoding
        self.size = 0  # all that was written, dropped or not
        self.path: Path | None = None  # set once the stream outgrows memory
        self._blobs = blobs
        self._file: BinaryIO | None = None
        self._tail: deque[bytearray] = deque([bytearray()])
        self._disk_bytes = self._disk_lines = self._dropped_bytes = self._dropped_lines = 0
        self._why_dropped = f"output is kept up to {MAX_SPOOL_BYTES >> 20} MB"

    def write(self, data: bytes) -> None:
        self.head += data[: _PIECE_BYTES - len(self.head)]
        self.size += len(data)
        rest = memoryview(data)
        while rest:
            room = _PIECE_BYTES - len(self._tail[-1])
            self._tail[-1] += rest[:room]
            rest = rest[room:]
            if len(self._tail[-1]) == _PIECE_BYTES:
                self._tail.append(bytearray())
                if len(self._tail) * _PIECE_BYTES > _TAIL_BYTES:
                    self._spill(self._tail.popleft())

    @property
    def notes(self) -> tuple[str, ...]:
        if not self._dropped_bytes:
            return ()
        amount = f"{plural(self._dropped_lines, 'line')} ({self._dropped_bytes} bytes)"
        return (f"{self._why_dropped}: {amount} were dropped in line {self._disk_lines + 1} and cannot be expanded",)

    def tail(self) -> bytes:
        """What is in memory: everything, unless `path` is set or a note says otherwise."""
        return b"".join(self._tail)

    def chunks(self) -> Iterator[bytes]:
        """All that was kept, in order."""
        if self.path:
            with open(self.path, "rb") as file:
                for start in range(0, self._disk_bytes, CHUNK_BYTES):
                    yield file.read(min(CHUNK_BYTES, self._disk_bytes - start))
        yield self.tail()

    def finish(self) -> None:
        """Completes the file at `path`. Raises `OSError`."""
        if self._file:
            with self._file as file:
                file.seek(self._disk_bytes)
                file.writelines(self._tail)
                file.truncate()

    def move_to(self, destination: Path) -> None:
        """Gives the finished file away. It can still be read through `chunks`."""
        if self.path:
            rename_over(self.path, destination)
            self.path, self._file = destination, None

    def _spill(self, piece: bytearray) -> None:
        if not self._dropped_bytes and self._disk_bytes < MAX_SPOOL_BYTES - _TAIL_BYTES:
            try:
                if not self._file:
                    self._file, self.path = self._blobs.incoming()
                self._file.write(piece)
                self._file.flush()
            except OSError as error:
                self._why_dropped = f"the store could not be written ({error.strerror})"
            else:
                self._disk_bytes += len(piece)
                self._disk_lines += piece.count(b"\n")
                return
        self._dropped_bytes += len(piece)
        self._dropped_lines += piece.count(b"\n")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._file and self.path:
            with contextlib.suppress(OSError):
                self._file.close()
            self.path.unlink(missing_ok=True)
