import contextlib
import time

import pytest
from support.programs import posix_only

from skimfold import Session, SkimError
from skimfold.store.labels import lasting_asked, lasting_origin, program_of


@pytest.mark.parametrize(
    ("command", "kept"),
    [
        ("twine upload -p hunter2", "twine upload"),
        ("sqlplus u/hunter2@db", "sqlplus"),
        ("git hunter2", "git"),
        ("echo test", "echo"),
        ("git test-hunter2", "git"),
        ("cd 'my app' && A=1 B=\"x y\" /usr/bin/git commit -m x", "git commit"),
        ("PATH=$HOME/bin pytest|tail", "pytest"),
        ("KEY=hunter2; ./gradlew build", "gradlew build"),
        (r"C:\tools\npm.exe test", "npm.exe test"),
        ("KEY=$(echo hunter2 ) make", ""),
        (r"KEY=my\ hunter2 make", ""),
        ("KEY='my hunter2", ""),
        ("KEY=hunter2", ""),
        ("KEYS=(a hunter2 b)", ""),
        ("'hunter2' | login", ""),
        ("https://host/hunter2", ""),
        ("# hunter2\nls", ""),
        ("a=" * 50_000, ""),
    ],
    ids=lambda text: text[:30],
)
def test_only_a_program_and_a_known_subcommand_are_kept(command, kept):
    assert program_of(command) == program_of(kept) == kept


def test_paths_and_lines_stay_and_an_unknown_tool_keeps_nothing():
    path = "my src/OAuth2AuthorizationRequest.py"
    assert [lasting_origin(tool, path) for tool in ("skim_open", "trim read", "skim_new")] == [path, path, ""]
    assert [lasting_origin("skim_call", name) for name in ("db__query", "db://u:p@host")] == ["db__query", ""]
    assert lasting_asked("L1-5 /users/hunter2 @7 4111111111111111") == "L1-5 @7"


def holding(state):
    return [path.name for path in state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


@posix_only
def test_no_tool_leaves_an_argument_outside_the_store(session, write, state, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(state / "log.jsonl"))
    write("a.py", "def hunter2():\n    pass\n")
    for handle in (session.run("echo hunter2").handle, session.grep("hunter2").handle):
        session.expand(handle, "L1")
        session.search(handle, "hunter2")
        session.search(handle, "no hunter2")
    session.expand("a.py", "hunter2")
    session.find("hunter2")
    session.repo(query="hunter2")
    session.patch(session.open("a.py", query="hunter2").handle, "hunter2", "def hunter2(): ...")
    for fails in (lambda: session.grep("hunter2("), lambda: session.find("hunter2", path="missing")):
        with contextlib.suppress(SkimError):
            fails()
    assert "snapshots.db-wal" in holding(state)
    session._workspace.store.purge()
    assert not holding(state) and len((state / "log.jsonl").read_text().splitlines()) == 15


@posix_only
def test_a_command_line_expires_with_its_output(write, state, monkeypatch):
    with Session() as session:
        handle = session.run("echo hunter2").handle
    later = time.time() + 8 * 86_400
    monkeypatch.setattr(time, "time", lambda: later)
    with Session() as session:
        session.open(write("a.py", "x = 1\n"))
        with pytest.raises(SkimError, match=r"expired.*'echo'"):
            session.expand(handle, "L1")
    assert not holding(state)
