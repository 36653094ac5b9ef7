import pytest
from support.trimming import handle_of, holds, rows_of, source, text_of

LINES = source()
CHANGED = [*LINES[:44], "    price_45 = None", *LINES[45:]]


def diff(path, old, new, before=(), after=()):
    header = [f"diff --git a/{path} b/{path}", "index 3f5a9c1..77c0de2 100644", f"--- a/{path}", f"+++ b/{path}"]
    context = len(before) + len(after)
    marked = [(" ", before), ("-", old), ("+", new), (" ", after)]
    hunk = [mark + line for mark, lines in marked for line in lines]
    return [*header, f"@@ -1,{len(old) + context} +1,{len(new) + context} @@", *hunk]


def test_a_second_read_shows_the_changed_line_and_says_where_the_rest_was_seen(agent, session):
    agent.read(LINES)
    reply = agent.read(CHANGED)
    assert reply.endswith(
        f"~ L1-43 as read earlier\n44\t{LINES[43]}\n45\t{CHANGED[44]}\n\t{LINES[45]}\n"
        f"~ L47-89 as read earlier\n90\t{LINES[89]}\n"
    )
    assert session.expand(handle_of(reply), "L1-").text.endswith(text_of(CHANGED))


def test_the_handle_of_a_ranged_read_has_the_files_own_numbers(agent, session):
    agent.read(LINES)
    expanded = session.expand(handle_of(agent.read(LINES, offset=31, limit=20)), "L40").text
    assert f"{LINES[39]}\n" in expanded and "only L31-50 were read" in expanded


def test_moved_lines_name_their_old_place(agent):
    agent.read(LINES)
    assert f"1\timport os\n\t{LINES[0]}\n~ L3-90 as read at L2-89 earlier\n" in agent.read(["import os", *LINES])


def test_a_deletion_shows_the_lines_that_now_meet(agent):
    agent.read(LINES)
    assert rows_of(agent.read(LINES[:30] + LINES[40:])) == {30: LINES[29], 31: LINES[40], 80: LINES[89]}


def test_the_agents_own_writing_is_not_read_back(agent):
    agent.edit([], LINES)
    assert f"1\t{LINES[0]}\n~ L2-89 as you wrote\n" in agent.read(LINES)
    agent.run(f"cat > tax.py <<'EOF'\n{text_of(source(name='tax'))}EOF", "")
    assert "~ L2-89 as you wrote in `cat > tax.py <<'EOF'`" in agent.read(source(name="tax"), "tax.py")


def test_an_edit_that_something_has_undone_shows(agent):
    agent.read(LINES)
    agent.edit([LINES[44].strip()], ["price_45 = None"])
    reply = agent.read(LINES)
    assert rows_of(reply)[45] == LINES[44] and "before your edit" in reply


def test_a_line_that_changes_back_shows_again(agent):
    agent.read(LINES)
    agent.read(CHANGED)
    agent.move_on()
    assert rows_of(agent.read(LINES))[45] == LINES[44]


def test_a_change_of_indentation_is_a_change(agent):
    agent.read(LINES)
    assert holds(agent.read(tabbed := [line.replace("    ", "\t") for line in LINES]), tabbed)


def test_a_note_names_the_file_or_the_call_that_it_repeats(agent):
    agent.read(LINES, "v1/prices.py")
    assert "~ L1-89 as read in v1/prices.py earlier" in agent.read(LINES, "v2/prices.py").replace("\\", "/")
    agent.run("kubectl get -o yaml cm/live", live := source(name="live"))
    agent.run("kubectl get -o yaml cm/test", source(name="test"))
    assert "~ 88 lines as in the output of `kubectl get -o yaml cm/live`" in agent.run("cat copy.yaml", live)


def test_a_long_command_is_not_called_the_last_run_of_one_that_differs_in_its_middle(agent):
    first, second = (f"./report {'--long-option ' * 6}{name} {'--other-option ' * 6}" for name in ("live", "test"))
    agent.run(first, LINES)
    assert "as in the output of `./report --long" in agent.run(second, LINES)


def test_a_result_that_has_lost_its_end_shows_where_it_ends_now(agent):
    agent.read(LINES)
    assert rows_of(agent.read([*LINES[:70], "", ""])) == {70: LINES[69], 71: "", 72: ""}


def test_one_file_on_windows_is_one_file_however_it_is_spelt(agent):
    agent.cwd = r"C:\Users\Kim Lee\shop"
    agent.read(LINES, r"src\Prices.py")
    assert "~ L1-43 as read earlier" in agent.read(CHANGED, "c:/users/kim lee/shop/src/prices.py")


