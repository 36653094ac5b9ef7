"""Reads a file for the index, and tells cheaply whether it has changed since."""

import hashlib
import os
import stat
import sys
import time
from pathlib import Path
from typing import NamedTuple

from skimfold.core.decoding import is_binary
from skimfold.readers.code.languages import language_for
from skimfold.repo.index.extract import Kind

MAX_CODE_BYTES = 4 << 20
MAX_TEXT_BYTES = 512 << 10  # larger text that is not code is data, whose many distinct words would swell the index
_SNIFF_BYTES = 8192
# A file written this recently could be written again without its times changing. FAT counts in steps of 2 s.
_SETTLE_NANOSECONDS = 2_100_000_000
_NO_STAMP = 0  # a stamp that no file has, so the next call reads the file again


class Content(NamedTuple):
    data: bytes  # empty if the file was skipped
    stamp: int
    skipped: Kind | None = None


def read_limited(folder: Path, path: str) -> Content:
    """Raises `OSError`."""
    now = time.time_ns()
    with open(os.path.join(folder, path), "rb", buffering=0, opener=_open_plain_file) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise OSError(0, "not a regular file")
        settled = min(abs(now - status.st_mtime_ns), abs(now - status.st_ctime_ns)) > _SETTLE_NANOSECONDS
        stamp = stamp_of(status) if settled else _NO_STAMP
        head = file.read(_SNIFF_BYTES) or b""
        too_large = status.st_size > MAX_TEXT_BYTES and (status.st_size > MAX_CODE_BYTES or not language_for(path))
        if (too_large or 0 in head) and is_binary(head):
            return Content(b"", stamp, Kind.BINARY)
        return Content(b"", stamp, Kind.TOO_LARGE) if too_large else Content(head + file.readall(), stamp)


def stamp_of(status: os.stat_result) -> int:
    """The change time catches a tool that restores the modification time. Windows has none to rely on."""
    changed = 0 if sys.platform == "win32" else status.st_ctime_ns
    return hash((status.st_size, status.st_mtime_ns, changed, status.st_ino)) or 1


def content_key(path: str, data: bytes, parsed: bool) -> bytes:
    """The same bytes give other facts in another language, and a C header may turn out to be C++."""
    language = language_for(path)
    digest = hashlib.sha256(f"{language and language.name} {path.endswith('.c')} {parsed}\n".encode())
    digest.update(data)
    return digest.digest()[:16]


def _open_plain_file(path: str, flags: int) -> int:
    """A listed file may since have been replaced by a symlink or a pipe."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_NOFOLLOW", 0))
