"""The first view of a failed run holds what explains the failure."""

import subprocess
import sys

import pytest
from support.log_views import name, passes, requests, view

from skimfold.core import tokens


def stamped(lines):
    return [f"2026-03-01T10:00:{number % 60:02}.1234567Z {line}" for number, line in enumerate(lines)]


def workflow():
    return [
        "Complete job name: unit (linux)",
        "##[group]Run ./install.sh",
        *(f"error: optional mirror {name(number)} did not answer" for number in range(200)),
        "##[group]Run ./check.sh",
        *passes(300),
        "These files need formatting:",
        "src/cart.ts",
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
        *(f"Cleaned {name(number)}" for number in range(200)),
    ]


def test_a_real_unittest_failure_keeps_its_name_frames_message_and_summary(write):
    write("shop.py", "def price(sku):\n    return {}[sku]\n")
    tests = "".join(f"    def test_{name(number)}(self): pass\n" for number in range(400))
    header = (
        "import unittest, shop\nclass Shop(unittest.TestCase):\n    def test_grove_price(self): shop.price('A-17')\n"
    )
    write("test_shop.py", header + tests)
    run = subprocess.run([sys.executable, "-m", "unittest", "-v"], capture_output=True, check=False)
    reply = view(run.stderr, budget=500, failed=True)
    for needed in ("ERROR: test_grove_price", 'shop.py", line 2, in price', "KeyError: 'A-17'", "FAILED (errors=1)"):
        assert needed in reply


def test_one_failure_among_thousands_of_passes_is_a_small_view():
    lines = [*passes(3000), "tests/test_tax.py::test_rounding FAILED", "E   assert 36 == 35.96", *passes(3000, 3000)]
    reply = view(lines, failed=True)
    assert "test_rounding FAILED\n|E   assert 36 == 35.96" in reply
    assert tokens.count(reply) < 200


def test_the_one_different_error_among_a_hundred_alike_is_shown_with_a_count_of_the_rest():
    errors = [f"src/m{number}.ts({number},3): error TS7006: Parameter has no type." for number in range(100)]
    errors.insert(40, "src/pay.ts(9,1): error TS2322: Type 'string' is not a number.")
    reply = view(errors, budget=400, failed=True)
    assert "TS2322" in reply
    assert f"~ {100 - reply.count('TS7006: ')} more TS7006" in reply


def test_a_long_list_of_failed_names_does_not_crowd_out_the_error():
    names = [f"tests/test_api.py::test_{name(number)} FAILED" for number in range(150)]
    details = [
        line
        for number in range(150)
        for line in (f"____ test_{name(number)} ____", "", "    get(url)", "E   ConnectionError: port 80 refused", "")
    ]
    assert "ConnectionError: port 80 refused" in view([*names, *details, "150 failed in 2s"], budget=600, failed=True)


def test_an_error_brings_the_file_that_it_is_listed_under():
    lines = []
    for number in range(60):
        lines += [f"/app/{name(number)}.js", *(f"  {row}:1  warning  Unexpected console" for row in range(1, 30)), ""]
        if number == 20:
            lines.insert(-1, "  31:1  error  'total' is constant")
    reply = view(lines, budget=300, failed=True)
    assert f"/app/{name(20)}.js" in reply
    assert "'total' is constant" in reply


def test_the_projects_frames_outlast_a_librarys():
    library = [f"    at {name(number)} (/app/node_modules/kit/{name(number)}.js:{number}:1)" for number in range(40)]
    lines = [
        *passes(200),
        "TypeError: cart is undefined",
        *library[:6],
        "    at total (/app/cart.js:7:3)",
        *library[6:],
    ]
    reply = view(lines, budget=200, failed=True)
    assert "/app/cart.js:7:3" in reply
    assert reply.count("node_modules") < 6


def test_a_repeated_block_points_to_its_first_copy():
    block = [
        "Traceback (most recent call last):",
        '  File "job.py", line 4, in run',
        "    sync()",
        "OSError: disk gone",
    ]
    lines = [line for turn in range(30) for line in (*block, *requests(turn + 1, turn * 40))]
    assert "same as L1-4" in view(lines, budget=400)


