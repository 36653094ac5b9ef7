"""The life of upstream servers."""

import json
import os
import signal
import subprocess
import sys

import anyio
import psutil
import pytest
from support.gateway_rig import ERAS, configure, events, eventually, gateway, hits, scripted, text
from support.programs import SKIMFOLD, is_running, posix_only

from skimfold.store.home import Home
from skimfold.store.ledger import open_ledger

pytestmark = pytest.mark.anyio


async def whereabouts(client):
    return json.loads(text(await client.call("demo__whereabouts")))


async def test_a_server_starts_once_for_many_calls_and_not_for_a_search_or_a_list(command, log):
    configure({"demo": scripted(LOG=log)})
    await anyio.to_thread.run_sync(command, "tools", "index")
    log.unlink()
    async with gateway() as client:
        await client.list_tools(), await client.list_resources(), await client.list_prompts()
        assert hits(await client.search("salute")) == ["demo__hello"]
        assert events(log) == []
        async with anyio.create_task_group() as group:
            for _ in range(8):
                group.start_soon(whereabouts, client)
    assert events(log) == ["started"] + ["call whereabouts"] * 8


async def test_new_and_changed_servers_are_indexed_in_the_background(write):
    for name in ("otters", "ferrets"):
        configure({"demo": scripted(TOOLS=write(f"{name}.json", json.dumps([{"name": f"count_{name}"}])))})
        async with gateway() as client:
            assert hits(await client.search("count")) == [f"demo__count_{name}"]


async def test_a_list_change_is_followed_and_a_new_pinned_tool_announced():
    configure({"demo": scripted()}, pin=["demo__juggle"])
    heard = []

    async def hear(message):
        heard.append(message.method)

    async with gateway(readers=False, message_handler=hear) as client:
        assert len((await client.list_tools()).tools) == 2
        await client.call("demo__learn", name="juggle")
        await eventually(lambda: heard == ["notifications/tools/list_changed"])
        assert (await client.list_tools()).tools[-1].name == "demo__juggle"
        assert text(await client.call_tool("demo__juggle")) == "ran juggle"
        assert hits(await client.search("juggling")) == ["demo__juggle"]


async def test_a_new_tool_can_be_called_at_once():
    configure({"demo": scripted()})
    async with gateway() as client:
        for name in ("first", "second"):
            await client.call("demo__learn", name=name)
            assert text(await client.call(f"demo__{name}")) == f"ran {name}"


@pytest.mark.parametrize("era", ERAS)
async def test_progress_just_before_the_result_is_not_lost(era):
    configure({"demo": scripted()})
    call, seen = {"namespaced_name": "demo__dawdle", "arguments": {"steps": 20, "pause": 0, "progress": True}}, []

    async def note(progress, total, message):
        seen.append(progress)

    async with gateway(era) as client:
        await client.call_tool("skim_call", call, progress_callback=note)
        assert seen == list(range(20))


async def test_a_crash_is_explained_without_secrets_and_not_repeated(log):
    configure({"demo": scripted(LOG=log, API_KEY="sk-very-secret")})
    async with gateway() as client:
        result = await client.call("demo__die")
        assert result.is_error and "exited with code 3" in text(result) and "panic: bad key ***" in text(result)
        assert text(await client.call("demo__hello", who="again")) == "hello again"
    assert events(log).count("call die") == 1


async def test_a_server_that_died_while_idle_is_restarted_and_said_to_have_lost_its_state():
    configure({"demo": scripted()})
    async with gateway() as client:
        pid = (await whereabouts(client))["pid"]
        psutil.Process(pid).kill()
        await eventually(lambda: not psutil.pid_exists(pid))
        assert "hello you\n~ demo has been restarted" in text(await client.call("demo__hello", who="you"))
        assert (await whereabouts(client))["pid"] != pid


