"""The mod and the plugin, in Claude Code."""

import json
import subprocess
from pathlib import Path

import pytest
from agents import SKIMFOLD
from project import BODY_LINE, FAILURE, LAST_FUNCTION, PRICES, RUN_LINES, handle_in, is_whole, prompt, write

REPOSITORY = Path(__file__).parent.parent


def set_permissions(claude, **rules):
    write(claude.settings_file, json.dumps({"permissions": rules}))


def test_only_a_subagent_gets_an_outline_unasked(claude):
    claude.install()
    path = str(claude.work / "steps.py")
    with claude.conversation() as model:
        assert BODY_LINE in model.call("Read", file_path=path).text
        model.send("Agent", {"description": "look", "prompt": "look", "run_in_background": False})
        nudge = model.call("Read", file_path=path).text
        assert LAST_FUNCTION in nudge and BODY_LINE not in nudge
        assert BODY_LINE in model.call("Read", file_path=path).text
        model.say_done()


def test_a_large_read_gets_its_outline_once_if_the_user_wants_that(claude):
    claude.install()
    claude.environment["SKIM_NUDGE"] = "1"
    path = str(claude.work / "steps.py")
    with claude.conversation(*claude.approving_skimfold) as model:
        assert BODY_LINE in model.call("Read", file_path=path, offset=2, limit=2).text
        nudge = model.call("Read", file_path=path).text
        assert LAST_FUNCTION in nudge and BODY_LINE not in nudge
        assert "return total + 7" in model.skim("expand", handle=handle_in(nudge), anchors=["step_7"]).text
        assert "return total + 7" in model.call("Read", file_path=path).text


def test_the_mod_names_each_file_of_a_search_once(claude):
    claude.install()
    with claude.conversation("--allowedTools", "Grep") as model:
        for search in (
            model.call("Bash", command="grep -rn 'needle([12]' lib").text,
            model.call("Grep", pattern=r"needle\([34]", output_mode="content").text,
        ):
            assert search.count("needle(") == 60 and search.count("part_7.py") == 1
        index = model.call("Grep", pattern="needle", output_mode="content", head_limit=0).text  # the client saves it
        assert all(f"part_{number}.py" in index for number in range(30)) and len(index) < 9000


def test_long_output_is_folded_whole_but_a_read_is_not(claude):
    set_permissions(claude, allow=["Bash(pytest *)"])
    claude.install()
    with claude.conversation(*claude.approving_skimfold) as model:
        view = model.call("Bash", command="pytest passing").text
        assert view.startswith("[h") and f"{RUN_LINES - 2} passed" in view and len(view) < 2000
        assert "test_15000 PASSED" in model.skim("expand", handle=handle_in(view), anchors=["L15000"]).text
        assert model.call("Bash", command="head -n 1000 steps.py").text.count(BODY_LINE) > 850
        assert FAILURE not in model.call("Bash", command="pytest").text, "--fold-commands would be of no use"


def test_the_failure_at_the_end_of_a_long_run_reaches_the_model(claude):
    set_permissions(claude, allow=["Bash(pytest -v)", "Bash(pytest passing *)"])
    claude.install("--fold-commands")
    with claude.conversation(*claude.approving_skimfold) as model:
        run = model.call("Bash", command="pytest -v")
        assert run.is_error and "Exit code 3" in run.text and FAILURE in run.text and "1 failed" in run.text
        assert "test_15000 PASSED" in model.skim("expand", handle=handle_in(run.text), anchors=["L15000"]).text
        passing = model.call("Bash", command="pytest passing")
        assert not passing.is_error and f"{RUN_LINES - 2} passed" in passing.text


def test_a_denied_command_stays_denied(claude):
    deny, ask = ["Bash(pytest exactly)", "Bash(pytest prefix *)"], ["Bash(pytest asked)"]
    set_permissions(claude, allow=["Bash(pytest *)"], deny=deny, ask=ask)
    claude.install("--fold-commands")
    write(claude.work / "Makefile", "all:\n\ttouch ran\n")
    with claude.conversation() as model:
        assert "skim_run" not in json.dumps(model.request["tools"])
        for command in ("pytest exactly", "pytest prefix -x", "pytest asked", "make all"):
            assert model.call("Bash", command=command).is_error
            assert not (claude.work / "ran").exists(), command
        assert FAILURE in model.call("Bash", command="pytest allowed").text
    assert (claude.work / "ran").exists()


def test_no_outline_gets_round_a_read_rule(claude):
    claude.install()
    claude.environment["SKIM_NUDGE"] = "1"
    source = (claude.work / "steps.py").read_text(encoding="utf-8")
    paths = [write(claude.work / name, source) for name in ("denied.py", "lib/asked/steps.py")]
    paths.append(write(claude.base / "outside.py", source))
    (claude.work / "link.py").symlink_to(paths[-1])
    rules = {"deny": ["Read(./denied.py)"], "ask": ["Read(asked/**)"]}
    write(claude.work / ".claude" / "settings.local.json", json.dumps({"permissions": rules}))
    with claude.conversation() as model:
        for path in (*paths, claude.work / "link.py"):
            refusal = model.call("Read", file_path=str(path))
            assert refusal.is_error and "step_" not in refusal.text, path
        assert LAST_FUNCTION in model.call("Read", file_path=str(claude.work / "steps.py")).text


