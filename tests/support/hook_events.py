"""Sends events to `skimfold hook` as Claude Code and pi's extension do."""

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


def ran_claude_code(folder, *versions):
    """Leaves a transcript in the client's folder, with a record of each version."""
    path = folder / "projects" / "work" / "session.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [*({"version": version} for version in versions), {"toolUseResult": {"version": "9.9.9"}}]
    path.write_text("".join(json.dumps(record) + "\n" for record in records) + '{"half a li', encoding="utf-8")


def claude_event(moment, tool, arguments, **more):
    fields = {"hook_event_name": moment, "tool_name": tool, "tool_input": arguments}
    return {"session_id": "one", "cwd": os.getcwd(), **fields, **more}


def claude(moment, tool, arguments, fold_with="", **more):
    """The hook's answer, in this process, so that a fault is raised instead of silenced."""
    answer = answer_event("claude-code", claude_event(moment, tool, arguments, **more), fold_with)
    if not answer:
        return None
    specific = json.loads(json.dumps(answer))["hookSpecificOutput"]
    assert specific["hookEventName"] == moment and specific.get("permissionDecision") in (None, "deny")
    return specific


def pi(tool, arguments, **more):
    return answer_event("pi", {"tool": tool, "input": arguments, "cwd": os.getcwd(), "session": "one", **more})


def write_matches(write, line):
    """Thirty files in lib that each hold a line nine times. Gives the file's name and the number of each such line."""
    for number in range(30):
        write(f"lib/part_{number}.py", f"def use_{number}():\n" + f"{line}\n" * 9)
    return [(f"part_{number}.py", row) for number in range(30) for row in range(2, 11)]
