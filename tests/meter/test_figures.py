import time
from datetime import datetime
from itertools import pairwise

import pytest
from support.programs import posix_only

from skimfold.meter.figures import read_history

DAY = 86_400


def test_schemas_stand_apart_from_the_saving(record, figures):
    record("schemas", tokens_in=40_000)
    record("tools/list", tokens_out=900)
    found = figures()
    assert (found["schema_tokens"], found["tokens_in"], found["tokens_saved"], found["calls"]) == (40_000, 0, -900, 1)
    assert [tool["tool"] for tool in found["tools"]] == ["tools/list"]


def test_a_loss_has_a_negative_value(record, figures):
    record(tokens_in=1000, tokens_out=3000)
    assert figures(price_per_mtok=5)["value_saved"] == pytest.approx(-0.01)
    assert figures()["value_saved"] is None


def test_sessions_go_by_last_activity_and_are_named_by_label_or_first_source(record, figures, monkeypatch):
    record("tools/list", session="plain", origin="", at=10)
    record(session="plain", origin="first.py", at=20)
    monkeypatch.setenv("SKIM_SESSION_LABEL", "refactor")
    record(session="labelled", client="codex", at=30)
    monkeypatch.delenv("SKIM_SESSION_LABEL")
    record(session="plain", origin="second.py", at=40)
    found = [(session["label"], session["client"], session["calls"]) for session in figures()["sessions"]]
    assert found == [("first.py", "", 3), ("refactor", "codex", 1)]


def test_lists_are_bounded_and_totals_are_not(record, figures):
    for number in range(120):
        record(tokens_in=10, session=str(number % 60))
    found = figures()
    assert (len(found["sessions"]), len(found["recent"])) == (50, 100)
    assert (found["session_count"], found["tokens_in"]) == (60, 1200)
    assert [call["id"] for call in figures(session="0")["recent"]] == [61, 1]


def test_latency_has_a_median_and_a_95th_percentile(record, figures):
    for latency_ms in [*[12.34] * 17, 0.0, 456.0, 90_000.0]:
        record(latency_ms=latency_ms)
    (tool,) = figures()["tools"]
    assert (tool["median_ms"], tool["p95_ms"]) == (12, 460)


def expansions(figures):
    return {tool["tool"]: (tool["expanded"], tool["views"]) for tool in figures()["tools"] if tool["views"]}


def test_a_view_needs_an_expansion_once_and_only_by_a_later_call(record, figures):
    record("skim_expand", handle="h00000b")
    for tool, handle in [("skim_open", "h00000a"), ("skim_open", "h00000b"), ("skim_run", "h00000c")]:
        record(tool, outcome="view", handle=handle)
    record("skim_open", outcome="whole", handle="h00000d")
    for tool, handle in [("skim_expand", "h00000a"), ("skim_expand", "h00000a"), ("skim_search", "h00000c")]:
        record(tool, handle=handle)
    record("skim_expand", handle="h00000d")
    record("skim_patch", handle="h00000b")
    assert expansions(figures) == {"skim_open": (1, 2), "skim_run": (1, 1)}


def test_another_sessions_reading_of_the_same_file_is_no_expansion(record, figures):
    record(outcome="view", handle="h00000a", session="one")
    record("skim_expand", tokens_in=50, handle="h00000a", session="by path")
    assert expansions(figures) == {"skim_open": (0, 1)}
    record(outcome="view", handle="h00000a", session="two")
    record("skim_expand", handle="h00000a", session="two")
    record("skim_expand", handle="h00000a", session="two")
    assert expansions(figures) == {"skim_open": (1, 2)}


def test_a_view_from_a_pipe_can_be_expanded_by_the_server(record, figures):
    record("fold", outcome="view", handle="h00000a", session="pipe")
    record("skim_expand", handle="h00000a", session="server")
    assert expansions(figures) == {"fold": (1, 1)}


@pytest.mark.parametrize(("window", "calls"), [("hour", 1), ("day", 2), ("month", 3), ("all", 4)])
def test_history_covers_its_window_without_gaps(record, figures, window, calls):
    for age in (5, DAY // 2, 20 * DAY, 900 * DAY):
        record(tokens_in=10, tokens_out=30, at=time.time() - age)
    steps = figures(window=window)["history"]["steps"]
    assert sum(step["tokens_saved"] for step in steps) == -20 * calls
    assert all(step["end"] == following["start"] for step, following in pairwise(steps))
    assert 30 <= len(steps) <= 62


@posix_only
def test_days_start_at_local_midnight_across_a_change_of_clocks(record, database, monkeypatch):
    try:
        with monkeypatch.context() as patch:
            patch.setenv("TZ", "NST3:30NDT,M3.2.0,M11.1.0")
            time.tzset()
            record(at=datetime(2026, 3, 9, 23, 59).timestamp())
            now = datetime(2026, 3, 20).timestamp()
            steps = database.read(lambda connection: read_history(connection, "month", now))["steps"]
            assert {time.localtime(step["start"])[3:5] for step in steps} == {(0, 0)}
            assert [time.localtime(step["start"]).tm_mday for step in steps if step["calls"]] == [9]
    finally:
        time.tzset()


def test_sessions_come_in_sorted_pages_and_one_has_its_own_tools(record, figures):
    for number in range(60):
        record(tokens_in=number, session=f"s{number}", outcome="view", handle=f"h0000{number:02}")
    record("skim_expand", tokens_out=100, session="s7", handle="h000007")
    pages = [figures(sort="tokens_saved", ascending=True, page=page) for page in (1, 2, 3)]
    assert [len(page["sessions"]) for page in pages] == [50, 10, 10] and pages[2]["page"] == pages[2]["pages"] == 2
    assert [session["session"] for session in pages[0]["sessions"][:2]] == ["s7", "s0"]
    tools = figures(session="s7")["session"]["tools"]
    assert [(tool["tool"], tool["tokens_saved"], tool["expanded"]) for tool in tools] == [
        ("skim_open", 7, 1),
        ("skim_expand", -100, 0),
    ]
    assert set(tools[0]) == set(pages[0]["tools"][0])


def test_compaction_and_deferral_stand_apart_from_the_totals_with_their_costs(record, figures):
    for session in ("one", "two"):
        record("deferral", session=session, trimmed={"deferral": 3000})
        record("tools/list", 0, 600, session=session)
    record("compaction", trimmed={"compaction": 60_000, "recached": -50_000})
    record("skim_expand", 0, 10_000, trimmed={"refetched": -10_000})
    found = figures(session="two")
    assert (found["tokens_saved"], found["trimming"]) == (-11_200, [])
    assert found["per_request"] == found["session"]["per_request"] == {"tokens_deferred": 3000, "tokens_added": 600}
    # 50,000 at 1.15 and 10,000 at 1.25, against 50,000 at 0.1 in each request.
    assert found["compaction"]["requests_to_repay"] == 14
    assert (found["compaction"]["count"], found["session"]["compaction"]["count"]) == (1, 0)
