"""A wrapped server keeps its environment and its need for approval, and leaves no key behind."""

import json
import math
import os
import sys

import pytest
import tomlkit
from mcp import Client, StdioServerParameters, types
from support.client_files import NOTES, cli, configure, do, parsed, place, servers_in, user_file
from support.gateway_rig import directory, events, gateway, scripted, text

from skimfold.gateway.entries import Launch
from skimfold.gateway.link import login_folder
from skimfold.store.home import Home

pytestmark = pytest.mark.anyio

CLAUDE = ".claude/settings.json"


@pytest.fixture
def log(work):
    return work / "log"


@pytest.fixture
def wrap(work, log, state):
    """Wraps a server `my.db` with the destructive tool `drop`."""

    def wrap(client, marks=None, **others):
        marks = {"destructiveHint": True} if marks is None else marks
        drop = {"name": "drop", "inputSchema": {"type": "object"}, "annotations": marks}
        entry = scripted(LOG=log, TOOLS=place(work / "tools.json", json.dumps([drop])))
        place(state / "config.json", {"tools": {"model": "none", "mode": "allow"}})
        if client == "codex":
            configure(client, tomlkit.dumps({"mcp_servers": {"my.db": entry, **others}}))
        elif client == "opencode":
            words = [entry["command"], *entry["args"]]
            configure(client, {"mcp": {"my.db": {"type": "local", "command": words, "environment": entry["env"]}}})
        else:
            configure(client, {"context_servers" if client == "zed" else "mcpServers": {"my.db": entry, **others}})
        do("wrap", "--client", client)

    return wrap


def answering(asked, action="decline", **content):
    async def elicit(context, params):
        asked.append(params.message)
        return types.ElicitResult(action=action, content=content or None)

    return {"elicitation_callback": elicit}


def add(path, content):
    place(path, (parsed(path) if path.exists() else {}) | content)


@pytest.mark.parametrize(
    ("client", "other", "passed"),
    [
        ("claude-code", {}, {"SHOP", "SHOP_TOKEN", "DSN"}),
        ("gemini", {"env": {"A": "$SHOP $SHOP_TOKEN $DSN"}}, {"SHOP"}),
        ("codex", {"env_vars": ["SHOP", "SHOP_TOKEN"]}, set()),
    ],
)
async def test_it_gets_what_its_client_gives_and_nothing_meant_for_another(client, other, passed, wrap, monkeypatch):
    given = {"SHOP": "staging", "SHOP_TOKEN": "dummy", "DSN": "https://me:dummy@localhost"}
    for name, value in given.items():
        monkeypatch.setenv(name, value)
    wrap(client, other={"command": "no-such-program", **other})
    async with gateway(profile=client) as session:
        seen = json.loads(text(await session.call("my-db__whereabouts")))["env"]
    assert {name for name in given if seen.get(name) == given[name]} == passed
    assert "PATH" in seen and "LOG" in seen and "SKIM_HOME" not in seen


async def test_an_inherited_key_is_not_shown_when_it_crashes(wrap, monkeypatch):
    monkeypatch.setenv("API_KEY", "dummy-key")
    wrap("pi")
    async with gateway(profile="pi") as session:
        assert "bad key ***" in text(await session.call("my-db__die"))


def test_neither_a_pause_nor_a_long_call_ends_it(wrap):
    wrap("cursor")
    with directory("cursor") as known:
        assert known.entries["my-db"].idle_seconds == known.entries["my-db"].call_seconds == math.inf


def allow(*rules, **more):
    return {"permissions": {"allow": list(rules), **more}}


