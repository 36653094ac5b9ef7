"""Compaction in Claude Code: what the model is sent afterwards, and that skimfold never causes a summary."""

import base64
import json
import re
import signal
import time

import psutil
import pytest
from model import THOUGHT, Messages
from project import PRICES, is_whole, prompt, write

PAST_OURS, PAST_THE_CLIENTS = 180_000, 990_000  # tokens of context
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
STUB = re.compile(r"~ folded: skim_expand (\w+) (L\d+-\d+)")


@pytest.fixture
def claude(claude):
    claude.install()
    claude.model.thinks = True
    return claude


def read_parts(claude, model, numbers, lines=450):
    """Each is a file of about 7,000 tokens. Gives the calls' ids."""
    ids = []
    for number in numbers:
        text = "".join(f"part {number} has row {row} of value {row * 7919 % 1013}\n" for row in range(lines))
        ids.append(model.send("Read", {"file_path": str(write(claude.work / f"part_{number}.txt", text))}).id)
    return ids


def stubs(request):
    return {id: stub for id, result in Messages.results(request).items() if (stub := STUB.match(result.text))}


def calls_in(request):
    turns = [turn["content"] for turn in request["messages"] if turn["role"] == "assistant"]
    return [block for turn in turns if isinstance(turn, list) for block in turn if block["type"] == "tool_use"]


def hook_of(model):
    (hook,) = [each for each in psutil.Process(model.pid).children(recursive=True) if "--stream" in each.cmdline()]
    return hook


def is_untouched(request):
    return not stubs(request) and THOUGHT in json.dumps(request)


def test_after_two_folds_only_old_results_and_thinking_are_gone(claude):
    claude.environment["ENABLE_TOOL_SEARCH"] = "true"
    write(claude.work / "sub/CLAUDE.md", "The nested rule.")
    write(claude.work / "mentioned.txt", "The mentioned file.")
    write(claude.work / ".claude/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies.\n---\nThe skill's body.")
    (claude.work / "pixel.png").write_bytes(base64.b64decode(PIXEL))
    question = {"question": "Which?", "header": "Pick", "multiSelect": False}
    question["options"] = [{"label": label, "description": label} for label in ("red", "blue")]
    approving = (*claude.approving_skimfold, "Skill", "Bash", "--permission-prompt-tool", "stdio")
    with claude.conversation(*approving, prompt=prompt("Look at @mentioned.txt")) as model:
        nested = model.send("Read", {"file_path": str(write(claude.work / "sub/prices.py", PRICES))}).id
        model.call("Skill", skill="tidy")
        model.call("Read", file_path=str(claude.work / "pixel.png"))
        model.call("ToolSearch", query="select:WebFetch,EnterPlanMode,ExitPlanMode")
        model.call_with_consent("AskUserQuestion", {"questions": [question]}, answers={"Which?": "The user's answer."})
        plan_file = re.search(r"/\S+/plans/[\w-]+\.md", json.dumps((model.call("EnterPlanMode"), model.request)))[0]
        model.call("Write", file_path=plan_file, content="The plan.\n" * 40)
        plan = model.call_with_consent("ExitPlanMode", {})
        model.tell(prompt("Typed in mid-turn."))
        time.sleep(1)
        interrupted, *_ = read_parts(claude, model, range(8))
        model.next_turn(prompt("Second."), context_tokens=PAST_OURS)
        first = stubs(model.request)
        read_parts(claude, model, range(8, 16))
        before = model.request
        model.next_turn(prompt("Third."), context_tokens=PAST_OURS)

        after, sent, results = model.request, json.dumps(model.request), Messages.results(model.request)
        assert {nested, interrupted} <= set(first) < set(stubs(after)) and not claude.model.summaries
        assert all(stubs(after)[id][0] == stub[0] for id, stub in first.items())
        assert THOUGHT in json.dumps(before) and THOUGHT not in sent and '"signature"' not in sent
        assert calls_in(after) == calls_in(before) and set(results) == {call["id"] for call in calls_in(after)}
        kept = ["The nested rule.", "The mentioned file.", "The skill's body.", "The user's answer.", PIXEL]
        assert all(text in sent for text in [*kept, "Typed in mid-turn.", "Second.", "Third.", "part 15 has row 449"])
        assert "The plan." in plan.text and plan in results.values()
        assert "WebFetch" in [tool["name"] for tool in after["tools"]] and '"tool_reference"' in sent
        assert (
            "part 0 has row 99 "
            in model.skim("expand", handle=first[interrupted][1], anchors=[first[interrupted][2]]).text
        )
        assert model.call("Bash", command="printenv CLAUDE_AUTOCOMPACT_PCT_OVERRIDE").is_error
    assert "compact_boundary" in claude.printed()
    assert len(re.findall(r"Folded old results.* 180k to about \d+k tokens", claude.printed())) == 2


