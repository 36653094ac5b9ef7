"""Runs the installed command as a user would."""

import os
import subprocess
import sys

import pytest

SKIMFOLD = [sys.executable, "-m", "skimfold"]

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files, signals or limits")


def skimfold(*arguments, stdin=b"", **env):
    done = subprocess.run(
        [*SKIMFOLD, *map(str, arguments)], input=stdin, capture_output=True, env=os.environ | env, timeout=120
    )
    return subprocess.CompletedProcess(done.args, done.returncode, done.stdout.decode(), done.stderr.decode())
