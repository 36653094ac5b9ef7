"""A missing program skips the tests that need it on a developer's machine, and fails them in CI."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "code", "said"), [("", 0, "needs git"), ("true", 1, "CI must provide git")])
def test_a_missing_program_is_a_failure_only_in_ci(work, ci, code, said):
    tests = Path(__file__).parent / "readers" / "test_diffs.py"
    command = [sys.executable, "-m", "pytest", tests, "-m", "needs", "-rs", "-p", "no:cacheprovider"]
    done = subprocess.run(command, env=os.environ | {"CI": ci, "PATH": str(work)}, capture_output=True, text=True)
    assert done.returncode == code and said in done.stdout
