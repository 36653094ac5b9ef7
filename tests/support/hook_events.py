"""Sends events to `skimfold hook` as Claude Code's mod and pi's extension do."""

import json
import os
import re

from skimfold.adapters.hook import answer_event

BODY_LINE = "    x += 1\n"
LARGE_SOURCE = "".join(f"def step_{n}(x):\n{BODY_LINE * 40}" for n in range(80))
PASSING_RUN = "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(700)) + "700 passed\n"
PRICES = "".join(f"def price_{n}(amount):\n    return convert(amount, rate={n}) + {n}\n" for n in range(60))


def command_in(script):
    return json.loads(re.search(r"^const COMMAND = (.*);$", script, re.MULTILINE)[1])


def claude_call(name, arguments, **more):
    return {"kind": "call", "session": "one", "cwd": os.getcwd(), "name": name, "arguments": arguments, **more}


def claude(name, arguments, fold_with="", **more):
    """The advice before a call, in this process, so that a fault is raised instead of silenced."""
    return answer_event("claude-code", claude_call(name, arguments, **more), fold_with) or {}


def pi(tool, arguments, **more):
    return answer_event("pi", {"tool": tool, "input": arguments, "cwd": os.getcwd(), "session": "one", **more})


def write_matches(write, line):
    """Thirty files in lib that each hold a line nine times. Gives the file's name and the number of each such line."""
    for number in range(30):
        write(f"lib/part_{number}.py", f"def use_{number}():\n" + f"{line}\n" * 9)
    return [(f"part_{number}.py", row) for number in range(30) for row in range(2, 11)]
