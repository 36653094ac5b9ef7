import contextlib
import json
import os
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import types

import psutil
import pytest
from support.programs import SKIMFOLD, eventually, posix_only

import skimfold
from skimfold.core.errors import CancelledError, SourceError
from skimfold.repo import extract as contents
from skimfold.repo import index, refresh, walk
from skimfold.repo import workers as pool
from skimfold.tools.call import Call, Workspace
from skimfold.tools.repo import repo


@pytest.fixture
def extracted(monkeypatch):
    """The files that this process has parsed for the index."""
    names, extract = [], refresh.extract
    monkeypatch.setattr(refresh, "extract", lambda *file: names.append(file[0]) or extract(*file))
    return names


@pytest.fixture
def many(write):
    """Enough files for several batches, and so for worker processes."""
    for number in range(1100):
        write(f"part{number % 10}/unit{number}.py", f"def step_{number}():\n    pass\n")


def with_progress(progress, **arguments):
    with contextlib.closing(Workspace()) as workspace:
        call = Call(workspace, lambda done, total, message: progress(call, done, total))
        return repo(call, **arguments)


def index_file(state):
    (path,) = (state / "store" / "index").glob("*.db")
    return path


def test_every_call_sees_the_tree_as_it_is(session, write):
    old = write("a.py", "def apple(): pass\n")
    assert "a.py" in session.repo(query="apple").text
    old.rename(old.with_name("b.py"))
    write("c.py", "def apple_pie(): pass\n")
    text = session.repo(query="apple").text
    assert "b.py" in text and "c.py" in text and "a.py" not in text


def test_a_rewrite_that_changes_neither_size_nor_times_is_seen(session, write, monkeypatch):
    for module in (contents, refresh):  # as on a file system whose clock has not ticked
        monkeypatch.setattr(module, "stamp_of", lambda status: status.st_size)
    write("a.py", "def apple(): pass\n")
    session.repo()
    write("a.py", "def lemon(): pass\n")
    assert "def lemon" in session.repo(query="lemon").text


def test_settled_files_are_not_read_again(session, write, monkeypatch):
    monkeypatch.setattr(contents, "_SETTLE_NANOSECONDS", -1)
    write("a.py", "def apple(): pass\n")
    first = session.repo().text
    monkeypatch.setattr(refresh, "read_limited", None)
    assert session.repo().text == first


def test_what_is_kept_between_calls_follows_each_change(session, write, monkeypatch):
    monkeypatch.setattr(contents, "_SETTLE_NANOSECONDS", -1)
    paths = [write(f"{name}.py", f"def apple_{name}(): pass\n") for name in "ab"]
    for change, names in (
        (lambda: write(".env", "apple=1\n"), ["a", "b"]),
        (lambda: write("a.py", "def apple_pie(): pass\n"), ["b", "pie"]),
        (paths[1].unlink, ["pie"]),
    ):
        session.repo(), session.repo()
        change()
        assert sorted(re.findall(r"apple.(\w+)", session.repo().text)) == names


def test_files_that_come_and_go_among_others_give_what_a_new_index_would(session, write, work, state, monkeypatch):
    monkeypatch.setattr(contents, "_SETTLE_NANOSECONDS", -1)
    names, draw = ["a.py", "a/b.py", "a-b.py", "B.py", "é.py", "\uff41.py", "😀.py", "z.py"], random.Random(1)
    for turn in range(12):
        for name in draw.sample(names, 3):
            if (work / name).exists() and draw.random() < 0.5:
                (work / name).unlink()
            else:
                write(name, draw.choice(["\0\1" * 50, "def apple(): pass\n", f"def apple_{'x' * turn}(): pass\n"]))
        kept = session.repo(query="an apple").text
        if turn % 3 == 2:
            index_file(state).unlink()
            assert session.repo(query="an apple").text == kept


def test_switching_branches_parses_only_what_was_never_seen(session, write, extracted):
    write(".git/HEAD", "")
    write("src/same.py", "def same(): pass\n")
    replies = []
    for branch in ("main", "other", "main"):
        write("src/differs.py", f"def same_on_{branch}(): pass\n")
        replies.append(session.repo(query="same on branch").text)
    session.repo("src")
    assert extracted == ["src/differs.py", "src/same.py", "src/differs.py"]
    assert replies[0] == replies[2] != replies[1]


@pytest.mark.parametrize("has_ripgrep", [True, False])
def test_ignored_and_binary_files_and_links_are_left_out(session, write, work, monkeypatch, has_ripgrep):
    if not has_ripgrep:
        monkeypatch.setattr(walk, "find_ripgrep", lambda: None)
    write(".gitignore", "out/\n")
    write("out/made.py", "def apple(): pass\n")
    write("apple.bin", b"apple\0\1\2\3")
    write("a.py", "def apple(): pass\n")
    if sys.platform != "win32":
        (work / "loop").symlink_to(work)
        os.mkfifo(work / "apple.py")
    assert session.repo(query="an apple").text.endswith(" a.py: 1 line]\n1|def apple(): pass\n")
    assert session.repo().text.startswith("~ 2 text files")
    assert "out/made.py" in session.repo("out", "apple").text


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_text_is_indexed(session, write):
    write("caf\udce9\n.py", "def apple(): pass\n")
    assert "1|def apple" in session.repo(query="apple").text


