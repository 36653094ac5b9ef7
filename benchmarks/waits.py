"""What an agent waits for on ordinary calls, each beside a yardstick taken in the same run."""

import ast
import gc
import json
import statistics
import sys
import sysconfig
import time
from collections.abc import Callable
from pathlib import Path

from benchmarks import corpus
from benchmarks.scratch import SKIMFOLD, Scratch, Table, scratch

_REPEATS = 15
_PROGRAM = str(Path(sysconfig.get_path("scripts"), "skimfold"))  # as clients start it; `python -m` takes longer
_HOOK = (_PROGRAM, "hook", "copilot")  # the other clients keep one process for a whole session


def measure() -> Table:
    with scratch() as box:
        return [_first_open(box), *_processes(box)]


def _row(what: str, seconds: float, yardstick: str, yardstick_seconds: float) -> dict[str, str]:
    times = f"{seconds / yardstick_seconds:.1f}"
    return {"Call": what, "Time": f"{seconds * 1000:.0f} ms", "Yardstick": yardstick, "Times that": times}


def _seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - started


def _first_open(box: Scratch) -> dict[str, str]:
    sources = corpus.modules(largest=True)
    for name, source in {**sources, "small.py": "def start():\n    pass\n"}.items():
        (box.work / name).write_bytes(source.encode())
    with box.server(*SKIMFOLD, "serve") as call:
        call("skim_open", {"path": "small.py", "detail": "names"})
        gc.collect()
        gc.freeze()  # or this process's own objects would slow the yardstick down
        pairs = [(_seconds(call, "skim_open", {"path": name}), _seconds(ast.parse, sources[name])) for name in sources]
    opening, parsing = map(statistics.mean, zip(*pairs, strict=True))
    return _row("First open of a large module over MCP", opening, "`ast.parse`", parsing)


def _processes(box: Scratch) -> Table:
    def row(what: str, *command: str, stdin: Callable[[int], bytes] = lambda _: b"") -> dict[str, str]:
        """The two take turns, so that a slow spell of the machine falls on both."""
        pairs = [
            (box.run(*command, stdin=stdin(number)).seconds, box.run(sys.executable, "-c", "pass").seconds)
            for number in range(_REPEATS)
        ]
        seconds, bare = map(statistics.median, zip(*pairs, strict=True))
        return _row(what, seconds, "starting Python", bare)

    def event(command: str, output: str) -> Callable[[int], bytes]:
        result = {"resultType": "success", "textResultForLlm": f"{output}\n<shellId: 0 completed with exit code 0>"}
        fields = {"cwd": str(box.work), "toolName": "bash", "toolArgs": {"command": command}, "toolResult": result}
        return lambda number: json.dumps({"sessionId": f"run-{number}", **fields}).encode()

    passes = "".join(f"tests/test_orders.py::test_case_{number} PASSED\n" for number in range(600)) + "600 passed"
    test_run = event("pytest -v", passes)
    if "modifiedResult" not in box.run(*_HOOK, stdin=test_run(-1)).output:
        raise RuntimeError("The hook left the test run alone, so its time would mean nothing.")
    return [
        row("Copilot CLI's hook, with nothing to do", *_HOOK, stdin=event("pwd", "/shop")),
        row("The same, trimming a test run", *_HOOK, stdin=test_run),
        row("`skimfold open` of a small file", _PROGRAM, "open", "small.py"),
        row("`skimfold open` of a large module", _PROGRAM, "open", "argparse.py"),
    ]
