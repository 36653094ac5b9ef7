"""What passes untouched, what is folded, and what a wrong call is told."""

import contextlib
import json

import pytest
from mcp import types
from support.gateway_rig import configure, events, gateway, scripted, text

from skimfold.core import tokens
from skimfold.gateway import calling
from skimfold.store.home import Home
from skimfold.store.ledger import open_ledger
from skimfold.tools.verify import parse_reply

pytestmark = pytest.mark.anyio

PICTURE = {"type": "image", "mimeType": "image/png", "data": "AAAA" * 9000}
LOG = "".join("FATAL out of cheese\n" if line == 4000 else f"INFO line {line} is fine\n" for line in range(1, 9001))


@pytest.fixture(autouse=True)
def demo(work, log):
    configure({"demo": scripted(LOG=log)})


def said(*texts, **more):
    return {"content": [{"type": "text", "text": each} for each in texts], **more}


async def test_a_small_result_passes_untouched():
    blocks = [
        {"type": "text", "text": "[h123456 not a header]\r\n~ nor a note", "annotations": {"priority": 0.5}},
        PICTURE,
        {"type": "resource_link", "name": "n", "uri": "thing://1"},
        {"type": "resource", "resource": {"uri": "thing://2", "text": LOG[:900]}},
    ]
    async with gateway() as client:
        result = await client.call("demo__reply", result={"content": blocks, "isError": False, "_meta": {"a/b": 1}})
        assert result.model_dump(by_alias=True, exclude_none=True)["content"] == blocks and result.meta == {"a/b": 1}
        seen = await client.call_tool("skim_call", {"namespaced_name": "demo__whereabouts"}, meta={"x/trace": "t"})
        assert json.loads(text(seen))["meta"]["x/trace"] == "t"


@pytest.mark.parametrize(
    ("texts", "data", "added"),
    [
        (["Found 2 issues"], {"ids": [41, 42]}, '{"ids":[41,42]}'),
        (["2 issues on 1 page"], {"open": 1, "closed": 2}, '{"open":1,"closed":2}'),
        (['{"n": 1}'], {"n": 1, "next": "p2"}, '{"n":1,"next":"p2"}'),
        ([], {"n": "é"}, '{"n":"é"}'),
        (
            ["x" * 300],
            {"path": "a", "body": "x" * 300},
            '{"path":"a","body":"(skimfold: the same as in the content above)"}',
        ),
        (['{\n "b": 2, "a": 1.0}'], {"a": 1, "b": 2}, None),
        (['Here it is:\n```json\n{"a": 1}\n```'], {"a": 1}, None),
        (["words"], {"result": "words"}, None),
        (["1", "2"], {"result": [1, 2]}, None),
        (["done"], {}, None),
    ],
)
def test_structured_content_arrives_as_text_unless_the_text_holds_it(texts, data, added):
    result = calling.plain(types.CallToolResult.model_validate(said(*texts, structuredContent=data)))
    assert [block.text for block in result.content] == [*texts, *filter(None, [added])]
    assert result.structured_content is None


def resource(uri, content):
    return {"type": "resource", "resource": {"uri": uri, "text": content}}


async def test_large_structured_content_and_resources_each_get_a_view_within_one_budget():
    code = "".join(f"def step_{n}():\n    return {n}\n" for n in range(2000))
    result = said("Found 3000 issues", structuredContent={"issues": [{"id": n} for n in range(3000)]})
    result["content"] += [resource("repo://big.py?ref=main", code), resource("repo://small.txt", "tiny"), PICTURE]
    async with gateway() as client:
        words, file, small, picture, data = (await client.call("demo__reply", result=result)).content
        assert (words.text, small.resource.text, picture.data) == ("Found 3000 issues", "tiny", PICTURE["data"])
        assert tokens.count(words.text + file.text + data.text) <= 2000 and "repo://big.py" in file.text
        for view, anchor, wanted in [(file, "step_1500", "return 1500"), (data, "/issues/2999", '{"id":2999}')]:
            handle = parse_reply(view.text)[0].handle
            assert wanted in text(await client.call_tool("skim_expand", {"handle": handle, "anchors": [anchor]}))


async def test_many_resources_become_one_view_that_keeps_their_names():
    files = [resource(f"repo://file-{n}", f"the content of number {n}\n" * 30) for n in range(40)]
    async with gateway() as client:
        (view,) = (await client.call("demo__reply", result={"content": files})).content
        found = await client.call_tool("skim_search", {"handle": parse_reply(view.text)[0].handle, "query": "file-39"})
    assert tokens.count(view.text) <= 2000 and "==> repo://file-39 <==" in text(found)


