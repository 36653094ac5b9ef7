"""Every test gets a scratch home, state folder and working folder."""

import functools
import os

import pytest
from hypothesis import HealthCheck, settings
from support.programs import missing

from skimfold.cli import parser
from skimfold.permissions import config

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

_REDIRECTING = ("SKIM_", "PI_", "XDG_", "CLAUDE_", "CODEX_", "COPILOT_", "GEMINI_", "OPENCODE_")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(found, what): see support.programs.needs")


def pytest_runtest_setup(item):
    for found, what in (mark.args for mark in item.iter_markers("needs")):
        if not found:
            missing(what)


@pytest.fixture(autouse=True)
def work(tmp_path, monkeypatch):
    """The working folder."""
    base = tmp_path.resolve()
    for name in ("home", "work"):
        (base / name).mkdir()
    for name in [name for name in os.environ if name.startswith(_REDIRECTING)]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(base / "home"))
    monkeypatch.setenv("APPDATA", str(base / "home" / "AppData" / "Roaming"))
    monkeypatch.setenv("LOCALAPPDATA", str(base / "home" / "AppData" / "Local"))
    monkeypatch.setenv("SKIM_HOME", str(base / "state"))
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")
    monkeypatch.chdir(base / "work")
    return base / "work"


@pytest.fixture
def home(work):
    return work.parent / "home"


@pytest.fixture
def state(work):
    return work.parent / "state"


@pytest.fixture
def write(work):
    """Writes a file below the working folder, byte for byte, and returns its path."""

    def write(name, content):
        path = work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def session(work):
    import skimfold

    with skimfold.Session() as session:
        yield session


@pytest.fixture
def anyio_backend():
    return "asyncio"


_one_parser = functools.cache(parser.build_parser)


@pytest.fixture(autouse=True)
def quick_commands(monkeypatch):
    """Thousands of commands run here. Building the parser and waiting for the disk would take most of their time."""
    monkeypatch.setattr(parser, "build_parser", _one_parser)
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)


@pytest.fixture(autouse=True)
def system_root(work, monkeypatch):
    """Keeps the machine's own managed settings out of the tests."""
    monkeypatch.setattr(config, "SYSTEM_ROOT", work.parent / "root")
    return work.parent / "root"
