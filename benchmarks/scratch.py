"""Throwaway folders, MCP servers and measured processes."""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import psutil

SKIMFOLD = [sys.executable, "-m", "skimfold"]

Table = list[dict[str, Any]]
CallTool = Callable[[str, dict[str, Any]], str]


class Usage(NamedTuple):
    output: str
    seconds: float
    peak_mb: float


@dataclass
class Scratch:
    """A working folder, with a home and a state folder of its own."""

    work: Path
    env: dict[str, str]

    def run(self, *command: str, stdin: bytes = b"") -> Usage:
        """Runs a command to its end. Memory is its resident size, sampled every 10 ms."""
        with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as output:
            source.write(stdin)
            source.seek(0)
            started = time.perf_counter()
            process = psutil.Popen(command, cwd=self.work, env=self.env, stdin=source, stdout=output)
            with ThreadPoolExecutor(1) as pool:
                peak = pool.submit(_peak_bytes, process)
                process.wait()
                seconds = time.perf_counter() - started
            if process.returncode:
                raise subprocess.CalledProcessError(process.returncode, command)
            output.seek(0)
            return Usage(output.read().decode(errors="replace"), seconds, peak.result() / 2**20)

    @contextlib.contextmanager
    def server(self, *command: str) -> Iterator[CallTool]:
        """Starts an MCP server, and gives a function from a tool's name and arguments to its whole reply."""
        from anyio.from_thread import start_blocking_portal
        from mcp import Client, StdioServerParameters, stdio_client

        target = StdioServerParameters(command=command[0], args=list(command[1:]), env=self.env, cwd=self.work)
        with (
            open(os.devnull, "w", encoding="utf-8") as quiet,
            start_blocking_portal() as portal,
            portal.wrap_async_context_manager(Client(stdio_client(target, errlog=quiet), mode="legacy")) as client,
        ):

            def call(tool: str, arguments: dict[str, Any]) -> str:
                result = portal.call(client.call_tool, tool, arguments)
                text = "".join(block.text for block in result.content)
                if result.is_error:
                    raise RuntimeError(text)
                return text

            portal.call(client.list_tools)
            yield call


def _peak_bytes(process: psutil.Popen) -> int:
    peak = 0
    with contextlib.suppress(psutil.Error):
        while process.returncode is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
    return peak


@contextlib.contextmanager
def scratch() -> Iterator[Scratch]:
    with tempfile.TemporaryDirectory(prefix="skimfold-benchmark-") as name:
        root = Path(name).resolve()
        for folder in ("home", "work"):
            (root / folder).mkdir()
        homes = dict.fromkeys(("HOME", "USERPROFILE"), str(root / "home"))
        env = {key: value for key, value in os.environ.items() if not key.startswith(("SKIM_", "XDG_"))}
        env.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed program does not compile itself at each start
        yield Scratch(root / "work", env | homes | {"SKIM_HOME": str(root / "state")})


def percent(part: float, whole: float) -> str:
    return f"{100 * part / whole:.1f}%"
