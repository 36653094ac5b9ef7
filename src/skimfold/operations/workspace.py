"""What the calls of one session share."""

import os
import time
from pathlib import Path

from skimfold.core.errors import SourceError
from skimfold.operations.access import Access
from skimfold.store.home import Home
from skimfold.store.ledger import Ledger
from skimfold.store.settings import Settings, load_settings
from skimfold.store.snapshots import Store


def working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError as error:
        raise SourceError(f"The working folder cannot be used: {error.strerror}. Change to another.") from None


class Workspace:
    """Safe to use from several threads. Nothing is written until the first call."""

    def __init__(
        self, cwd: Path | None = None, root: Path | None = None, settings: Settings | None = None, session: str = ""
    ) -> None:
        cwd = cwd or working_folder()
        self.home = Home.find()
        self._root = root
        self.enter(cwd, settings or load_settings(self.home, cwd))
        self.store = Store(self.home, self.settings.limits, lambda path: self.access.title(path))
        session = session or f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self.ledger = Ledger(self.home, session, self.cwd.name)

    def enter(self, cwd: Path, settings: Settings, *, is_project: bool = True) -> None:
        """Sets the working folder, which a server may learn only from its client."""
        self.access = Access(cwd, self._root, settings, self.home.path, is_project)
        self.settings, self.cwd = settings, self.access.cwd

    def close(self) -> None:
        self.store.close()
        self.ledger.close()
