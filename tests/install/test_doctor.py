"""doctor names each fault, and its remedy mends it."""

import os
import re
import shlex
import shutil
import sys
import time

import anyio
import mcp
import pytest
from support.client_files import NOTES, cli, configure, do, parsed, place, servers_in, tree, user_file
from support.programs import posix_only

from skimfold.adapters.hook import answer_event
from skimfold.gateway.entries import Launch
from skimfold.gateway.transports import why_not_starting
from skimfold.install import doctor
from skimfold.readers.code.languages import Language

UPSTREAM = """
import os
from mcp.server.mcpserver import MCPServer
server = MCPServer("notes")
for number in range(12):
    server.tool(f"mark_{number}", description="Tells this server's mark. " * 15)(lambda: os.environ["MARK"])
server.run()
"""


@pytest.fixture(autouse=True)
def quick(state, monkeypatch):
    place(state / "config.json", {"tools": {"model": "none"}})
    monkeypatch.setattr(doctor, "LANGUAGES", doctor.LANGUAGES[:1])


@pytest.fixture
def unstarted(monkeypatch):
    monkeypatch.setattr(doctor, "why_not_starting", lambda launch, seconds: "")


def follow_remedy():
    done = cli("doctor")
    assert done.code == 1
    remedy = shlex.split(
        done.out.partition("  fault ")[2].partition("-> ")[2].splitlines()[0], posix=sys.platform != "win32"
    )
    do(*remedy[1:])
    assert cli("doctor").code == 0
    return done.out


def test_a_wrapped_server_is_counted_reached_through_the_entry_and_reported_as_used(work):
    upstream = {"command": sys.executable, "args": [str(place(work / "up.py", UPSTREAM))], "env": {"MARK": "mine"}}
    configure("cursor", {"mcpServers": {"my.notes": upstream, "gone": {"command": "no-such-program"}}})
    printed = cli("wrap", "--yes").out
    assert "my-notes: 12 tools" in printed and "tokens saved" in printed and "gone: did not start" in printed

    async def use():
        parameters = mcp.StdioServerParameters(**servers_in("cursor")["skimfold"])
        async with mcp.Client(
            parameters, client_info=mcp.types.Implementation(name="cursor-vscode", version="1")
        ) as agent:
            assert [tool.name for tool in (await agent.list_tools()).tools] == ["skim_tools", "skim_call"]
            result = await agent.call_tool("skim_call", {"namespaced_name": "my-notes__mark_3"})
            assert result.content[0].text == "mine"

    anyio.run(use)
    done = cli("doctor")
    assert done.code == 1 and "gone last failed" in done.out and "tools index --profile cursor" in done.out
    assert all(f"ok    {start}" in done.out for start in ("registered", "starts", "last used", "grammars", "store"))


def test_a_client_without_skimfold_is_no_fault_and_nothing_is_written(work):
    configure("zed", "{}")
    before = tree(work.parent)
    done = cli("doctor")
    assert done.code == 0 and "skimfold install --client zed" in done.out and tree(work.parent) == before


def test_a_program_that_has_moved_does_not_start(home):
    do("install", "--client=pi")
    entry = servers_in("pi")["skimfold"] | {"command": str(home / "old" / "skimfold")}
    configure("pi", {"mcpServers": {"skimfold": entry}})
    assert "does not start" in follow_remedy()


def test_lost_hooks_and_new_deny_rules_are_found(home, unstarted):
    do("install", "--client=claude-code")
    assert "not used yet" in cli("doctor").out
    place(home / ".claude/settings.json", {"permissions": {"deny": ["Read(.env)"]}})
    (home / ".claude/skills/skimfold/hooks/register.js").unlink()
    printed = follow_remedy()
    assert "the mod that trims" in printed and "paths.deny: .env" in printed


