"""Each client's results, as it really words them, through the engine and back."""

import contextlib
import json
import os
import tempfile

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.client_files import place
from support.hook_events import PRICES

from skimfold.adapters.hook import answer_event
from skimfold.adapters.protocol import ToolResult
from skimfold.adapters.relay import Relay, adapter_for

FAILURE = "FAILED tests/test_a.py::test_total - assert 41 == 42"
RUN = "".join(f"tests/test_a.py::test_{n} PASSED\n" for n in range(80)) + FAILURE
CHANGED = PRICES.replace("rate=30)", "rate=99)")
MORE = "\n\n[9 more lines in file. Use offset=125 to continue.]"


def numbered(text, mark):
    return "\n".join(f"{number}{mark}{line}" for number, line in enumerate(text.splitlines(), 5))


def opencode_read(text):
    return f"<path>/a.py</path>\n<type>file</type>\n<content>\n{numbered(text, ': ')}\n\n(End of file)\n</content>"


# For each client: a read from line 5 with its wording, and an edit.
READS = {
    "claude-code": ("Read", {"file_path": "a.py", "offset": 5}, lambda text: numbered(text, "\t")),
    "pi": ("read", {"path": "a.py", "offset": 5}, lambda text: text + MORE),
    "opencode": ("read", {"filePath": "a.py", "offset": 5}, opencode_read),
    "copilot": ("view", {"path": "a.py", "view_range": [5, -1]}, lambda text: text),
}
EDITS = [
    ("claude-code", "Edit", {"file_path": "a.py", "old_string": "x", "new_string": "y"}),
    ("claude-code", "MultiEdit", {"file_path": "a.py", "edits": [{"old_string": "x", "new_string": "y"}]}),
    ("pi", "edit", {"path": "a.py", "edits": [{"oldText": "x", "newText": "y"}]}),
    ("opencode", "edit", {"filePath": "a.py", "oldString": "x", "newString": "y"}),
    ("opencode", "edit", {"path": "a.py", "oldString": "x", "newString": "y"}),
    ("opencode", "apply_patch", {"patchText": "*** Begin Patch\r\n*** Update File: a.py\r\n@@\r\n-x\r\n+y"}),
    ("copilot", "edit", {"path": "a.py", "old_str": "x", "new_str": "y"}),
]


@pytest.fixture
def send(work):
    relays = {}
    with contextlib.ExitStack() as stack:

        def send(client, name, arguments, output, **more):
            if client not in relays:
                relays[client] = stack.enter_context(Relay(client, persist=False, warn=print))
            request = {"kind": "result", "conversation": "one", "cwd": str(work), "id": "call", "name": name}
            return relays[client].answer(request | {"arguments": arguments, "output": output, **more}).get("text")

        yield send


def read(send, client, text, **more):
    name, arguments, wording = READS[client]
    return send(client, name, arguments, wording(text), **more) or text


@pytest.mark.parametrize("client", READS)
def test_a_second_read_has_the_changed_line_under_its_real_number(send, client):
    read(send, client, PRICES)
    again = read(send, client, CHANGED)
    assert "rate=99) + 30\n" in again and "\n~ L68-123 as read earlier\n" in again and "rate=31" not in again
    assert again.endswith({"pi": MORE, "opencode": "</content>"}.get(client, ""))


@pytest.mark.parametrize("client", READS)
@pytest.mark.parametrize("change", [{"visible": []}, {"conversation": "a subagent"}])
def test_what_the_model_may_not_see_is_shown_again(send, client, change):
    read(send, client, PRICES)
    assert "rate=31" in read(send, client, CHANGED, **change)


@pytest.mark.parametrize(("client", "name", "arguments"), EDITS)
def test_the_read_after_a_failed_edit_is_whole(send, client, name, arguments):
    read(send, client, PRICES)
    assert send(client, name, arguments, "No match.", failed=True) is None
    assert read(send, client, CHANGED) == CHANGED


