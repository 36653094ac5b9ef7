"""Checks one client: whether skimfold is registered there, starts, is up to date and has been used."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.places import shown
from skimfold.clients.doctor.finding import Finding
from skimfold.clients.doctor.hooks import check_hooks
from skimfold.clients.doctor.settings import objections
from skimfold.clients.doctor.trimming import check_trimming, has_plugin
from skimfold.clients.editing.document import Document
from skimfold.clients.editing.values import table_at
from skimfold.clients.errors import ConfigError
from skimfold.clients.setup.entry import NAME, command_line, is_disabled
from skimfold.clients.setup.install import Choices, plan_install
from skimfold.clients.setup.program import shell_line
from skimfold.clients.setup.targets import ServerFile, Setup
from skimfold.core.errors import SkimError
from skimfold.core.wording import plural
from skimfold.gateway.config.entries import Launch, is_skimfold
from skimfold.gateway.directory import Directory
from skimfold.gateway.upstream.probe import why_not_starting
from skimfold.store.home import Home
from skimfold.store.ledger import last_call_time, last_used_by_client
from skimfold.store.settings import load_settings

_START_SECONDS = 60


def check_client(home: Home, setup: Setup, cwd: Path) -> Iterator[Finding]:
    try:
        yield from _findings(home, setup, cwd)
    except SkimError as error:
        remedy = "mend that file, then: skimfold doctor" if isinstance(error, ConfigError) else ""
        yield Finding("fault", str(error), remedy)


def _findings(home: Home, setup: Setup, cwd: Path) -> Iterator[Finding]:
    install = shell_line(NAME, "install", "--client", setup.client.name)
    installed, wrapped = setup.is_installed(home), setup.wrapped_files(home)
    for file in (file for file in wrapped if file.is_gone):
        yield Finding("fault", f"{file.project} is gone, and its servers are still wrapped", shell_line(NAME, "unwrap"))
    wrapped = [file for file in wrapped if not file.is_gone]
    remedies = {file.path: shell_line(NAME, "wrap", "--path", file.path) for file in wrapped}
    if installed or (not wrapped and _entry(setup, setup.config)):
        remedies[setup.config] = install
    if not remedies:
        yield Finding("note", "not registered", install)
        if has_plugin(setup.client, cwd):
            yield _trimming(home, setup, cwd)
            yield from check_hooks(home, setup.client, cwd)
        return
    for path, remedy in remedies.items():
        yield from _registration(setup, path, remedy, cwd)
    if home.profile(setup.profile).exists():
        shared = objections(home, load_settings(home, cwd), cwd)  # reported once, for skimfold itself
        for objection in objections(home, load_settings(home, cwd, profile=setup.profile), cwd):
            if objection not in shared:
                yield Finding("fault", objection, "mend that line")
    if installed:
        yield from (freshness := list(_freshness(home, setup, cwd, install)))
        if freshness[0].state == "ok":
            yield _trimming(home, setup, cwd)
    for file in wrapped:
        yield from _wrapped_servers(home, file, cwd)
    yield from check_hooks(home, setup.client, cwd)
    yield _use(home, setup)


def _entry(setup: Setup, path: Path) -> dict[str, Any]:
    content = Document(path, setup.client.format).value
    entry = table_at(content, *setup.client.keys_of_servers(content), NAME)
    return entry if is_skimfold(entry) else {}


def _registration(setup: Setup, path: Path, remedy: str, cwd: Path) -> Iterator[Finding]:
    if not (entry := _entry(setup, path)):
        yield Finding("fault", f"the {NAME} entry is gone from {shown(path)}", remedy)
        return
    if is_disabled(entry):
        yield Finding("fault", f"registered in {shown(path)}, but disabled", f"switch it on in {setup.client.title}")
    else:
        yield Finding("ok", f"registered in {shown(path)}")
    if path == setup.config:  # a project's file may have come from anyone, so what it names is never run
        reason = why_not_starting(_launch(setup, entry, cwd), _START_SECONDS)
        yield Finding("fault", f"does not start: {reason}", remedy) if reason else Finding("ok", "starts")


def _launch(setup: Setup, entry: dict[str, Any], cwd: Path) -> Launch:
    shape = setup.client.shape
    inherited = {} if shape.forwarding == "env_vars" else dict(os.environ)
    inherited.pop("SKIM_HOME", None)  # a client that was started from the desktop does not have it
    own = {name: str(value) for name, value in table_at(entry, shape.key_for("env")).items()}
    program, *arguments = command_line(entry)
    return Launch("stdio", program, tuple(arguments), inherited | own, cwd=str(cwd))


def _freshness(home: Home, setup: Setup, cwd: Path, remedy: str) -> Iterator[Finding]:
    plan = plan_install(home, setup, Choices(), cwd)
    stale = [draft for draft in plan.drafts if draft.changes]
    for draft in stale:
        missing = "; ".join(change[2:] for change in draft.changes)
        yield Finding("fault", f"{shown(draft.document.path)} is out of date ({missing})", remedy)
    if not stale:
        yield Finding("ok", "all that install added is in place")
    yield from (Finding("note", note) for note in plan.notes if note.startswith(("skim_run is", "Any rules")))


def _wrapped_servers(home: Home, file: ServerFile, cwd: Path) -> Iterator[Finding]:
    profile, folder = file.setup.profile, file.project or cwd
    if not home.profile(profile).exists():
        yield Finding("fault", f"the profile {profile} is gone", shell_line(NAME, "wrap", "--path", file.path))
        return
    with contextlib.closing(Directory(home, load_settings(home, folder, profile=profile), folder)) as directory:
        listings = directory.catalog.listings()
        failures = directory.problems | {id: listing.error for id, listing in listings.items() if listing.error}
    tools = sum(len(listing.tools) for listing in listings.values())
    yield Finding(
        "ok",
        f"{plural(len(listings), 'server')} behind the gateway in {shown(folder)}, {plural(tools, 'tool')} indexed",
    )
    for id, error in failures.items():
        yield Finding("fault", f"{id} last failed: {error}", shell_line(NAME, "tools", "index", "--profile", profile))


def _last_used(home: Home, setup: Setup) -> dict[str, float]:
    """By each name that the client has given."""
    return {name: last for name, last in last_used_by_client(home).items() if setup.client.is_called(name)}


def _trimming(home: Home, setup: Setup, cwd: Path) -> Finding:
    return check_trimming(home, setup.client, cwd, max(_last_used(home, setup).values(), default=0))


def _use(home: Home, setup: Setup) -> Finding:
    if not (names := list(_last_used(home, setup))):
        return Finding("note", "not used yet", f"restart {setup.client.title}")
    if (last := last_call_time(home, names)) is None:
        return Finding(
            "note", "it has connected, but called no tool yet", "ask the agent to read a file with skim_open"
        )
    return Finding("ok", f"last used {time.strftime('%Y-%m-%d %H:%M', time.localtime(last))}")
