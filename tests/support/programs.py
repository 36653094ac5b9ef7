"""Runs the installed command as a user would, and watches processes."""

import contextlib
import os
import subprocess
import sys
import time

import psutil
import pytest

SKIMFOLD = [sys.executable, "-m", "skimfold"]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files, signals or limits")


def missing(what):
    """Skips a test that needs `what`. In CI it fails instead, since a skip there would pass unseen."""
    if os.environ.get("CI"):
        pytest.fail(f"CI must provide {what}", pytrace=False)
    pytest.skip(f"needs {what}")


def needs(found, what):
    """Marks the tests that cannot run unless `found` is true."""
    return pytest.mark.needs(bool(found), what)


def skimfold(*arguments, stdin=b"", **env):
    done = subprocess.run(
        [*SKIMFOLD, *map(str, arguments)], input=stdin, capture_output=True, env=os.environ | env, timeout=120
    )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())


def imported(*arguments, stdin=""):
    """The modules that Python loads when it is run with these arguments."""
    command = [sys.executable, "-X", "importtime", *arguments]
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def is_running(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    return False


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return result
