"""What `install` leaves for each client that trims."""

import json
from pathlib import Path

import pytest
from support.client_files import behind_gateway, configure, do, parsed, servers_in
from support.hook_events import command_in, ran_claude_code

from skimfold.adapters.claude_code.registration import changes, has_mods
from skimfold.adapters.installing import Installation, script

PLUGIN = Path(__file__).parents[2] / "plugin"


@pytest.mark.parametrize("name", ["claude_code/register.js", "pi/skimfold.ts", "opencode/skimfold.js"])
def test_a_script_is_one_file_that_names_the_program_as_data(name):
    command = ['C:\\Program Files\\"odd"\\skimfold.exe', "--home", "/a `home` ${x}\n\u00e9"]
    source = script(name, command)
    assert command_in(source) == command and "../" not in source and source.count("\nexport ") == 1


def test_the_plugin_has_the_mod_that_install_writes(work):
    for change in changes(Installation(work, ["skimfold"]))[:2]:
        assert (PLUGIN / "hooks" / change.path.name).read_text(encoding="utf-8") == change.additions[0].value


@pytest.mark.parametrize(
    ("versions", "expected"),
    [((), True), (("2.1.286",), False), (("2.1.99", "2.1.287"), True), (("3.0.0-dev", None, 7, "odd"), True)],
)
def test_the_latest_version_in_the_newest_transcript_decides(work, versions, expected):
    assert has_mods(work)
    ran_claude_code(work, *versions)
    assert has_mods(work) == expected


def test_claude_code_gets_the_mod_or_settings_hooks_and_never_both(home):
    folder = home / ".claude"
    for version in ("2.1.250", "2.1.358", "2.1.250"):
        ran_claude_code(folder, version)
        do("install", "--client=claude-code", "--fold-commands")
        settings = parsed(folder / "settings.json")
        assert ("hooks" in settings) == (version == "2.1.250") != (folder / "skills").exists()
        assert len(settings["permissions"]["allow"]) == 2


def test_copilot_gets_no_hook_that_runs_before_a_tool(home, monkeypatch):
    monkeypatch.setenv("COPILOT_HOME", str(home / "moved"))
    do("install", "--client=copilot")
    hooks = json.loads((home / "moved/hooks/skimfold.json").read_bytes())["hooks"]
    assert "postToolUse" in hooks and "preToolUse" not in hooks  # one that crashes there would deny the call


def test_copilots_servers_keep_their_variables_and_tool_rules_when_wrapped(monkeypatch):
    monkeypatch.setenv("MY_TOKEN", "secret")
    env = {"BARE": "MY_TOKEN", "SHELL_LIKE": "$MY_TOKEN", "LEVEL": "NO_SUCH_VARIABLE"}
    free, limited = ({"type": "local", "command": "x", "env": env, "tools": tools} for tools in (["*"], ["one"]))
    configure("copilot", {"mcpServers": {"free": free, "limited": limited, "mute": free | {"tools": []}}})
    do("wrap")
    assert set(servers_in("copilot")) == {"limited", "mute", "skimfold"}
    given = behind_gateway("copilot")["free"].env
    assert [given[name] for name in env] == ["secret", "secret", "NO_SUCH_VARIABLE"]