@pytest.mark.parametrize(
    ("client", "name", "head", "tail", "more"),
    [
        ("claude-code", "Bash", "Exit code 3\n", "", {"failed": True}),
        ("claude-code", "PowerShell", "Exit code 3\n", "", {"failed": True}),
        ("claude-code", "Bash", "", "\nShell cwd was reset to /work", {"details": {"stdout": RUN + "\n"}}),
        ("pi", "bash", "", "\n\nCommand exited with code 3", {"failed": True}),
        ("pi", "powershell", "", "\n\nCommand timed out after 5 seconds", {"failed": True}),
        ("opencode", "bash", "", "", {"details": {"exit": 3}}),
        ("opencode", "bash", "", "\n\n<shell_metadata>\nterminated\n</shell_metadata>", {"details": {"exit": None}}),
        ("opencode", "shell", "", "\n\nCommand exceeded timeout of 5 ms.", {"details": {"status": "completed"}}),
        ("copilot", "bash", "", "\n<shellId: 0 completed with exit code 3>", {}),
        ("copilot", "powershell", "", "\n<exited with exit code 3>", {}),
    ],
)
def test_a_run_keeps_its_failure_and_the_clients_notices(send, client, name, head, tail, more):
    text = send(client, name, {"command": "pytest"}, head + RUN + tail, **more)
    assert text.startswith(head + "[h") and text.endswith(FAILURE + tail) and "PASSED" not in text


@pytest.mark.parametrize(
    ("client", "name", "arguments", "more"),
    [
        ("claude-code", "Bash", {"command": "pytest"}, {"failed": True}),  # refused: it has no exit code
        ("claude-code", "Bash", {"command": "pytest"}, {"details": {"interrupted": True}}),
        ("claude-code", "mcp__ci__run", {"command": "pytest"}, {}),
        ("pi", "bash", {"command": "pytest"}, {"failed": True}),
        ("pi", "read", {"path": "a", "action": "exact"}, {}),
        ("pi", "grep", {"pattern": "a", "mode": "exact"}, {}),
        ("copilot", "bash", {"command": "pytest"}, {}),  # still running
        ("opencode", "shell", {"command": "pytest"}, {"details": {"status": "running"}}),
    ],
)
def test_what_is_not_a_finished_result_of_a_known_tool_passes(send, client, name, arguments, more):
    assert [send(client, name, arguments, RUN, **more) for _ in range(2)] == [None, None]


def test_a_search_keeps_its_limit_notice_and_other_options_make_another_request(send):
    matches = "\n".join(f"lib/deep/down/part.py:{n}:needle({n})" for n in range(1, 60))
    notice = "\n\n[Showing results with pagination = limit: 59]"
    text = send("claude-code", "Grep", {"pattern": "needle"}, matches + notice)
    assert text.endswith(notice) and text.count("part.py") == 1
    translate = adapter_for("claude-code").translate
    first, second = (translate(ToolResult("Grep", {"pattern": "a", "offset": n}, "")).events[0] for n in (0, 59))
    assert first["input"] != second["input"]


def claude_preview(path):
    return f"<persisted-output>\nOutput too large (1MB). Full output saved to: {path}\n\nPreview\n</persisted-output>"


def copilot_preview(path):
    return (
        f"Output too large to read at once (1 MB). Saved to: {path}\nPreview\n<shellId: 0 completed with exit code 3>"
    )


def pi_preview(path):
    return f"Preview\n\n[Showing lines 2-3 of 3. Full output: {path}]"


def test_a_saved_output_is_folded_whole_and_stays_linked(send, write, work, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(work))
    names = ("tool-results/call.txt", "1-copilot-tool-output-2.txt", "pi-bash-1.log")
    claude, copilot, pi = (str(write(name, f"{RUN}\n" * 20)) for name in names)
    record = {"persistedOutputPath": claude, "persistedOutputSize": os.path.getsize(claude) + 7}
    command = {"command": "pytest"}
    texts = [
        send("claude-code", "Bash", command, claude_preview(claude), details=record),
        send("claude-code", "Grep", {"pattern": "test"}, claude_preview(claude)),
        send("copilot", "bash", command, copilot_preview(copilot)),
        send("pi", "bash", command, pi_preview(pi)),
        send("opencode", "bash", command, "Preview", details={"exit": 3, "outputPath": pi}),
    ]
    assert all(FAILURE in text and str(work) in text for text in texts) and "last 7 bytes" in texts[0]


