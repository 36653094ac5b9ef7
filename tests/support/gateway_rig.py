"""A gateway in this process behind a real client, since a new process would import the SDK again."""

import contextlib
import json
import re
import sys
from pathlib import Path

import anyio
from mcp import Client
from mcp.shared.memory import create_client_server_memory_streams

from skimfold.gateway.directory import Directory
from skimfold.install.host import host_of
from skimfold.server.app import App
from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.tools.call import Workspace

ERAS = ["legacy", "auto"]
_PATIENCE_SECONDS = 60


def scripted(**env):
    script = str(Path(__file__).with_name("upstream_script.py"))
    return {"command": sys.executable, "args": ["-S", script], "env": {key: str(value) for key, value in env.items()}}


def configure(servers, **tools):
    path = Home.find().config
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"mcpServers": servers, "tools": {"model": "none", **tools}}, indent=1), "utf-8")


def directory(profile=None):
    home, cwd = Home.find(), Path.cwd()
    return contextlib.closing(
        Directory(home, load_settings(home, cwd, profile=profile), cwd, host_of(home, profile, cwd))
    )


class GatewayClient(Client):
    async def call(self, name, /, **arguments):
        return await self.call_tool("skim_call", {"namespaced_name": name, "arguments": arguments})

    async def search(self, query, **more):
        return text(await self.call_tool("skim_tools", {"query": query, **more}))


@contextlib.asynccontextmanager
async def gateway(mode="legacy", readers=True, profile=None, **options):
    def load(cwd, *_):
        return load_settings(Home.find(), cwd, profile=profile)

    with contextlib.closing(Workspace()) as workspace, directory(profile) as known:
        async with create_client_server_memory_streams() as (ours, theirs), anyio.create_task_group() as group:
            app = App(workspace, load, group, known, readers=readers)
            group.start_soon(app.server.run, *theirs, app.initialization_options())
            async with GatewayClient(contextlib.nullcontext(ours), mode=mode, cache=None, **options) as client:
                yield client
            group.cancel_scope.cancel()
        app.close()


def text(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def hits(reply):
    return re.findall(r"^\[(.*)\]$", reply, re.MULTILINE)


def events(log):
    return log.read_text("utf-8").splitlines() if log.exists() else []


async def eventually(check):
    with anyio.fail_after(_PATIENCE_SECONDS):
        while not (await outcome if hasattr(outcome := check(), "__await__") else outcome):
            await anyio.sleep(0.05)