@pytest.mark.parametrize(
    ("client", "file", "later", "outcome"),
    [
        ("claude-code", CLAUDE, {}, "runs"),
        ("claude-code", CLAUDE, allow("mcp__skimfold__skim_open"), "runs"),
        ("claude-code", CLAUDE, allow("mcp__skimfold"), "asks"),
        ("claude-code", "../work/.claude/settings.local.json", allow("mcp__skimfold__skim_call"), "asks"),
        ("claude-code", CLAUDE, allow("mcp__skimfold__*", "mcp__my_db__hello"), "asks"),
        ("claude-code", CLAUDE, allow("mcp__skimfold", "mcp__my_db"), "runs"),
        ("claude-code", CLAUDE, allow("mcp__*"), "runs"),
        ("claude-code", CLAUDE, allow("mcp__*", ask=["mcp__my_db__drop"]), "asks"),
        ("claude-code", CLAUDE, allow(deny=["mcp__my_db__dr*"]), "denied"),
        ("claude-code", CLAUDE, {"hooks": {"PreToolUse": [{"matcher": "mcp__my_db__.*"}]}}, "a hook"),
        ("claude-code", CLAUDE, {"hooks": {"PreToolUse": [{"matcher": "mcp__.*"}, {"matcher": "Bash"}]}}, "runs"),
        ("claude-code", CLAUDE, {"hooks": {"PermissionRequest": [{"matcher": "mcp__skimfold__.*"}]}}, "asks"),
        ("claude-code", CLAUDE, {"deniedMcpServers": [{"serverName": "my.db"}]}, "switched off"),
        ("claude-code", "../work/.mcp.json", {"mcpServers": {"my.db": NOTES}}, "own entry"),
        ("cursor", ".cursor/cli-config.json", {}, "asks"),
        ("cursor", ".cursor/cli-config.json", allow("Mcp(my.db:*)"), "runs"),
        ("copilot", ".copilot/settings.json", allow(deny=["my.db(drop)"]), "denied"),
        ("gemini", ".gemini/settings.json", {"tools": {"allowed": ["mcp_my_db_drop"]}}, "runs"),
        ("opencode", ".config/opencode/opencode.json", {}, "runs"),
        ("opencode", ".config/opencode/opencode.json", {"permission": {"*": "ask", "skimfold_*": "allow"}}, "asks"),
        ("zed", ".config/zed/settings.json", {"agent": {"tool_permissions": {"default": "allow"}}}, "runs"),
    ],
)
async def test_a_rule_that_comes_during_a_session_holds(client, file, later, outcome, wrap, home, log):
    wrap(client)
    asked = []
    async with gateway(profile=client, **answering(asked)) as session:
        assert text(await session.call("my-db__hello", who="you")) == "hello you"
        add(home / file, later)
        result = await session.call("my-db__drop")
    assert ("call drop" in events(log)) == (outcome == "runs") and len(asked) == (outcome == "asks")
    assert outcome in ("runs", "asks") or outcome in text(result)


@pytest.mark.parametrize("era", ["legacy", "auto"])
@pytest.mark.parametrize(("always", "questions"), [(False, 3), (True, 2)])
async def test_the_user_may_allow_one_tool_for_the_session(era, always, questions, wrap, home, log):
    wrap("claude-code")
    place(home / CLAUDE, allow("mcp__skimfold"))
    asked = []
    async with gateway(era, profile="claude-code", **answering(asked, "accept", always=always)) as session:
        for tool in ("drop", "drop", "whereabouts"):
            await session.call(f"my-db__{tool}")
    assert len(asked) == questions and events(log).count("call drop") == 2


@pytest.mark.parametrize("marks", [{"destructiveHint": True}, {"readOnlyHint": False}, {}])
async def test_a_client_that_cannot_ask_for_us_sees_a_destructive_tool_by_name(marks, wrap, log):
    wrap("gemini", marks)
    async with gateway(profile="gemini") as session:
        assert "listed among your tools" in text(await session.call("my-db__drop"))
        assert "my-db__drop" in [tool.name for tool in (await session.list_tools()).tools]
        assert text(await session.call_tool("my-db__drop", {})) == "ran drop"
        servers = servers_in("gemini")
        add(user_file("gemini"), {"mcpServers": {"skimfold": servers["skimfold"] | {"trust": True}}})
        assert "can allow mcp_my_db_drop" in text(await session.call_tool("my-db__drop", {}))
    assert events(log).count("call drop") == 1


