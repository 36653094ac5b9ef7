"""What `install` leaves for each client that trims."""

import json

import pytest
from support.client_files import behind_gateway, configure, do, servers_in
from support.hook_events import command_in

from skimfold.install.hooks import script


@pytest.mark.parametrize("name", ["plugin/hooks/register.js", "pi.ts", "opencode.js"])
def test_a_script_is_one_file_that_names_the_program_as_data(name):
    command = ['C:\\Program Files\\"odd"\\skimfold.exe', "--home", "/a `home` ${x}\n\u00e9"]
    source = script(name, command)
    assert command_in(source) == command and "./stream" not in source and source.count("\nexport ") == 1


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
