import errno
import json
import os
import re
import signal
import subprocess
import sys

import pytest
from support.programs import posix_only
from support.samples import notes

from skimfold import Session, SkimError
from skimfold.core import tokens
from skimfold.tools.patch import writing
from skimfold.tools.verify import parse_reply

FILES = {"a.txt": "one\nsum(1)\n", "b.txt": "sum(2) + sum(3)\n", "c.txt": "sum(4)\nsummary\n"}
KILLED_AFTER_ONE_SWAP = """
import os, sys, skimfold
from skimfold.tools.patch import writing
swap = writing.rename_over
writing.rename_over = lambda *paths: (swap(*paths), os._exit(9))
skimfold.Session().patch(sys.argv[1], old_text="sum(", new_text="add(", all=True)
"""


@pytest.fixture
def tree(write, work):
    """Gives the files' present texts, and anything else that lies in the folder."""
    for name, text in FILES.items():
        write(name, text)
    return lambda: {path.name: path.read_text() for path in work.iterdir()}


@pytest.fixture
def edits(session, tree):
    return [{"handle": session.open(name).handle, "anchor": "L1", "new_text": "new"} for name in FILES]


def patch(session, edits):
    return session.patch(edits[0]["handle"], edits=edits)


def test_each_file_gets_its_new_handle_in_the_order_asked(session, tree, edits):
    reply = patch(session, edits[::-1])
    assert tree() == {"a.txt": "new\nsum(1)\n", "b.txt": "new\n", "c.txt": "new\nsummary\n"}
    assert [part.handle for part in parse_reply(reply.text)] == [session.open(name).handle for name in FILES][::-1]


@posix_only
def test_two_handles_of_one_file_are_one_write(session, tree, work):
    old = session.open("a.txt").handle
    session.patch(old, "L1", "zero", where="before")
    (work / "link.txt").symlink_to("a.txt")
    through_link = {"handle": "link.txt", "old_text": "(1)", "new_text": "(9)"}
    with pytest.raises(SkimError, match="overlap"):
        session.patch(old, edits=[{"anchor": "L2", "new_text": "two"}, through_link])
    session.patch(old, edits=[{"anchor": "L1", "new_text": "two"}, through_link])
    assert tree()["a.txt"] == "zero\ntwo\nsum(9)\n"


def test_one_bad_edit_or_file_refuses_all(session, tree, edits, work):
    with pytest.raises(SkimError, match="Edit 4"):
        patch(session, [*edits, {"anchor": "L9", "new_text": ""}])
    (work / "c.txt").chmod(0o444)
    with pytest.raises(SkimError, match=r"c\.txt is read-only"):
        patch(session, edits)
    assert tree() == FILES


def fail_at(monkeypatch, name, act):
    swap = writing.rename_over
    monkeypatch.setattr(
        writing, "rename_over", lambda source, target: (target.name == name and act(), swap(source, target))
    )


def refuse():
    raise OSError(errno.EBUSY, "Busy")


def test_a_failed_write_puts_the_other_files_back(session, tree, edits, monkeypatch):
    with monkeypatch.context() as patcher, pytest.raises(SkimError, match=r"Cannot write c\.txt: Busy.*put back"):
        fail_at(patcher, "c.txt", refuse)
        patch(session, edits)
    assert tree() == FILES
    assert "half done" not in patch(session, edits).text


def test_nothing_is_written_if_the_patch_cannot_be_recorded(session, tree, edits, state):
    (state / "store" / "unfinished").write_text("in the folder's way")
    with pytest.raises(SkimError, match="store"):
        patch(session, edits)
    assert tree() == FILES


def test_an_editor_that_saves_during_the_patch_loses_nothing(session, tree, edits, write, monkeypatch):
    fail_at(monkeypatch, "b.txt", lambda: (write("a.txt", "theirs"), write("c.txt", "theirs")))
    with pytest.raises(SkimError, match=r"c\.txt was changed.*could not be put back: a\.txt"):
        patch(session, edits)
    assert tree() == FILES | {"a.txt": "theirs", "c.txt": "theirs"}


def test_a_change_just_after_the_write_is_reported(session, edits, write, monkeypatch):
    fail_at(monkeypatch, "c.txt", lambda: write("a.txt", "theirs"))
    with pytest.raises(SkimError, match=r"changed a\.txt again"):
        patch(session, edits)


