"""One wrong byte in any database. `DAMAGE_ROUNDS=2000` makes the random test a long one."""

import contextlib
import os
import random
import shutil
from types import SimpleNamespace

import pytest

from skimfold import Session
from skimfold.gateway.catalog import Catalog
from skimfold.install.doctor import _databases
from skimfold.meter.figures import read_figures
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.store.ledger import archive, open_ledger

SOURCE = "def total():\n    return 41\n"
DATABASES = ["ledger.db", "store/snapshots.db", "store/index/repo-*.db"]


def figures(state):
    ledger = open_ledger(Home(state))
    try:
        return read_figures(ledger)
    finally:
        ledger.close()


def use():
    with Session() as session:
        opened = session.open("cart.py")
        assert "return 41" in session.expand(opened.handle, "total").text
        session.repo(query="total")
        assert "cart.py" in session.find("total").text


@pytest.fixture
def piped(write, state):
    """A state folder in use, and a handle in it whose text cannot be had again."""
    write("cart.py", SOURCE)
    use()
    ledger = open_ledger(Home(state))
    archive(ledger)
    ledger.close()
    use()
    with Session() as session:
        return session.fold("only once\n").handle


def put(path, offset, byte):
    data = bytearray(path.read_bytes())
    data[offset if isinstance(offset, int) else data.index(offset) + len(offset) - 1] = byte
    path.write_bytes(data)


# The magic text, the page size, the write version, our format's number, a keyword and a column's name.
DAMAGE = [(3, 0), (16, 3), (18, 9), (61, 7), (63, 0), (b"CREATE TA", 0xBE), (b"CREATE TA", 88), (b" KEY, i", 122)]


@pytest.mark.parametrize(("offset", "byte"), DAMAGE)
def test_a_damaged_header_or_schema_loses_no_handle_and_no_figure(piped, state, offset, byte):
    before = figures(state)
    put(state / "store/snapshots.db", offset, byte)
    put(state / "ledger.db", b" KEY, t" if offset == b" KEY, i" else offset, byte)
    use()
    with Session() as session:
        assert "only once" in session.expand(piped, "L1").text
    after = figures(state)
    assert (after["calls"], after["archives"]) == (before["calls"] + 5, before["archives"])
    assert after["recent"][5:] == before["recent"] and "was damaged" in after["warnings"][0]


@pytest.mark.parametrize("name", DATABASES)
def test_doctor_finds_damage_and_mends_it(piped, state, name):
    assert not list(_databases(Home(state)))
    put(path := next(state.glob(name)), b"CREATE TA", 0xBE)
    assert [path.name in found.text for found in _databases(Home(state)) if found.state == "fault"] == [True]
    assert not [found for found in _databases(Home(state)) if found.state == "fault"]


def test_doctor_finds_a_sum_that_no_call_would_notice(piped, state):
    before, ledger = figures(state), open_ledger(Home(state))
    ledger.query("UPDATE tools SET tokens_in = tokens_in + 64")
    ledger.close()
    assert "sums differ" in next(_databases(Home(state))).text
    assert figures(state)["tools"] == before["tools"]


def test_the_calls_around_a_ruined_page_are_kept(state):
    ledger = open_ledger(Home(state))
    sql = "INSERT INTO calls VALUES (NULL, 1, 's', '', '', 'fold', ?, '', '', 2, 2, 1, 1, 'view', 0, '{}', '', 1, 0)"
    ledger.write(lambda connection: connection.executemany(sql, [(f"file {n} " * 9,) for n in range(400)]))
    ledger.close()
    put(ledger.path, ledger.path.read_bytes().index(b"file 200 ") // 4096 * 4096, 0)
    assert next(_databases(Home(state))).state == "fault"
    assert 350 < figures(state)["calls"] < 400 and figures(state)["recent"][0]["origin"].startswith("file 399")


def test_a_bug_costs_one_rebuild_and_is_then_raised(work):
    database = Database(work / "a.db", [["CREATE TABLE t (a)"]], disposable=False)
    for _ in range(3):
        with pytest.raises(ZeroDivisionError):
            database.read(lambda _: 1 / 0)
    assert len(list(work.glob("a.db.damaged-*[0-9]"))) == 1


@pytest.mark.parametrize("name", DATABASES)
def test_no_byte_stops_a_tool_or_the_meter(piped, state, work, name):
    saved, chance = shutil.copytree(state, work.parent / "saved"), random.Random(name)
    data = next(state.glob(name)).read_bytes()
    used = [offset for offset, byte in enumerate(data) if byte or offset % 4096 < 12 or offset < 100]
    for _ in range(int(os.environ.get("DAMAGE_ROUNDS", "8"))):
        shutil.rmtree(state)
        shutil.copytree(saved, state)
        offset, byte = chance.choice(used), chance.randrange(256)
        print(offset, byte, data[max(0, offset - 30) : offset + 30])
        put(next(state.glob(name)), offset, byte)
        use()
        found = figures(state)
        assert found["warnings"] or len(found["recent"]) >= 4
        list(_databases(Home(state)))


def test_a_ledger_that_looks_newer_is_left_to_doctor_and_misses_no_call(piped, state):
    before = figures(state)
    for name in DATABASES[:2]:
        put(state / name, 63, 9)
    use()
    assert "format number" in next(_databases(Home(state))).text
    assert figures(state)["calls"] == before["calls"] + 4


@pytest.mark.parametrize("text", [b"CREATE TA", b'"name', b'"description"', b'{"first":"'])
def test_a_damaged_catalog_keeps_its_approvals(state, text):
    entries = {"demo": SimpleNamespace(slot="demo", fingerprint="f")}
    tools = [{"name": name, "description": "old", "inputSchema": {}} for name in ("first", "second")]
    with contextlib.closing(Catalog(Home(state), entries)) as catalog:
        catalog.save("demo", {"tools": tools})
    put(state / "gateway/catalog.db", text, 0xBE)
    with contextlib.closing(Catalog(Home(state), entries)) as catalog:
        assert [tool.own_name for tool in catalog.listings()["demo"].tools] in ([], ["first", "second"])
        catalog.save("demo", {"tools": [tools[0], tools[1] | {"description": "new"}]})
        listing = catalog.listings()["demo"]
        assert [listing.has_changed(tool) for tool in listing.tools] == [False, True] and not catalog.unreadable
