"""Remembers which files an agent has been nudged about: one small private file for each, which the store expires."""

import hashlib
import os
from pathlib import Path

from skimfold.store.home import Home

_FOLDER = "nudges-1"  # the number is the format: the file holds the tokens that the ledger was told were saved


class Mark:
    def __init__(self, session: str, agent: str, file: Path) -> None:
        key = repr((session, agent, os.path.normcase(os.path.realpath(file))))
        self._path = Home.find().indexes / _FOLDER / hashlib.sha256(key.encode()).hexdigest()[:32]

    def claim(self) -> bool:
        """True for just one caller, however many hooks run at once."""
        if self._path.exists():
            return False
        from skimfold.store.files import private_folder

        private_folder(self._path.parent)
        try:
            self._path.touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return False
        return True

    def set_saving(self, tokens: int) -> None:
        self._path.write_text(str(tokens), encoding="ascii")

    def take_saving(self) -> int:
        """What the outline was credited with, once: a whole read after it has undone that saving."""
        if tokens := self._path.read_text(encoding="ascii"):
            self._path.write_bytes(b"")
        return int(tokens or 0)
