import re
from pathlib import Path

import pytest
from support.trimming import handle_of, holds, text_of

PASSES = [f"tests/test_cart.py::test_total_{n} PASSED" for n in range(40)]


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("uv run pytest -v | tail -50", "tests/test_cart.py::test_total[{}] PASSED        [ 12%]"),
        ("go test -v ./...", "    --- PASS: TestTotal/case_{} (0.00s)"),
        ("go test ./... > out.log 2>&1; tail -50 out.log", "ok  \texample.org/shop/part{}\t(cached)"),
        ("cargo test", "test cart::total_{} ... ok"),
        ("python -m unittest -v", "test_total_{} (shop.CartTest) ... ok"),
        ("npx jest --verbose", "    ✓ adds item {} (3 ms)"),
        ("pnpm -r test", "apps/web test:  ✓ src/cart{}.test.ts (3 tests) 5ms"),
        ("node --test", "ok {} - adds an item to the cart"),
        ("ctest", " {0}/40 Test  #{0}: total ............   Passed    0.01 sec"),
        ("dotnet test -v n", "  Passed Shop.CartTests.Total{} [3 ms]"),
        (".\\gradlew.bat test", "CartTest > total{}() PASSED"),
        ("Invoke-Pester -Output Detailed", "  [+] adds item {} 12ms (9ms|3ms)"),
        ("$env:CI=1; & .venv\\Scripts\\pytest.exe -v | Select-Object -Last 50", "tests\\test_a.py::test_{} PASSED\r"),
    ],
)
def test_passes_become_a_count(agent, session, command, line):
    lines = [line.format(n) for n in range(1, 41)]
    reply = agent.run(command, [*lines, "Tests: 40 passed"])
    assert reply.endswith("~ 40 lines left out: passes\nTests: 40 passed\n")
    assert holds(session.expand(handle_of(reply), "L1-").text, lines)


@pytest.mark.parametrize(
    "line",
    [
        "tests/test_tax.py::test_rounding FAILED",
        "tests/test_tax.py::test_rounding SKIPPED (no database)",
        "tests/test_tax.py ..F.s.   [ 50%]",
        "E AssertionError: shop::cart PASSED",
        "not ok 7 - rounds",
        "ok 7 - rounds # SKIP",
        "  ✓ 3 passed, ✗ 1 failed",
        "ok  \texample.org/shop\t0.1s\tcoverage: 71.0% of statements",
        "Collecting the fixtures failed",
        "Setting up the database timed out.",
    ],
)
def test_a_line_that_is_more_than_a_pass_stays(agent, line):
    reply = agent.run("make test", [*PASSES[:20], line, *PASSES[20:], "done"])
    assert f"~ 40 lines left out: passes\n{line}\n" in reply


@pytest.mark.parametrize(
    "command",
    [
        "cat expected.txt",
        "pytest -q; cat expected.txt",
        "pytest -v > out.log; cat out.log expected.txt",
        "grep PASSED old.log",
        "pytest -q; git diff | cut -c2-",
        "git show HEAD:tests/expected.txt",
        "find . -name '*.txt' | xargs cat",
        "python show.py tests/expected.txt",
        "python -c \"print(open('test.txt').read())\"",
        'echo "$(cat expected.txt)"',
        "docker exec ci cat /tmp/expected.txt",
        "(Get-Content .\\tests\\expected.txt)[0..50]",
        "type tests\\expected.txt",
    ],
)
def test_a_file_that_is_printed_keeps_its_passes(agent, command):
    assert agent.run(command, PASSES) == text_of(PASSES)


def test_a_few_passes_keep_their_names_and_packages_without_tests_are_no_passes(agent):
    empty = [f"ok  \texample.org/shop/part{n}\t0.01s [no tests to run]" for n in range(20)]
    reply = agent.run("go test -v -run Total ./...", ["--- PASS: TestTotal (0.00s)", *empty, "done"])
    assert reply.endswith("--- PASS: TestTotal (0.00s)\n~ 20 lines left out: packages without tests\ndone\n")


def test_the_test_or_step_that_printed_something_or_never_ended_is_named(agent):
    fine = [line for n in range(20) for line in (f"=== RUN   TestFine{n}", f"--- PASS: TestFine{n} (0.00s)")]
    rest = ["=== RUN   TestTax", "    tax_test.go:9: got 36", "--- FAIL: TestTax (0.00s)", "=== RUN   TestHangs"]
    reply = agent.run("go test -v", fine + rest, 1)
    assert reply.endswith(f"~ 40 lines left out: passes, progress\n{text_of(rest)}")


