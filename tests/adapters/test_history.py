"""A client's history, and calls of skimfold's own tools, through the relay."""

import re

import pytest
from support.client_files import place
from support.hook_events import PASSING_RUN, PRICES

from skimfold.adapters.relay import Relay
from skimfold.core.wording import STUB

RECENT = {"role": "assistant", "text": "word " * 16_000}
REFUSAL = "The user doesn't want to proceed, and said: " + "not like this, " * 20


@pytest.fixture
def ask(work):
    with Relay("claude-code", persist=False, warn=pytest.fail) as relay:
        yield lambda kind, **more: relay.answer({"kind": kind, "conversation": "one", "cwd": str(work), **more})


def call(id, name, output=PASSING_RUN * 2, failed=False, **arguments):
    return {"role": "call", "id": id, "name": name, "arguments": arguments, "output": output, "failed": failed}


def test_results_of_known_tools_fold_and_the_users_words_do_not(ask, session):
    history = [
        call("read", "Read", file_path="a.py"),
        call("failure", "Bash", f"Exit code 3\n{PRICES}", True, command="make"),
        call("ours", "mcp__plugin_skimfold_skimfold__skim_open", path="a.py", budget=9000),
        call("secret", "mcp__skimfold__skim_expand", handle=".env", anchors=["L1-"]),
        call("upstream", "mcp__skimfold__skim_call"),
        call("answer", "AskUserQuestion"),
        *(call(name, name, REFUSAL, True) for name in ("Edit", "Bash", "mcp__skimfold__skim_run")),
    ]
    outputs = ask("history", history=[*history, RECENT], min_freed=1)["outputs"]
    assert set(outputs) == {"read", "failure", "ours"} and "exit 3" in outputs["failure"]
    handle, first, last = STUB.match(outputs["failure"]).groups()
    assert f"Exit code 3\n{PRICES}" in session.expand(handle, f"L{first}-{last}").text


def test_the_conversation_behind_a_summary_has_other_tools_calls_but_no_secret(ask, session):
    stopped = call("stopped", "Bash", "TOKEN=hunter2", True, command="cat .env\nsleep 99")
    note = ask("history", history=[call("agent", "Agent", "Found it.", prompt="Look."), stopped], summarized=True)
    kept = session.expand(re.search(r"h[0-9a-f]{6,}", note["text"])[0], "L1-").text
    assert "Agent" in kept and "Look." in kept and "Found it." in kept and "hunter2" not in kept


def test_a_read_that_a_hook_guards_is_not_stored(ask, home):
    guard = {"matcher": "Read", "hooks": [{"type": "command", "command": "check"}]}
    place(home / ".claude/settings.json", {"hooks": {"PreToolUse": [guard]}})
    history = [call("read", "Read", file_path="a.py"), call("run", "Bash", command="make"), RECENT]
    assert set(ask("history", history=history, min_freed=1)["outputs"]) == {"run"}


@pytest.mark.parametrize("is_patched", [False, True])
def test_a_run_after_a_patch_is_not_a_request_for_the_whole_output(ask, is_patched):
    run = call("run", "Bash", PASSING_RUN[:4000], command="pytest")
    assert ask("result", **run)
    if is_patched:
        assert not ask("result", **call("patch", "mcp__skimfold__skim_patch", handle="a.py", old_text="x", new_text=""))
    assert bool(ask("result", **run | {"id": "again"})) == is_patched


def test_an_edits_confirmation_stays_so_that_the_screen_keeps_its_diff(ask):
    confirmation = "The file /a/long/path/to/a.py has been updated successfully."
    assert not ask("result", **call("edit", "Edit", confirmation, file_path="/a/long/path/to/a.py", new_string="x"))
