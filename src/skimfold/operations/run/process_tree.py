"""Stops a process and all that it started."""

import contextlib
import os
import signal
import sys
import time

import psutil


def list_tree(pid: int) -> list[psutil.Process]:
    """Call this first: a child that has left the process group cannot be found once its parent is dead."""
    with contextlib.suppress(psutil.Error):
        root = psutil.Process(pid)
        return [root, *root.children(recursive=True)]
    return []


def kill_tree(group_id: int, tree: list[psutil.Process], grace_seconds: float) -> None:
    """Asks the group and the listed processes to stop, and kills what is left after the grace period."""
    for force in (False, True):
        if sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.killpg(group_id, signal.SIGKILL if force else signal.SIGTERM)
        for process in tree:
            with contextlib.suppress(psutil.Error):
                (process.kill if force else process.terminate)()
        deadline = time.monotonic() + grace_seconds
        while any(map(_is_alive, tree)) and time.monotonic() < deadline:
            time.sleep(0.01)  # psutil.wait_procs would reap the root, and its owner would lose the exit code


def _is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
