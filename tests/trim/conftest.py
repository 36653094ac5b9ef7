import contextlib
import json

import pytest
from support.trimming import Agent

import skimfold
from skimfold.meter.figures import read_figures
from skimfold.store.home import Home
from skimfold.store.ledger import open_ledger


@pytest.fixture
def trimmer(work):
    with skimfold.Trimmer("tester") as trimmer:
        yield trimmer


@pytest.fixture
def agent(trimmer, work):
    return Agent(trimmer, work)


@pytest.fixture
def configure(state):
    def configure(settings, name="config.json"):
        (state / name).parent.mkdir(parents=True, exist_ok=True)
        (state / name).write_text(json.dumps(settings), encoding="utf-8")

    return configure


@pytest.fixture
def figures(state):
    with contextlib.closing(open_ledger(Home(state))) as ledger:
        yield lambda: read_figures(ledger)
