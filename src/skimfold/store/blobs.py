"""Where a snapshot's bytes are: in a blob named by its hash, or in place behind the hashes of its chunks."""

import contextlib
import functools
import hashlib
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from skimfold.core.decoding import Decoding
from skimfold.core.errors import HandleError
from skimfold.core.text import Block, LineIndex, Text, index_lines
from skimfold.core.wording import plural
from skimfold.store.files import new_private_file, private_folder, rename_over

INCOMING_PREFIX = "incoming-"

CHUNK_BYTES = 1 << 20

MAX_SPOOL_BYTES = 256 << 20
_TAIL_BYTES = 16 << 20
_PIECE_BYTES = 1 << 16  # a multiple of four, so that a cut between pieces never splits a UTF-16 or UTF-32 unit


def digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


class Blobs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, digest: str) -> Path:
        return self.folder / digest

    def read(self, digest: str) -> bytes | None:
        """None if the blob is missing or damaged."""
        try:
            data = self.path(digest).read_bytes()
        except OSError:
            return None
        return data if digest_of(data) == digest else None

    def write(self, digest: str, data: bytes) -> None:
        """Not synced to disk: a blob that a crash leaves damaged fails its hash and is not read."""
        with contextlib.suppress(OSError):
            if self.path(digest).read_bytes() == data:
                return
        file, incoming = self.incoming()
        try:
            with file:
                file.write(data)
            rename_over(incoming, self.path(digest))
        finally:
            incoming.unlink(missing_ok=True)

    def incoming(self) -> tuple[BinaryIO, Path]:
        """A private file to fill, and then to rename to its `path`."""
        return new_private_file(private_folder(self.folder), INCOMING_PREFIX)


class Manifest(NamedTuple):
    """Enough to find any line of a file too large for memory, and to tell whether it is still what it was."""

    size: int
    checksums: list[int]  # CRC-32: a cryptographic hash alone would take several times as long as reading the file
    lines: LineIndex

    @property
    def digest(self) -> str:
        return hashlib.sha256(repr((self.size, self.checksums)).encode()).hexdigest()

    @classmethod
    def from_json(cls, stored: Any) -> "Manifest":
        size, checksums, (blocks, line_count, newline) = stored
        return cls(size, checksums, LineIndex([Block(*block) for block in blocks], line_count, newline))

    def text(self, path: Path, decoding: Decoding, changed: str) -> Text:
        """Reading a part that is no longer the same raises `HandleError(changed)`."""
        reader = _Reader(path, self.size, dict(enumerate(self.checksums)), changed)
        return Text(reader.read, self.size, decoding, self.lines)


def scan(path: Path, size: int, decoding: Decoding, check: Callable[[], None]) -> Manifest:
    """Reads the first `size` bytes of a file once."""
    checksums: dict[int, int] = {}
    reader = _Reader(path, size, checksums, f"{path.name} changed while it was being read. Try again.")

    def read(start: int, stop: int) -> bytes:
        check()
        return reader.read(start, stop)

    index = index_lines(read, size, decoding)
    return Manifest(size, [checksums[number] for number in range(len(checksums))], index)


class _Reader:
    """Records each chunk's checksum on its first read, and raises if a later read differs."""

    def __init__(self, path: Path, size: int, checksums: dict[int, int], changed: str) -> None:
        # A partial rather than a method, so that no reference cycle keeps the cached chunks alive.
        self._chunk = functools.lru_cache(maxsize=3)(functools.partial(_read_chunk, path, size, checksums, changed))

    def read(self, start: int, stop: int) -> bytes:
        return b"".join(
            memoryview(self._chunk(offset // CHUNK_BYTES))[max(0, start - offset) : stop - offset]
            for offset in range(start - start % CHUNK_BYTES, stop, CHUNK_BYTES)
        )


def _read_chunk(path: Path, size: int, checksums: dict[int, int], changed: str, number: int) -> bytes:
    length = max(0, min(CHUNK_BYTES, size - number * CHUNK_BYTES))
    try:
        # Opened for each chunk: on Windows a file held open cannot be rotated.
        with open(path, "rb") as file:
            file.seek(number * CHUNK_BYTES)
            data = file.read(length)
    except OSError:
        raise HandleError(changed) from None
    checksum = zlib.crc32(data)
    if len(data) != length or checksums.setdefault(number, checksum) != checksum:
        raise HandleError(changed)
    return data


class Spool:
    """Holds a stream of any length: its start on disk and its end in memory.

    Past the cap, or once the disk is full, the middle is dropped and counted. Writing never fails.
    """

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
