"""skim_run: runs one shell command to its end, its timeout or its cancellation."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

import psutil

from skimfold.core.errors import SourceError, StoreError, UsageError
from skimfold.core.regions import Origin, Quote, Request
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.wording import shorten
from skimfold.repo.walk import find_program
from skimfold.store.blobs import Spool
from skimfold.tools.call import Call, Reply
from skimfold.tools.open import label_of, view_output, view_unsaved

_POLL_SECONDS = 0.05
_TERMINATE_SECONDS = 1  # between asking a tree to stop and killing it
# After the shell has gone, output may still be on its way: wait for a silence, but not for ever.
_SILENCE_SECONDS, _MAX_LINGER_SECONDS = 0.25, 2
_DISCARD_INPUT = "import os\nwhile os.read(0, 65536): pass"
_MAX_ARGUMENT_BYTES = 8000  # a longer command goes through a file: Linux takes 128 KB, and Git for Windows 8 KB
# `true` as the editor leaves the text as it is: an amended commit keeps its message, and one without any is refused.
_EDITORS = ("EDITOR", "VISUAL", "HGEDITOR", *(f"{tool}_EDITOR" for tool in ("GIT", "GIT_SEQUENCE", "GH", "JJ", "SVN")))
# Git prefers each variable to the ways of naming an editor in its pattern, so it must give way to a command with one.
_OUTRANKS = {
    "VISUAL": re.compile(r"\bEDITOR="),
    "GIT_EDITOR": re.compile(r"\b(?:EDITOR|VISUAL|core\.editor)="),
    "GIT_SEQUENCE_EDITOR": re.compile(r"\b(?:EDITOR|VISUAL|GIT_EDITOR|(?:core|sequence)\.editor)="),
}

_PROGRESS_SECONDS = 2
# As timeout(1) and shells report them.
_WORD = re.compile(r"""[^\s"'<>=;&|()]+""")
_STOPPED_CODES = {"timed out": 124, "cancelled": 130}
_SIGNAL_BASE = 128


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


class _Outcome(NamedTuple):
    ending: Literal["exited", "timed out", "cancelled"]
    code: int  # negative for a signal
    seconds: float
    left_running: bool  # a background child still has the output open


def _follow(call: Call, process: "subprocess.Popen[bytes]", timeout: float, spool: Spool) -> _Outcome:
    started, reported = time.monotonic(), 0.0
    pump = _Pump(process, spool.write)
    ending: Literal["exited", "timed out", "cancelled"] = "exited"
    try:
        while ending == "exited" and not _has_ended(process, pump):
            if (elapsed := time.monotonic() - started) - reported >= _PROGRESS_SECONDS:
                reported = elapsed
                call.progress(round(elapsed, 1), None, f"running for {elapsed:.0f} s, {spool.size} bytes of output")
            ending = "cancelled" if call.cancelled.is_set() else "timed out" if elapsed > timeout else "exited"
    finally:
        if ending != "exited" or process.poll() is None:
            kill_tree(process.pid, list_tree(process.pid), _TERMINATE_SECONDS)
        seconds = time.monotonic() - started
        left_running = pump.finish()
    return _Outcome(ending, process.wait(), seconds, left_running)


def shell_command(command: str, script: Path | None = None) -> list[str]:
    """With `script`, the shell reads the command from that file."""
    if bash := _find_bash():
        return [bash, "-c", f". {shlex.quote(script.as_posix())}" if script else command]
    if script:
        quoted = str(script).replace("'", "''")
        command = f"Invoke-Expression (Get-Content -Raw -Encoding UTF8 -LiteralPath '{quoted}')"
    built_in = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32/WindowsPowerShell/v1.0/powershell.exe")
    command = f"[Console]::OutputEncoding = [Text.UTF8Encoding]::new(); {command}"
    return [find_program("pwsh") or str(built_in), "-NoProfile", "-NonInteractive", "-Command", command]


def _find_bash() -> str | None:
    if sys.platform != "win32":
        return find_program("bash") or "/bin/sh"
    # The bash on PATH may be WSL's, which sees another file system, so look beside git.
    git = find_program("git")
    beside = (folder / "bin" / "bash.exe" for folder in (Path(git).resolve().parents[:3] if git else ()))
    return next((str(bash) for bash in beside if bash.is_file()), None)


def _environment(command: str) -> dict[str, str]:
    """The user's own, except that nothing waits for a person, and Python keeps no output in its buffer."""
    env = {"PYTHONUNBUFFERED": "1", "GIT_TERMINAL_PROMPT": "0", **os.environ, **dict.fromkeys(_EDITORS, "true")}
    return {name: value for name, value in env.items() if not (name in _OUTRANKS and _OUTRANKS[name].search(command))}