def test_a_file_that_only_the_output_names_is_never_opened(send, write):
    secret, command = write("secret/pi-bash-copilot-tool-output-1.txt", f"{RUN}\n" * 20), {"command": "./script"}
    assert send("claude-code", "Bash", command, claude_preview(secret), details={"stdout": "x"}) is None
    assert send("claude-code", "Grep", {"pattern": "a"}, claude_preview(secret)) is None
    assert send("copilot", "bash", command, copilot_preview(secret)) is None
    assert send("pi", "bash", command, pi_preview(secret), details={"changed": True}) is None
    named = f"[showing lines 1-2 of 9; full output saved to {write('opencode/shell/a.out', RUN * 20)}]"
    assert send("opencode", "shell", command, named, details={"exit": 3, "truncated": False}) is None
    assert FAILURE in send("opencode", "shell", {"command": "./other"}, named, details={"exit": 3, "truncated": True})


def test_a_file_under_one_of_claude_codes_rules_is_never_stored(send, work, state):
    place(work / ".claude" / "settings.json", {"permissions": {"ask": ["Read(a.py)"]}})
    assert all("rate=31" in read(send, "claude-code", PRICES) for _ in range(2))
    assert not any(b"rate=31" in path.read_bytes() for path in state.rglob("*") if path.is_file())


def copilot(work, **fields):
    return answer_event("copilot", {"sessionId": "one", "timestamp": 1, "cwd": str(work), **fields})


def test_copilots_memory_lasts_from_process_to_process_until_a_prompt_or_compaction(work):
    def view(text):
        result = {"resultType": "success", "textResultForLlm": text}
        return copilot(work, toolName="view", toolArgs={"path": "a.py"}, toolResult=result)

    assert view(PRICES) is None
    assert copilot(work, trigger="auto") is None and view(PRICES) is None
    (changed,) = view(CHANGED).values()
    assert changed["resultType"] == "success" and "rate=31" not in changed["textResultForLlm"]
    assert copilot(work, hook_event_name="PostToolUse", toolName="view") is None


@pytest.mark.parametrize(
    ("steps", "refers"),
    [
        ([("compaction_start", {})], False),
        ([("compaction_complete", {"success": False})], False),
        ([("compaction_complete", {"success": True}), ("truncation", {})], False),
        ([("truncation", {}), ("compaction_complete", {"success": True})], True),
    ],
)
def test_copilot_refers_to_nothing_until_a_summary_has_succeeded(work, home, steps, refers):
    log = [json.dumps({"type": f"session.{name}", "data": data}, separators=(",", ":")) for name, data in steps]
    place(home / ".copilot/session-state/one/events.jsonl", "\n".join([*log, '{"type":"session.truncation","da']))
    for text in (PRICES, CHANGED):
        result = {"resultType": "success", "textResultForLlm": text}
        answer = copilot(work, toolName="view", toolArgs={"path": "a.py"}, toolResult=result) or {}
    assert ("modifiedResult" in answer) == refers


NOTICES = [
    "Exit code 3\n",
    MORE,
    "\n\nCommand aborted",
    "\n<shellId: 0 completed with exit code 3>",
    "\n",
    "x",
    "\u2028",
]
NOTICES += [claude_preview("/a"), pi_preview("/pi-bash-1"), "\n\n(Results truncated)", "\n<type>file</type>\n"]


@given(
    st.sampled_from(list(READS)),
    st.sampled_from(["Read", "Bash", "Grep", "read", "bash", "grep", "glob", "view", "ls"]),
    st.lists(st.sampled_from(NOTICES), max_size=5).map("".join),
    st.booleans(),
)
def test_a_translation_loses_no_character(client, name, output, failed):
    translate = adapter_for(client).translate
    (event,), head, tail = translate(ToolResult(name, {}, output, failed, details={"stdout": "x"}))
    assert head + event["output"] + tail == output
