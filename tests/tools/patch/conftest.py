import pytest
from support.samples import CART


@pytest.fixture
def opened(session, write):
    """Writes a file, and gives its path and its handle."""

    def opened(content=CART, name="cart.py"):
        path = write(name, content)
        return path, session.open(path).handle

    return opened


@pytest.fixture
def patched(session, opened):
    """Patches a new file, and gives the reply and the file's text."""

    def patched(name, content, **edit):
        path, handle = opened(content, name)
        return session.patch(handle, **edit), path.read_bytes().decode()

    return patched
