import json

import pytest
from support.hook_events import PASSING_RUN, claude, write_matches
from support.samples import body, ledger_lines

from skimfold.tools.verify import parse_reply


def bash(command, stdout, **response):
    response = {"stdout": stdout, "stderr": "", "interrupted": False} | response
    answer = claude("PostToolUse", "Bash", {"command": command}, tool_response=response, duration_ms=4200)
    return answer and answer["updatedToolOutput"]


def grep(**response):
    answer = claude("PostToolUse", "Grep", {"pattern": "needle"}, tool_response=response)
    return answer and answer["updatedToolOutput"]


def everything(session, view):
    return body(session.expand(parse_reply(view)[0].handle, ["L1-"], budget=200_000))


@pytest.fixture
def matches(write):
    line = "    needle(1, 'a long enough argument, so that the result passes the limit')"
    return "".join(f"lib/{name}:{row}:{line}\n" for name, row in write_matches(write, line))


def test_long_output_becomes_a_view_that_expands_to_all_of_it(session, work, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(work / "calls"))
    response = bash("pytest -v", PASSING_RUN, stderr="Shell cwd was reset")
    assert "exit 0, 4.2 s: 701 lines" in response["stdout"] and "700 passed" in response["stdout"]
    assert (response["stderr"], response["interrupted"]) == ("Shell cwd was reset", False)
    (line,) = ledger_lines(work / "calls")
    assert (line["tool"], line["session"], line["origin"]) == ("hook Bash", "one", "pytest")
    assert everything(session, response["stdout"]) == PASSING_RUN


def test_output_that_the_client_cut_is_folded_from_its_saved_copy(session, write):
    saved = write("saved.txt", PASSING_RUN)
    response = bash("pytest", PASSING_RUN[:100], persistedOutputPath=str(saved), persistedOutputSize=len(PASSING_RUN))
    assert everything(session, response["stdout"]) == PASSING_RUN and "did not save" not in response["stdout"]
    assert not any(key.startswith("persisted") for key in response)


def test_a_saved_copy_that_is_short_is_announced(write):
    saved = {"persistedOutputPath": str(write("saved.txt", PASSING_RUN)), "persistedOutputSize": len(PASSING_RUN) + 9}
    assert "did not save the last 9 bytes" in bash("pytest", "", **saved)["stdout"]


def test_long_standard_error_is_folded_with_the_rest(session):
    response = bash("make", "building\n", stderr=PASSING_RUN)
    assert response["stderr"] == "" and everything(session, response["stdout"]) == "building\n" + PASSING_RUN


def test_an_exit_code_that_the_client_hides_is_not_made_up():
    assert "exit 0" not in bash("pytest; test -f x", PASSING_RUN, returnCodeInterpretation="false")["stdout"]


@pytest.mark.parametrize("state", [{"interrupted": True}, {"isImage": True}, {"backgroundTaskId": "b1"}])
def test_unfinished_output_and_images_pass(state):
    assert bash("pytest", PASSING_RUN, **state) is None


def test_output_that_a_view_would_not_shrink_passes_unrecorded(work, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(work / "calls"))
    assert bash("pytest", PASSING_RUN[:8192]) is None
    assert bash("./report", ("-" * 99 + "\n") * 100) is None
    assert not (work / "calls").exists()


def test_a_reply_of_skimfold_is_not_folded_again():
    assert bash("skimfold expand h0a1b2c3d L1-", f"[h0a1b2c3d input L1-701]\n{PASSING_RUN}") is None


@pytest.mark.parametrize(
    "command",
    [
        "cat out.txt",
        "sed -n 1,700p out.txt",
        "LC_ALL=C /usr/bin/head -n 900 a",
        "pytest 2>&1 | tail -n 500",
        "cd lib && git --no-pager -C .. diff main",
        "git show HEAD:a.py",
        "git log -p -3",
        "for f in *.py; do echo $f; cat $f; done",
        "echo it\\'s here\ncat a",
        "find . -name '*.py' -exec cat {} +",
        "bash -c 'cd lib;cat a'",
        "grep -rl x . | xargs cat",
    ],
)
def test_an_explicit_read_is_never_folded(command):
    assert bash(command, PASSING_RUN) is None


def test_a_search_becomes_the_file_index(matches, session):
    for index in (bash("grep -rn needle lib", matches)["stdout"], grep(mode="content", content=matches)["content"]):
        assert "270 matching lines in 30 files" in index and "in use_0" in index
        assert everything(session, index) == matches


def test_an_index_opens_no_file_that_a_read_rule_covers(matches, write):
    write(".claude/settings.json", json.dumps({"permissions": {"deny": ["Read(part_0.py)"]}}))
    assert "use_0" not in bash("grep -rn needle lib", matches)["stdout"]


def test_lists_of_names_and_counts_are_grouped_by_folder(write, session):
    names = [f"docs/reference/generated/pages/page_{number}.txt" for number in range(250)]
    for name in names:
        write(name, "")
    listed = grep(mode="files_with_matches", filenames=names, appliedLimit=250)
    assert (listed["mode"], listed["filenames"], listed["appliedLimit"]) == ("content", [], 250)
    assert listed["content"].count("page_") == 250 and "(1)" not in listed["content"]
    assert everything(session, listed["content"]) == "\n".join(names)
    counted = bash("grep -rc needle docs", "".join(f"{name}:{n % 2 * 4}\n" for n, name in enumerate(names)))["stdout"]
    assert "500 matching lines in 125 files" in counted and "page_1.txt (4)" in counted


def test_a_search_in_one_file_gets_a_plain_view(session):
    assert everything(session, bash("grep PASSED run.log", PASSING_RUN)["stdout"]) == PASSING_RUN
