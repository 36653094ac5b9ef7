"""The reference server behind the gateway answers as it does directly, over every transport."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters, types
from mcp.client.sse import sse_client
from support.gateway_rig import ERAS, configure, eventually, gateway, hits, text
from support.programs import needs

from skimfold.gateway.entries import inherited

HERE = Path(__file__).parent
SERVER = HERE / "node_modules/@modelcontextprotocol/server-everything/dist/index.js"
NODE = shutil.which("node")
STDIO = {"command": NODE, "args": [str(SERVER)]}

pytestmark = [
    pytest.mark.anyio,
    needs(NODE and SERVER.exists(), "Node and `npm install --prefix tests/gateway`"),
]

ARGUMENTS = {
    "echo": {"message": "naïve 你好\nsecond line"},
    "get-annotated-message": {"messageType": "error", "includeImage": True},
    "get-resource-links": {"count": 4},
    "get-structured-content": {"location": "Chicago"},
    "get-sum": {"a": 2, "b": 3.5},
    "gzip-file-as-resource": {"name": "a.gz", "data": "data:text/plain,hello"},  # its default is a download
    "simulate-research-query": {"topic": "folding"},
    "trigger-long-running-operation": {"duration": 0.2, "steps": 2},
    "trigger-sampling-request": {"prompt": "Say something"},
    "trigger-url-elicitation": {"url": "http://127.0.0.1/consent", "elicitationId": "1"},
}
VARYING = re.compile(r'\d+:\d\d:\d\d(?:(?: |\\u202f)[AP]M)?|[0-9a-f]{8}-[0-9a-f-]{27}|(?<="blob": ")UmVzb3VyY2U[^"]+')


async def elicit(context, params):
    return types.ElicitResult(action="accept", content={"name": "Ada"} if params.mode == "form" else None)


async def sample(context, params):
    return types.CreateMessageResult(role="assistant", content=types.TextContent(type="text", text="Hm."), model="m")


async def list_roots(context):
    return types.ListRootsResult(roots=[types.Root(uri="file:///project", name="The project")])


ABLE = {"elicitation_callback": elicit, "sampling_callback": sample, "list_roots_callback": list_roots}


@pytest.fixture(scope="module")
def origins():
    processes = {
        name: subprocess.Popen(
            [NODE, "--require", HERE / "loopback.cjs", SERVER, argument],
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        )
        for name, argument in (("http", "streamableHttp"), ("sse", "sse"))
    }
    try:
        yield {
            name: f"http://127.0.0.1:{next(line for line in process.stdout if line.strip().isdigit()).strip()}"
            for name, process in processes.items()
        }
    finally:
        for process in processes.values():
            process.kill()
            process.communicate()


def comparable(result):
    dumped = result.model_dump(mode="json", include={"content", "is_error", "contents", "messages", "completion"})
    return VARYING.sub("", json.dumps(dumped))


@pytest.mark.parametrize("era", ERAS)
@pytest.mark.parametrize("transport", ["stdio", "http", "sse"])
async def test_every_tool_answers_as_it_does_directly(transport, era, origins):
    entry, target = {
        "stdio": (STDIO, StdioServerParameters(**STDIO | {"env": inherited({}) | STDIO.get("env", {})})),
        "http": ({"url": f"{origins['http']}/mcp"}, f"{origins['http']}/mcp"),
        "sse": ({"type": "sse", "url": f"{origins['sse']}/sse"}, sse_client(f"{origins['sse']}/sse")),
    }[transport]
    configure({"all": entry})
    async with Client(target, mode="legacy", **ABLE) as direct, gateway(era, readers=False, **ABLE) as client:
        await direct.call_tool("echo", ARGUMENTS["echo"])
        names = [tool.name for tool in (await direct.list_tools()).tools]
        assert {"get-roots-list", "trigger-elicitation-request", *ARGUMENTS} <= set(names)
        for name in names:
            arguments = ARGUMENTS.get(name, {})
            expected, relayed = await direct.call_tool(name, arguments), await client.call(f"all__{name}", **arguments)
            if expected.is_error:  # it needs the tasks extension, and says so; the schema may follow
                del relayed.content[len(expected.content) :]
            assert comparable(relayed) == comparable(expected), name
            assert relayed.structured_content is None


@pytest.mark.parametrize("era", ERAS)
async def test_prompts_resources_and_completions_pass(era, origins):
    url = f"{origins['http']}/mcp"
    configure({"all": {"url": url}})
    async with Client(url, mode="legacy") as direct, gateway(era, readers=False) as client:
        assert hits(await client.search("sum of two numbers"))[0] == "all__get-sum"
        resources = (await direct.list_resources()).resources
        assert (await client.list_resources()).resources == resources
        templates = (await direct.list_resource_templates()).resource_templates
        assert (await client.list_resource_templates()).resource_templates == templates
        prompts = [f"all__{prompt.name}" for prompt in (await direct.list_prompts()).prompts]
        assert [prompt.name for prompt in (await client.list_prompts()).prompts] == prompts

        link = (await client.call("all__get-resource-links", count=1)).content[1]
        for uri in (resources[0].uri, link.uri, "demo://resource/dynamic/text/77"):
            assert comparable(await client.read_resource(uri)) == comparable(await direct.read_resource(uri))
        city = {"city": "Oslo"}
        relayed = await client.get_prompt("all__args-prompt", city)
        assert comparable(relayed) == comparable(await direct.get_prompt("args-prompt", city))
        reference = types.PromptReference(type="ref/prompt", name="all__completable-prompt")
        completed = await client.complete(reference, {"name": "department", "value": "E"})
        assert completed.completion.values == ["Engineering"]


async def test_two_servers_with_equal_uris_stay_apart(origins):
    configure({"one": {"url": f"{origins['http']}/mcp"}, "two": {"url": f"{origins['sse']}/sse"}})
    async with gateway() as client:
        await client.search("echo")
        uris = [resource.uri for resource in (await client.list_resources()).resources]
        assert len(set(uris)) == len(uris) and uris[-1].startswith("skim://server/two/")
        assert (await client.read_resource(uris[-1])).contents[0].text
        assert (
            "Resource 5"
            in (await client.read_resource("skim://server/two/demo://resource/dynamic/text/5")).contents[0].text
        )


@pytest.mark.filterwarnings("ignore::mcp.MCPDeprecationWarning")
async def test_a_subscriber_hears_of_updates_and_a_server_of_new_roots(origins):
    configure({"all": {"url": f"{origins['http']}/mcp"}})
    heard, roots, uri = [], ["file:///before"], "demo://resource/dynamic/text/1"

    async def hear(message):
        heard.append(message)

    async def current_roots(context):
        return types.ListRootsResult(roots=[types.Root(uri=roots[0])])

    async def knows_roots():
        return roots[0] in text(await client.call("all__get-roots-list"))

    async with gateway(message_handler=hear, list_roots_callback=current_roots) as client:
        await client.search("echo")
        await client.subscribe_resource(uri)
        await client.call("all__toggle-subscriber-updates")
        await eventually(lambda: any(getattr(message.params, "uri", None) == uri for message in heard))
        await eventually(knows_roots)
        roots[0] = "file:///after"
        await client.send_roots_list_changed()
        await eventually(knows_roots)


@pytest.mark.parametrize(
    ("origin", "path", "claimed"),
    [
        ("http", "/mcp", "sse"),
        ("sse", "/sse", "http"),
        ("sse", "", "http"),
        ("http", "/mcp/sse", ""),
        ("http", "/sse", ""),
    ],
)
async def test_a_refusal_leads_to_the_other_transport_or_url(origin, path, claimed, origins):
    configure({"all": {"type": claimed, "url": origins[origin] + path}})
    async with gateway() as client:
        assert text(await client.call("all__echo", message="found")) == "Echo: found"


async def test_a_wrong_url_is_reported_with_its_status(origins):
    configure({"all": {"url": f"{origins['http']}/nothing?key=hunter22"}})
    async with gateway() as client:
        reply = text(await client.call("all__echo", message="lost"))
    assert "HTTP 404" in reply and "hunter22" not in reply
