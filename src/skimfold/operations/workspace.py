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
        self.settings = settings or load_settings(self.home, cwd)
        self.access = Access(cwd, root, self.settings.denied_paths, self.home.path)
        self.cwd = self.access.cwd
        self.store = Store(self.home, self.settings.limits, self.access.title)
        session = session or f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self.ledger = Ledger(self.home, session, self.cwd.name)

    def close(self) -> None:
        self.store.close()
        self.ledger.close()