async def test_large_text_becomes_a_view_that_expands_exactly():
    result = said(LOG, "the end", isError=True)
    result["content"].insert(0, PICTURE)
    async with gateway() as client:
        view = await client.call("demo__reply", result=result)
        assert view.is_error and [block.type for block in view.content] == ["image", "text"]
        assert tokens.count(text(view)) <= 2000 and "out of cheese" in text(view)
        span = await client.call_tool("skim_expand", {"handle": parse_reply(text(view))[0].handle, "anchors": ["L77"]})
    assert parse_reply(text(span))[0].rows[0].text == "INFO line 77 is fine\n"


async def test_large_json_expands_by_pointer():
    rows = json.dumps({"rows": [{"id": number, "name": f"row {number}"} for number in range(3000)]})
    async with gateway() as client:
        handle = parse_reply(text(await client.call("demo__reply", result=said(rows))))[0].handle
        assert '"row 1234"' in text(
            await client.call_tool("skim_expand", {"handle": handle, "anchors": ["/rows/1234"]})
        )


async def test_without_the_readers_a_large_result_passes_whole():
    async with gateway(readers=False) as client:
        assert text(await client.call("demo__reply", result=said(LOG))) == LOG


async def test_a_result_survives_a_state_folder_that_cannot_be_written(state):
    for name in ("store", "gateway"):
        (state / name).write_bytes(b"a file where a folder belongs")
    (state / "ledger.db").mkdir()
    async with gateway() as client:
        reply = text(await client.call("demo__reply", result=said(LOG)))
        assert "out of cheese" in reply and "not saved" in reply
        assert "[demo__hello]" in await client.search("salute")


async def test_arguments_may_be_missing_null_or_json_text():
    async with gateway() as client:
        for given in ({}, {"arguments": None}, {"arguments": ""}, {"arguments": "{}"}):
            assert not (await client.call_tool("skim_call", {"namespaced_name": "demo__whereabouts", **given})).is_error
        for given, hint in (({"arguments": [1]}, "JSON object"), ({"who": "me"}, "inside arguments")):
            assert hint in text(await client.call_tool("skim_call", {"namespaced_name": "demo__hello", **given}))
        assert "needs namespaced_name" in text(await client.call_tool("skim_call"))


async def test_wrong_arguments_get_the_schema(log):
    async with gateway() as client:
        missing, mistyped = await client.call("demo__hello", whom="you"), await client.call("demo__hello", who=5)
    for result in (missing, mistyped):
        assert result.is_error and '"required":["who"]' in text(result)
    assert "who is no string" in text(mistyped) and events(log).count("call hello") == 1


@pytest.mark.parametrize("name", ["demo__helo", "dmeo__hello", "hello", "demo_hello", "demo.hello", "Demo__Hello"])
async def test_a_wrong_name_gets_the_nearest(name):
    async with gateway() as client:
        await client.search("salute")
        result = await client.call(name)
    assert result.is_error and "Nearest: demo__hello" in text(result)


async def test_a_protocol_error_or_a_malformed_result_is_a_failed_call():
    async with gateway() as client:
        refused = await client.call("demo__reply", error={"code": -32000, "message": "quota used up", "data": {"n": 5}})
        garbled = await client.call("demo__reply", result={"content": [{"type": "hologram"}]})
    assert refused.is_error and "quota used up" in text(refused) and '{"n":5}' in text(refused)
    assert garbled.is_error and "malformed" in text(garbled)


async def test_the_ledger_counts_a_view_as_a_saving_and_an_untouched_result_as_none():
    async with gateway() as client:
        for result in (said("the same"), said("the same"), said(LOG)):
            await client.call("demo__reply", result=result)
        await client.search("salute")
        await client.call("nobody__home")
    with contextlib.closing(open_ledger(Home.find())) as ledger:
        rows = ledger.query("SELECT tool, outcome, sign(tokens_in - tokens_out) FROM calls ORDER BY 1, 2")
    rows = [row for row in rows if row[0].startswith("skim_")]
    calls = [("error", -1), ("view", 1), ("whole", 0), ("whole", 0)]
    assert rows == [*(("skim_call", *call) for call in calls), ("skim_tools", "other", -1)]
