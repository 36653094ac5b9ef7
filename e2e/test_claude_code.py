"""The hooks and the plugin, in Claude Code."""

import json
import subprocess
from pathlib import Path

from agents import SKIMFOLD
from project import BODY_LINE, FAILURE, LAST_FUNCTION, RUN_LINES, handle_in, write

REPOSITORY = Path(__file__).parent.parent


def set_permissions(claude, **rules):
    write(claude.settings_file, json.dumps({"permissions": rules}))


def test_a_large_read_gets_its_outline_once(claude):
    claude.install()
    path = str(claude.work / "steps.py")
    with claude.conversation(*claude.approving_skimfold) as model:
        assert BODY_LINE in model.call("Read", file_path=path, offset=2, limit=2).text
        nudge = model.call("Read", file_path=path).text
        assert LAST_FUNCTION in nudge and BODY_LINE not in nudge
        assert "return total + 7" in model.skim("expand", handle=handle_in(nudge), anchors=["step_7"]).text
        assert "return total + 7" in model.call("Read", file_path=path).text


def test_long_searches_become_an_index(claude):
    claude.install()
    for number in range(300):
        write(claude.work / "docs" / "reference" / "generated" / f"page_{number}.txt", "haystack\nhaystack\n")
    with claude.conversation(*claude.approving_skimfold, "Grep") as model:
        for index in (
            model.call("Bash", command="grep -rn needle lib").text,
            model.call("Grep", pattern="needle", output_mode="content", head_limit=0).text,
        ):
            assert "270 matching lines in 30 files" in index and len(index) < 8192
            assert all(f"part_{number}.py" in index for number in range(30))
            assert "needle(" in model.skim("expand", handle=handle_in(index), anchors=["L270"]).text
        names = model.call("Grep", pattern="haystack").text
        assert "250 files" in names and "limit: 250" in names and names.count("page_") == 250 and len(names) < 8192
        counts = model.call("Grep", pattern="haystack", output_mode="count").text
        assert "500 matching lines in 250 files" in counts and "across 300 files" in counts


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


def test_the_plugin_brings_the_hooks_and_the_server(claude):
    (claude.base / "bin" / "skimfold").symlink_to(SKIMFOLD)
    steps = (["validate", REPOSITORY / "plugin"], ["marketplace", "add", REPOSITORY], ["install", "skimfold@skimfold"])
    for arguments in steps:
        subprocess.run([claude.program, "plugin", *arguments], cwd=claude.work, env=claude.environment, check=True)
    expand = "mcp__plugin_skimfold_skimfold__skim_expand"
    with claude.conversation("--allowedTools", expand) as model:
        assert "skim_run" not in json.dumps(model.request["tools"])
        nudge = model.call("Read", file_path=str(claude.work / "steps.py")).text
        assert "return total + 7" in model.call(expand, handle=handle_in(nudge), anchors=["step_7"]).text
        assert "in 30 files" in model.call("Bash", command="grep -rn needle lib").text
