"""What a real client is told on its command line holds for skimfold's tools too."""

import json

import pytest
from agents import ClaudeCode, Copilot, Pi
from model import offered_tools
from project import write

OPTIONS = {
    ClaudeCode: ("--disallowedTools", "Bash(touch *)", "--add-dir", "../lib"),
    Copilot: ("--deny-tool", "shell(touch)", "--add-dir", "../lib"),
    Pi: ("--exclude-tools", "bash"),
}


@pytest.mark.parametrize("client", OPTIONS, indirect=True)
def test_a_denied_command_and_an_added_folder(client):
    write(client.base / "lib" / "a.txt", "marked-public\n")
    client.install()
    options = OPTIONS[type(client)]
    with client.conversation(*client.approving_skimfold, *options) as model:
        assert "skim_open" in (offered := json.dumps(offered_tools(model.request)))
        assert "skim_run" not in offered
        if "--add-dir" in options:
            assert "marked-public" in model.skim("open", path="../lib/a.txt").text