def test_after_a_kill_the_next_call_says_what_is_half_done(session, tree, home):
    done = subprocess.run([sys.executable, "-c", KILLED_AFTER_ONE_SWAP, session.grep("sum").handle], check=False)
    assert done.returncode == 9
    with Session(home) as elsewhere:
        assert "half done" not in elsewhere.grep("sum").text
    assert "half done" not in session.open("a.txt", budget=60).text  # it has no room, so the note waits
    reply = session.open("a.txt", budget=200)
    assert tokens.count(reply.text) <= 200
    meant = re.search(r"half done.*Patched: a\.txt\. Not patched.*b\.txt \(meant to be (\w+)\), c\.txt", notes(reply))
    assert "add(2) + add(3)" in session.expand(meant[1], "L1").text
    assert tree() == FILES | {"a.txt": "one\nadd(1)\n"}
    assert "half done" not in session.open("a.txt").text


@pytest.mark.parametrize("moment", ["os._exit(9)", "(swap(*paths), paths[1].name == 'c.txt' and os._exit(9))"])
def test_a_kill_before_the_first_swap_or_after_the_last_leaves_nothing_to_tell(session, tree, moment):
    script = KILLED_AFTER_ONE_SWAP.replace("(swap(*paths), os._exit(9))", moment)
    assert subprocess.run([sys.executable, "-c", script, session.grep("sum").handle], check=False).returncode == 9
    assert "half done" not in session.open("a.txt").text
    assert tree() in (FILES, {name: text.replace("sum(", "add(") for name, text in FILES.items()})


def test_a_patch_that_is_still_running_is_not_taken_for_a_killed_one(session, tree, edits, monkeypatch):
    seen = []
    fail_at(monkeypatch, "b.txt", lambda: seen.append(session.open("a.txt").text))
    patch(session, edits)
    assert "half done" not in seen[0] and tree()["c.txt"] == "new\nsummary\n"


def test_an_interrupt_between_swaps_puts_the_files_back(session, tree, edits, monkeypatch):
    fail_at(monkeypatch, "c.txt", lambda: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        patch(session, edits)
    assert tree() == FILES


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [
        ("tools.patch.draft.MAX_FILES", 2, "at most 2 files"),
        ("tools.patch.draft.MAX_COPIED_BYTES", 5, "too large"),
        ("tools.patch.patch.MAX_COPIED_BYTES", 5, "Narrow the search"),
        ("tools.patch.writing.MAX_COPIED_BYTES", 5, "has grown"),
        ("tools.patch.writing.MAX_COPIED_BYTES", 16, "would grow"),
        ("core.edits.MAX_OCCURRENCES", 1, "over 1 times"),
    ],
)
def test_past_a_limit_nothing_is_written(session, tree, monkeypatch, limit, value, message):
    monkeypatch.setattr(f"skimfold.{limit}", value)
    with pytest.raises(SkimError, match=message):
        session.patch(session.grep("sum").handle, old_text="sum", new_text="total", all=True)
    assert tree() == FILES


def test_a_failing_call_tells_of_a_kill_too(session, tree):
    subprocess.run([sys.executable, "-c", KILLED_AFTER_ONE_SWAP, session.grep("sum").handle], check=False)
    with pytest.raises(SkimError, match="half done"):
        session.open("missing.txt")


def test_drift_shows_every_changed_file_with_a_handle_that_works(session, tree, edits, write):
    write("a.txt", "# formatted\n" + FILES["a.txt"])
    write("c.txt", "sum( 4 )\n")
    with pytest.raises(SkimError, match="1 other file changed too") as refusal:
        patch(session, edits)
    first, last = parse_reply(str(refusal.value).partition("\n")[2])
    assert [row.text for row in first.rows] == ["# formatted"] and "L1 is the same but now L2" in first.notes[0]
    assert "L1 has changed" in last.notes[0] and tree()["b.txt"] == FILES["b.txt"]
    session.patch(first.handle, "L2", "new")


def test_drift_all_over_a_file_shows_the_part_near_the_edit(session, opened, write):
    source = "".join(f"x{number} = '{number}'\n\n" for number in range(2000))
    _, handle = opened(source)
    write("cart.py", source.replace("'", '"'))
    with pytest.raises(SkimError, match=r'x1500 = "1500"(?s:.*)more changes in L1-3999') as refusal:
        session.patch(handle, "L3001", "")
    assert tokens.count(str(refusal.value)) < 600


