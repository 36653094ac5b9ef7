from pathlib import Path

import pytest
from agents import ClaudeCode, Codex, CodexInCodeMode, Copilot, OpenCode, OpenCode2, Pi
from project import create_project


def pytest_addoption(parser):
    parser.addoption("--clients", type=Path, help="the folder in which run.py installed the clients")
    parser.addoption("--claude-code", type=Path, help="the program of another version of Claude Code, to run instead")


@pytest.fixture
def start(request, tmp_path):
    """Makes a client with a scratch home and a sample project."""
    if not (clients := request.config.getoption("--clients")):
        pytest.exit("Run these tests with: python e2e/run.py")

    def start(kind):
        client = kind(clients, tmp_path.resolve())
        if kind is ClaudeCode:
            client.program = request.config.getoption("--claude-code") or client.program
        request.addfinalizer(client.model.close)
        create_project(client.work)
        return client

    return start


@pytest.fixture(
    params=[ClaudeCode, Pi, OpenCode, OpenCode2, Copilot, Codex, CodexInCodeMode], ids=lambda kind: kind.__name__
)
def client(request, start):
    return start(request.param)


@pytest.fixture
def claude(start):
    return start(ClaudeCode)


@pytest.fixture
def pi(start):
    return start(Pi)


@pytest.fixture(params=[OpenCode, OpenCode2], ids=lambda kind: kind.__name__)
def opencode(request, start):
    return start(request.param)


@pytest.fixture
def copilot(start):
    return start(Copilot)
