"""Where skimfold keeps its state."""

import os
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls) -> "Home":
        if chosen := os.environ.get("SKIM_HOME"):
            return cls(Path(os.path.abspath(os.path.expanduser(chosen))))
        import platformdirs

        return cls(platformdirs.user_data_path("skimfold", appauthor=False))

    @property
    def config(self) -> Path:
        return self.path / "config.json"

    @property
    def profiles(self) -> Path:
        return self.path / "profiles"

    def profile(self, name: str) -> Path:
        return self.profiles / f"{name}.json"

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.db"

    @property
    def waiting(self) -> Path:
        """Entries that the ledger could not take at once."""
        return self.path / "ledger-waiting"

    @property
    def store(self) -> Path:
        """Snapshots and indexes: the only folder that expiry, the size cap and a purge touch."""
        return self.path / "store"

    @property
    def blobs(self) -> Path:
        return self.store / "blobs"

    @property
    def indexes(self) -> Path:
        """Files here can be rebuilt. They expire by modification time, so touch one on each use."""
        return self.store / "index"

    @property
    def faults(self) -> Path:
        return self.indexes / "faults"

    @property
    def gateway(self) -> Path:
        """The tool catalog with its approvals, the embedding model with its vectors, and logins."""
        return self.path / "gateway"

    @property
    def locks(self) -> Path:
        return self.path / "locks"

    @property
    def journals(self) -> Path:
        """What install and wrap changed in each file, so that it can be undone."""
        return self.path / "journals"

    @property
    def backups(self) -> Path:
        return self.path / "backups"
