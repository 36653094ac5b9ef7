"""Resolves the locked dependencies for each supported platform, to wheels alone: users have no compiler."""

import itertools
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
PLATFORMS = (
    "x86_64-manylinux_2_28",
    "aarch64-manylinux_2_28",
    "aarch64-apple-darwin",
    "x86_64-apple-darwin",
    "x86_64-pc-windows-msvc",
)
PYTHONS = ("3.11", "3.12", "3.13")
OLDEST_MACOS = "14.0"


def failure(platform: str, python: str) -> str:
    command = [sys.executable, "-m", "uv", "pip", "compile", "--quiet", "pyproject.toml", "--all-extras"]
    command += ["--constraint", "requirements.lock", "--only-binary", ":all:"]
    command += ["--python-platform", platform, "--python-version", python]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": OLDEST_MACOS}
    done = subprocess.run(command, cwd=CHECKOUT, env=environment, capture_output=True, encoding="utf-8")
    return f"{platform}, Python {python}: {done.stderr}" if done.returncode else ""


pairs = itertools.product(PLATFORMS, PYTHONS)
with ThreadPoolExecutor(len(PLATFORMS)) as pool:  # the time goes into waiting for the index
    failures = [found for found in pool.map(lambda pair: failure(*pair), pairs) if found]
if failures:
    sys.exit("\n".join(failures))
print(f"Every dependency has a wheel on {len(PLATFORMS)} platforms, for Python {', '.join(PYTHONS)}.")
