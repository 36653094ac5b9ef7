"""The client's own options bind its server. Each test starts a stand-in for the client."""

import json
import subprocess
import sys

import pytest
from support.client_files import place

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="a stand-in cannot take a client's name there")

PROBE = """
import json, sys
from pathlib import Path
from skimfold.permissions.clients import CLIENTS
from skimfold.permissions.collect import add_present_limits
from skimfold.permissions.collect import reach_of
from skimfold.core.errors import AccessError
from skimfold.tools.access import Access
from skimfold.store.settings import Settings

work, settings = Path.cwd(), Settings()
settings = Settings(reach=reach_of([], settings))
add_present_limits(settings, CLIENTS[sys.argv[1]], work, None)
access = Access(work, None, settings, work.parent / "state")
closed = [name for name in ("a.py", "a.key") if access.refusal(work / name)]
try:
    access.check_writable(work / "a.py")
except AccessError:
    closed.append("edit")
closed += ["run"] if settings.values.get("run.enabled") is False else []
print(json.dumps(closed + ([] if access.refusal(work.parent / "lib" / "b.py") else ["opened lib"])))
"""
GUARD = {"hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "check"}]}]}}


def under(work, client, words, between=()):
    """What a server would refuse, as a child of a shell that goes by the first of `words`."""
    probe = [*between, sys.executable, str(place(work.parent / "probe.py", PROBE)), client]
    script = place(work.parent / "client.sh", " ".join(f"'{word}'" for word in probe) + "\nexit $?\n")
    done = subprocess.run([words[0], script, *words[1:]], executable="/bin/sh", capture_output=True, check=True)
    return json.loads(done.stdout)


@pytest.mark.parametrize(
    ("client", "words", "expected"),
    [
        ("claude-code", ["claude", "-p", "use --disallowedTools Bash"], []),
        ("claude-code", ["claude", "--disallowedTools", "WebFetch,Bash(git push *)", "-p"], ["run"]),
        ("claude-code", ["/opt/claude", "--disallowed-tools=Read(*.key)"], ["a.key", "run"]),
        ("claude-code", ["claude", "--add-dir", "../other", "../lib"], ["opened lib"]),
        ("claude-code", ["claude", "--tools", "Read,Grep"], ["edit", "run"]),
        ("claude-code", ["claude", "--settings", json.dumps(GUARD)], ["run"]),
        ("claude-code", ["claude", "--settings", "more.json"], ["a.key", "run"]),
        ("claude-code", ["claude", "--settings", "{"], ["a.py", "a.key", "edit", "run"]),
        ("claude-code", ["claude", "--plugin-dir", "kit"], ["run"]),
        ("claude-code", ["codex", "--disallowedTools", "Bash"], []),
        ("copilot", ["copilot", "--deny-tool", "shell(rm)", "--add-dir", "../lib"], ["run", "opened lib"]),
        ("copilot", ["copilot", "--excluded-tools=view"], ["a.py", "a.key", "edit", "run"]),
        ("codex", ["codex", "exec", "-sread-only"], ["edit", "run"]),
        ("codex", ["codex", "-c", "sandbox_mode=danger-full-access"], []),
        ("gemini", ["gemini", "--sandbox", "--include-directories", "../x,../lib"], ["run", "opened lib"]),
    ],
)
def test_the_clients_options_bind_its_server(work, client, words, expected):
    place(work / "more.json", {"permissions": {"deny": ["Read(*.key)"]}})
    place(work / "kit/hooks/hooks.json", GUARD)
    assert under(work, client, words) == expected


def test_a_client_beyond_another_program_is_not_the_one_that_we_serve(work):
    between = ["/bin/sh", "-c", '"$0" "$@"; exit $?']
    assert under(work, "claude-code", ["claude", "--add-dir", "../lib"], between) == []


def test_pis_options_come_from_its_extension(work, monkeypatch):
    monkeypatch.setenv("SKIM_PI_OPTIONS", '["--exclude-tools", "bash"]')
    assert "run" in under(work, "pi", ["pi"])
