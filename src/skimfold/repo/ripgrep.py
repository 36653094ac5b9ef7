"""Finds ripgrep and runs it."""

import contextlib
import os
import shutil
import subprocess
import sysconfig
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO

from skimfold.repo.folders import tidy_path

_POLL_SECONDS = 0.1
_MAX_ERROR_BYTES = 1 << 20


class RipgrepError(Exception):
    """ripgrep did not do its work, so the caller does it without."""


def find_ripgrep() -> str | None:
    """The one installed with skimfold, or else the one on PATH, which may be old: version 13 refuses some patterns."""
    scripts = [sysconfig.get_path("scripts"), sysconfig.get_path("scripts", sysconfig.get_preferred_scheme("user"))]
    return find_program("rg", scripts)


def find_program(name: str, preferred_folders: Sequence[str] = ()) -> str | None:
    """Looks in those folders and then on PATH. It runs nothing."""
    # A relative entry of PATH would run a program that came with the repository.
    folders = [folder for folder in [*preferred_folders, *os.get_exec_path()] if os.path.isabs(folder)]
    name += ".exe" if os.name == "nt" else ""
    return next(filter(None, (shutil.which(os.path.join(folder, name)) for folder in folders)), None)


class Run:
    """One run of ripgrep. `code` and `errors` are set once `output` has been left."""

    def __init__(self, program: str, arguments: Sequence[str], folder: Path) -> None:
        self._command, self._folder = [program, "--no-config", "--path-separator=/", *arguments], folder
        self.code, self.errors = 0, ""

    @contextlib.contextmanager
    def output(self, check: Callable[[], None]) -> Iterator[IO[bytes]]:
        """Its standard output. The process is killed when `check` raises, even while it prints nothing."""
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    self._command, cwd=self._folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors
                )
            except OSError as error:
                raise RipgrepError(f"it did not start: {error.strerror}") from None
            done = threading.Event()
            threading.Thread(target=_watch, args=(process, check, done), name="ripgrep", daemon=True).start()
            with process:
                assert process.stdout
                try:
                    yield process.stdout
                except BaseException:
                    process.kill()
                    raise
                finally:
                    done.set()
            check()
            errors.seek(0)
            self.code, self.errors = process.returncode, os.fsdecode(errors.read(_MAX_ERROR_BYTES))

    def unreadable(self) -> dict[str, str]:
        """The paths that it could not read, with the reason for each."""
        found = {}
        for line in self.errors.splitlines():
            path, _, reason = line.removeprefix("rg: ").rpartition(": ")
            if " (os error " in reason:
                path = path.partition(": IO error for operation on ")[0]
                found[tidy_path(path)] = reason.partition(" (os error ")[0]
        return found


def _watch(process: "subprocess.Popen[bytes]", check: Callable[[], None], done: threading.Event) -> None:
    try:
        while not done.wait(_POLL_SECONDS):
            check()
    except Exception:  # the reading thread calls `check` again, and raises this itself
        process.kill()