def test_the_mod_heeds_a_rule_that_is_in_no_settings_file(claude):
    claude.install()
    claude.environment["SKIM_NUDGE"] = "1"
    with claude.conversation("--settings", json.dumps({"permissions": {"ask": ["Read(./steps.py)"]}})) as model:
        refusal = model.call("Read", file_path=str(claude.work / "steps.py"))
        assert refusal.is_error and "step_" not in refusal.text


def test_a_repeated_read_is_whole(claude):
    claude.install()
    path = write(claude.work / "prices.py", PRICES + "# a draft\n")
    with claude.conversation() as model:
        model.call("Read", file_path=str(path))
        write(path, PRICES)
        assert [is_whole(model.call("Read", file_path=str(path)).text) for _ in range(2)] == [False, True]


def test_reads_in_one_batch_are_all_remembered(claude):
    claude.install()
    paths = [str(write(claude.work / f"{name}.py", PRICES.replace("amount", name))) for name in ("net", "gross", "tax")]
    with claude.conversation() as model:
        model.send_together("Read", [{"file_path": path} for path in paths])
        assert all("as read earlier" in model.call("Read", file_path=path, limit=170).text for path in paths)


@pytest.mark.parametrize("also", [False, True])
def test_the_plugin_brings_the_mod_and_the_server_and_nothing_is_trimmed_twice(claude, also):
    (claude.base / "bin" / "skimfold").symlink_to(SKIMFOLD)
    claude.environment["SKIM_HOME"] = str(claude.state)
    if also:
        claude.install()
    steps = (
        ["validate", REPOSITORY / "src/skimfold/adapters/plugin"],
        ["marketplace", "add", REPOSITORY],
        ["install", "skimfold@skimfold"],
    )
    for arguments in steps:
        subprocess.run([claude.program, "plugin", *arguments], cwd=claude.work, env=claude.environment, check=True)
    path, expand = str(write(claude.work / "prices.py", PRICES)), "mcp__plugin_skimfold_skimfold__skim_expand"
    with claude.conversation("--allowedTools", expand, "Bash") as model:
        assert "plugin_skimfold_skimfold__skim_run" not in json.dumps(model.request["tools"])
        reads = [model.call("Read", file_path=path).text for _ in range(3)]
        assert [is_whole(read) for read in reads] == [True, False, True]
        assert "rate=31" in model.call(expand, handle=handle_in(reads[1]), anchors=["L95"]).text
        assert (
            "the whole output is also in" in model.call("Bash", command="pytest passing").text
        )  # only the mod says so


REWIND = {"subtype": "rewind_conversation", "target_message_uuid": prompt("", 2)["uuid"]}


@pytest.mark.parametrize(
    ("between", "is_forgotten"),
    [
        ([], False),
        ([prompt("/clear", 3)], True),
        ([prompt("/compact", 3)], True),
        ([{"type": "control_request", "request_id": "1", "request": REWIND}], True),
    ],
    ids=["nothing", "clear", "compact", "rewind"],
)
def test_memory_lasts_from_turn_to_turn_unless_the_user_changes_the_history(claude, between, is_forgotten):
    claude.install()
    path = str(write(claude.work / "prices.py", PRICES))
    with claude.conversation(prompt=prompt("hello", 1)) as model:
        model.next_turn(prompt("read it", 2))
        model.call("Read", file_path=path)
        model.next_turn(*between, prompt("again", 4))
        assert is_whole(model.call("Read", file_path=path, limit=180).text) == is_forgotten


@pytest.mark.parametrize(
    ("search", "chosen", "hidden"),
    [("true", {}, {"Workflow", "ListAgents"}), ("true", {"defer": ["Agent"]}, {"Agent"}), ("false", {}, set())],
)
def test_rare_tools_wait_behind_tool_search_where_that_is_on(claude, search, chosen, hidden):
    claude.install()
    write(claude.state / "config.json", json.dumps({"trim": chosen}))
    claude.environment |= {"ENABLE_TOOL_SEARCH": search, "SKIM_LOG_FILE": str(log := claude.base / "calls")}
    del claude.environment["MCP_CONNECTION_NONBLOCKING"]  # the client must wait for our server by itself
    with claude.conversation(*claude.approving_skimfold) as model:
        loaded = {tool["name"].removeprefix("mcp__skimfold__") for tool in model.request["tools"]}
        assert {"Workflow", "ListAgents", "Agent"} - loaded == hidden
        assert {"skim_open", "skim_expand", "skim_patch", "skim_find"} <= loaded
        assert ("skim_grep" in loaded) == (search == "false")
        if hidden:
            model.call("ToolSearch", query="select:mcp__skimfold__skim_grep")
        assert "part_7.py" in model.skim("grep", pattern="needle").text
    rows = {row["tool"]: row for row in map(json.loads, log.read_text(encoding="utf-8").splitlines())}
    assert ("deferral" in rows) == bool(hidden) and (rows["tools/list"]["tokens_out"] <= 650) == bool(hidden)
