"""A server before and after `skimfold wrap`."""

import json
import re
import sys
from pathlib import Path

import pytest
from agents import ClaudeCode, Codex, Copilot, OpenCode, Pi

HARBOUR = {"command": sys.executable, "args": [str(Path(__file__).with_name("upstream.py"))], "env": {"TIDE": "06:12"}}


def wrap(client):
    client.install()
    client.skimfold("wrap", "--path", str(client.servers_file), "--yes", "--no-index")


@pytest.mark.parametrize("kind", [ClaudeCode, OpenCode, Copilot, Codex, Pi], ids=lambda kind: kind.__name__)
def test_a_wrapped_server_has_the_variables_that_it_had(kind, start):
    client = start(kind)
    client.environment |= {"AWS_PROFILE": "staging", "SHOP_TOKEN": "dummy", "SHOP_MODE": "test"}
    client.add_server("harbour", HARBOUR | ({"exposure": "direct"} if kind is Pi else {}))
    saved, allowing = client.work / "variables.json", ("--allowedTools", "mcp__harbour") if kind is ClaudeCode else ()
    with client.conversation(*allowing) as model:
        model.call(client.tool_prefix.replace("skimfold", "harbour") + "variables")
    before = json.loads(saved.read_bytes())
    saved.unlink()

    client.add_server("harbour", HARBOUR)
    wrap(client)
    with client.conversation(*client.approving_skimfold) as model:
        model.skim("call", namespaced_name="harbour__variables")
    after = json.loads(saved.read_bytes())
    assert set(after) - {"SKIM_PI_OPTIONS"} == set(before)  # our extension sets that one in pi itself
    for name in (*client.environment, "TIDE"):  # Codex puts a new temporary folder on each run's PATH
        assert re.sub(r"arg0\w+", "", after.get(name, "")) == re.sub(r"arg0\w+", "", before.get(name, ""))


@pytest.mark.parametrize("kind", [ClaudeCode, Codex], ids=lambda kind: kind.__name__)
def test_allowing_skimfold_does_not_allow_a_destructive_tool(kind, start):
    client = start(kind)
    client.add_server("harbour", HARBOUR)
    wrap(client)
    with client.conversation(*client.approving_skimfold) as model:
        assert "was not called" in model.skim("call", namespaced_name="harbour__scuttle").text
    assert not (client.work / "sunk").exists()


@pytest.mark.parametrize("kind", [ClaudeCode, Copilot, OpenCode], ids=lambda kind: kind.__name__)
def test_a_destructive_tool_that_ran_unasked_still_does(kind, start):
    client = start(kind)
    client.add_server("harbour", HARBOUR)
    wrap(client)
    with client.conversation(*client.approving_skimfold, *(["mcp__harbour"] if kind is ClaudeCode else [])) as model:
        model.skim("call", namespaced_name="harbour__scuttle")
    assert (client.work / "sunk").exists()
