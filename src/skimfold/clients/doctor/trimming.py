"""Checks whether trimming is live in one client."""

import time
from pathlib import Path

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places, shown
from skimfold.clients.doctor.finding import Finding
from skimfold.clients.editing.document import Document
from skimfold.clients.hooks.installing import limitation_of
from skimfold.clients.hooks.trimming import stamp_file
from skimfold.store.home import Home
from skimfold.trim.policy import KINDS, Policy

# A session can use the server for a while with no call that the adapter hears of.
_GRACE_SECONDS = 3600


def check_trimming(home: Home, client: Client, cwd: Path, last_connected: float) -> Finding:
    """`last_connected` is when the client last used skimfold's server, or 0."""
    if not client.hooks:
        return Finding("note", f"no trimming: {client.title} has no safe way to replace a tool's result")
    if not (kinds := Policy(home, client.name, None).kinds):
        return Finding("note", "trimming is switched off", "see trim.enabled and SKIM_TRIM_DISABLED")
    for path in filter(
        Path.is_file, [*Places().paths(client.guards.user_files), *map(cwd.joinpath, client.guards.project_files)]
    ):
        for key in client.hooks.off_switches:
            if Document(path, "json").value.get(key) is True:
                return Finding("note", f"trimming is not live: {shown(path)} sets {key}", "remove that setting")
    if limitation := limitation_of(client):
        return Finding(
            "note", f"trimming is not live: {limitation}", f"update {client.title}, run it, and install again"
        )
    stamp = stamp_file(home, client.name)
    if not stamp.exists():
        return Finding("note", f"trimming is not live yet: {client.title} has sent no event", f"restart {client.title}")
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(last_event := stamp.stat().st_mtime))
    if last_event < last_connected - _GRACE_SECONDS:
        remedy = f"restart {client.title}, and check that it has not disabled skimfold's plugin or hooks"
        return Finding("note", f"trimming is not live: {client.title} has run, but sent no event since {when}", remedy)
    off = ", ".join(kind for kind in KINDS if kind not in kinds)
    return Finding("ok", f"trimming is live; last event {when}" + f"; switched off: {off}" * bool(off))
