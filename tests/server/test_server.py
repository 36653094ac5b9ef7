"""Drives the real server process with the SDK's client."""

import json
import os
import signal
import subprocess

import anyio
import pytest
from mcp import Client, MCPError, StdioServerParameters, types
from support.programs import SKIMFOLD, eventually, is_running, posix_only
from support.samples import CART, body

from skimfold.core import tokens
from skimfold.install.editing import put_marked
from skimfold.tools.table import RULE

pytestmark = pytest.mark.anyio


def connect(*options, mode="auto", roots=None, **env):
    command, *arguments = SKIMFOLD
    return Client(
        StdioServerParameters(command=command, args=[*arguments, "serve", *options], env=os.environ | env),
        mode=mode,
        list_roots_callback=roots,
    )


async def text(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.structured_content is None and len(result.content) == 1 and not result.is_error, result
    return result.content[0].text


def sleeper(work):
    path = work / "child"
    return int(eventually(lambda: path.exists() and path.read_text(encoding="utf-8")))


@pytest.mark.parametrize(("mode", "era"), [("auto", "2026"), ("legacy", "2025")])
async def test_open_expand_and_patch_in_each_protocol_era(write, session, mode, era):
    path = write("cart.py", CART)
    async with connect(mode=mode) as client:
        assert client.protocol_version.startswith(era)
        tools = (await client.list_tools()).tools
        loaded = [tool.name for tool in tools if tool.meta["anthropic/alwaysLoad"]]
        assert loaded == ["skim_open", "skim_expand", "skim_patch", "skim_find"]
        assert [tool.name for tool in tools if not tool.annotations.read_only_hint] == ["skim_patch", "skim_run"]
        listed = [
            {"name": tool.name, "description": tool.description, "inputSchema": tool.input_schema} for tool in tools
        ]
        assert len(tools) == 8 and tokens.count(json.dumps(listed, separators=(",", ":")) + client.instructions) <= 950
        always = json.dumps([tool for tool in listed if tool["name"] in loaded], separators=(",", ":"))
        assert tokens.count(always + client.instructions + put_marked("", RULE)) <= 650

        outline = await text(client, "skim_open", path="cart.py", detail="signatures")
        handle = outline[1:].split()[0]
        assert "def total(self):" in outline and "net = " not in outline
        assert "net = " in await text(client, "skim_expand", handle=handle, anchors='["Cart.total"]', budget="500")
        await text(client, "skim_patch", handle=handle, anchor="total", old_text="1 + ", new_text="2 + ")
        assert path.read_text() == CART.replace("1 + ", "2 + ") and session.verify(path).ok

        resource = await client.read_resource(f"skim://doc/{handle}/span/Cart.total")
        assert "1 + TAX_RATE" in body(resource.contents[0].text)
        with pytest.raises(MCPError, match="Unknown handle"):
            await client.read_resource("skim://doc/h000000/span/L1")
        failure = await client.call_tool("skim_open", {"file": "cart.py"})
        assert failure.is_error and "It takes path" in failure.content[0].text


@posix_only
async def test_a_running_command_reports_progress_blocks_nothing_and_dies_when_cancelled(write, work):
    write("cart.py", CART)
    progressed = anyio.Event()

    async def on_progress(*_):
        progressed.set()

    async with connect() as client:
        async with anyio.create_task_group() as group:
            arguments = {"command": "sleep 60 & echo $! > child; wait"}
            group.start_soon(lambda: client.call_tool("skim_run", arguments, progress_callback=on_progress))
            with anyio.fail_after(30):
                await progressed.wait()
                assert CART in await text(client, "skim_open", path="cart.py")
            child = sleeper(work)
            group.cancel_scope.cancel()
        await anyio.to_thread.run_sync(eventually, lambda: not is_running(child))


async def test_a_server_started_at_home_works_in_the_project_that_cursor_names(write, work, home, monkeypatch):
    write("cart.py", CART)
    monkeypatch.chdir(home)
    async with connect(WORKSPACE_FOLDER_PATHS=f"{work},{home}") as client:
        assert CART in await text(client, "skim_open", path="cart.py")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_a_server_started_at_home_works_in_the_first_root_under_its_rules(
    write, work, home, state, mode, monkeypatch
):
    async def roots(_):
        return types.ListRootsResult(roots=[types.Root(uri=folder.as_uri()) for folder in (work / "a b", work)])

    write("a b/cart.py", CART)
    write("a b/.cursorignore", "secret.py")
    write("a b/secret.py", CART)
    write("../home/diary.py", CART)
    write("../state/profiles/cursor.json", "{}")
    monkeypatch.chdir(home)
    async with connect("--profile=cursor", mode=mode, roots=roots) as client:
        found = await text(client, "skim_grep", pattern="class Cart")
        assert "\ncart.py:" in found and "diary" not in found and "secret" not in found


async def test_a_server_that_knows_no_project_asks_for_a_path(write, work, home, monkeypatch):
    write("cart.py", CART)
    monkeypatch.chdir(home)
    async with connect() as client:
        for tool, arguments in (("skim_grep", {"pattern": "Cart"}), ("skim_repo", {})):
            refusal = await client.call_tool(tool, arguments)
            assert refusal.is_error and "absolute path" in refusal.content[0].text
        assert "class Cart" in await text(client, "skim_grep", pattern="Cart", path=str(work))


async def test_switches_and_a_root_remove_tools(work):
    async with connect("--root", str(work), SKIM_PATCH_DISABLED="1") as client:
        assert {tool.name for tool in (await client.list_tools()).tools}.isdisjoint({"skim_patch", "skim_run"})
        assert (await client.call_tool("skim_run", {"command": "echo ran > ran"})).is_error
    assert not (work / "ran").exists()


@posix_only
@pytest.mark.parametrize(
    "end", [lambda server: server.stdin.close(), lambda server: server.send_signal(signal.SIGTERM)]
)
def test_no_command_outlives_the_server(work, end):
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    call = {"name": "skim_run", "arguments": {"command": "sleep 60 & echo $! > child; wait"}}
    messages = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": call},
    ]
    with subprocess.Popen([*SKIMFOLD, "serve"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0) as server:
        server.stdin.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode())
        child = sleeper(work)
        end(server)
        server.wait(30)
    eventually(lambda: not is_running(child))
