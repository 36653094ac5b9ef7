"""Deletes what may hold a user's secrets, once no client needs it."""

import contextlib
import shutil
from collections.abc import Collection
from pathlib import Path

from skimfold.clients.editing.values import table_at
from skimfold.clients.journal import records
from skimfold.core.errors import SkimError
from skimfold.store.expiry import Limits
from skimfold.store.files import locked
from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.store.snapshots import Store

EDITS = "edits"  # among the backups: wrapped servers' entries, with edits that their client could not take back


def saved_edits(home: Home) -> set[Path]:
    return set((home.backups / EDITS).glob("*"))


def purge_store(home: Home) -> None:
    if home.store.exists():
        with contextlib.closing(Store(home, Limits(), str)) as store:
            store.purge()


def remove_keys(home: Home, edits: Collection[Path] = ()) -> None:
    """Once all is undone: every backup, those of earlier versions too, wrapped servers' logins, and these `edits`."""
    with locked(home, home.journals):
        if records.load_all(home):
            return
        for folder in [*(each for each in home.backups.glob("*") if each.name != EDITS), *_unused_logins(home)]:
            shutil.rmtree(folder, ignore_errors=True)
        for path in [*edits, *home.journals.glob(".skimfold-*.tmp"), *home.profiles.glob(".skimfold-*.tmp")]:
            path.unlink(missing_ok=True)


def _unused_logins(home: Home) -> set[Path]:
    """Those of no server in the user's own settings, in any project."""
    if not (stored := set(home.gateway.glob("logins/*/*"))):
        return set()
    from skimfold.gateway.config.entries import configured_servers
    from skimfold.gateway.config.variables import expanded
    from skimfold.gateway.upstream.logins import login_folder

    try:
        for profile in (None, *(path.stem for path in home.profiles.glob("*.json"))):
            settings = load_settings(home, Path.cwd(), profile=profile)
            projects = [Path(folder) for file in settings.files for folder in table_at(file.content, "projects")]
            for folder in (Path.cwd(), *projects):
                launches = [entry.launch for entry in configured_servers(home, settings, folder).entries.values()]
                stored -= {login_folder(home, expanded(launch, folder)) for launch in launches if launch.url}
    except SkimError:  # settings that cannot be read may name any of them
        return set()
    return stored
