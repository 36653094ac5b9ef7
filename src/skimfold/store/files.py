"""Writing files so that no reader sees half of one, and no other user sees a private one."""

import contextlib
import hashlib
import os
import stat
import sys
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import BinaryIO

from skimfold import __version__
from skimfold.core.errors import StoreError
from skimfold.store.home import Home

_LOCK_WAIT_SECONDS = 30
# Paths share them, so the folder never needs cleaning. A patch may take all, and macOS allows 256 open files.
_LOCKS = 128
_BUSY_RETRIES = 20


def private_folder(path: Path) -> Path:
    """Makes a folder, and each missing one above it, for its owner alone."""
    if not path.is_dir():
        if path.parent != path:
            private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def new_private_file(folder: Path, prefix: str, suffix: str = "") -> tuple[BinaryIO, Path]:
    """Not `tempfile.mkstemp`: on Windows that takes a folder's refusal for a name in use, and keeps trying."""
    path = folder / f"{prefix}{os.urandom(8).hex()}{suffix}"
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)), path


def write_private(path: Path, data: bytes) -> None:
    """Writes a state file atomically, for its owner alone."""
    private_folder(path.parent)
    replace_file(path, data)


def replace_file(path: Path, data: bytes, last_check: Callable[[], None] = lambda: None) -> None:
    """Replaces a file atomically, through symlinks, keeping its mode and owner. A new file is private.

    `last_check` runs just before the swap and may raise to call it off. On any error the file is as it was.
    """
    with staged(path, data) as swap:
        last_check()
        rename_over(*swap)


@contextlib.contextmanager
def staged(path: Path, data: bytes, tag: str = "", like: Path | None = None) -> Iterator[tuple[Path, Path]]:
    """Writes a file's next content beside it, and gives the two paths for `rename_over`. An unused copy is removed.

    A new file gets the mode and owner of `like`.
    """
    target = Path(os.path.realpath(path))
    file, name = new_private_file(target.parent, f".skimfold-{tag}", ".tmp")
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if like or target.exists():
            _copy_attributes(like or target, name)
        yield name, target
    finally:
        with contextlib.suppress(OSError):
            os.unlink(name)


def remove_staged(paths: Iterable[Path], tag: str) -> None:
    """Removes the copies that a killed process had staged under a tag."""
    for folder in {Path(os.path.realpath(path)).parent for path in paths}:
        with contextlib.suppress(OSError):
            for copy in folder.glob(f".skimfold-{tag}*.tmp"):
                copy.unlink()


def rename_over(source: str | Path, target: Path) -> None:
    # Windows refuses while another process, often a virus scanner, has either file open for a moment.
    for _ in range(_BUSY_RETRIES if sys.platform == "win32" else 0):
        with contextlib.suppress(PermissionError):
            return os.replace(source, target)
        time.sleep(0.05)
    return os.replace(source, target)


def _copy_attributes(source: Path, target: Path) -> None:
    status = source.stat()
    if sys.platform != "win32":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):  # an ordinary user may set the group alone
            with contextlib.suppress(OSError):
                os.chown(target, *owner)
    os.chmod(target, stat.S_IMODE(status.st_mode))
    if sys.platform == "linux":  # access control lists and security labels
        with contextlib.suppress(OSError):
            for attribute in os.listxattr(source):
                os.setxattr(target, attribute, os.getxattr(source, attribute))


@contextlib.contextmanager
def locked(home: Home, *paths: Path, wait_seconds: float = _LOCK_WAIT_SECONDS) -> Iterator[None]:
    """Keeps other skimfold processes and threads from changing files. The locks die with their process."""
    import filelock

    hashed = {hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).digest(): path for path in paths}
    with contextlib.ExitStack() as stack:
        # In a fixed order, so that two callers never each wait for the other.
        for number, path in sorted({digest[0] % _LOCKS: path for digest, path in hashed.items()}.items()):
            try:
                lock = filelock.FileLock(private_folder(home.locks) / f"{number:02x}.lock", mode=0o600)
                lock.acquire(timeout=wait_seconds, poll_interval=0.01)
            except filelock.Timeout:
                raise StoreError(f"Another skimfold process is still writing {path.name}. Try again.") from None
            except OSError as error:
                raise store_failure(home.locks, error) from error
            stack.callback(lock.release)
        yield


def store_failure(path: Path, error: Exception) -> StoreError:
    reason = getattr(error, "strerror", None) or error
    return StoreError(
        f"Cannot use {path}: {reason}. Free some space, or set SKIM_HOME to a folder that can be written."
    )


def keep_traceback(error: BaseException) -> Path:
    """Keeps a fault that skimfold carries on after, for a bug report: one file for each place of failure.

    It may quote the input, so it is private and expires with the store.
    """
    place = "".join(traceback.format_tb(error.__traceback__)).encode(errors="replace")
    path = Home.find().faults / f"{hashlib.sha256(place).hexdigest()[:8]}.txt"
    report = f"skimfold {__version__}\n{''.join(traceback.format_exception(error))}"
    with contextlib.suppress(OSError, StoreError):
        write_private(path, report.encode(errors="replace"))
    return path