def test_a_folded_file_can_be_edited_but_not_with_its_stub(claude):
    claude.model.thinks = False  # so every row goes back to the client as it came
    path = claude.work / "part_0.txt"
    with claude.conversation(prompt=prompt("Go.")) as model:
        first, *_ = read_parts(claude, model, range(8))
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        stub, original = stubs(model.request)[first][0], path.read_text(encoding="utf-8")
        for refusal in (
            model.call("Write", file_path=str(path), content=f"A new top.\n{stub}\n"),
            model.use(claude.edit_tool, str(path), "has row 7 ", stub),
        ):
            assert refusal.is_error and "Expand it" in refusal.text and path.read_text(encoding="utf-8") == original
        assert not model.use(claude.edit_tool, str(path), "has row 7 ", "has row seven ").is_error
        assert "has row 300 " in model.call("Read", file_path=str(path)).text
    assert "row seven" in path.read_text(encoding="utf-8")


@pytest.mark.parametrize("option", ["--continue", "--resume"])
def test_a_fold_outlives_the_process_and_a_resumed_conversation_folds_again(claude, option):
    with claude.conversation(prompt=prompt("Go.")) as model:
        first, *_ = read_parts(claude, model, range(8))
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        folded = set(stubs(model.request))
    session = re.search(r'"session_id":"([\w-]+)"', claude.printed())[1]
    resuming = [*claude.approving_skimfold, *([option, session] if option == "--resume" else [option])]
    with claude.conversation(*resuming) as model:
        assert set(found := stubs(model.request)) == folded
        assert "part 0 has row 99 " in model.skim("expand", handle=found[first][1], anchors=[found[first][2]]).text
        read_parts(claude, model, range(8, 16))
        model.end(context_tokens=PAST_OURS)
    with claude.conversation(*resuming) as model:
        assert set(stubs(model.request)) > folded and THOUGHT not in json.dumps(model.request)
    assert not claude.model.summaries


def test_nothing_is_folded_within_a_tool_round_or_for_little_gain(claude):
    with claude.conversation(prompt=prompt("Go.")) as model:
        read_parts(claude, model, range(2))
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        assert is_untouched(model.request)
        read_parts(claude, model, range(2, 9))
        model.send("Read", {"file_path": str(claude.work / "steps.py"), "limit": 1}, context_tokens=PAST_OURS + 50_000)
        assert is_untouched(model.request)
    assert not claude.model.summaries and "compact_boundary" not in claude.printed()


@pytest.mark.parametrize(
    ("environment", "settings", "ours"),
    [
        ({"CLAUDE_CODE_AUTO_COMPACT_WINDOW": "500000"}, {}, {}),
        ({"CLAUDE_AUTOCOMPACT_PCT_OVERRIDE": "90"}, {}, {}),
        ({"DISABLE_AUTO_COMPACT": "1"}, {}, {}),
        ({}, {"autoCompactWindow": 500_000}, {}),
        ({}, {"autoCompactEnabled": False}, {}),
        ({}, {}, {"compact": False}),
        ({}, {}, {"compact": 250_000}),
    ],
    ids=lambda value: "".join(value),
)
def test_a_users_own_choice_is_left_alone(claude, environment, settings, ours):
    claude.environment |= environment
    claude.set(**settings)
    write(claude.state / "config.json", json.dumps({"trim": ours}))
    with claude.conversation(*claude.approving_commands, prompt=prompt("Go.")) as model:
        read_parts(claude, model, range(8))
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        assert is_untouched(model.request) and not claude.model.summaries
        percent = model.call("Bash", command='echo "<$CLAUDE_AUTOCOMPACT_PCT_OVERRIDE>"').text
        assert percent == f"<{environment.get('CLAUDE_AUTOCOMPACT_PCT_OVERRIDE', '')}>"