def test_the_caps_are_announced(session, write, monkeypatch):
    write("a.py", "def apple(): pass\n")
    write("big.txt", "apple\n" * 100_000)
    assert "1 file over the size cap (4 MB for code, 512 KB for other text)" in session.repo(query="apple").text
    monkeypatch.setattr(refresh, "MAX_FILES", 1)
    with pytest.raises(SourceError, match="over 1 files"):
        session.repo()


def test_the_home_folder_and_the_top_folder_are_refused_unless_home_is_a_checkout(session, home):
    with pytest.raises(SourceError, match="top of a file system"):
        session.repo(home.anchor)
    with pytest.raises(SourceError, match="home folder"):
        session.repo("~")
    (home / ".git").mkdir()
    (home / "app.py").write_text("def apple(): pass\n", encoding="utf-8")
    assert "def apple" in session.repo("~").text


@pytest.mark.parametrize("query", ["", "apple secret"])
def test_a_denied_file_leaves_no_trace_whoever_built_the_index(session, write, work, state, query):
    write("a.py", "def apple(): pass\n")
    write("b.py", "import vault.secret\ndef apple_secret(): pass\n")
    expected = session.repo(query=query).text
    write("vault/secret.py", "import a\ndef secret(apple): pass\n")
    write("vault/big.txt", "x\n" * 300_000)
    assert "vault/secret.py" in session.repo(query=query).text
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["vault/"]}}), encoding="utf-8")
    with skimfold.Session(root=work) as confined:
        assert confined.repo(query=query).text == expected


def test_a_deleted_or_damaged_index_is_rebuilt(session, write, state):
    write("a.py", "def apple(): pass\n")
    expected = session.repo(query="apple").text
    index_file(state).write_bytes(b"rubbish" * 1000)
    assert session.repo(query="apple").text == expected
    shutil.rmtree(state / "store" / "index")
    assert session.repo(query="apple").text == expected


def test_contents_long_out_of_use_are_removed(session, write, state, monkeypatch):
    for name in ("apple", "lemon"):
        write("a.py", f"def {name}(): pass\n")
        session.repo()
    later = time.time() + 2 * index._KEPT_SECONDS
    monkeypatch.setattr(index, "time", types.SimpleNamespace(time=lambda: later))
    assert "def lemon" in session.repo(query="lemon").text
    with contextlib.closing(sqlite3.connect(index_file(state))) as connection:
        terms = " ".join(term for (term,) in connection.execute("SELECT term FROM content_terms_list"))
    assert "lemon" in terms and "appl" not in terms


def test_a_first_build_reports_rising_progress_and_leaves_no_process(many):
    reports, before = [], set(psutil.Process().children())
    assert "unit77.py" in with_progress(lambda _, *report: reports.append(report), query="step_77").text
    assert reports == sorted(set(reports)) and reports[-1] == (1100, 1100)
    assert set(psutil.Process().children()) <= before


@posix_only
def test_a_build_survives_a_purge_halfway(many, state):
    def purge(call, done, total):
        if done <= 500:
            shutil.rmtree(state / "store" / "index")

    assert "1100 text files" in with_progress(purge).text


def test_a_cancelled_build_stops_and_the_next_goes_on_from_there(many):
    with pytest.raises(CancelledError):
        with_progress(lambda call, done, total: call.cancelled.set() or call.check())
    assert "1100 text files" in with_progress(lambda call, done, total: None).text


def test_a_file_that_crashes_the_parser_keeps_its_words(session, write, monkeypatch):
    monkeypatch.setattr(refresh, "_BATCH_FILES", 2)
    crash = "from skimfold.repo import extract as e; read = e.read_outline; import os; "
    crash += "e.read_outline = lambda text, name: os._exit(1) if name == 'b.py' else read(text, name); main()"
    monkeypatch.setattr(pool, "_START", pool._START.replace("main()", crash))
    for name in "abc":
        write(f"{name}.py", f"def apple_{name}(): pass\n")
    text = session.repo(query="apple").text
    assert "1 more match less well, first b.py" in text and "1 file not outlined: b.py" in text


def test_workers_die_with_a_killed_parent_and_two_builds_at_once_agree(many):
    command = [*SKIMFOLD, "repo", ".", "step_77"]
    with psutil.Popen(command, stdout=subprocess.DEVNULL) as doomed:
        workers = eventually(lambda: [child for child in doomed.children() if "-P" in _command_line(child)])
        doomed.kill()
    eventually(lambda: not any(map(_command_line, workers)))
    rivals = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (rival.communicate()[0] for rival in rivals)
    assert first == second and b"def step_77()" in first


def _command_line(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def test_workers_run_neither_the_callers_script_nor_the_repositorys_modules(many, write, home):
    write("pickle.py", "open('ran', 'w').close()\n")
    script = home / "script.py"
    script.write_text("import skimfold\nopen('runs', 'a').write('x')\nskimfold.Session().repo()\n", encoding="utf-8")
    subprocess.run([sys.executable, script], check=True)
    assert os.path.getsize("runs") == 1 and not os.path.exists("ran")
