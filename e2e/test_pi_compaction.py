"""What pi sends to the model after skimfold has folded its history."""

import base64
import json
import re
import shlex
import signal

import pytest
from model import THOUGHT, Messages
from project import write
from test_trimming import striking

PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
STUB = re.compile(r"~ folded: skim_expand (h\w+) (L\d+-\d+)")
LONG = 180_000
WINDOW = 1_000_000
STEERING = """
export default function (pi) {
    pi.on("tool_result", ({ input }) => {
        if (input.command === "echo steer") pi.sendUserMessage("typed meanwhile", { deliverAs: "steer" });
    });
}
"""


@pytest.fixture(autouse=True)
def installed(pi):
    pi.install()
    pi.model.thinks = True
    set_window(pi, WINDOW)


def set_window(pi, tokens):
    models = json.loads((pi.folder / "models.json").read_bytes())
    models["providers"]["mock"]["models"][0] |= {"contextWindow": tokens, "reasoning": True, "input": ["text", "image"]}
    write(pi.folder / "models.json", json.dumps(models))


def notes(number):
    return "".join(f"note {number}.{line}: {line * 7919} boxes, {line * 104729} crates\n" for line in range(900))


def fill(pi, model, numbers):
    """Reads a file of about 15,000 tokens for each number."""
    for number in numbers:
        write(pi.work / f"notes_{number}.txt", notes(number))
        model.send("read", {"path": f"notes_{number}.txt"})


def stubs(request):
    return [result.text for result in Messages.results(request).values() if STUB.match(result.text)]


def calls(request):
    turns = [turn["content"] for turn in request["messages"] if isinstance(turn["content"], list)]
    return {block["id"]: block["input"] for turn in turns for block in turn if block["type"] == "tool_use"}


def test_after_two_compactions_only_old_results_and_thinking_are_gone(pi):
    write(pi.work / ".pi/skills/tides/SKILL.md", "---\nname: tides\n---\n" + notes("of the skill"))
    write(pi.folder / "extensions/steer.ts", STEERING)
    (pi.work / "dot.png").write_bytes(base64.b64decode(PIXEL))
    with pi.conversation() as model:
        model.send("read", {"path": ".pi/skills/tides/SKILL.md"})
        model.send("read", {"path": "dot.png"})
        model.send("bash", {"command": "echo steer"})
        fill(pi, model, range(7))
        model.send("bash", {"command": "true"}, context_tokens=LONG)
        assert THOUGHT in json.dumps(model.request) and not stubs(model.request), "within a tool round"
        model.end(LONG)
    assert len(re.findall(r"skimfold folded old results: 180,001 tokens to about [\d,]+\n", pi.printed())) == 1

    with pi.conversation("--continue") as model:
        first = stubs(model.request)
        assert first and THOUGHT not in json.dumps(model.request)
        fill(pi, model, range(7, 14))
        before = model.request
        model.end(LONG)
    (session,) = pi.folder.glob("sessions/*/*.jsonl")
    with pi.conversation("--session", str(session)) as model:
        request, sent = model.request, json.dumps(model.request)
        assert stubs(request)[: len(first)] == first and len(stubs(request)) > len(first) + 4
        assert calls(request) == calls(before) and Messages.results(request).keys() == calls(request).keys()
        assert all(each in sent for each in ("typed meanwhile", "note of the skill.899", '"type": "image"'))
        assert sent.count('"go"') == 3 and sent.count("<summary>done") == 2 and "note 13.899" in sent
        assert THOUGHT not in sent and "note 3.899" not in sent

        handle, lines = STUB.match(first[0]).groups()
        assert notes(0)[:5000] in model.skim("expand", handle=handle, anchors=[lines]).text
        assert "only stands for an old result" in model.call("write", path="notes_0.txt", content=first[0]).text
        edit = {"oldText": "note 0.5:", "newText": first[0]}
        assert model.call("edit", path="notes_0.txt", edits=[edit]).is_error
        assert not model.call("edit", path="notes_0.txt", edits=[edit | {"newText": "new:"}]).is_error
        assert "note 0.899" in model.call("read", path="notes_0.txt").text
    assert (pi.work / "notes_0.txt").read_text(encoding="utf-8") == notes(0).replace("note 0.5:", "new:")


def test_it_folds_in_place_of_a_summary_if_that_leaves_room(pi):
    set_window(pi, 140_000)
    with pi.conversation() as model:
        fill(pi, model, range(8))
        model.send("bash", {"command": "echo unseen"}, context_tokens=125_000)
        assert stubs(model.request) and THOUGHT not in json.dumps(model.request)
        assert list(Messages.results(model.request).values())[-1].text.startswith("unseen")


@pytest.mark.parametrize("cause", ["no room", "overflow"])
def test_a_summary_gets_a_handle_to_the_whole_conversation(pi, cause):
    with pi.conversation() as model:
        fill(pi, model, range(3))
        model.send("bash", {"command": "seq 200"}, context_tokens=WINDOW - 1000 if cause == "no room" else 1)
        if cause == "overflow":
            model.overflow()
        summary = model.request["messages"][0]
        assert "note 0.899" not in json.dumps(model.request)
    with pi.conversation("--continue") as model:
        assert model.request["messages"][0] == summary
        handle = re.search(r"\bh[0-9a-f]{6,}", json.dumps(summary))[0]
        assert "note 0.899: 7119181 boxes" in model.skim("search", handle=handle, query="note 0.899").text


def test_a_subagent_is_folded_and_its_parent_is_not(pi):
    set_window(pi, 140_000)
    with pi.conversation() as model:
        fill(pi, model, ["of the parent"])
        model.send("bash", {"command": f"{shlex.join(map(str, pi.command()))} < /dev/null"})
        fill(pi, model, range(8))
        model.send("bash", {"command": "true"}, context_tokens=125_000)
        assert stubs(model.request)
        model.say_done()
        assert "note of the parent.899" in json.dumps(model.request) and not stubs(model.request)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_nothing_happens_if_skimfold_fails_at_that_moment(pi, ending):
    pi.environment["SKIM_HOOK_TIMEOUT_MS"] = "8000"
    with pi.conversation() as model:
        fill(pi, model, range(7))
        with striking(pi, ending) as struck:
            model.end(LONG)
    with pi.conversation("--continue") as model:
        assert struck and "note 0.899" in json.dumps(model.request) and THOUGHT in json.dumps(model.request)


@pytest.mark.parametrize("choice", ["reserveTokens", "enabled", "trim.compact", "no skim_expand"])
def test_the_users_own_choice_is_left_alone(pi, choice):
    theirs = {"reserveTokens": {"reserveTokens": 500_000}, "enabled": {"enabled": False}}
    write(pi.folder / "settings.json", json.dumps({"compaction": theirs.get(choice, {})}))
    if choice == "trim.compact":
        write(pi.state / "config.json", json.dumps({"trim": {"compact": False}}))
    elif choice == "no skim_expand":
        pi.servers_file.unlink()
    with pi.conversation() as model:
        fill(pi, model, range(7))
        model.end(LONG)
    with pi.conversation("--continue") as model:
        assert "note 0.899" in json.dumps(model.request) and THOUGHT in json.dumps(model.request)
