import shlex
import sys

import pytest
from support.programs import eventually, is_running, posix_only
from support.samples import body, notes

from skimfold import SkimError
from skimfold.store import blobs
from skimfold.tools import run


def test_both_streams_come_in_order_under_the_exit_code(session):
    reply = session.run("echo out; echo err >&2; cat; echo last; exit 7")
    assert reply.exit_code == 7 and " exit 7, " in reply.text and body(reply) == "out\nerr\nlast\n"


def test_equal_runs_have_one_handle_whatever_they_took(session, write):
    write("pause", "0")
    first = session.run("sleep $(cat pause); echo same")
    write("pause", "0.3")
    assert session.run("sleep $(cat pause); echo same").handle == first.handle


def test_cwd_must_be_a_folder(session, write):
    write("sub/marker", "")
    assert body(session.run("ls", cwd="sub")) == "marker\n"
    with pytest.raises(SkimError, match="not a folder"):
        session.run("ls", cwd="nowhere")


@posix_only
def test_a_signal_is_named(session):
    reply = session.run("kill -KILL $$")
    assert reply.exit_code == 137 and "SIGKILL" in reply.text


@posix_only
def test_a_timeout_keeps_the_output_and_kills_children_that_resist(session, work):
    reply = session.run("echo began; set -m; (trap '' TERM; sleep 60) & echo $! > child; wait", timeout=1.5)
    assert " timed out, " in reply.text and "began" in body(reply) and reply.exit_code == 124
    eventually(lambda: not is_running(int((work / "child").read_text(encoding="utf-8"))))


@posix_only
def test_a_background_child_neither_holds_the_reply_nor_dies_of_it(session, work, write):
    reply = session.run("(until [ -e go ]; do sleep 0.05; done; seq 99999 && touch done) & echo started")
    assert body(reply) == "started\n" and "background" in notes(reply)
    write("go", "")
    eventually((work / "done").exists)


def test_output_past_the_cap_keeps_its_start_and_end_and_says_what_went(session, monkeypatch):
    monkeypatch.setattr(blobs, "MAX_SPOOL_BYTES", 1 << 19)
    monkeypatch.setattr(blobs, "_TAIL_BYTES", 1 << 18)
    reply = session.run("seq 300000")
    assert "cannot be expanded" in notes(reply)
    assert body(session.expand(reply.handle, "L2")) == "2\n"
    found = session.search(reply.handle, "^(150000|300000)$", regex=True)
    assert "1 match" in found.text and "|300000" in found.text and "cannot be expanded" in notes(found)


def test_a_store_that_cannot_be_written_does_not_lose_the_result(session, state):
    state.write_text("a file where the folder should be", encoding="utf-8")
    reply = session.run("echo the only copy; exit 2")
    assert body(reply) == "the only copy\n" and reply.exit_code == 2 and "not saved" in notes(reply)


def test_a_cwd_that_cannot_be_looked_at_is_refused(session):
    with pytest.raises(SkimError, match="was not run"):
        session.run("echo", cwd="x" * 5000)


def test_output_with_a_byte_order_mark_is_read_by_it(session):
    assert "naïve" in session.fold("naïve\n".encode("utf-16")).text


GIT = "git -c user.name=a -c user.email=a@example.com"


@pytest.fixture
def history(session, monkeypatch):
    session.run(f"git init -q && for n in one two; do touch $n; git add $n; {GIT} commit -qm $n; done")
    session.run("git config core.editor 'sleep 60 #'; git config sequence.editor 'sleep 60 #'")
    for name in ("EDITOR", "VISUAL", "GIT_EDITOR", "GIT_SEQUENCE_EDITOR"):
        monkeypatch.setenv(name, "sleep 60 #")


@pytest.mark.parametrize(
    ("command", "code"), [("commit --amend", 0), ("rebase -i HEAD~", 0), ("commit --allow-empty", 1)]
)
def test_git_does_not_wait_for_an_editor(session, history, command, code):
    assert session.run(f"{GIT} {command}", timeout=20).exit_code == code
    assert body(session.run("git log --format=%s")) == "two\none\n"


@pytest.mark.parametrize(
    "command",
    [
        f"GIT_EDITOR='echo new >' {GIT} commit --amend",
        f"{GIT} -c core.editor='echo new >' commit --amend",
        f"git config --unset core.editor; EDITOR='echo new >' {GIT} commit --amend",
    ],
)
def test_an_editor_that_the_command_names_is_used(session, history, command):
    session.run(command, timeout=20)
    assert body(session.run("git log --format=%s")) == "new\none\n"


def test_a_python_script_that_is_killed_keeps_its_prints(session, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    script = "import os, signal; print('so far'); os.kill(os.getpid(), signal.SIGTERM)"
    assert "so far" in body(session.run(f"{shlex.quote(sys.executable)} -c {shlex.quote(script)}"))


def test_a_command_too_long_for_an_argument_runs_and_leaves_no_file(session, work, monkeypatch, tmp_path):
    (temporary := tmp_path / "it's temporary").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(temporary))
    content = "a line with 'quotes', $dollars, \\ and é\n" * 8000
    reply = session.run(f"cat > big.txt <<'END'\n{content}END\ncat; echo done; exit 3")
    assert (body(reply), reply.exit_code) == ("done\n", 3)
    assert (work / "big.txt").read_text(encoding="utf-8") == content and not list(temporary.iterdir())


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_the_shell_is_never_found_in_the_working_folder(platform, write, monkeypatch):
    for name in ("bash", "git.exe", "pwsh.exe", "powershell.exe", "bin/bash.exe"):
        write(name, "").chmod(0o755)
    monkeypatch.setenv("PATH", ".")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", platform)
        program = run.shell_command("echo")[0].replace("\\", "/")
    assert program.endswith(("/bin/sh", "/WindowsPowerShell/v1.0/powershell.exe"))
