"""Writing files so that no reader sees half of one, and no other user sees a private one."""

import contextlib
import hashlib
import os
import stat
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from skimfold.core.errors import StoreError
from skimfold.store.home import Home

_LOCK_WAIT_SECONDS = 30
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
    target = Path(os.path.realpath(path))
    file, name = new_private_file(target.parent, ".skimfold-", ".tmp")
    try:
        with file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            _copy_attributes(target, name)
        last_check()
        rename_over(name, target)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(name)
        raise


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
def locked(home: Home, path: Path) -> Iterator[None]:
    """Keeps other skimfold processes and threads from changing a file. The lock dies with its process."""
    import filelock

    # Paths share 256 locks, so that the folder never needs cleaning.
    name = hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:2]
    try:
        lock = filelock.FileLock(private_folder(home.locks) / f"{name}.lock", mode=0o600)
        lock.acquire(timeout=_LOCK_WAIT_SECONDS, poll_interval=0.01)
    except filelock.Timeout:
        raise StoreError(f"Another skimfold process is still writing {path.name}. Try again.") from None
    except OSError as error:
        raise store_failure(home.locks, error) from error
    try:
        yield
    finally:
        lock.release()


def store_failure(path: Path, error: Exception) -> StoreError:
    reason = getattr(error, "strerror", None) or error
    return StoreError(
        f"Cannot use {path}: {reason}. Free some space, or set SKIM_HOME to a folder that can be written."
    )
