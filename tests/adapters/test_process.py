import json
import subprocess

import pytest
from support.hook_events import LARGE_SOURCE, PASSING_RUN, PRICES, claude_event, ran_claude_code
from support.programs import SKIMFOLD, imported, skimfold

from skimfold.adapters.claude_code.registration import changes
from skimfold.adapters.installing import Installation


def long_output():
    event = claude_event("PostToolUse", "Bash", {"command": "pytest"}, tool_response={"stdout": f"\u00e9{PASSING_RUN}"})
    return json.dumps(event, ensure_ascii=False).encode()


def test_the_registered_hook_answers_and_uses_the_chosen_home(work, state):
    ran_claude_code(work, "2.1.250")
    (settings,) = changes(Installation(work, [*SKIMFOLD, "--home", str(work / "a home")]))
    (hook,) = settings.additions[1].value["hooks"]
    done = subprocess.run([hook["command"], *hook["args"]], input=long_output(), capture_output=True, check=True)
    assert "700 passed" in json.loads(done.stdout)["hookSpecificOutput"]["updatedToolOutput"]["stdout"]
    assert (work / "a home" / "ledger.db").exists() and not state.exists()


@pytest.mark.parametrize("client", ["claude-code", "pi", "copilot"])
@pytest.mark.parametrize("stdin", [b"", b"not json", b"[]", b'{"tool_input": 1}', b"\xff\xfe"])
def test_a_hook_that_cannot_read_its_event_is_silent(client, stdin):
    done = skimfold("hook", client, stdin=stdin)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_an_editor_that_drops_the_hooks_arguments_gets_no_prose():
    done = skimfold(stdin=long_output())
    assert (done.returncode, done.stdout) == (0, "") and "--help" in done.stderr


@pytest.mark.parametrize("mark", [{"cursor_version": "3.0"}, {"timestamp": "2026-01-01T00:00:00Z"}])
def test_another_clients_event_is_left_alone(mark):
    done = skimfold("hook", "claude-code", stdin=json.dumps(json.loads(long_output()) | mark).encode())
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_fault_is_silent_unless_it_is_asked_for(write):
    home = str(write("not a folder", ""))
    done = skimfold("hook", "claude-code", stdin=long_output(), SKIM_HOME=home)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    done = skimfold("hook", "claude-code", stdin=long_output(), SKIM_HOME=home, SKIM_HOOK_DEBUG="1")
    assert (done.returncode, done.stdout) == (0, "") and "StoreError" in done.stderr


def test_a_hook_with_nothing_to_do_imports_only_json(write, state):
    events = [
        claude_event("PreToolUse", "Read", {"file_path": str(write("small.py", "x = 1\n"))}),
        claude_event("PreToolUse", "Read", {"file_path": str(write("large.py", LARGE_SOURCE)), "limit": 9}),
        claude_event("PreToolUse", "Bash", {"command": "git status"}),
        claude_event("PostToolUse", "Bash", {"command": "ls"}, tool_response={"stdout": "a\n"}),
    ]
    needed = imported("-c", "import gc, json, runpy, encodings.utf_8_sig")
    for event in events:
        loaded = imported("-m", "skimfold", "hook", "claude-code", "--fold-with", "fold", stdin=json.dumps(event))
        assert "skimfold.adapters.hook" in loaded
        assert {name.partition(".")[0] for name in loaded - needed} == {"skimfold"}
    small = {"toolName": "bash", "toolArgs": {}, "toolResult": {"resultType": "success", "textResultForLlm": "ok"}}
    loaded = imported("-m", "skimfold", "hook", "copilot", stdin=json.dumps(small | {"sessionId": "s", "cwd": "."}))
    assert {name.partition(".")[0] for name in loaded - needed} == {"skimfold"}
    assert not state.exists()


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
        ((), "", None, True),  # as 0.1.0 installed it
        (("--nudge", "subagents"), "", None, False),
        (("--nudge", "subagents"), "", "helper", True),
        (("--nudge", "subagents"), "1", None, True),
        (("--nudge", "subagents"), "0", "helper", False),
    ],
)
def test_the_outline_is_for_subagents_unless_the_user_says_otherwise(write, options, variable, agent, is_outlined):
    event = claude_event("PreToolUse", "Read", {"file_path": str(write("a.py", LARGE_SOURCE))}, agent_id=agent)
    done = skimfold("hook", "claude-code", *options, stdin=json.dumps(event).encode(), SKIM_NUDGE=variable)
    assert ("step_79" in done.stdout) == is_outlined


def test_a_settings_hook_stands_aside_in_a_session_that_has_the_mod():
    assert not skimfold("hook", "claude-code", stdin=long_output(), SKIM_MOD_SESSION="one").stdout
    assert skimfold("hook", "claude-code", stdin=long_output(), SKIM_MOD_SESSION="its parent's").stdout
