import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.client_files import place
from support.hook_events import BODY_LINE, LARGE_SOURCE, claude
from support.programs import posix_only
from support.samples import ledger_lines

from skimfold.core.errors import AccessError, SettingsError
from skimfold.tools.verify import parse_reply


def nudge(path, more=None, **event):
    return claude("Read", {"file_path": str(path), **(more or {})}, **event).get("deny")


def write_rules(path, **rules):
    place(path, {"permissions": rules})


@pytest.fixture
def large(write):
    return write("lib/private/steps.py", LARGE_SOURCE)


def test_the_first_whole_read_gets_an_outline_that_expands(large, session):
    outline = nudge(large)
    assert "def step_79(x):" in outline and BODY_LINE not in outline and "repeat" in outline
    assert BODY_LINE * 40 in session.expand(parse_reply(outline)[0].handle, ["step_7"]).text
    assert nudge(large) is None


def test_each_session_agent_and_file_is_nudged_once(large, write):
    readers = [
        (large, {}),
        (large, {"session": "two"}),
        (large, {"agent": "a"}),
        (write("b.py", LARGE_SOURCE), {}),
    ]
    assert all(nudge(path, **event) for path, event in readers)
    assert not any(nudge(path, **event) for path, event in readers)


def test_of_hooks_that_run_at_once_only_one_nudges(large):
    with ThreadPoolExecutor(8) as pool:
        assert sum(map(bool, pool.map(nudge, [large] * 8))) == 1


@pytest.mark.parametrize("given", [{"offset": 0}, {"offset": 10}, {"limit": 5000}])
def test_a_range_passes_and_does_not_use_up_the_nudge(large, given):
    assert nudge(large, given) is None and nudge(large)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("small.py", "def f(): pass\n"),
        ("run.log", LARGE_SOURCE),
        ("plan.md", "# Plan\n\nwords\n" * 3000),
        ("statements.py", "print(1)\n" * 4000),
        ("image.png", b"\x89PNG" + bytes(30_000)),
    ],
    ids=lambda value: value[:13],
)
def test_only_large_source_with_definitions_is_nudged(write, name, content):
    assert nudge(write(name, content)) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_saved_on_windows_is_nudged(write, encoding):
    assert "step_79" in nudge(write("STEPS.PY", f"# caf\u00e9\n{LARGE_SOURCE}".replace("\n", "\r\n").encode(encoding)))


def test_a_folder_or_a_missing_file_is_left_to_the_client(work):
    assert nudge(work) is None and nudge(work / "gone.py") is None


def test_variables_move_the_threshold_and_turn_the_nudge_off(large, write, monkeypatch):
    monkeypatch.setenv("SKIM_NUDGE_BYTES", "10")
    assert "def f():" in nudge(write("small.py", "def f():\n    pass\n"))
    monkeypatch.setenv("SKIM_NUDGE_BYTES", "1000000")
    assert nudge(large) is None
    monkeypatch.setenv("SKIM_NUDGE_BYTES", "lots")
    assert nudge(large)
    monkeypatch.setenv("SKIM_NUDGE", "0")
    assert nudge(large, session="two") is None


def test_a_repeated_read_turns_the_saving_into_a_loss(large, work, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(work / "calls"))
    for _ in range(3):
        nudge(large)
    outline, repeat = ledger_lines(work / "calls")
    assert outline["session"] == "one" and outline["tokens_in"] > outline["tokens_out"]
    assert (repeat["tokens_in"], repeat["tokens_out"]) == (0, outline["tokens_in"])


@posix_only
def test_what_was_nudged_is_private_and_expires(large, state, session, write, monkeypatch):
    nudge(large)
    (mark,) = (state / "store" / "index").glob("*/*")
    assert stat.S_IMODE(mark.stat().st_mode) == 0o600 and stat.S_IMODE(mark.parent.stat().st_mode) == 0o700
    os.utime(mark, (0, 0))
    monkeypatch.setenv("SKIM_TTL_DAYS", "1e-9")
    nudge(write("other.py", LARGE_SOURCE))
    assert not mark.exists()


@pytest.mark.parametrize("kind", ["deny", "ask"])
@pytest.mark.parametrize(
    "rule",
    [
        "Read",
        "Read(*)",
        "R*",
        "Read(*.py)",
        "Read(./lib/private/steps.py)",
        "Read(/lib/**)",
        "Read(private/**)",
        "Read(LIB/Private)",
        "Read(//**/steps.py)",
        "Read(../work/**)",
    ],
)
def test_no_outline_is_shown_under_a_read_rule(large, work, kind, rule):
    write_rules(work / ".claude" / "settings.json", **{kind: [rule, "Read(!steps.py)"]})
    assert nudge(large) is None


def test_rules_about_other_files_and_tools_leave_the_nudge_on(large, work):
    rules = ["Read(.env)", "Read(/private/**)", "Read(~/lib/**)", "Read(work/**)", "Edit(*.py)", "Bash", "mcp__*"]
    write_rules(work / ".claude" / "settings.json", deny=rules, allow=["Read"])
    assert nudge(large)


@pytest.mark.parametrize(
    "name",
    [
        "home/.claude/settings.json",
        "home/.claude/remote-settings.json",
        "work/.claude/settings.local.json",
        ".claude/settings.local.json",
        "main/.claude/settings.local.json",
    ],
)
def test_rules_count_from_every_settings_file(large, work, write, name):
    write(".git", f"gitdir: {work.parent / 'main' / '.git' / 'worktrees' / 'work'}\n")
    write_rules(work.parent / name, ask=["Read(steps.py)"])
    assert nudge(large) is None


def test_a_rule_may_start_at_the_home_folder(home, monkeypatch):
    project = home / "odd [name]"
    write_rules(home / "moved" / "settings.json", ask=["Read(~/*/steps.py)", "Read(./other.py)"])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "moved"))
    project.mkdir()
    for name in ("steps.py", "other.py", "free.py"):
        (project / name).write_text(LARGE_SOURCE, encoding="utf-8")
        assert bool(nudge(project / name, cwd=str(project))) == (name == "free.py")


def test_settings_that_cannot_be_read_stop_the_nudge(large, write):
    write(".claude/settings.json", '{"permissions": ')
    with pytest.raises(SettingsError):
        nudge(large)


@pytest.mark.parametrize("name", ["config.json", "profiles/claude-code.json", "profiles/claude-code-0a1b2c3d.json"])
def test_no_outline_is_shown_under_paths_deny(large, state, name):
    (state / "profiles").mkdir(parents=True)
    (state / name).write_text('{"paths": {"deny": ["private/"]}}', encoding="utf-8")
    with pytest.raises(AccessError):
        nudge(large)


def test_the_project_is_where_the_session_started(large, work, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(work))
    (home / "steps.py").write_text(LARGE_SOURCE, encoding="utf-8")
    assert nudge(home / "steps.py", cwd=str(home)) is None
    assert nudge(work / ".." / "home" / "steps.py", session="two") is None
    assert " lib/private/steps.py: " in nudge(large, cwd=str(work / "lib"))


@posix_only
def test_a_symlink_leads_neither_out_of_the_project_nor_round_a_rule(large, work, home):
    (home / "steps.py").write_text(LARGE_SOURCE, encoding="utf-8")
    write_rules(work / ".claude" / "settings.json", ask=["Read(private/**)"])
    for name, target in (("out.py", home / "steps.py"), ("in.py", large)):
        (work / name).symlink_to(target)
        assert nudge(work / name) is None
