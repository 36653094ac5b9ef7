"""Diffs are viewed by file and hunk."""

import difflib
import shutil
import subprocess

import pytest
from support.log_views import name, passes, view
from support.programs import needs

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