def test_the_failing_step_wins_over_earlier_errors_and_the_cleanup():
    reply = view(workflow(), file_name="job.log", budget=300)
    for needed in ("unit (linux)", "Run ./check.sh", "need formatting:\n|src/cart.ts", "exit code 1"):
        assert needed in reply


@pytest.mark.parametrize(
    "exit_line",
    [
        'The command "make" exited with 2.',
        "ERROR: Job failed: exit code 1",
        "ERROR: script returned exit code 2",
        "Exited with code exit status 1",
    ],
)
def test_other_runners_exits_are_known_too(exit_line):
    lines = [exit_line if line.startswith("##[error]") else line for line in workflow()]
    assert "src/cart.ts" in view(lines, budget=300)


def test_a_runners_timestamps_are_dropped_with_a_note():
    reply = view(stamped(workflow()), file_name="job.log", budget=300)
    assert "~ leading timestamps dropped" in reply
    assert "|src/cart.ts" in reply


def test_job_columns_are_left_out_of_rows_except_on_the_exit():
    reply = view([f"unit\tRun checks\t{line}" for line in stamped(workflow())], budget=400)
    assert "|src/cart.ts" in reply
    assert reply.count("Run checks") == 1


def test_a_services_timestamps_stay():
    assert "|2026-03-01 11:00:00 ERROR pool is empty" in view(
        [*requests(900), "2026-03-01 11:00:00 ERROR pool is empty"]
    )


def test_colour_and_progress_bars_are_shown_as_a_terminal_would():
    bar = "".join(f"\r{step}/5000 [=====>    ]" for step in range(5001))
    reply = view([*passes(500), bar, "\x1b[31mValueError\x1b[0m: loss is nan"], failed=True)
    assert "|5000/5000 [=====>    ]\n" in reply
    assert "|ValueError: loss is nan" in reply


def test_a_long_error_is_whole_when_there_is_room_and_clipped_when_not():
    message = "Error: cannot resolve " + " ".join(map(name, range(50)))
    lines = [*passes(500), message]
    assert message in view(lines, failed=True)
    assert "501:1-" in view(lines, budget=200, failed=True)


def test_errors_that_do_not_fit_are_counted():
    lines = [f"error: {first}{second} is missing" for first in "ghijklmnopqrstu" for second in "ghijklmnopqrstuvwxyz"]
    reply = view(lines, budget=300, failed=True)
    assert f"~ {300 - reply.count('|error: ')} other kinds of error folded" in reply


def test_notes_keep_rare_facts_with_their_lines():
    lines = [f"{name(number).replace('_', ' ')} is in the report" for number in range(900)]
    lines[300], lines[600] = "amber was never written to disk", "birch has ticket OPS-4471"
    lines[400:420] = [f"wrote /srv/out/{name(number)}.txt" for number in range(20)]
    note = view(lines, failed=False).splitlines()[-1]
    assert note.startswith("~ folded lines hold ")
    assert '"was never written to disk" L301' in note
    assert '"OPS-4471" L601' in note
    assert note.endswith("more did not fit")


@pytest.mark.parametrize("odd", ["GET /items/7 503 41ms", "GET /items/7 200 90000ms", "GET /admin/7 200 41ms"])
def test_a_line_that_differs_in_one_value_is_shown(odd):
    assert odd in view([*requests(2000), f"2026-03-01 10:00:00 INFO {odd}", *requests(2000, 2000)])


def test_a_query_brings_its_lines_or_says_that_there_are_none():
    assert "/items/1234 " in view(requests(3000), query="ITEMS/1234")
    assert "~ no line matches the query" in view(requests(3000), query="refund")


def test_one_fault_that_overflows_a_ci_step_is_shown_once():
    cases = [
        f"______ test_{name(n)} ______\ntests/test_tax.py:5: in check\n    assert tax(net) == due\nE   assert {n} == 0"
        for n in range(150)
    ]
    steps = ["##[group]Run ./install.sh", "error: optional mirror is down", "##[group]Run pytest"]
    reply = view([*steps, *cases, "=== 150 failed in 2s ===", "##[error]Process completed with exit code 1."])
    assert "149 more failed at the same place" in reply and "Run pytest" in reply and "exit code 1" in reply
    assert "mirror" not in reply and tokens.count(reply) < 250
