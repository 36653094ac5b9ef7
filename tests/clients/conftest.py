import functools
import os

import pytest

from skimfold.cli import parser
from skimfold.clients.descriptions import places

_one_parser = functools.cache(parser.build_parser)


@pytest.fixture(autouse=True)
def quick_commands(monkeypatch):
    """Thousands of commands run here. Building the parser and waiting for the disk would take most of their time."""
    monkeypatch.setattr(parser, "build_parser", _one_parser)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def system_root(work, monkeypatch):
    """Keeps the machine's own managed settings out of the tests."""
    monkeypatch.setattr(places, "SYSTEM_ROOT", work.parent / "root")
    return work.parent / "root"
