"""Checks what every client shares: settings, grammars, ripgrep, the model, the store and the databases."""

import os
import stat
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from skimfold.clients.doctor.finding import Finding
from skimfold.clients.doctor.settings import objections
from skimfold.clients.setup.program import shell_line
from skimfold.core.errors import SkimError
from skimfold.core.text import Text
from skimfold.core.wording import shorten
from skimfold.gateway.catalog import open_catalog
from skimfold.gateway.search.model import NO_MODEL, Model, extra_installed
from skimfold.readers.code.languages import LANGUAGES
from skimfold.readers.code.parse.grammar import Parser
from skimfold.readers.code.parse.source import Source
from skimfold.repo.ripgrep import find_ripgrep
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.store.ledger import ledger_warnings, mend_ledger, take_waiting
from skimfold.store.settings import Settings, load_settings
from skimfold.store.snapshots import open_handles

_RIPGREP_SECONDS = 10


def check_system(home: Home, cwd: Path) -> Iterator[Finding]:
    try:
        settings = load_settings(home, cwd)
    except SkimError as error:
        settings = Settings()
        yield Finding("fault", f"settings: {error}", "mend that line, then: skimfold config validate")
    for objection in objections(home, settings, cwd):
        yield Finding("fault", f"settings: {objection}", "mend that line, then: skimfold config validate")
    yield _grammars()
    yield _ripgrep()
    yield _model(home, settings)
    yield _store(home)
    yield from _databases(home)


def _reinstall(requirement: str) -> str:
    if Path(sys.prefix, "uv-receipt.toml").exists():
        return shell_line("uv", "tool", "install", "--reinstall", requirement)
    if Path(sys.prefix, "pipx_metadata.json").exists():
        return shell_line("pipx", "install", "--force", requirement)
    return shell_line(sys.executable, "-m", "pip", "install", "--force-reinstall", requirement)


def _grammars() -> Finding:
    languages, broken = [language for language in LANGUAGES if not language.scanner], []
    for language in languages:
        try:
            Parser(Source(Text.of("\n"), language.comment), language).parse()
        except Exception:  # a missing wheel, a library that does not load, or one that a query no longer fits
            broken.append(language.name)
    if broken:
        return Finding("fault", f"grammars: {', '.join(broken)} did not load", _reinstall("skimfold"))
    return Finding("ok", f"grammars: all {len(languages)} load")


def _ripgrep() -> Finding:
    remedy = "install ripgrep with your system's package manager"
    if not (program := find_ripgrep()):
        return Finding("note", "ripgrep: not found, so searches use a slower fallback", remedy)
    try:
        done = subprocess.run([program, "--version"], capture_output=True, timeout=_RIPGREP_SECONDS, check=True)
    except (OSError, subprocess.SubprocessError):
        return Finding("fault", f"ripgrep: {program} does not run, so searches use a slower fallback", remedy)
    version = done.stdout.decode(errors="replace").partition("\n")[0].removeprefix("ripgrep").strip()
    return Finding("ok", f"ripgrep: {version}, at {program}")


def _model(home: Home, settings: Settings) -> Finding:
    model = Model(home, settings)
    if model.name == NO_MODEL:
        return Finding("ok", "model: none, by the settings; tool search uses keywords")
    if not extra_installed():
        return Finding(
            "note", "model: no `semantic` extra, so tool search uses keywords", _reinstall("skimfold[semantic]")
        )
    try:
        if not model.downloaded:
            return Finding("note", "model: not downloaded, so tool search uses keywords", "skimfold tools index")
        model.load()
    except SkimError as error:
        return Finding("fault", f"model: {error}", "skimfold tools index")
    return Finding("ok", f"model: {model.name} loads")


def _store(home: Home) -> Finding:
    folder = next(folder for folder in (home.store, *home.store.parents) if folder.exists())
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        return Finding("fault", f"store: cannot write in {folder}: {error.strerror}", "set SKIM_HOME to another folder")
    if not home.store.exists():
        return Finding("ok", f"store: empty, at {home.store}")
    if os.name != "nt" and stat.S_IMODE(home.store.stat().st_mode) & 0o077:
        return Finding("fault", f"store: other users can read {home.store}", shell_line("chmod", "700", home.store))
    return Finding("ok", f"store: writable, at {home.store}")


def _databases(home: Home) -> Iterator[Finding]:
    """A call meets only the pages that it needs, so this reads them all."""
    caches = [*home.indexes.glob("*.db"), *home.gateway.rglob("vectors.db")]
    others = [open_handles(home), open_catalog(home), *(Database(path, [], disposable=True) for path in caches)]
    menders: dict[Path, Callable[[], str]] = {database.path: database.mend for database in others}
    for path, mend in {home.ledger: lambda: mend_ledger(home), **menders}.items():
        try:
            if fault := mend():
                text = f"state: {path} was damaged ({shorten(fault, 120)}), and has now been rebuilt"
                yield Finding("fault", text, "if it happens again, check the disk")
        except SkimError as error:
            yield Finding("fault", f"state: {error}")
    take_waiting(home)
    for warning in ledger_warnings(home):
        yield Finding("note", f"ledger: {warning}")
    for path in sorted(home.gateway.glob("catalog.db.damaged-*[0-9]")):
        yield Finding("note", f"catalog: it was damaged, and rebuilt from what could be read. The old one is {path}.")