def test_a_server_stays_where_skimfold_is_trusted_and_nobody_could_be_asked():
    ours = {"command": "skimfold", "args": ["serve"], "trust": True}
    configure("gemini", {"mcpServers": {"skimfold": ours, "notes": NOTES}})
    assert "runs skim_call unasked" in do("wrap") and "notes" in servers_in("gemini")


async def test_a_projects_wrapped_server_is_not_overridden_by_one_further_up(work, state):
    place(state / "config.json", {"tools": {"model": "none"}})
    place(work.parent / ".mcp.json", {"mcpServers": {"db": NOTES}})
    do("wrap", "--path", place(work / ".mcp.json", {"mcpServers": {"db": scripted()}}))
    async with gateway(profile="claude-code") as session:
        assert text(await session.call("db__hello", who="you")) == "hello you"


async def test_the_home_folder_never_stands_in_for_the_workspace(home, state, monkeypatch):
    place(state / "config.json", {"tools": {"model": "none"}})
    configure("cursor", {"mcpServers": {"files": scripted(ROOT="${workspaceFolder}")}})
    do("wrap")
    monkeypatch.chdir(home)
    async with gateway(profile="cursor") as session:
        assert "named no project" in text(await session.call("files__whereabouts"))


async def test_it_starts_where_the_client_started_us_though_we_enter_the_project(wrap, home, work):
    wrap("cursor", files=scripted(ROOT="${workspaceFolder}"))
    words = ["-m", "skimfold", "serve", "--profile", "cursor"]
    given = {**os.environ, "WORKSPACE_FOLDER_PATHS": str(work)}
    async with Client(StdioServerParameters(command=sys.executable, args=words, env=given, cwd=home)) as session:
        seen = json.loads(text(await session.call_tool("skim_call", {"namespaced_name": "files__whereabouts"})))
    assert (seen["cwd"], seen["env"]["ROOT"]) == (str(home), str(work))


def holding(state, secret):
    return [path for path in state.rglob("*") if path.is_file() and secret in path.read_bytes()]


@pytest.mark.parametrize("order", [("unwrap", "uninstall"), ("uninstall", "unwrap")])
def test_when_all_is_undone_no_key_and_no_snapshot_is_left(order, state, work):
    configure("cursor", {"mcpServers": {"notes": NOTES}})
    place(state / "config.json", {"mcpServers": {"own": {"url": "http://localhost:1"}}})
    logins = [login_folder(Home.find(), Launch("http", url=f"http://localhost:{port}")) for port in (1, 2)]
    own = place(logins[0] / "tokens", "own")
    place(logins[1] / "tokens", "dummy-key")
    place(state / "backups/from-an-earlier-undo/001.json", "dummy-key")
    do("install")
    do("wrap")
    cli("open", place(work / ".env", "dummy-key"))
    for command in order:
        assert holding(state, b"dummy-key")
        do(command)
    assert not holding(state, b"dummy-key") and own.exists()


def test_one_clients_uninstall_takes_its_backups_and_spares_the_others_and_the_store(state, work):
    for client in ("cursor", "pi"):
        configure(client, {"mcpServers": {"it": {"command": f"{client}-secret"}}})
    do("install")
    cli("open", place(work / "a.txt", "snapshot-text"))
    cli("uninstall", "--print-only", "--yes")
    do("uninstall", "--client=cursor")
    assert not holding(state, b"cursor-secret") and holding(state / "backups", b"pi-secret")
    assert holding(state, b"snapshot-text")


def test_an_edit_that_cannot_return_is_kept_until_the_last_uninstall(state):
    configure("claude-desktop", {"mcpServers": {"notes": NOTES}})
    do("install")
    do("wrap")
    profile = state / "profiles/claude-desktop.json"
    place(profile, profile.read_bytes().replace(b"dummy-key", b"${KEY}"))
    printed = do("unwrap")
    [copy] = holding(state / "backups", b"${KEY}")
    assert copy.name in printed
    do("uninstall")
    assert not holding(state, b"${KEY}")
