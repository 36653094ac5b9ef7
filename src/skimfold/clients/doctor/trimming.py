"""Checks whether trimming is live in one client."""

import time
from pathlib import Path
from typing import Any

from skimfold.clients.descriptions.client import Client
from skimfold.clients.descriptions.places import Places, shown
from skimfold.clients.doctor.finding import Finding
from skimfold.clients.editing.document import Document
from skimfold.clients.editing.values import table_at
from skimfold.clients.errors import ConfigError
from skimfold.clients.hooks.installing import limitation_of
from skimfold.clients.hooks.trimming import stamp_file
from skimfold.store.home import Home
from skimfold.trim.policy import KINDS, Policy

# A session can use the server for a while with no call that the adapter hears of.
_GRACE_SECONDS = 3600
_INSTALLED_MOD = "skimfold@skills-dir"  # as Claude Code names it


def check_trimming(home: Home, client: Client, cwd: Path, last_connected: float) -> Finding:
    """`last_connected` is when the client last used skimfold's server, or 0."""
    if not client.hooks:
        return Finding("note", f"no trimming: {client.title} has no safe way to replace a tool's result")
    if not (kinds := Policy(home, client.name, None).kinds):
        return Finding("note", "trimming is switched off", "see trim.enabled and SKIM_TRIM_DISABLED")
    settings = _settings(client, cwd)
    for path, content in settings.items():
        if key := next((key for key in client.hooks.off_switches if content.get(key) is True), None):
            return Finding("note", f"trimming is not live: {shown(path)} sets {key}", "remove that setting")
    if _INSTALLED_MOD in (plugins := _plugins(settings)) and not any(plugins.values()):
        return Finding("note", f"trimming is not live: the plugin {_INSTALLED_MOD} is disabled", "enable it in /plugin")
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


def has_plugin(client: Client, cwd: Path) -> bool:
    """Whether the client gets the adapter from its own marketplace, with no `install`."""
    try:
        return any(_plugins(_settings(client, cwd)).values())
    except ConfigError:  # a broken file is not our fault where nothing of ours is installed
        return False


def _settings(client: Client, cwd: Path) -> dict[Path, dict[str, Any]]:
    if not (client.hooks and client.hooks.off_switches):
        return {}
    paths = [*Places().paths(client.guards.user_files), *(cwd / name for name in client.guards.project_files)]
    return {path: Document(path, "json").value for path in paths if path.suffix == ".json" and path.is_file()}


def _plugins(settings: dict[Path, dict[str, Any]]) -> dict[str, Any]:
    """Whether each plugin of ours is on. A later file overrules an earlier one."""
    tables = [table_at(content, "enabledPlugins") for content in settings.values()]
    return {name: is_on for table in tables for name, is_on in table.items() if name.startswith("skimfold@")}