@pytest.mark.parametrize(
    ("anchor", "changed"),
    [(None, "abc"), ("L1", "a"), ("L1 L3", "ac"), ("b.txt", "b"), ("a.txt:2, c.txt#L1-2", "ac")],
)
def test_a_greps_handle_patches_the_matched_lines(session, tree, anchor, changed):
    session.patch(session.grep("sum").handle, anchor, "add(", old_text="sum(", all=True)
    assert tree() == {
        name: text.replace("sum(", "add(") if name[0] in changed else text for name, text in FILES.items()
    }


def test_lines_without_old_text_are_named_and_context_is_left_alone(session, tree):
    assert "left 1 matched line without old_text: c.txt:2" in notes(
        session.patch(session.grep("sum").handle, old_text="(", new_text="[", all=True)
    )
    session.patch(session.grep("summary", context=1).handle, old_text="sum", new_text="pri")
    assert tree()["c.txt"] == "sum[4)\nprimary\n"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"old_text": "sum("}, r"more than once in b\.txt:1"),
        ({"old_text": r"sum\("}, "not a pattern"),
        ({"anchor": "L1"}, "give old_text"),
        ({"old_text": "sum", "anchor": "d.txt"}, "picks no matched line"),
    ],
)
def test_a_doubtful_patch_of_a_grep_writes_nothing(session, tree, edit, message):
    with pytest.raises(SkimError, match=message):
        session.patch(session.grep("sum").handle, new_text="add", **edit)
    assert tree() == FILES


@pytest.mark.parametrize(
    ("text", "message"), [("sum(5)\n", r"changed or moved.*c\.txt:1"), ("", "changed"), (None, "not exist")]
)
def test_a_matched_line_that_has_changed_refuses_the_whole_call(session, tree, write, text, message):
    handle = session.grep("sum").handle
    write("c.txt", text) if text is not None else os.unlink("c.txt")
    with pytest.raises(SkimError, match=message):
        session.patch(handle, old_text="sum(", new_text="add(", all=True)
    assert tree()["a.txt"] == FILES["a.txt"]


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_matched_lines_keep_their_encoding_whatever_the_name(session, write, codec):
    text = "Die Größe ändert sich: sum:1:\r\nsum für alle\r\n"
    write("run", "x\n")
    path = write("run-1-all é.txt", text.encode(codec))
    session.patch(session.grep("sum").handle, old_text="sum", new_text="add")
    assert path.read_bytes() == text.replace("sum", "add").encode(codec)


def test_a_handle_from_a_freer_process_gets_round_no_rule(session, tree, edits, state, work):
    found = session.grep("sum").handle
    (work / "inner").mkdir()
    with Session(root=work / "inner") as confined, pytest.raises(SkimError, match="outside the root"):
        confined.patch(found, old_text="sum", new_text="add", all=True)
    (work / "inner").rmdir()
    (state / "config.json").write_text(json.dumps({"paths": {"deny": ["c.txt"]}}))
    with Session() as guarded:
        with pytest.raises(SkimError, match="denied"):
            guarded.patch(found, old_text="sum", new_text="add", all=True)
        with pytest.raises(SkimError, match="denied"):
            patch(guarded, edits)
    assert tree() == FILES


def test_hundreds_of_files_stay_within_the_budget_and_a_broken_one_is_shown(session, write):
    for number in range(150):
        write(f"pkg/module_{number:03}.py", "x = [old]\n" if number == 140 else "x = '[old]'\n")
    reply = session.patch(session.grep("old").handle, old_text="old]", new_text="new")
    assert tokens.count(reply.text) <= 2000
    assert all(words in notes(reply) for words in ("syntax error", "150 lines changed in 150 files", "also patched"))


def test_after_a_kill_one_handle_lists_every_file_that_was_not_patched(session, write):
    names = [write(f"f{number:02}.txt", "sum(1)\n").name for number in range(30)]
    subprocess.run([sys.executable, "-c", KILLED_AFTER_ONE_SWAP, session.grep("sum").handle], check=False)
    handle = re.search(r"(\w+) lists all 29", notes(session.open(names[0])))[1]
    listing = dict(re.findall(r"(\S+) \(meant to be (\w+)\)", session.expand(handle, "L1-").text))
    assert list(listing) == names[1:] and "add(1)" in session.expand(listing[names[-1]], "L1").text