async def test_an_idle_server_is_stopped_with_its_children_but_a_busy_one_is_not():
    configure({"demo": scripted() | {"idleTimeout": 0.2}})
    async with gateway() as client:
        assert text(await client.call("demo__dawdle", steps=1, pause=0.6)) == "ran dawdle"
        child = int(text(await client.call("demo__spawn")))
        await eventually(lambda: not is_running(child))
        assert not (await client.call("demo__hello", who="you")).is_error


async def test_progress_extends_a_call_and_silence_ends_it(log):
    configure({"demo": scripted(LOG=log) | {"callTimeout": 1.5}})
    async with gateway() as client:
        assert not (await client.call("demo__dawdle", steps=20, pause=0.1, progress=True)).is_error
        result = await client.call("demo__dawdle", steps=1, pause=30)
        assert result.is_error and "callTimeout" in text(result) and "may have run" in text(result)
        await eventually(lambda: "cancelled" in events(log))


@pytest.mark.parametrize("era", ERAS)
async def test_progress_and_cancellation_pass(era, log):
    configure({"demo": scripted(LOG=log)})
    call = {"namespaced_name": "demo__dawdle", "arguments": {"steps": 600, "pause": 0.05, "progress": True}}
    async with gateway(era) as client:
        with anyio.CancelScope() as scope:

            async def give_up(progress, total, message):
                scope.cancel()

            await client.call_tool("skim_call", call, progress_callback=give_up)
        await eventually(lambda: "cancelled" in events(log))


async def test_each_failure_to_start_is_explained_and_costs_only_its_server():
    failing = {
        "broken": (scripted(MANNER="broken"), "cannot find module 'left-pad'"),
        "silent": (scripted(MANNER="silent") | {"connectTimeout": 0.3}, "within 0.3 s"),
        "absent": ({"command": "no-such-program"}, "cannot be run"),
        "homeless": (scripted() | {"cwd": "nowhere"}, "is not a folder"),
        "forgetful": (scripted() | {"envFile": "missing.env"}, "missing.env"),
        "mirror": (scripted(NAME="skimfold"), "skimfold itself"),
        "nested": ({"command": "uvx", "args": ["skimfold", "serve"]}, "skimfold itself"),
    }
    configure({id: entry for id, (entry, _) in failing.items()} | {"demo": scripted(MANNER="circling")})
    async with gateway() as client:
        reply = await client.search("salute")
        assert hits(reply) == ["demo__hello"] and f"says why): {', '.join(failing)}" in reply
        for id, (_, cause) in failing.items():
            result = await client.call(f"{id}__hello", who="you")
            assert result.is_error and cause in text(result)


async def test_an_old_server_that_dies_of_the_newer_era_s_probe_still_works():
    configure({"demo": scripted(MANNER="brittle")})
    async with gateway("auto") as client:
        assert text(await client.call("demo__hello", who="you")) == "hello you"


async def test_a_child_gets_its_own_variables_and_none_of_the_host_s(monkeypatch, write, work):
    monkeypatch.setenv("HOST_SECRET", "s")
    monkeypatch.setenv("SHARED", "lent")
    write("sub/.env", "\ufeffFROM_FILE='a b' # note\r\nexport OWN=overridden\r\n")
    entry = scripted(OWN="${SHARED}") | {"cwd": "${workspaceFolder}/sub", "envFile": "sub/.env"}
    configure({"demo": entry | {"args": [*entry["args"], "${UNSET:-plain}", 8080]}})
    async with gateway() as client:
        seen = await whereabouts(client)
    assert (seen["env"]["OWN"], seen["env"]["FROM_FILE"]) == ("lent", "a b")
    assert not {"HOST_SECRET", "SHARED", "SKIM_HOME"} & set(seen["env"])
    assert (seen["cwd"], seen["args"]) == (str(work / "sub"), ["plain", "8080"])


