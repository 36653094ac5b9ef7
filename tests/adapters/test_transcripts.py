"""`skimfold replay` on transcripts in the clients' forms. The end-to-end suite tries those that they really write."""

import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.trimming import numbered, source, text_of

from skimfold.adapters.transcripts import Transcripts
from skimfold.cli.parser import run
from skimfold.core import tokens
from skimfold.trim import replay as replaying

LINES = source()
PASSES = text_of(f"tests/test_cart.py::test_total_{n} PASSED" for n in range(40))
_IDS = itertools.count()


def claude(name, arguments, output, minute=0, cached=10_000, context=11_000, **fields):
    call = f"call_{next(_IDS)}"
    common = {"cwd": "/shop", "timestamp": f"2026-01-02T03:{minute:02}:00.000Z"} | fields
    usage = {"cache_read_input_tokens": cached, "cache_creation_input_tokens": context - cached, "output_tokens": 50}
    blocks = [{"type": "text", "text": "Looking."}, {"type": "tool_use", "id": call, "name": name, "input": arguments}]
    messages = [("assistant", {"id": call, "usage": usage, "content": [block]}) for block in blocks]
    messages.append(("user", {"content": [{"type": "tool_result", "tool_use_id": call, "content": output}]}))
    return [common | {"type": kind, "uuid": str(next(_IDS)), "message": message} for kind, message in messages]


def read(**options):
    return claude("Read", {"file_path": "/shop/prices.py"}, options.pop("output", numbered(LINES)), **options)


def prompt(parent):
    return [{"type": "user", "uuid": str(next(_IDS)), "parentUuid": parent, "message": {"content": "Go on."}}]