def test_a_heading_goes_with_its_passes_unless_a_failure_is_under_it(agent):
    passes = [f"    ✓ adds item number {n} to the cart" for n in range(20)]
    reply = agent.run("npm test", ["  Cart", *passes, "  Tax", *passes, "    ✕ rounds", "  40 passing (9ms)"], 1)
    assert reply.endswith("~ 41 lines left out: passes\n  Tax\n    ✕ rounds\n  40 passing (9ms)\n")


TICKS = [f"  ✓ applied 20{n:02}_add_the_table_of_orders" for n in range(20)]


@pytest.mark.parametrize(
    ("command", "lines"),
    [
        ("npm run migrate", TICKS),
        ("npm run db:verify", [*TICKS, "Done."]),
        ("npm test", [*TICKS, "  3 passing (9ms)"]),  # a script ran before the tests
        ("npm run migrate && npx vitest run", [*TICKS, "      Tests  90 passed (90)"]),
        ("./check_hosts.sh", [f"ok {n} - copied the files to host {n}" for n in range(20)]),
        ("pytest -v | grep total", PASSES),
        ("pytest -v > out.log; grep -n total out.log", [f"{2 * n + 1}:{line}" for n, line in enumerate(PASSES)]),
        ("pytest -v | awk '/total/'", PASSES),
        ("pytest -v | Select-String total", PASSES),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_a_runners_own_lines_are_noise_and_not_those_that_were_picked(agent, command, lines):
    assert agent.run(command, lines) == text_of(lines)


def test_leaving_lines_out_with_grep_picks_none(agent):
    assert "left out" in agent.run("pytest -v | grep -v SKIPPED", PASSES)


def test_colours_and_frames_go_but_not_a_failure_that_was_written_over(agent):
    frames = "".join(f"\x1b[32m{n}% done\x1b[0m\r" for n in range(100))
    output = f"{frames}error: disk full\r{frames}\x1b[1mfinished\x1b[0m\n"
    assert agent.run("./deploy.sh", output).endswith("\nerror: disk full\rfinished\n")
    assert agent.run("cat deploy.txt", output) == output


def test_a_ci_log_names_each_step_once(agent):
    lines = [
        f"test\t{step}\t2026-01-02T03:04:{n}.1234567Z line {n}" for step in ("Build", "Run") for n in range(10, 30)
    ]
    reply = agent.run("gh run view 7 --log-failed", lines)
    assert f"\nline 29\n{lines[20]}\nline 11\n" in reply and "~ job, step and time are left out" in reply


def test_the_example_in_the_manual_runs(capsys):
    page = (Path(__file__).parents[2] / "docs" / "trimming.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1])
    assert "~ 59 lines left out: passes" in capsys.readouterr().out


def test_a_test_that_started_and_never_ended_is_named(agent):
    passes = [line for n in range(20) for line in (f"=== RUN   TestCart{n}", f"--- PASS: TestCart{n} (0.00s)")]
    reply = agent.run("go test -v ./...", ["=== RUN   TestHang", *passes, "signal: killed"], 1)
    assert "TestHang" in reply and "TestCart" not in reply


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("python check_invoices.py", "Collecting invoice {} of the customer"),
        ("./check-hosts.sh", "ok host{}.example.org 0.1s"),
        ("./check-hosts.sh", "PASS: host{}.example.org"),
        ("./check-hosts.sh", "testing host{}.example.org ... ok"),
        ("python build_report.py", "████████████ region {}"),
        ("npm run ci:migrate", "[COMPLETED] add_table_{}"),
        ("pytest -v | perl -ne 'print if /cart/'", "tests/test_cart.py::test_{} PASSED"),
        ("pytest -v | sed '/cart/!d'", "tests/test_cart.py::test_{} PASSED"),
        ("pytest -v | sed -En /cart/p", "tests/test_cart.py::test_{} PASSED"),
    ],
)
def test_a_scripts_own_report_and_picked_lines_are_not_noise(agent, command, line):
    assert agent.run(command, lines := [line.format(n) for n in range(40)]) == text_of(lines)


def test_the_steps_of_lint_staged_are_progress(agent):
    steps = ["[STARTED] Running tasks for staged files...", *(f"[COMPLETED] eslint part{n}" for n in range(20))]
    assert "part3" not in agent.run("git commit -m x", [*steps, "done"])