async def test_a_server_keeps_the_variables_that_describe_the_machine(monkeypatch, tmp_path):
    kept = {"NO_PROXY": "localhost", "NODE_EXTRA_CA_CERTS": "ca.pem", "SSH_AUTH_SOCK": "agent", "DISPLAY": ":7"}
    kept["TMPDIR"] = str(tmp_path)
    for name, value in (kept | {"https_proxy": "from the client", "XAUTHORITY": ""}).items():
        monkeypatch.setenv(name, value)
    configure({"demo": scripted(HTTPS_PROXY="from the entry")})
    async with gateway() as client:
        seen = (await whereabouts(client))["env"]
    assert seen.items() >= kept.items() and seen["HTTPS_PROXY"] == "from the entry"
    assert not {"https_proxy", "XAUTHORITY"} & set(seen)


def serve(*options, flags=()):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, *flags, *SKIMFOLD[1:], "serve", *options], **pipes)
    hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "tester", "version": "1"}}
    request(process, "initialize", hello)
    return process


def request(process, method, params=None):
    process.stdin.write(
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params or {}}).encode() + b"\n"
    )
    process.stdin.flush()
    return next(message for line in process.stdout if "id" in (message := json.loads(line)))["result"]


@pytest.mark.parametrize("ending", ["input", pytest.param("SIGTERM", marks=posix_only), "kill"])
async def test_no_child_outlives_the_gateway(ending):
    configure({"demo": scripted(MANNER="clinging")})
    with serve() as process:
        request(process, "tools/call", {"name": "skim_call", "arguments": {"namespaced_name": "demo__spawn"}})
        family = psutil.Process(process.pid).children(recursive=True)
        assert len(family) >= 2
        {"input": process.stdin.close, "kill": process.kill}.get(ending, lambda: os.kill(process.pid, signal.SIGTERM))()
        assert process.wait(30) == {"input": 0, "SIGTERM": 143}.get(ending, process.returncode)
    await eventually(lambda: not any(is_running(member.pid) for member in family))


def test_the_listing_and_the_schemas_reach_the_ledger_though_the_server_exits_at_once(command):
    configure({"demo": scripted()})
    command("tools", "index")
    with serve("--only", "gateway", "--tui") as process:
        for _ in range(2):
            tools = request(process, "tools/list")["tools"]
        assert process.communicate()[1]
    assert [tool["name"] for tool in tools] == ["skim_tools", "skim_call"] and "demo" in tools[0]["description"]
    ledger = open_ledger(Home.find())
    rows = ledger.query("SELECT tool, client, source_tokens > 0, tokens_out > 0 FROM calls ORDER BY tool")
    ledger.close()
    assert rows == [("schemas", "tester", 1, 0), ("tools/list", "tester", 0, 1)]


def test_long_messages_pass_through_real_pipes_both_ways():
    configure({"demo": scripted()})
    result = {"content": [{"type": "text", "text": "é語\n" * 300_000}]}
    call = {"name": "skim_call", "arguments": {"namespaced_name": "demo__reply", "arguments": {"result": result}}}
    with serve("--only", "gateway") as process:
        assert request(process, "tools/call", call)["content"] == result["content"]


def test_only_readers_lists_no_gateway_tool_and_loads_no_gateway():
    configure({"demo": scripted()})
    script = "import sys; from skimfold.cli import main; main(); print(*sys.modules, file=sys.stderr)"
    with serve("--only", "readers", flags=["-c", f"import sys; del sys.argv[1:3]; {script}"]) as process:
        names = [tool["name"] for tool in request(process, "tools/list")["tools"]]
        modules = process.communicate()[1].decode().split()
    assert "skim_open" in names and not {"skim_tools", "skim_call"} & set(names)
    assert "skimfold.server.app" in modules and not {"skimfold.gateway.pool", "numpy"} & set(modules)


@pytest.mark.parametrize("manner", ["blank-cursor", "blank-end", "blank-end-refused"])
async def test_an_empty_cursor_is_followed_and_does_no_harm_where_it_was_meant_as_the_end(manner):
    configure({"demo": scripted(MANNER=manner)})
    async with gateway() as client:
        assert "the tools of demo: hello, reply, whereabouts, dawdle, die, learn, spawn\n" in await client.search(
            "demo"
        )
