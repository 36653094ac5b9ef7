"""install and uninstall."""

import os
import shutil
from pathlib import Path

import pytest
from support.client_files import NOTES, cli, configure, do, parsed, place, servers_in, settings_of, tree, user_file

from skimfold.core.errors import AccessError
from skimfold.install.entry import command_line
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.config import Places
from skimfold.store.home import Home
from skimfold.tools.access import Access


def is_denied(client, path, folder=None):
    folder = folder or Path.cwd()
    try:
        Access(folder, None, settings_of(client, folder), Home.find().path).locate(str(path))
    except AccessError:
        return True
    return False


@pytest.mark.parametrize("name", CLIENTS)
@pytest.mark.parametrize("rule", ["global", "project"])
def test_each_client_is_set_up_once_and_left_as_it_was_found(name, rule, home, work, state):
    do("install", "--client", name, "--rule", rule, "--fold-commands")
    entry = servers_in(name)["skimfold"]
    words = command_line(entry)
    assert os.path.isabs(words[0]) and os.path.isfile(words[0]) and words[-3:] == ["serve", "--profile", name]
    assert entry[CLIENTS[name].shape.key_for("env")] == {"SKIM_HOME": str(state)}
    installed = tree(work.parent)
    assert "nothing to change" in do("install", "--client", name) and tree(work.parent) == installed
    do("uninstall")
    assert tree(home) == tree(work) == {}


def test_all_clients_together_leave_nothing_behind(home, work):
    do("install", *(f"--client={name}" for name in CLIENTS))
    do("install", "--rule", "project")
    do("uninstall")
    assert tree(home) == tree(work) == {}


@pytest.mark.parametrize(
    ("name", "system", "environment", "expected"),
    [
        ("claude-desktop", "darwin", {}, "Library/Application Support/Claude/claude_desktop_config.json"),
        ("claude-desktop", "win32", {}, "AppData/Roaming/Claude/claude_desktop_config.json"),
        ("vscode", "linux", {"XDG_CONFIG_HOME": "x"}, "x/Code/User/mcp.json"),
        ("zed", "darwin", {"XDG_CONFIG_HOME": "x"}, ".config/zed/settings.json"),
        ("zed", "win32", {"APPDATA": "x"}, "x/Zed/settings.json"),
        ("claude-code", "linux", {"CLAUDE_CONFIG_DIR": "x"}, "x/.claude.json"),
        ("gemini", "win32", {"GEMINI_CLI_HOME": "x"}, "x/.gemini/settings.json"),
        ("codex", "darwin", {"CODEX_HOME": "x"}, "x/config.toml"),
        ("pi", "linux", {"PI_CODING_AGENT_DIR": "x"}, "x/mcp.json"),
    ],
)
def test_paths_follow_the_system_and_the_clients_own_variable(name, system, environment, expected, home):
    places = Places(home, {key: str(home / value) for key, value in environment.items()}, system)
    assert CLIENTS[name].user_file(places) == home / expected


def test_the_store_edition_of_claude_desktop_is_found_on_windows(home):
    path = place(home / "AppData/Local/Packages/Claude_x1/LocalCache/Roaming/Claude/claude_desktop_config.json", "{}")
    assert CLIENTS["claude-desktop"].user_file(Places(home, {}, "win32")) == path


@pytest.mark.parametrize(
    ("name", "key", "value"),
    [("claude-code", "alwaysLoad", True), ("codex", "omit_tools_from", ["deferred"]), ("pi", "exposure", "direct")],
)
def test_the_tools_are_exempt_from_hiding(name, key, value):
    do("install", "--client", name)
    assert servers_in(name)["skimfold"][key] == value


def test_only_clients_that_are_here_are_set_up(home):
    assert "No agent client" in cli("install", "--yes").err
    (home / ".codex").mkdir()
    do("install")
    assert [path.name for path in home.iterdir()] == [".codex"] and "skimfold" in servers_in("codex")


