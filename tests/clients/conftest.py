import pytest

from skimfold.clients.descriptions import places


@pytest.fixture(autouse=True)
def system_root(work, monkeypatch):
    """Keeps the machine's own managed settings out of the tests."""
    monkeypatch.setattr(places, "SYSTEM_ROOT", work.parent / "root")
    return work.parent / "root"