def _start(command: str, cwd: Path, cleanup: contextlib.ExitStack) -> "subprocess.Popen[bytes]":
    try:
        script = None
        if len(data := os.fsencode(command)) > _MAX_ARGUMENT_BYTES and b"\0" not in data:
            import tempfile

            script = Path(cleanup.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)), "command")
            script.write_bytes(data)
        # Its own session keeps the command off our terminal, and lets one signal reach all that it starts.
        return subprocess.Popen(
            shell_command(command, script),
            bufsize=0,
            cwd=cwd,
            env=_environment(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise SourceError(f"The command could not be started: {getattr(error, 'strerror', error)}.") from None


def _has_ended(process: "subprocess.Popen[bytes]", pump: "_Pump") -> bool:
    """Waits a moment. The end of the output comes with the end of most commands, and can be awaited without polling."""
    if pump.closed.wait(_POLL_SECONDS):
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
    return process.poll() is not None


class _Pump:
    """Reads the output in a thread, since Windows cannot wait on a pipe with a timeout."""

    def __init__(self, process: "subprocess.Popen[bytes]", write: Callable[[bytes], None]) -> None:
        assert process.stdout
        self._pipe, self._write = process.stdout, write
        self._lock = threading.Lock()
        self._wanted = True
        self._silent_since: float | None = None
        self.closed = threading.Event()
        threading.Thread(target=self._pump, name="command-output", daemon=True).start()

    def _pump(self) -> None:
        while True:
            self._silent_since = time.monotonic()
            data = self._pipe.read(1 << 16)
            self._silent_since = None
            with self._lock:
                if not data or not self._wanted:
                    self._pipe.close()
                    self.closed.set()
                    return
                self._write(data)

    def finish(self) -> bool:
        """Takes what is still on its way, and says whether something keeps the output open."""
        began = time.monotonic()
        while not self.closed.wait(_POLL_SECONDS):
            now, silent_since = time.monotonic(), self._silent_since
            if now - began > _MAX_LINGER_SECONDS or (
                silent_since and now - max(began, silent_since) > _SILENCE_SECONDS
            ):
                break
        with self._lock:
            self._wanted = False
            if self.closed.is_set():
                return False
            # With no reader, a server left in the background would die at its next write. This one ends with it.
            with contextlib.suppress(OSError):
                reader = subprocess.Popen(
                    [sys.executable, "-I", "-S", "-c", _DISCARD_INPUT],
                    stdin=self._pipe,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    start_new_session=True,
                )
                threading.Thread(target=reader.wait, name="background-output", daemon=True).start()
            return True


def run(
    call: Call, command: str, cwd: str = "", timeout: float = 120, query: str = "", budget: int = VIEW_BUDGET
) -> Reply:
    if not command.strip():
        raise UsageError("command is empty.")
    folder = call.workspace.access.locate(cwd) if cwd else call.workspace.cwd
    if not os.path.isdir(folder):
        raise SourceError(f"cwd {shorten(cwd or str(folder), 200)} is not a folder, so the command was not run.")
    with call.workspace.store.spool() as spool:
        with contextlib.ExitStack() as cleanup:
            outcome = _follow(call, _start(command, folder, cleanup), timeout, spool)
        named = filter(os.path.isfile, {os.path.join(folder, os.path.expanduser(w)) for w in _WORD.findall(command)})
        label = label_of(_result(outcome), outcome.seconds)
        origin = Origin("output", command, label, _notes(outcome, timeout), tuple(map(Quote, named)))
        code = _STOPPED_CODES.get(outcome.ending) or (
            outcome.code if outcome.code >= 0 else _SIGNAL_BASE - outcome.code
        )
        request = Request(budget, query=query, failed=code != 0)
        try:
            return view_output(call, origin, spool, request)._replace(exit_code=code)
        except StoreError as error:
            return view_unsaved(call, origin, spool, request, error)._replace(exit_code=code)


def _result(outcome: _Outcome) -> str:
    if outcome.ending != "exited":
        return outcome.ending
    if outcome.code >= 0:
        return f"exit {outcome.code}"
    names = {member.value: member.name for member in signal.Signals}
    return f"exit {_SIGNAL_BASE - outcome.code} ({names.get(-outcome.code, f'signal {-outcome.code}')})"


def _notes(outcome: _Outcome, timeout: float) -> tuple[str, ...]:
    notes = [f"killed after {timeout:g} s; raise timeout to let it finish"] if outcome.ending == "timed out" else []
    if outcome.left_running:
        notes.append("a background process is still running; what it prints from now on is not kept")
    return tuple(notes)
