"""Diffs are viewed by file and hunk."""

import difflib
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.data_views import snapshot_of
from support.log_views import name, passes, view
from support.programs import needs
from support.samples import body

from skimfold import SkimError
from skimfold.readers.hunks import locate_in_diff

needs_git = needs(shutil.which("git"), "git")


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.run(["git", *identity, *arguments], capture_output=True, check=True).stdout


def unified(path, old, new):
    return list(difflib.unified_diff(old, new, f"a/{path}", f"b/{path}", lineterm=""))


def rewritten(path, count):
    return unified(path, [f"old {path} {name(n)}" for n in range(count)], [f"new {name(n)}" for n in range(count)])


@pytest.fixture
def repository(write, work):
    git("init", "-q")
    for version, timeout in ((1, 30), (2, 3)):
        write("package-lock.json", "".join(f'"{name(number)}": {version}\n' for number in range(500)))
        write("src/config.py", f"DEBUG = False\nTIMEOUT = {timeout}\n")
        write("logo.bin", bytes([0, version]))
        write(f"name{version}.txt", "the same text\n")
        if version == 2:
            (work / "name1.txt").unlink()
        git("add", "-A")
        git("commit", "-qm", f"Release {version}")


@needs_git
@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize(
    "command", ["diff HEAD~", "diff --color=always HEAD~", "show --stat -p", "format-patch -1 --stdout"]
)
def test_a_lock_file_folds_and_the_real_change_shows(command):
    reply = view(git(*command.split()), failed=False)
    assert "4 files, +501 -501" in reply
    assert "+500 -500 (lock file)" in reply
    assert "|-TIMEOUT = 30\n|+TIMEOUT = 3\n" in reply
    assert "|rename from name1.txt" in reply
    assert "logo.bin" in reply
    assert name(7) not in reply


@needs_git
@pytest.mark.usefixtures("repository")
@pytest.mark.parametrize("options", [[], ["--oneline"]])
def test_a_history_with_patches_names_its_commits(options):
    reply = view(git("log", "-p", *options), failed=False)
    assert "2 commits" in reply
    assert reply.index("Release 2") < reply.index("+TIMEOUT = 3\n") < reply.index("Release 1")


def test_a_large_file_does_not_crowd_out_a_small_one():
    reply = view([*rewritten("big.py", 900), *unified("small.py", ["a = 1"], ["a = 2"])], budget=500)
    assert "|-a = 1\n|+a = 2" in reply
    assert "more changed lines in this file (+900 -900 in all)" in reply


def test_the_one_different_change_among_a_hundred_alike_is_shown():
    files = [unified(f"src/{name(number)}.py", ["import old"], ["import new"]) for number in range(100)]
    files[70] = unified("src/pay.py", ["rate = 1"], ["rate = 0"])
    reply = view([line for file in files for line in file], budget=500)
    assert "+rate = 0" in reply
    assert reply.count("+import new") == 1
    assert "same as L1-5" in reply


def test_a_removed_line_that_looks_like_a_header_stays_in_its_hunk():
    assert "diff of 1 file, +1 -1" in view(unified("q.sql", ["-- old"], ["++ new"]))


def test_a_file_that_says_it_is_generated_folds():
    lines = [*unified("api.go", [], ["// Code generated. DO NOT EDIT.", "var x"]), *unified("a.go", ["a"], ["b"])]
    assert "api.go L1-5 +2 -0 (generated)" in view(lines)


def test_a_lock_file_is_shown_when_it_is_all_there_is_or_a_query_names_it():
    lock = rewritten("uv.lock", 400)
    assert "|-old uv.lock" in view(lock)
    assert f"|-old uv.lock {name(9)}" in view([*lock, *rewritten("a.py", 400)], query="uv.lock")


def test_files_that_do_not_fit_are_counted():
    lines = [line for number in range(200) for line in rewritten(f"src/{name(number)}.py", 3)]
    assert "more files from L" in view(lines, budget=400)


def test_a_log_that_quotes_a_diff_is_still_a_log():
    reply = view([*rewritten("a.py", 50), *passes(500), "AssertionError: 1 != 2"], failed=True)
    assert "diff of" not in reply
    assert "AssertionError: 1 != 2" in reply


def test_source_gets_room_before_tests_and_docs():
    others = [line for path in ("README.md", "a_test.go", "tests/b.py") for line in rewritten(path, 200)]
    reply = view([*others, *rewritten("zone.go", 30)], budget=1000)
    assert reply.count("|-old zone.go") == 30 and "a_test.go" in reply


def test_a_query_gives_its_matches_under_their_files_and_stops():
    lines = [line for number in range(30) for line in rewritten(f"src/{name(number)}.py", 40)]
    lines += [*unified("src/pay.py", ["timeout = 30"], ["timeout = 3"]), *unified("b.py", ["x"], ["timeout = 9"])]
    reply = view(lines, query="what happened to the timeout")
    assert "+++ b/src/pay.py" in reply and "+timeout = 3" in reply and "+timeout = 9" in reply and len(reply) < 500
    narrowed = view(lines, query="timeout in pay.py")
    assert "+timeout = 3" in narrowed and "+timeout = 9" not in narrowed and "weaker" in narrowed


@needs_git
@pytest.mark.usefixtures("repository")
def test_a_file_expands_by_its_path_or_the_end_of_it(session, write):
    write("src/naïve file.py", "x = 1\n")
    git("add", "-A")
    handle = session.fold(git("diff", "--cached", "HEAD~")).handle
    for anchor in ("src/config.py", "config.py", "b/src/config.py", "src\\config.py"):
        assert body(session.expand(handle, anchor)).startswith("diff --git a/src/config.py")
    assert "+x = 1" in body(session.expand(handle, "naïve file.py"))
    assert "rename to name2.txt" in body(session.expand(handle, "name1.txt"))
    assert session.expand(handle, "src/").text.count("diff --git") == 2
    with pytest.raises(SkimError, match=r"Nearest: src/config\.py"):
        session.expand(handle, "src/confg.py")


PIECES = [
    'diff --git "a/\\303" "b/\\303\\x"',
    "diff --git a/x b/x",
    "--- a/x",
    "+++ b/x",
    "@@ -1,2 +1 @@",
    "+x",
    "-x",
    " x",
]


@given(st.lists(st.sampled_from([*PIECES, 'rename from "\\', "commit 1234abc", "    x", ""]), min_size=1, max_size=25))
def test_any_jumble_of_diff_lines_has_a_view_and_files_that_hold_their_lines(lines):
    view(lines, query="x", budget=100)
    found = locate_in_diff(snapshot_of("\n".join(lines)), [(line, 0) for line in range(1, len(lines) + 1)])
    assert all(file.place.first <= line <= file.place.last for line, file in enumerate(found or [], 1) if file)


def test_the_one_removed_file_is_named_among_many():
    files = [unified(name(n), ["a"], [] if n == 250 else [f"b{n}"]) for n in range(300)]
    assert name(250) in view([line for lines in files for line in lines], budget=600)