@pytest.fixture
def replay(write, capsys):
    def replay(*transcripts):
        for number, entries in enumerate(transcripts):
            write(
                f"logs/{number}.jsonl", text_of(each if isinstance(each, str) else json.dumps(each) for each in entries)
            )
        assert run(["replay", "logs", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return replay


@pytest.mark.parametrize(("cached", "price"), [(10_000, 0.1), (0, 1.25)])
def test_a_saving_counts_in_every_later_request_at_the_price_that_was_paid(replay, state, cached, price):
    later = claude("Bash", {"command": "ls"}, "a") + claude("Bash", {"command": "pwd"}, "b", cached=cached)
    figures = replay(claude("Bash", {"command": "pytest -v"}, PASSES) + later)
    saved = figures["kinds"]["noise"]["tokens_saved"]
    assert figures["tool_tokens"] == tokens.count(PASSES) + 2 and saved == figures["net_tokens_saved"] > 400
    assert figures["share_of_context"] == pytest.approx(2 * saved / 33_000)
    bill = 2 * (1000 + 1250 + 250) + (cached * 0.1 + (11_000 - cached) * 1.25 + 250)
    assert figures["share_of_bill"] == pytest.approx(saved * (1.25 + price) / bill)
    assert not figures["estimated"] and not state.exists()


def test_using_a_name_that_was_left_out_costs_the_whole_result_and_a_call(replay):
    uses = [claude("Bash", {"command": f"pytest -k test_total_{n}7"}, "") for n in (1, 2)]
    figures = replay(claude("Bash", {"command": "pytest -v"}, PASSES) + uses[0] + uses[1])
    assert (figures["forced_calls"], figures["forced_tokens"]) == (1, tokens.count(PASSES) + 100)
    assert figures["net_tokens_saved"] < 0 and figures["share_of_bill"] < 0


@pytest.mark.parametrize(
    ("between", "options", "repeats"),
    [
        ([], {}, 1),
        (prompt("a") + prompt("b"), {}, 1),
        ([], {"output": "".join(f"{n:6}→{line}\n" for n, line in enumerate(LINES, 1))}, 1),
        ([{"type": "system", "subtype": "compact_boundary", "uuid": "c"}], {}, 0),
        (prompt("a") + prompt("a"), {}, 0),
        ([], {"minute": 6}, 0),
        ([], {"isSidechain": True, "agentId": "7"}, 0),
        ([], {"output": [{"type": "text", "text": numbered(LINES)}, {"type": "image"}]}, 0),
    ],
)
def test_memory_follows_claude_codes_history(replay, between, options, repeats):
    figures = replay(read() + between + read(**options))
    assert (figures["kinds"]["repeats"]["results"], figures["tool_tokens"]) == (
        repeats,
        2 * tokens.count(numbered(LINES)),
    )


@pytest.mark.parametrize(("between", "repeats"), [({}, 1), ({"type": "compaction"}, 0), ({"parentId": "0"}, 0)])
def test_memory_follows_pis_history(replay, between, repeats):
    call = {"type": "toolCall", "id": "c", "name": "read", "arguments": {"path": "prices.py"}}
    asked = {"type": "message", "message": {"role": "assistant", "content": [call]}}
    result = {"role": "toolResult", "toolCallId": "c", "toolName": "read", "content": text_of(LINES)}
    pair = [asked, {"type": "message", "message": result}]
    entries = [*pair, {"type": "label"} | between, *pair]
    entries = [{"id": str(n), "parentId": str(n - 1) if n else None} | entry for n, entry in enumerate(entries)]
    figures = replay([{"type": "session", "cwd": "C:\\shop"}, *entries])
    assert (figures["calls"], figures["kinds"]["repeats"]["results"], figures["estimated"]) == (2, repeats, True)


def test_a_forks_past_counts_once_and_damaged_lines_are_counted(replay):
    past, odd = read(), claude("Read", {"file_path": 7}, "x")
    figures = replay(past + odd, [*past, '{"type": "user", "mess', "[]", '{"type": "assistant"}', *read()])
    assert (figures["calls"], figures["unreadable_lines"], figures["faults"]) == (3, 3, 1)


@pytest.mark.parametrize("count", [float("inf"), 10**400, -5], ids=["infinite", "huge", "negative"])
def test_a_line_with_an_impossible_count_of_tokens_is_skipped(replay, count):
    odd = {"type": "assistant", "uuid": "odd", "message": {"id": "odd", "usage": {"input_tokens": count}}}
    figures = replay([odd, *read()])
    assert (figures["calls"], figures["unreadable_lines"]) == (1, 1)


def long_task(*later):
    """Forty reads, a prompt at 200,000 tokens, and then `later`."""
    entries = []
    for n in range(40):
        output = numbered(source(name=f"a_part{n}"))
        entries += claude("Read", {"file_path": f"/shop/{n}.py"}, output, cached=5000 * n, context=5000 * n + 5000)
    calls = (claude("Bash", {"command": command}, "ok", cached=200_000, context=200_000) for command in later)
    return [*entries, *prompt("p"), *itertools.chain.from_iterable(calls)]


def test_compaction_pays_for_caching_anew_and_gains_only_if_the_conversation_goes_on(replay):
    brief, long = replay(long_task("ls")), replay(long_task(*["ls"] * 80))
    for figures, sign in ((brief, -1), (long, 1)):
        shares = figures["shares_of_bill"]
        assert figures["compactions"] == 1 and shares["recaching"] < 0 == shares["refetching"]
        assert sign * (shares["compaction"] + shares["recaching"]) > 0
        assert figures["net_share_of_bill"] == pytest.approx(sum(shares.values()))
    assert [group["conversations"] for group in long["by_length"]] == [0, 0, 1, 0]


def test_using_a_name_from_a_folded_result_costs_one_fetch(replay):
    figures = replay(long_task("grep a_part3_10", "grep a_part3_11", "grep a_part39_10"))
    assert figures["refetches"] == 1 and figures["shares_of_bill"]["refetching"] < 0


def test_a_short_conversation_only_pays_for_our_tools(replay):
    figures = replay(claude("Bash", {"command": "ls"}, "a"))
    assert figures["net_share_of_bill"] == figures["shares_of_bill"]["footprint"] < 0


@pytest.mark.parametrize(("searches", "used", "sign"), [(True, "Bash", 1), (False, "Bash", 0), (True, "Workflow", -1)])
def test_deferral_counts_where_tool_search_is_on_and_costs_a_search_for_each_tool_used(replay, searches, used, sign):
    tools = [{"name": "Workflow", "description": "so " * 500}, {"name": "ToolSearch" if searches else "Read"}]
    shape = {"type": "api-request-shape", "shape": {"tools": tools}}
    share = replay([shape, *claude(used, {}, "a"), *read()])["shares_of_bill"]["deferral"]
    assert (share > 0) - (share < 0) == sign


def _slots(value):
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from _slots(value[key])


@given(st.data())
def test_a_field_of_any_other_shape_costs_only_its_own_call(data):
    edit = {"file_path": "/a", "old_string": "a", "new_string": "b"}
    name, arguments = data.draw(st.sampled_from([("Bash", {"command": "ls"}), ("Edit", edit), ("Grep", {"path": "a"})]))
    entries = claude(name, arguments, "a\n")
    holder, key = data.draw(st.sampled_from(list(_slots(entries))))
    holder[key] = data.draw(st.sampled_from([None, True, -1, 1e999, 10**400, "", "\udc80", [], [[]], [{}], {}]))
    lines = [json.dumps(entry).encode() for entry in entries + claude("Bash", {"command": "pwd"}, "/shop")]
    replaying.replay(Transcripts().steps(lines), totals := replaying.Totals())
    assert totals.calls - totals.faults >= 1 and 0 < totals.bill.paid < 100_000


def test_the_report_and_the_errors(write, capsys):
    write("one.jsonl", text_of(map(json.dumps, read() + read())))
    write("notes.txt", b"\xff\xfe not a transcript")
    assert [run(["replay", name]) for name in ("one.jsonl", "notes.txt", "missing.jsonl")] == [0, 1, 1]
    out, errors = capsys.readouterr()
    assert "1 conversation, 2 tool calls" in out and "of a cached bill" in out
    assert "No tool calls" in errors and "missing.jsonl does not exist" in errors