def test_trimming_is_live_only_once_the_client_has_sent_an_event(home, state, unstarted, monkeypatch):
    do("install", "--client=claude-code", "--client=codex")
    printed = cli("doctor").out
    assert "trimming is not live yet" in printed and "no trimming: Codex" in printed
    answer_event("claude-code", {"kind": "forget", "conversation": "one"})
    place(state / "config.json", {"tools": {"model": "none"}, "trim": {"noise": False}})
    assert re.search("ok    trimming is live; last event .*; switched off: noise", cli("doctor").out)

    os.utime(state / "hooks" / "claude-code", (0, time.time() - 7200))
    monkeypatch.setattr(doctor, "last_used_by_client", lambda home: {"claude-code": time.time()})
    assert "has run, but sent no event since" in cli("doctor").out
    place(home / ".claude/settings.json", {"disableAllHooks": True})
    assert "sets disableAllHooks" in cli("doctor").out
    monkeypatch.setenv("SKIM_TRIM_DISABLED", "1")
    assert "trimming is switched off" in cli("doctor").out


def test_trimming_follows_the_plugin_and_ends_with_uninstall(home, unstarted):
    do("install", "--client=claude-code")
    answer_event("claude-code", {"kind": "forget", "conversation": "one"})
    place(settings := home / ".claude/settings.json", {"enabledPlugins": {"skimfold@skills-dir": False}})
    assert "is disabled" in cli("doctor").out
    do("uninstall")
    assert "trimming" not in cli("doctor").out.partition("\nClaude Code\n")[2]
    place(settings, {"enabledPlugins": {"skimfold@skimfold": True}})
    assert "trimming is live" in cli("doctor").out


@pytest.mark.parametrize("lost", ["entry", "profile"])
def test_wrapped_servers_that_are_out_of_reach_are_found(lost, state, unstarted):
    configure("cursor", {"mcpServers": {"notes": NOTES}})
    do("wrap")
    if lost == "entry":
        configure("cursor", "{}")
    else:
        shutil.rmtree(state / "profiles")
    assert "is gone" in follow_remedy()
    assert "notes" in parsed(state / "profiles/cursor.json")["mcpServers"]


def test_faults_outside_the_clients_are_named(state, monkeypatch):
    place(state / "config.json", '{\n"run": {"enabled": 3}}')
    configure("cursor", "{")
    monkeypatch.setattr(doctor, "LANGUAGES", [Language("absent", "x")])
    monkeypatch.setattr(doctor, "find_ripgrep", lambda: None)
    printed = cli("doctor").out
    assert "config.json, line 2" in printed and f"{user_file('cursor')}, line 1" in printed
    assert "absent did not load" in printed and "ripgrep: not found" in printed and printed.endswith("3 faults.\n")


@posix_only
def test_a_store_that_others_can_read_is_a_fault(state):
    (state / "store").mkdir()
    (state / "store").chmod(0o755)
    assert "chmod 700" in cli("doctor").out


@pytest.mark.parametrize(
    ("script", "seconds", "reason"),
    [("raise SystemExit('bad profile')", 60, "bad profile"), ("import sys; sys.stdin.read()", 0.2, "did not answer")],
)
def test_the_probe_says_why_a_server_does_not_start(script, seconds, reason, work):
    assert reason in why_not_starting(Launch("stdio", sys.executable, ("-c", script), cwd=str(work)), seconds)


def test_a_rule_that_guards_nothing_is_a_fault_and_an_unknown_guard_is_named(state, home, unstarted):
    place(home / ".cursor/cli-config.json", {"permissions": {"confine": True}})
    do("install", "--client=cursor")
    place(state / "config.json", {"paths": {"deny": ["*.pem,*.key"]}})
    profile = state / "profiles" / "cursor.json"
    place(profile, parsed(profile) | {"deny": [".env"]})
    done = cli("doctor")
    assert done.code == 1 and done.out.count("several globs") == 1 and "guards nothing" in done.out
    assert "skim_run is off" in done.out and "permissions.confine" in done.out
