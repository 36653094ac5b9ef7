import contextlib
import io
import os
import subprocess
import sys

import pytest
from rich.console import Console
from support.programs import posix_only

from skimfold.meter.text import dashboard

_SERVER = """
import sys
from skimfold.meter.text import live
from skimfold.store.home import Home
with live(Home.find(), "one"):
    print(sys.stdin.read(), end="")
"""


def start(stderr, **env):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": stderr}
    return subprocess.Popen([sys.executable, "-c", _SERVER], **pipes, env=os.environ | env)


def test_without_a_terminal_each_change_is_one_plain_line(record):
    record(tokens_in=500, session="other")
    with start(subprocess.PIPE) as server:
        assert b"this session: no calls yet; all sessions: 1 call" in server.stderr.readline()
        record(tokens_in=100, tokens_out=130)
        assert b"this session: 1 call, 100 tokens in, 130 out, -30 saved" in server.stderr.readline()
        assert server.communicate(b"protocol") == (b"protocol", b"")


@posix_only
def test_a_terminal_gets_the_dashboard_and_stdout_only_the_protocol(record):
    screen, terminal = os.openpty()
    with start(terminal, TERM="xterm", COLUMNS="100", LINES="40") as server, open(screen, "rb", 0) as drawn:
        os.close(terminal)
        seen = b""
        while b"no calls yet" not in seen:
            seen += drawn.read(4096)
        record(tokens_in=12_345, origin="last.py")
        server.stdin.write(b"protocol")
        server.stdin.close()
        with contextlib.suppress(OSError):  # how Linux ends a terminal
            while chunk := drawn.read(4096):
                seen += chunk
        assert server.stdout.read() == b"protocol"
    assert b"12,345" in seen
    assert b"skim_open last.py" in seen


def test_an_unusable_ledger_does_not_stop_the_server(state):
    (state / "ledger.db").mkdir(parents=True)
    with start(subprocess.PIPE) as server:
        stdout, stderr = server.communicate(b"protocol")
    assert (stdout, server.returncode, stderr.count(b"no figures")) == (b"protocol", 0, 1)


@pytest.mark.parametrize("width", [60, 80, 200])
def test_a_long_command_gives_way_to_the_numbers(record, figures, width):
    record(tokens_in=25_000, tokens_out=1234, origin="pytest " + "x" * 250)
    console = Console(file=io.StringIO(), width=width)
    console.print(dashboard(figures(session="one")))
    (row,) = [line for line in console.file.getvalue().splitlines() if "xxx" in line]
    assert row.split()[-3:] == ["25,000", "1,234", "23,766"]
