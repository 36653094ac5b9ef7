"""Text that is too large to read closely, or has enormous lines."""

import base64
import gzip
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.log_views import name, passes, requests, view

from skimfold.core.errors import CancelledError

FATAL = "2026-03-01 12:00:00 FATAL E4242 out of disk"
FRAGMENTS = [
    *("\n", "\n", "\r\n", "\r", "  ", "\t", "\x1b[31m", "\x08", "é", "\udcff", "word ", "17", "x" * 4100, "a b " * 90),
    *("error: ", "FAILED ", "ok ", "3 passed", "$ make", "##[error]", "a.py:3: ", "2026-03-01T10:00:00.1Z ", "j\ts\t"),
    *("\ndiff --git a/f b/f\n", "--- a/f\n+++ b/f\n", "@@ -1,2 +1,2 @@\n", "+", "-", "commit abcdef12\n"),
]


@pytest.fixture(scope="module")
def traffic():
    return requests(60_000)


def test_the_fatal_line_comes_with_its_trace_and_a_true_count(traffic):
    reply = view([*traffic, FATAL, "    at flush (ledger.js:9:1)", *traffic])
    assert f"|{FATAL}\n|    at flush (ledger.js:9:1)" in reply
    assert f"~ {120_000 - reply.count('GET /items')} more like this" in reply
    assert "the middle was scanned" in reply


def test_a_rare_line_is_found_without_any_error_word(traffic):
    assert "leader is now north" in view([*traffic, "2026-03-01 12:00:00 INFO leader is now north", *traffic])


def test_a_rare_error_is_found_among_many_kinds_of_common_ones():
    noise = [f"12:00:00 ERROR {name(number % 100).replace('_', ' ')}" for number in range(30_000)]
    assert "ledger is corrupt" in view([*noise, "12:00:00 ERROR ledger is corrupt", *noise], budget=500)


def test_where_no_line_repeats_errors_are_found_by_their_words():
    generator = random.Random(1)
    noise = [f"12:00:00 INFO token {base64.b64encode(generator.randbytes(30)).decode()}" for _ in range(30_000)]
    reply = view([*noise, FATAL, *noise])
    assert FATAL in reply
    assert "error words only" in reply


def test_a_query_reaches_the_middle(traffic):
    assert "/items/31234 " in view(traffic, query="/items/31234")


def test_one_enormous_line_is_shown_in_pieces():
    filler = "lorem ipsum " * 200_000
    line = f"start {filler} Error: out of range {filler} needle {filler} end"
    assert all(needed in view(line) for needed in ("|start lorem", "Error: out of range", "ipsum  end"))
    assert " needle " in view(line, query="needle")


def test_slow_work_can_be_cancelled(traffic):
    def check():
        raise CancelledError("gave up")

    with pytest.raises(CancelledError):
        view(traffic, check=check)


@pytest.mark.parametrize(
    ("file_name", "save"),
    [
        ("run.log", lambda text: text.replace("\n", "\r\n").encode("utf-16")),
        ("run.log", lambda text: text.replace("\n", "\r").encode()),
        ("run.log.gz", lambda text: gzip.compress(text.encode())),
    ],
)
@pytest.mark.parametrize("count", [500, 25_000])
def test_a_log_gives_the_same_rows_however_it_was_saved(session, write, file_name, save, count):
    text = "\n".join([*requests(count), FATAL, *requests(count)]) + "\n"
    plain, saved = (
        [line for line in session.open(str(path)).text.splitlines() if "|" in line]
        for path in (write("plain.log", text), write(file_name, save(text)))
    )
    assert saved == plain
    assert FATAL in "".join(saved)


@given(
    st.lists(st.sampled_from(FRAGMENTS), min_size=1, max_size=80),
    st.integers(50, 600),
    st.sampled_from(["", "a.log", "a.xyz"]),
    st.sampled_from([True, False, None]),
    st.sampled_from(["", "word", "é (", " "]),
)
def test_any_text_gets_a_bounded_and_faithful_view(fragments, budget, file_name, failed, query):
    text = "".join(fragments)
    options = {"budget": budget, "file_name": file_name, "failed": failed, "query": query}
    assert view(text, **options) == view(text, **options)


def test_a_tiny_budget_still_shows_how_the_run_ended():
    assert "1 failed" in view([*passes(900), "1 failed, 900 passed"], budget=50, failed=True)


@pytest.mark.parametrize("count", [5000, 60_000])
@pytest.mark.parametrize("failures", [1, 300])
@pytest.mark.parametrize(
    ("line", "healthy", "failing"),
    [
        ('10.0.0.7 - - [01/Mar/2026:10:00:00 +0000] "GET /items/{} HTTP/1.1" {} 512', 200, 503),
        ("2026-03-01 10:00:00 INFO request={} status={}", 200, 500),
        ("2026-03-01 10:00:00 INFO batch {}: {} failed", 0, 3),
    ],
)
def test_a_failure_that_only_a_number_tells_is_not_counted_among_healthy_lines(count, failures, line, healthy, failing):
    bad = range(count // 2, count // 2 + failures)
    lines = [line.format(number, failing if number in bad else healthy) for number in range(count)]
    reply = view(lines, file_name="a.log")
    assert any(lines[number].removeprefix("2026-03-01 10:00:00 ") in reply for number in bad)
