"""Passing runs are brief, and text that is itself the answer gets the whole budget."""

import pytest
from support.log_views import name, passes, view

from skimfold.core import tokens

COMPILING = [f"cc -O2 -c -o {name(number)}.o {name(number)}.c" for number in range(500)]


@pytest.mark.parametrize("failed", [False, None])
def test_a_passing_run_costs_under_300_tokens(failed):
    chatter = [f"{name(number).replace('_', ' ')} ready" for number in range(300)]
    reply = view([*chatter, *passes(3000), "3000 passed in 4.1s"], failed=failed)
    assert "3000 passed" in reply
    assert tokens.count(reply) < 300


def test_a_passing_build_needs_no_summary():
    assert "passing run" in view(COMPILING, failed=False)


def test_alarming_test_names_are_not_errors():
    lines = [f"  ✓ reports Error: {name(number)} failed" for number in range(500)]
    assert "passing run]" in view([*lines, "  500 passing (1s)"], failed=False)


def test_an_error_that_a_green_summary_hides_is_shown():
    reply = view(
        [*passes(900), "ERROR could not flush the ledger", *passes(900, 900), "1800 passed in 2s"], failed=False
    )
    assert "holds errors" not in reply
    assert "|ERROR could not flush the ledger" in reply
    assert tokens.count(reply) < 300


@pytest.mark.parametrize(
    "lines",
    [
        [*COMPILING, "a.c:1:2: error: no member named size", *COMPILING],
        [*passes(300), "FAIL test_tax", "1 failed, 300 passed", *passes(300), "300 passed in 1s"],
        [*passes(300), "300 passed in 1s", "Segmentation fault (core dumped)"],
    ],
)
def test_a_failure_is_not_called_passing_because_a_pipe_hid_its_exit_code(lines):
    assert "passing" not in view(lines, failed=False)


def test_a_query_lifts_a_passing_runs_ceiling():
    assert view([*passes(3000), "3000 passed in 4s"], failed=False, query="lotus_kelp").count("lotus_kelp") > 30


def test_a_listing_is_read_from_its_start_up_to_the_budget():
    reply = view([f"photos/{number}.jpg" for number in range(5000)], failed=False)
    assert "fallback" in reply.splitlines()[0]
    assert "\n".join(f"|photos/{number}.jpg" for number in range(150)) in reply
    assert "|photos/4999.jpg" in reply
    assert "-4997 folded" in reply


def test_a_history_that_speaks_of_errors_is_not_a_failure():
    reply = view([f"a{number:06x} Fix error: {name(number)} FAILED" for number in range(900)], failed=False)
    assert all(f"a{number:06x}" in reply for number in range(60))


@pytest.mark.parametrize("failed", [False, True])
def test_a_listing_with_an_error_shows_both(failed):
    lines = [f"./src/{name(number)}.py" for number in range(3000)]
    lines[1700] = "find: './secret': Permission denied"
    reply = view(lines, failed=failed)
    assert "Permission denied" in reply
    assert reply.count("./src/") > 80


def test_identical_lines_are_counted():
    assert "more lines the same" in view(["ready"] * 5000, failed=False)


def test_a_file_that_is_not_a_log_is_shown_exactly():
    lines = [f"say('\x1b[1m{name(number)}')" for number in range(900)]
    assert f"|{lines[0]}\n" in view(lines, file_name="/books/story.xyz")
