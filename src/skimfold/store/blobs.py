"""Bytes on disk, named by their hash."""

import contextlib
import hashlib
from pathlib import Path
from typing import BinaryIO

from skimfold.store.files import new_private_file, private_folder, rename_over

INCOMING_PREFIX = "incoming-"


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
