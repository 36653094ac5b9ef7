"""`released/` has a ledger that each release wrote, with `hunter2` in every argument, and its own `meter --json`."""

import contextlib
import gzip
import json
import sqlite3
from pathlib import Path

import pytest

from skimfold.store.home import Home
from skimfold.store.ledger import mend_ledger

RELEASED = Path(__file__).parent / "released"
_OLD_INSERT = """INSERT INTO calls (time, session, label, client, tool, origin, handle, asked, source_tokens, tokens_in,
    tokens_out, latency_ms, outcome, estimated) VALUES (1, 'old', '', '', 'skim_run', 'x hunter2', '', '', 9, 9, 2, 1,
    'view', 0)"""


@pytest.fixture(params=["0.1.0", "0.2.0"])
def before(request, state):
    state.mkdir()
    (state / "ledger.db").write_bytes(gzip.decompress((RELEASED / f"{request.param}.db.gz").read_bytes()))
    assert holding(state)
    return json.loads(gzip.decompress((RELEASED / f"{request.param}.json.gz").read_bytes()))


def holding(state):
    return [path.name for path in state.rglob("*") if path.is_file() and b"hunter2" in path.read_bytes()]


def assert_same_figures(old, new):
    if isinstance(old, dict):
        for key in old.keys() - {"origin", "asked", "label", "warnings"}:
            assert_same_figures(old[key], new[key])
    elif isinstance(old, list):
        for pair in zip(old, new, strict=True):
            assert_same_figures(*pair)
    else:
        assert new == old


def test_every_figure_and_path_stays_and_no_argument(before, figures, state):
    after = figures()
    assert_same_figures(before, after)
    origins = {call["origin"] for call in after["recent"]}
    assert {"seq", "git status", "src/cart.py", "my notes.py", "standard input"} <= origins
    assert "seq" in {call["origin"] for call in after["recent"] if call["asked"] == "L3-9"}
    assert not holding(state) and not mend_ledger(Home(state))


def test_a_server_that_outlives_the_upgrade_is_counted_without_its_commands(before, figures, state):
    with contextlib.closing(sqlite3.connect(state / "ledger.db", isolation_level=None)) as old:
        old.execute(_OLD_INSERT)
        assert figures()["calls"] == before["calls"] + 1
        old.execute(_OLD_INSERT)
        assert figures()["tokens_in"] == before["tokens_in"] + 18
        assert not holding(state)


def test_a_vacuum_that_a_reader_held_up_is_done_later(before, record, figures, state):
    with contextlib.closing(sqlite3.connect(state / "ledger.db", isolation_level=None)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM calls").fetchall()
        record()
        assert holding(state)
    assert figures()["calls"] == before["calls"] + 1 and not holding(state)


def test_a_damaged_old_ledger_keeps_its_figures_and_its_commands_go_with_the_store(before, figures, session, state):
    path = state / "ledger.db"
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE", b"CREATE T\xbeBLE", 1))
    assert_same_figures(before, after := figures())
    assert "damaged" in after["warnings"][0]
    session._workspace.store.purge()
    assert not holding(state)
