import contextlib
import itertools
import os
import sqlite3
import stat
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.programs import posix_only
from support.samples import ledger_lines

from skimfold.core.errors import StoreError
from skimfold.store.home import Home
from skimfold.store.ledger import Claim, archive, last_used_by_client

_SESSIONS = itertools.count()
_RANGES = st.lists(st.tuples(st.integers(1, 30), st.integers(1, 30)).map(sorted), min_size=1, max_size=8)


@given(ranges=_RANGES, cap=st.integers(0, 400))
def test_each_line_counts_once_up_to_the_cap(record, figures, ranges, cap):
    session = f"session {next(_SESSIONS)}"
    for first, last in ranges:
        record(session=session, claims=[Claim("file", first, last, 10 * (last - first + 1), cap)])
    lines = {line for first, last in ranges for line in range(first, last + 1)}
    counted = figures(session=session)["session"]["tokens_in"]
    assert counted == 10 * len(lines) if 10 * len(lines) <= cap else cap - len(ranges) <= counted <= cap


def test_clear_keeps_every_call_and_starts_from_zero(record, figures, database):
    record(tokens_in=900, tokens_out=100, outcome="view", handle="h000001")
    record(tokens_in=50, tokens_out=60)
    assert archive(database) == 2
    assert archive(database) == 0
    record("skim_expand", tokens_out=7, handle="h000001")
    after = figures()
    assert (after["calls"], after["tokens_saved"], after["expanded"], len(after["recent"])) == (1, -7, 0, 1)
    assert sum(step["tokens_saved"] for step in after["history"]["steps"]) == -7
    assert [(old["calls"], old["tokens_saved"], old["last_call"]) for old in after["archives"]] == [(2, 790, 2)]
    assert database.query("SELECT tokens_out FROM calls ORDER BY id") == [(100,), (60,), (7,)]


def test_after_clear_a_file_counts_again(record, figures, database):
    record(claims=[Claim("file", 1, 9, 900, 25_000)])
    archive(database)
    record(claims=[Claim("file", 1, 9, 900, 25_000)])
    assert figures()["tokens_in"] == 900


def test_each_client_has_a_last_use_that_outlives_clear(record, database, state):
    assert last_used_by_client(Home(state)) == {}
    assert not state.exists()
    for client, at in [("codex", 100.0), ("claude-code", 200.0), ("codex", 300.0), ("", 400.0)]:
        record(client=client, at=at)
    archive(database)
    assert last_used_by_client(Home(state)) == {"claude-code": 200.0, "codex": 300.0}


def test_the_log_file_has_the_same_entries_in_order(record, figures, work, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(work / "calls.jsonl"))
    record(tokens_in=900, tokens_out=100, origin="caf\udce9\n.py", outcome="view", handle="h000001")
    record("skim_expand", tokens_out=30, handle="h000001", asked="L1-2 " * 1000)
    lines = ledger_lines(work / "calls.jsonl")
    extras = [{"id": number, "tokens_saved": saved} for number, saved in [(1, 800), (2, -30)]]
    assert [line | extra for line, extra in zip(lines, extras, strict=True)] == [
        {"version": 1} | call for call in reversed(figures()["recent"])
    ]
    assert 0 < len(lines[1]["asked"]) <= 300


@posix_only
def test_the_ledger_and_the_log_are_private(record, work, state, monkeypatch):
    monkeypatch.setenv("SKIM_LOG_FILE", str(work / "calls.jsonl"))
    record()
    assert {stat.S_IMODE(path.stat().st_mode) for path in [work / "calls.jsonl", *state.glob("ledger*")]} == {0o600}


@posix_only
def test_a_log_that_cannot_be_written_does_not_stop_the_call(record, figures, work, monkeypatch):
    os.mkfifo(work / "pipe")
    for name in ("pipe", "missing/calls.jsonl"):
        monkeypatch.setenv("SKIM_LOG_FILE", str(work / name))
        record()
    assert figures()["calls"] == 2


def test_a_newer_ledger_is_refused_by_readers_and_does_not_fail_a_call(record, figures, state):
    state.mkdir()
    with contextlib.closing(sqlite3.connect(state / "ledger.db")) as connection:
        connection.execute("PRAGMA user_version = 99")
    record()
    with pytest.raises(StoreError, match="newer skimfold"):
        figures()


def test_a_damaged_ledger_is_kept_and_announced(record, figures, state):
    state.mkdir()
    (state / "ledger.db").write_bytes(b"not a database" * 100)
    record()
    (warning,) = figures()["warnings"]
    assert next(state.glob("ledger.db.damaged-*")).name in warning
    assert figures()["calls"] == 1


_WRITER = """
from skimfold.store.home import Home
from skimfold.store.ledger import Claim
from skimfold.store.ledger import Entry
from skimfold.store.ledger import Ledger
ledger = Ledger(Home.find(), "shared")
for line in range(1, 101):
    ledger.record(Entry("fold", "", "", "", 10, 1, 1.0, "view", False), [Claim("file", line, line, 10, 25_000)])
"""


def test_processes_that_write_during_clears_lose_and_repeat_nothing(figures, database):
    writers = [subprocess.Popen([sys.executable, "-c", _WRITER]) for _ in range(4)]
    for writer in writers:
        archive(database)
        assert writer.wait() == 0
    sums = [figures(), *figures()["archives"]]
    calls, tokens_in, tokens_out = (sum(part[name] for part in sums) for name in ("calls", "tokens_in", "tokens_out"))
    assert (calls, tokens_out) == (400, 400)
    assert tokens_in == database.query("SELECT sum(tokens_in) FROM calls")[0][0] >= 1000
    assert max(part["tokens_in"] for part in sums) <= 1000


def test_a_locked_ledger_holds_up_no_call_and_loses_no_entry(record, figures, database, state):
    record(claims=[Claim("file", 1, 9, 900, 25_000)])
    with contextlib.closing(sqlite3.connect(state / "ledger.db", isolation_level=None)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        record(tokens_out=7, claims=[Claim("file", 1, 10, 1000, 25_000)])
        record("skim_run", origin="twine upload -p hunter2")
        assert figures()["calls"] == 1 and "not counted: 2" in figures()["warnings"][0]
    waiting = {path: path.read_bytes() for path in Home(state).waiting.iterdir()}
    assert b"hunter2" not in b"".join(waiting.values())
    found = figures()
    assert (found["calls"], found["tokens_in"], found["tokens_out"], found["warnings"]) == (3, 1000, 7, [])
    for path, data in waiting.items():  # as if the process had been killed before it removed them
        path.write_bytes(data)
    (Home(state).waiting / "0.json").write_bytes(b'{"row": {"tok')
    record()
    assert figures()["calls"] == 4 and "are damaged" in figures()["warnings"][0]