@pytest.mark.parametrize(("options", "code"), [(["--print-only"], 0), (["--print-only", "--yes"], 0), ([], 2)])
def test_nothing_changes_without_consent(options, code, work):
    configure("claude-code", "{}")
    before = tree(work.parent)
    done = cli("install", *options)
    assert done.code == code and "mcpServers.skimfold" in done.out and tree(work.parent) == before
    assert "Read and Bash rules and its sandbox do not cover" in done.out


def test_one_broken_client_does_not_hold_up_the_others():
    configure("cursor", "{")
    configure("pi", "{}")
    assert cli("install", "--yes").code == 1 and "skimfold" in servers_in("pi")


def test_the_users_hooks_and_rules_stay_and_only_the_pipe_is_pre_approved(home):
    mine = {"matcher": "Read", "hooks": [{"type": "command", "command": "mine"}]}
    content = {"hooks": {"PreToolUse": [mine]}, "permissions": {"allow": ["Bash(set -o pipefail)"]}}
    path = place(home / ".claude" / "settings.json", content)
    do("install")
    assert parsed(path) == content
    do("install", "--fold-commands")
    _, added = parsed(path)["permissions"]["allow"]
    assert added.endswith(" fold)")
    do("install", "--no-fold-commands")
    assert parsed(path)["permissions"] == content["permissions"]

    do("install", "--fold-commands")
    place(path, parsed(path) | {"model": "m"})
    do("uninstall")
    assert parsed(path) == content | {"model": "m"}


def test_a_shared_rules_file_keeps_the_rule_until_the_last_client_goes(work):
    path = place(work / "AGENTS.md", original := "# Ours\r\n\r\nBe brief.")
    do("install", "--client=codex", "--client=claude-code", "--rule=project")
    assert path.read_bytes().count(b"skimfold:begin") == 1 and path.read_bytes().count(
        b"\n"
    ) == path.read_bytes().count(b"\r\n")
    assert not (work / "CLAUDE.md").exists()  # it would hide AGENTS.md
    do("uninstall", "--client=codex")
    assert b"skim_open" in path.read_bytes()
    do("uninstall")
    assert path.read_bytes() == original.encode()


def test_text_added_to_a_rules_file_that_install_made_survives(home):
    do("install", "--client=codex")
    path = home / ".codex" / "AGENTS.md"
    place(path, path.read_bytes() + b"Mine.\n")
    do("uninstall")
    assert path.read_bytes() == b"Mine.\n"


def test_read_deny_rules_bind_skimfold_where_they_bound_the_client(home, work):
    other = work.parent / "other [2]"
    configure("claude-code", {"projects": {str(other): {}}})
    place(home / ".claude/settings.json", {"permissions": {"deny": ["Read(./.env)", "Read(~/keys/**)", "WebFetch"]}})
    place(other / ".claude/settings.local.json", {"permissions": {"deny": ["Read(/private/**)", "Read(*.pem)"]}})
    do("install")
    denied = [work / ".env", home / "keys/a", other / "private/a", other / "deep/a.pem"]
    assert all(is_denied("claude-code", path) for path in denied)
    assert not any(is_denied("claude-code", path) for path in (work / "private/a", work / "a.pem", other / "a.py"))


