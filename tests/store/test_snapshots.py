import json
import os
import sqlite3
import time

import pytest
from support.programs import posix_only
from support.samples import CART, body, notes, numbered_lines

from skimfold import Session, SkimError
from skimfold.store import snapshots
from skimfold.store.database import Database
from skimfold.tools import sources


@pytest.fixture
def later(monkeypatch):
    now = time.time()
    return lambda days: monkeypatch.setattr(time, "time", lambda: now + days * 86_400)


@pytest.fixture
def large_log(write, monkeypatch):
    monkeypatch.setattr(sources, "MAX_COPIED_BYTES", 1 << 20)
    return write("large.log", numbered_lines(100_000))


def blobs(state):
    return list((state / "store" / "blobs").glob("*"))


def test_an_unknown_handle_says_how_to_get_one(session):
    with pytest.raises(SkimError, match=r"Unknown handle h0123abcd.*Repeat the call"):
        session.expand("h0123abcd", "L1")


def test_a_handle_lives_seven_days_from_its_last_use_and_then_says_what_it_was(session, write, state, later):
    kept, dropped = session.open(write("cart.py", CART)).handle, session.run("echo once").handle
    later(5)
    session.expand(kept, "L1")
    later(10)
    session.open(write("other.txt", "starts a sweep"))
    assert body(session.expand(kept, "L1")) == "import functools\n" and len(blobs(state)) == 2
    with pytest.raises(SkimError, match=r"expired.*'echo'"):
        session.expand(dropped, "L1")


def test_the_time_to_live_can_be_set(write, later, monkeypatch):
    monkeypatch.setenv("SKIM_TTL_DAYS", "0.5")
    handle = Session().open(write("cart.py", CART)).handle
    later(1)
    with pytest.raises(SkimError, match=r"expired.*cart\.py"):
        Session().expand(handle, "L1")
    assert Session().open("cart.py").handle == handle


def test_the_size_cap_drops_the_least_recently_used(write, state):
    state.mkdir()
    (state / "config.json").write_text(json.dumps({"store": {"max_mb": 1}}), encoding="utf-8")
    session = Session()
    handles = [session.expand(write(f"{n}.txt", f"{n}\n" * 200_000), "L1").handle for n in range(5)]
    assert sum(blob.stat().st_size for blob in blobs(state)) <= 1 << 20
    assert body(session.expand(handles[-1], "L1")) == "4\n"
    with pytest.raises(SkimError, match="expired"):
        session.expand(handles[0], "L1")


def test_handles_that_would_collide_grow_longer(session, write, monkeypatch):
    monkeypatch.setattr(snapshots._Entry, "identity", property(lambda entry: f"{int(entry.digest, 16) * 10**12:x}"))
    handles = [session.open(write("a.txt", text)).handle for text in ("one\n", "two\n", "three\n")]
    assert [len(handle) for handle in handles] == [10, 13, 16]
    assert [body(session.expand(handle, "L1")) for handle in handles] == ["one\n", "two\n", "three\n"]


def test_a_damaged_blob_is_never_shown_and_opening_mends_it(session, write, state):
    handle = session.open(write("cart.py", CART)).handle
    blobs(state)[0].write_bytes(CART.replace("0.2", "0.9").encode())
    with pytest.raises(SkimError, match=r"damaged.*cart\.py"):
        session.expand(handle, "L3")
    session.open("cart.py")
    assert body(session.expand(handle, "L3")) == "TAX_RATE = 0.2\n"


def test_a_damaged_database_is_rebuilt(write, state):
    with Session() as session:
        handle = session.open(write("cart.py", CART)).handle
    (state / "store" / "snapshots.db").write_bytes(b"not a database" * 500)
    with Session() as session:
        assert session.open("cart.py").handle == handle


def test_a_damaged_database_that_cannot_be_rebuilt_from_elsewhere_is_kept(work):
    (work / "kept.db").write_bytes(b"precious" * 500)
    assert Database(work / "kept.db", [["CREATE TABLE t (a)"]], disposable=False).query("SELECT * FROM t") == []
    assert next(work.glob("kept.db.damaged-*")).read_bytes() == b"precious" * 500


def test_migrations_keep_rows_and_a_newer_format_is_refused(work):
    first = [["CREATE TABLE t (a)"]]
    Database(work / "a.db", first, disposable=True).query("INSERT INTO t VALUES (1)")
    second = [*first, ["ALTER TABLE t ADD b DEFAULT 2"]]
    assert Database(work / "a.db", second, disposable=True).query("SELECT * FROM t") == [(1, 2)]
    with pytest.raises(SkimError, match="newer skimfold"):
        Database(work / "a.db", first, disposable=True).query("SELECT * FROM t")


@posix_only
def test_the_state_is_private_and_the_ledger_holds_no_content(session, write, state):
    session.patch(session.open(write("cart.py", CART)).handle, "L3", "TAX_RATE = 'secret'")
    assert all(path.stat().st_mode & 0o077 == 0 for path in [state, *state.rglob("*")])
    dump = "".join(sqlite3.connect(state / "ledger.db").iterdump())
    assert "skim_patch" in dump and "TAX_RATE" not in dump


def test_a_large_file_stays_in_place_and_may_grow(session, large_log, state):
    handle = session.expand(large_log, "L1").handle
    with open(large_log, "ab") as file:
        file.write(b"appended\n")
    reply = Session().expand(handle, "L100000-")
    assert body(reply) == "record 100000 of the long list\n" and "stale" in notes(reply) and not blobs(state)


@pytest.mark.parametrize(
    "rotate", [os.unlink, lambda path: os.truncate(path, 99), lambda path: path.write_bytes(b"x\n" * 2**21)]
)
def test_a_rotated_large_file_is_reported_and_never_misread(session, large_log, rotate):
    handle = session.expand(large_log, "L1").handle
    rotate(large_log)
    with pytest.raises(SkimError, match="rotated"):
        session.expand(handle, "L90000")


def test_a_damaged_record_is_an_error_until_the_file_is_opened_again(session, write, state):
    handle = session.open(write("cart.py", CART)).handle
    connection = sqlite3.connect(state / "store" / "snapshots.db", isolation_level=None)
    connection.execute("UPDATE handles SET origin = substr(origin, 2)")
    connection.close()
    with pytest.raises(SkimError, match="damaged"):
        session.expand(handle, "L1-")
    assert body(session.expand(session.open("cart.py").handle, "L1-")) == CART