@pytest.mark.parametrize("fault", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "hung"])
def test_without_skimfold_a_prompt_changes_nothing_and_the_clients_own_compaction_goes_ahead(claude, fault):
    claude.environment["SKIM_HOOK_TIMEOUT_MS"] = "5000"
    with claude.conversation(prompt=prompt("Go.")) as model:
        read_parts(claude, model, range(8))
        hook_of(model).send_signal(fault)
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        assert is_untouched(model.request) and not claude.model.summaries
        model.send("Read", {"file_path": str(claude.work / "steps.py"), "limit": 1}, context_tokens=PAST_THE_CLIENTS)
        assert len(claude.model.summaries) == 1


def test_a_summary_leaves_no_note_that_points_at_nothing_even_with_skimfold_gone(claude):
    path = str(write(claude.work / "prices.py", PRICES))
    with claude.conversation() as model:
        model.call("Read", file_path=path)
        again = model.send("Read", {"file_path": path, "limit": 170})
        assert not is_whole(Messages.result(model.request, again).text)
        hook_of(model).kill()
        model.overflow()
        assert len(claude.model.summaries) == 1 and "rate=31" in Messages.result(model.request, again).text


def test_a_real_overflow_is_folded_and_a_second_one_is_summarised(claude):
    with claude.conversation(prompt=prompt("Go.")) as model:
        read_parts(claude, model, range(10))
        model.overflow()
        assert stubs(model.request) and THOUGHT not in json.dumps(model.request) and not claude.model.summaries
        read_parts(claude, model, [10])
        model.overflow()
        assert len(claude.model.summaries) == 1 and "kept word for word" in json.dumps(model.request)


def test_at_the_clients_threshold_a_fold_takes_the_summarys_place_and_keeps_the_unseen_result(claude):
    claude.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "150000"
    with claude.conversation() as model:
        read_parts(claude, model, range(12))
        last = model.send("Read", {"file_path": str(claude.work / "part_0.txt"), "limit": 400}, context_tokens=120_000)
        assert stubs(model.request) and not claude.model.summaries
        assert "part 0 has row 399 " in Messages.result(model.request, last).text


def test_a_subagent_is_folded_by_itself(claude):
    claude.environment["CLAUDE_CODE_AUTO_COMPACT_WINDOW"] = "150000"
    with claude.conversation(*claude.approving_skimfold) as model:
        read_parts(claude, model, range(20, 24))
        model.send("Agent", {"description": "look", "prompt": "Look.", "run_in_background": False})
        first, *_ = read_parts(claude, model, range(12))
        model.send("Read", {"file_path": str(claude.work / "steps.py"), "limit": 1}, context_tokens=120_000)
        stub = stubs(model.request)[first]
        assert "part 0 has row 99 " in model.skim("expand", handle=stub[1], anchors=[stub[2]]).text
        model.say_done()
        assert is_untouched(model.request) and not claude.model.summaries


@pytest.mark.parametrize(("command", "summaries"), [("/compact", 0), ("/compact Keep the plan.", 1)])
def test_a_summary_that_the_user_directs_is_the_clients_and_names_the_whole_conversation(claude, command, summaries):
    with claude.conversation(*claude.approving_skimfold, prompt=prompt("The first words.")) as model:
        model.tell(prompt("Typed in mid-turn."))
        time.sleep(1)
        read_parts(claude, model, range(8))
        model.next_turn(prompt("Go on."), context_tokens=PAST_OURS)
        read_parts(claude, model, range(8, 16))
        model.next_turn(prompt(command), prompt("And on."), context_tokens=90_000)
        assert len(claude.model.summaries) == summaries and bool(stubs(model.request)) != bool(summaries)
        if summaries:
            assert "Keep the plan." in json.dumps(claude.model.summaries)
            handle = re.search(r"kept word for word as (\w+)", json.dumps(model.request))[1]
            for words in ("The first words.", "Typed in mid-turn.", "part 0 has row 99 ", "part 15 has row 99 "):
                assert words in model.skim("search", handle=handle, query=words[1:]).text