def test_a_projects_rules_stay_when_install_runs_elsewhere_and_go_when_they_are_lifted(home, work, monkeypatch):
    rules = place(work / ".cursorignore", "# note\nsecrets/\n")
    do("install", "--client=cursor")
    monkeypatch.chdir(home)
    do("install")
    assert is_denied("cursor", work / "a/secrets/key")
    rules.unlink()
    do("install")
    assert not is_denied("cursor", work / "a/secrets/key")


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("claude-code", ".claude/settings.json", {"permissions": {"deny": ["Bash(rm *)"]}}),
        ("claude-code", ".claude/settings.json", {"sandbox": {"enabled": True}}),
        ("codex", ".codex/config.toml", ""),
        ("cursor", ".cursor/cli-config.json", {"permissions": {"deny": ["Shell(rm)"]}}),
        ("gemini", ".gemini/settings.json", {"tools": {"sandbox": "docker"}}),
        ("gemini", ".gemini/policies/a.toml", '[[rule]]\ntoolName = "run_shell_command"\ndecision = "deny"\n'),
        ("opencode", ".config/opencode/opencode.json", {"permission": {"bash": {"rm *": "deny"}}}),
        ("zed", None, {"agent": {"tool_permissions": {"tools": {"terminal": {"always_deny": [{"pattern": "rm"}]}}}}}),
    ],
)
def test_skim_run_stays_off_where_the_shell_is_limited_unless_chosen(name, file, content, home):
    place(home / file if file else user_file(name), content)
    assert "skim_run is off" in do("install", "--client", name)
    assert settings_of(name).values["run.enabled"] is False
    for options in (["--allow-run"], []):
        do("install", "--client", name, *options)
        assert settings_of(name).values["run.enabled"] is True


def test_skim_run_is_left_alone_where_nothing_limits_the_shell():
    configure("codex", 'sandbox_mode = "danger-full-access"\n')
    do("install", "--allow-run")
    assert "run.enabled" not in settings_of("codex").values


def test_an_entry_written_by_hand_keeps_its_options_and_returns():
    own = {"command": "uvx", "args": ["skimfold", "serve", "--root", "/src"], "env": {"SKIM_RUN_DISABLED": "1"}}
    path = configure("cursor", {"mcpServers": {"skimfold": own, "notes": NOTES}})
    original = path.read_bytes()
    for command in ("wrap", "install", "unwrap"):
        do(command)
        entry = servers_in("cursor")["skimfold"]
        assert (
            entry["args"] == ["serve", "--profile", "cursor", "--root", "/src"] and "SKIM_RUN_DISABLED" in entry["env"]
        )
    do("uninstall")
    assert path.read_bytes() == original


def test_another_server_named_skimfold_is_never_replaced():
    configure("cursor", content := {"mcpServers": {"skimfold": NOTES}})
    assert "already has an entry named skimfold" in cli("install", "--yes").err
    assert parsed(user_file("cursor")) == content


def test_uninstall_finds_a_config_that_a_variable_had_moved(home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "second"))
    do("install", "--client=claude-code")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    do("install", "--client=claude-code")
    assert servers_in("claude-code", home / "second/.claude.json") != servers_in("claude-code")
    do("uninstall")
    assert tree(home) == {}


def test_the_second_version_of_opencode_keeps_its_layout():
    path = configure("opencode", {"mcp": {"servers": {}}})
    do("install")
    assert list(parsed(path)["mcp"]) == ["servers"] and parsed(path)["mcp"]["servers"]["skimfold"]["type"] == "local"


def test_an_entry_of_another_state_folder_is_left_to_it(work, monkeypatch):
    path = configure("cursor", {"mcpServers": {"notes": NOTES}})
    do("wrap")
    wrapped = path.read_bytes()
    monkeypatch.setenv("SKIM_HOME", str(work / "other"))
    assert "same SKIM_HOME" in cli("install", "--yes").err and path.read_bytes() == wrapped


def test_an_entry_that_outlived_the_state_folder_is_taken_over(state):
    do("install", "--client=cursor")
    shutil.rmtree(state)
    do("install")
    assert settings_of("cursor").files
    do("uninstall")
    assert servers_in("cursor") == {}


def test_install_names_compaction_where_it_is_on(state):
    assert "Past 170,000 tokens" in do("install", "--client=pi") and "Past" not in do("install", "--client=opencode")
    place(state / "config.json", {"trim": {"compact": False}})
    assert "Past" not in do("install", "--client=claude-code")
