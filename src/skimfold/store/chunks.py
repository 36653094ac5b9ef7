"""Content too large to hold in memory: read in place, and checked a chunk at a time."""

import functools
import hashlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from skimfold.core.decoding import Decoding
from skimfold.core.errors import HandleError
from skimfold.core.text import Block, LineIndex, Text, index_lines

CHUNK_BYTES = 1 << 20


class Manifest(NamedTuple):
    """Enough to find any line of a large file, and to tell whether it is still what it was."""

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