@pytest.mark.parametrize("command", ["sed -n 1,90p prices.py", "Get-Content .\\prices.py"])
def test_a_command_that_prints_a_file_has_the_same_memory(agent, command):
    agent.read(LINES)
    reply = agent.run(command, "".join(f"{line}\r\n" for line in CHANGED))
    assert f"~ 43 lines as read in prices.py at L1-43 earlier\r\n{LINES[43]}\r\n    price_45 = None\r\n" in reply


def test_a_read_without_numbers_stays_bare(agent):
    def read(lines):
        return agent.read(lines, offset=11, output=text_of(lines[10:]), numbering="")

    assert read(LINES) == text_of(LINES[10:])
    assert f"~ L11-43 as read earlier\n{text_of(CHANGED[43:46])}~ L47-89" in read(CHANGED)


def test_a_second_run_shows_what_changed(agent):
    rows = [f"pod-{n}   Running   node-{n * 3}.cluster.internal" for n in range(40)]
    agent.run("kubectl get pods", rows)
    reply = agent.run("kubectl get pods", [*rows[:20], "pod-20   Pending", *rows[21:]])
    assert f"{rows[0]}\n~ 18 lines as in the last run\n{rows[19]}\npod-20   Pending\n" in reply and rows[5] not in reply


@pytest.mark.parametrize(
    ("command", "margin"),
    [
        ("git diff", ""),
        ("git log -U3 -1", ""),
        ("git format-patch --stdout -1", ""),
        ("git my-alias --graph", "| "),
        ("./show-changes --color", "\x1b[1m"),
        ("npm run check:changes", ""),
        ("cat fix.patch", ""),
    ],
)
def test_a_diffs_lines_show_though_the_agent_wrote_them_and_has_seen_the_diff(agent, command, margin):
    agent.read(old := source(300))
    agent.edit(old, new := source(300, "cost"))
    lines = diff("prices.py", old, new)
    for _ in range(2):
        assert holds(agent.run(command, [margin + line for line in lines]), lines[4:])
        agent.move_on()


def test_a_match_stays_though_its_line_was_read(agent):
    agent.read(LINES)
    found = [f"{n}{':' if n == 45 else '-'}{LINES[n - 1]}" for n in range(35, 56)]
    assert rows_of(reply := agent.search(found))[45] == LINES[44] and LINES[39] not in reply


FAILURE = ["Traceback (most recent call last):", *LINES[:20], "ValueError: the total is negative"]


@pytest.mark.parametrize(
    ("command", "code"),
    [("python report.py", 1), ("python report.py 2>&1 | tail -40", 0), ("tail -40 build.log", 0)],
)
def test_a_failure_is_shown_every_time_with_the_source_that_it_quotes(agent, command, code):
    agent.read(LINES)
    for _ in range(3):
        reply = agent.run(command, FAILURE, code)
        assert holds(reply, FAILURE if "python" in command else FAILURE[::21])
        agent.move_on()


def test_a_log_with_a_failure_is_read_whole_every_time(agent):
    assert all(holds(agent.read(FAILURE, "tasks/build.output"), FAILURE) for _ in range(2))


def test_a_change_of_line_endings_is_a_change(agent):
    agent.run("cat prices.py", [f"{line}\r" for line in LINES])
    assert holds(agent.run("cat prices.py", LINES), LINES)


def test_a_second_read_refers_to_its_own_file_before_a_twin(agent):
    agent.read(LINES)
    agent.read(LINES, "twin.py")
    agent.move_on()
    assert "~ L1-89 as read earlier" in agent.read(LINES)


def test_a_part_that_has_become_like_another_is_not_called_unchanged(agent):
    agent.run("tail -n +1 *.tf", ["==> dev.tf <==", *LINES, "==> prod.tf <==", *source(name="live")])
    reply = agent.run("tail -n +1 *.tf", ["==> dev.tf <==", *LINES, "==> prod.tf <==", *LINES])
    assert reply.endswith(f"{LINES[0]}\n~ 88 lines as in the last run, following the line above\n{LINES[-1]}\n")


@pytest.mark.parametrize("command", ["grep convert prices.py", "./export | diff old.txt -"])
def test_matches_without_numbers_and_a_piped_diff_show_every_time(agent, command):
    for _ in range(2):
        assert holds(agent.run(command, LINES), LINES)
        agent.move_on()
