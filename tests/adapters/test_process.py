import json

import pytest
from support.hook_events import LARGE_SOURCE, PASSING_RUN, PRICES, claude_call
from support.programs import imported, skimfold


def long_output():
    call = {"name": "Bash", "arguments": {"command": "pytest"}, "output": f"\u00e9{PASSING_RUN}"}
    return json.dumps({"kind": "result", "conversation": "one", "cwd": ".", **call}, ensure_ascii=False).encode()


def test_a_hook_uses_the_chosen_home(work, state):
    done = skimfold("--home", str(work / "a home"), "hook", "claude-code", stdin=long_output())
    assert "700 passed" in json.loads(done.stdout)["text"]
    assert (work / "a home" / "ledger.db").exists() and not state.exists()


def test_a_stale_hook_and_one_with_nothing_to_do_are_silent_and_import_only_json(write, state):
    read = {"tool_name": "Read", "tool_input": {"file_path": str(write("a.py", LARGE_SOURCE))}}
    small = {"toolName": "bash", "toolArgs": {}, "toolResult": {"resultType": "success", "textResultForLlm": "ok"}}
    events = {"claude-code": read | {"hook_event_name": "PreToolUse"}, "copilot": small | {"sessionId": "s"}}
    needed = imported("-c", "import gc, json, runpy, encodings.utf_8_sig")
    for client, event in events.items():
        done = skimfold("hook", client, stdin=json.dumps(event).encode())
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
        loaded = imported("-m", "skimfold", "hook", client, stdin=json.dumps(event))
        assert "skimfold.adapters.hook" in loaded
        assert {name.partition(".")[0] for name in loaded - needed} == {"skimfold"}
    assert not state.exists()


@pytest.mark.parametrize("client", ["claude-code", "pi", "copilot"])
@pytest.mark.parametrize("stdin", [b"", b"not json", b"[]", b'{"tool_input": 1}', b"\xff\xfe"])
def test_a_hook_that_cannot_read_its_event_is_silent(client, stdin):
    done = skimfold("hook", client, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_an_editor_that_drops_the_hooks_arguments_gets_no_prose():
    done = skimfold(stdin=long_output())
    assert (done.returncode, done.stdout) == (0, "") and "--help" in done.stderr


def test_a_fault_is_silent_unless_it_is_asked_for(write):
    home = str(write("not a folder", ""))
    done = skimfold("hook", "claude-code", stdin=long_output(), SKIM_HOME=home)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    done = skimfold("hook", "claude-code", stdin=long_output(), SKIM_HOME=home, SKIM_HOOK_DEBUG="1")
    assert (done.returncode, done.stdout) == (0, "") and "Cannot use" in done.stderr


def test_a_stream_answers_every_line_in_order_whatever_it_holds(work):
    read = {"kind": "result", "conversation": "c", "cwd": str(work), "name": "read", "arguments": {"path": "a.py"}}
    lines = [json.dumps(read | {"output": PRICES}).encode()] * 2
    lines[1:1] = [b"", b"not json", b"[]", b"\xff", b'{"kind": "result"}', b'{"kind": 1, "output": 2, "name": "read"}']
    done = skimfold("hook", "pi", "--stream", stdin=b"\n".join(lines))
    *others, last = map(json.loads, done.stdout.splitlines())
    assert others == [{}] * 7 and "as read earlier" in last["text"] and (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    ("options", "variable", "agent", "is_outlined"),
    [
        ((), "", None, True),
        (("--nudge", "subagents"), "", None, False),
        (("--nudge", "subagents"), "", "helper", True),
        (("--nudge", "subagents"), "1", None, True),
        (("--nudge", "subagents"), "0", "helper", False),
    ],
)
def test_the_outline_is_for_subagents_unless_the_user_says_otherwise(write, options, variable, agent, is_outlined):
    event = claude_call("Read", {"file_path": str(write("a.py", LARGE_SOURCE))}, agent=agent)
    done = skimfold("hook", "claude-code", *options, stdin=json.dumps(event).encode(), SKIM_NUDGE=variable)
    assert ("step_79" in done.stdout) == is_outlined
