import contextlib
import threading
import time
import types

import pytest

from skimfold.meter.figures import read_figures
from skimfold.meter.web import MeterServer
from skimfold.store import ledger as ledger_module
from skimfold.store.home import Home
from skimfold.store.ledger import Claim, Entry, Ledger, open_ledger


@pytest.fixture
def database(state):
    with contextlib.closing(open_ledger(Home(state))) as database:
        yield database


@pytest.fixture
def figures(database):
    return lambda **options: read_figures(database, **options)


@pytest.fixture
def record(state, monkeypatch):
    """Writes one entry. Its `tokens_in` come from a source of their own, unless `claims` are given."""
    ledgers = {}

    def record(tool="skim_open", tokens_in=0, tokens_out=0, *, session="one", client="", at=None, claims=None, **given):
        ledger = ledgers.setdefault(session, Ledger(Home(state), session))
        ledger.client = client
        entry = Entry(tool, "cart.py", "", "", tokens_in, tokens_out, 5.0, "other", False)._replace(**given)
        with monkeypatch.context() as patch:
            patch.setattr(ledger_module, "time", types.SimpleNamespace(time=lambda: at or time.time()))
            ledger.record(entry, claims or [Claim(f"source {next(numbers)}", 1, 1, tokens_in, tokens_in)])

    numbers = iter(range(1 << 30))
    yield record
    for ledger in ledgers.values():
        ledger.close()


@pytest.fixture
def meter(database):
    with MeterServer(database, 0, price_per_mtok=3) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()
