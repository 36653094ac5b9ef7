"""Output whose point is not one failure: findings, plans and listings; and answers to a query."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.log_views import name, passes, requests, view

from skimfold.core import tokens

# Each gives the lines of one finding, of which those in the second list must be shown together.
LAYOUTS = {
    "one line": lambda path, n, code, words: ([line := f"{path}:{n}:5: {code} {words}"], [line]),
    "compiler": lambda path, n, code, words: (
        [line := f"{path}:{n}:5: warning: {words} [-W{code}]", f"  {n} | int {name(n)};", "      |     ^~~"],
        [line],
    ),
    "arrow": lambda path, n, code, words: (
        [
            *(lines := [f"warning[{code}]: {words}", f"  --> {path}:{n}:5"]),
            "   |",
            f"{n} | fail({name(n)})",
            "   |",
            "",
        ],
        lines,
    ),
    "under a file": lambda path, n, code, words: (
        ["", *(lines := [path, f"  {n}:5  error  {words}  x-{code}"])],
        lines,
    ),
    "place first": lambda path, n, code, words: (
        ["", first := f"In {path} line {n}:", f"echo ${name(n)}", last := f"     ^---^ {code} (info): {words}", ""],
        [first, last],
    ),
}


@pytest.mark.parametrize("failed", [True, False])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_rule_of_a_linter_is_shown_with_its_place_and_counted(layout, failed):
    rare = {150: ("AB101", "`os` is imported twice"), 290: ("AB102", "Too many branches")}
    findings = [
        LAYOUTS[layout](f"src/{name(n)}.py", n + 1, *rare.get(n, ("AB300", f"No docstring in `{name(n)}`")))
        for n in range(300)
    ]
    reply = view([*(line for lines, _ in findings for line in lines), "Found 300 errors."], failed=failed, budget=700)
    shown = [[f"|{line}\n" in reply for line in together] for _, together in findings]
    assert all(shown[150] + shown[290]) and all(all(each) or not any(each) for each in shown)
    assert "300 findings of 3 kinds" in reply and "Found 300 errors." in reply
    assert f"~ {300 - sum(map(all, shown))} more " in reply


def test_a_real_linter_keeps_its_one_off_rule(write):
    write("shop.py", "".join(f"def {name(n)}():\n    return {'spare' if n == 70 else n}\n" for n in range(150)))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--no-cache", "--select", "ANN,F", "shop.py"]
    reply = view(subprocess.run(command, capture_output=True, check=False).stdout, failed=True, budget=500)
    assert "Undefined name `spare`" in reply and "shop.py:142:12" in reply and "more ANN201" in reply


def test_a_linter_in_a_ci_step_is_read_the_same():
    findings = [line for n in range(200) for line in LAYOUTS["arrow"]("a.rs", n + 1, f"E{100 + (n == 150)}", "bad")[0]]
    lines = ["##[group]Run ./setup", *map(name, range(3000)), "##[group]Run lint", *findings, "##[error]exit code 1"]
    reply = view(lines, file_name="job.log", budget=500)
    assert "[E101]: bad\n|  --> a.rs:151:5" in reply and "Run lint" in reply and "exit code 1" in reply


def test_rules_that_get_no_example_are_named():
    lines = [f"a.py:{n + 1}:1: X{100 + n % 40} some rather long words about this rule" for n in range(200)]
    assert "~ no example of X1" in view(lines, failed=True, budget=400)


def test_a_crash_among_warnings_is_shown():
    lines = [f"src/{name(n)}.c:{n + 1}:2: warning: unused variable [-Wunused]" for n in range(300)]
    lines[200:200] = ["ld: undefined reference to `total'"]
    assert "undefined reference" in view([*lines, "make: *** [all] Error 1"], failed=True, budget=400)


def test_a_failed_test_comes_before_the_warnings_of_its_build():
    warnings = [f"src/a.rs:{n + 1}:2: warning: {name(n).replace('_', ' ')} is unused" for n in range(200)]
    failure = [
        "---- totals stdout ----",
        *(f"step {name(n)}" for n in range(20)),
        "panicked at src/b.rs:3:1",
        "left: 1",
    ]
    reply = view(
        [*warnings, "running 2 tests", *failure, "test result: FAILED. 1 passed; 1 failed"], failed=True, budget=600
    )
    assert all(line in reply for line in failure)


def test_lines_of_grep_are_not_findings():
    assert "findings" not in view([f"src/{name(n)}.py:{n + 1}:    total = {n}" for n in range(500)], failed=False)


def plan(verdicts):
    lines = [f"store.{name(n)}: Refreshing state... [id={name(n + 7)}]" for n in range(200)]
    for n in range(90):
        lines += [
            "",
            f"  # store.{name(n)} {verdicts.get(n, 'will be updated in-place')}",
            f'  ~ resource "{name(n)}" {{',
        ]
        lines += [f"      ~ {word} = {n} -> {n + 1}" for word in name(n * 37).split("_")] + ["    }"]
    return [*lines, "", "Plan: 1 to add, 88 to change, 2 to destroy.", "", "Note: one", "two", "three", "four"]


@pytest.mark.parametrize("options", [{"failed": False}, {"failed": True}, {"file_name": "plan.log"}])
def test_a_plan_shows_its_totals_and_its_rare_actions(options):
    reply = view(plan({40: "will be destroyed", 77: "must be replaced"}), **options)
    assert all(words in reply for words in ("2 to destroy", f"{name(40)} will be destroyed", "must be replaced"))
    assert reply.count("Refreshing") <= 3


def test_a_host_that_changed_is_shown_under_its_task():
    lines = []
    for task in ("Install the tools", "Rotate the keys", "Open the ports"):
        hosts = [f"{'changed' if n == 30 and 'keys' in task else 'ok'}: [{name(n)}]" for n in range(200)]
        lines += ["", f"TASK [{task}] ****", *hosts]
    assert f"changed: [{name(30)}]" in view(lines, failed=False, budget=400)


def test_the_few_changes_among_many_unchanged_are_shown():
    lines = [f"service/{name(n)} {'pruned' if n % 150 == 99 else 'unchanged'}" for n in range(900)]
    assert view(lines, failed=False, budget=500).count(" pruned") == 6


@pytest.mark.parametrize("count", [600, 50_000])
@pytest.mark.parametrize(
    ("row", "usual", "huge"),
    [
        ("{size}\t./{name}", "{}", "9100200"),
        ("{size}\t{name}", "{}K", "1.2G"),
        ("-rw- 1 a b {size} {name}", "{}", "77001122"),
    ],
)
def test_the_one_huge_row_of_a_listing_is_shown(row, usual, huge, count):
    sizes = [huge if n == count // 2 else usual.format(4 + n * 37 % 900) for n in range(count)]
    assert huge in view([row.format(size=size, name=name(n)) for n, size in enumerate(sizes)], failed=False, budget=400)


@pytest.mark.parametrize(
    ("start", "end"),
    [
        ("Running after_script", "ERROR: Job failed: exit code 1"),
        ("[Pipeline] { (Declarative: Post Actions)", "ERROR: script returned exit code 1"),
    ],
)
def test_a_long_clean_up_does_not_push_out_the_failed_script(start, end):
    script = [
        "$ ./gate",
        *(f"  CC {name(n)}.o" for n in range(300)),
        "Bundle is 3 MB, over its allowance",
        "See the report",
    ]
    cleanup = ["$ ./tidy", *(f"{name(n).replace('_', ' ')} cannot be kept" for n in range(400))]
    reply = view([*script, start, *cleanup, end], file_name="job.log", budget=400)
    assert "over its allowance" in reply and "$ ./gate" in reply and end in reply


def test_one_failure_among_passes_that_bear_no_mark_is_a_small_view():
    specs = [f"    {verb} an invalid {name(n).replace('_', ' ')}" for n in range(200) for verb in ("rejects", "logs")]
    specs[100] += " (FAILED - 1)"
    report = [
        "",
        "Failures:",
        "",
        "  1) Cart totals",
        "     expected: 3",
        "          got: 2",
        "     # ./cart_spec.rb:7",
    ]
    reply = view(["Cart", *specs, *report, "", "400 examples, 1 failure"], failed=True)
    assert "got: 2" in reply and "cart_spec.rb:7" in reply and tokens.count(reply) < 250


def test_a_query_gives_its_lines_counts_the_weaker_and_stops():
    lines = requests(3000)
    lines[700] = "2026-03-01 10:00:00 WARN refund 17 is late"
    lines[900] = "2026-03-01 10:00:00 INFO refund 18 is done"
    reply = view(lines, file_name="app.log", query="which refund was late")
    assert "refund 17 is late" in reply and "1 weaker match" in reply and tokens.count(reply) < 250


def test_a_match_comes_with_its_step_and_its_block():
    block = ["FAIL test_tax", "    rate = 7", "    total = 1", "    more = 2", "    AssertionError: 1 != 2"]
    lines = ["$ make unit", *passes(400), *block, *passes(400, 400), 'The command "make unit" exited with 1.']
    reply = view(lines, file_name="job.log", query="test_tax")
    assert "|$ make unit" in reply and "1 != 2" in reply and tokens.count(reply) < 250


def test_no_query_hides_how_a_command_failed():
    lines = [*passes(400), "FAIL test_tax", "E   assert 1 == 2", *passes(400, 400), "1 failed, 800 passed"]
    reply = view(lines, failed=True, query=name(5))
    assert name(5) in reply and "assert 1 == 2" in reply and "1 failed" in reply
    assert view(lines, failed=True, query="why did the tests fail?") == view(lines, failed=True)


def test_many_matches_are_counted():
    reply = view(requests(3000), file_name="app.log", query="items")
    assert "3000 matches" in reply and "2990 more as good" in reply


PIECES = [
    "a.py:1:2: E501 long",
    "warning: x",
    " --> a.rs:1:2",
    "a.js",
    "  1:2  error  bad  rule",
    "In a line 3:",
    "  ^-- SC1 x",
]
PIECES += [
    "",
    "1 | x",
    "Running after_script",
    "ERROR: Job failed",
    "Failures:",
    "12K\ta",
    "a.c:1:2: note: x",
    "FAIL a",
]


@given(
    st.lists(st.sampled_from(PIECES), min_size=1, max_size=8),
    st.sampled_from([None, True, False]),
    st.sampled_from(["", "x"]),
)
def test_any_repeated_jumble_gets_a_faithful_view(lines, failed, query):
    assert view(lines * 30, failed=failed, query=query, budget=150)


@pytest.mark.parametrize(
    ("row", "usual", "rare"),
    [
        ("| {name} | queue | {action} | False |", ("Add", "Modify"), "Remove"),
        ("[~] Cloud::Queue {name} {action}", ("", "update"), "replace"),
        ("{action} {name} in the stack", ("* Modify", "+ Add"), "- Gone"),
        ("* Modify {name} {action}", ("Queue False", "Topic False"), "Database True"),
        ("{name}: {action}", ("no replacement", "no replacement needed"), "destroy"),
    ],
)
@pytest.mark.parametrize("count", [600, 42_000])
def test_the_one_destructive_line_of_a_preview_is_shown(row, usual, rare, count):
    actions = [rare if n == count // 2 else usual[n % 2] for n in range(count)]
    lines = [row.format(name=name(n).title().replace("_", ""), action=action) for n, action in enumerate(actions)]
    assert lines[count // 2] in view(lines, failed=False, budget=600)


def test_a_log_file_that_lacks_the_query_says_so_and_points_to_its_errors():
    reply = view([*requests(900), "ERROR disk full", *requests(900)], file_name="app.log", query="refund")
    assert "~ no line matches the query" in reply and "L901" in reply and tokens.count(reply) < 45
