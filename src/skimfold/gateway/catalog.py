"""Each server's tools, prompts and resources, stored so that nothing has to be started to search or list it."""

import contextlib
import json
import os
import re
import sqlite3
import threading
import zlib
from collections.abc import Callable, Collection, Mapping
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import Any

from skimfold.core import tokens
from skimfold.core.errors import StoreError
from skimfold.gateway.config.entries import ServerEntry
from skimfold.gateway.schemas import compact
from skimfold.gateway.tool import UpstreamTool
from skimfold.store.database import Database, copy_rows
from skimfold.store.home import Home

# Lists under the protocol's own keys: tools, prompts, resources, resourceTemplates, and instructions (one text).
Lists = dict[str, list[dict[str, Any]]]

_COLUMNS = "fingerprint, offer_json, approved_json, schema_tokens, error, revision"
_MIGRATIONS = [
    [
        """CREATE TABLE servers (
            slot TEXT PRIMARY KEY, revision TEXT NOT NULL, fingerprint TEXT NOT NULL, schema_tokens INTEGER NOT NULL,
            error TEXT NOT NULL, approved_json TEXT NOT NULL, offer_json TEXT NOT NULL
        )"""
    ]
]


@dataclass(frozen=True)
class Listing:
    """One server's row. Its JSON is parsed on demand, because starting up needs none of it."""

    server: str
    fingerprint: str = ""  # of the entry that was indexed
    lists_json: str = "{}"
    approved_json: str = "{}"  # each tool's digest when first seen or last approved; it outlasts edits to the entry
    schema_tokens: int = 0
    error: str = ""  # of the last attempt; the lists are then those of the last success
    revision: str = ""

    @cached_property
    def lists(self) -> Lists:
        return dict(json.loads(self.lists_json))

    @cached_property
    def tools(self) -> list[UpstreamTool]:
        return [UpstreamTool(self.server, definition) for definition in self.lists.get("tools", [])]

    @cached_property
    def approved(self) -> dict[str, str]:
        return dict(json.loads(self.approved_json))

    @property
    def instructions(self) -> str:
        return "".join(item["text"] for item in self.lists.get("instructions", []))

    @property
    def indexed(self) -> bool:
        return self.lists_json != "{}"

    def has_changed(self, tool: UpstreamTool) -> bool:
        return self.approved.get(tool.own_name, tool.digest) != tool.digest


def count_schema_tokens(definitions: list[dict[str, Any]]) -> int:
    """What a client would put in front of the model for these tools."""
    visible = (tool for tool in definitions if UpstreamTool("", tool).is_for_model)
    shown = [{key: tool.get(key) for key in ("name", "description", "inputSchema")} for tool in visible]
    return tokens.count(compact(shown)) if shown else 0


def open_catalog(home: Home) -> Database:
    return Database(
        home.gateway / "catalog.db",
        _MIGRATIONS,
        disposable=False,
        restore=lambda connection, rows: copy_rows(connection, rows, "servers"),
    )


def _sealed(listing: Listing) -> Listing:
    """With a new revision, which ends in a checksum of the lists."""
    return replace(listing, revision=f"{os.urandom(8).hex()}-{zlib.crc32(listing.lists_json.encode())}")


def _sound(listing: Listing) -> Listing:
    """Without what is damaged: lists are fetched again, and each approval that can be read still holds."""
    _, sealed, checksum = listing.revision.partition("-")
    try:
        is_whole = checksum == str(zlib.crc32(listing.lists_json.encode())) if sealed else listing.tools is not None
    except ValueError:
        is_whole = False
    try:
        json.loads(listing.approved_json)
    except ValueError:
        approved = dict(re.findall(r'"([^"]+)":"(\w+)"', listing.approved_json))
        listing = replace(listing, approved_json=compact(approved))
    return listing if is_whole else replace(listing, lists_json="{}", schema_tokens=0)


class Catalog:
    """Safe to use from several threads, and it follows what other processes write.

    A write that fails raises `StoreError`, but still holds for this process.
    """

    def __init__(self, home: Home, entries: Mapping[str, ServerEntry]) -> None:
        self.entries = entries
        self._database = open_catalog(home)
        self._lock = threading.RLock()
        self._listings = {id: Listing(id) for id in entries}
        self.unreadable = ""  # why the stored catalog cannot be used, if it cannot

    def listings(self) -> dict[str, Listing]:
        """One for each entry. A listing stays the same object for as long as it is unchanged."""
        with self._lock:
            try:
                self._database.read(self._load)
                self.unreadable = ""
            except StoreError as error:
                self.unreadable = str(error)
            return dict(self._listings)

    def save(self, id: str, lists: Lists) -> None:
        """Replaces the given lists and keeps the others."""
        known = self.listings()[id]
        if not known.error and known.lists | lists == known.lists:
            return
        counted = count_schema_tokens(lists["tools"]) if "tools" in lists else known.schema_tokens
        digests = {tool["name"]: UpstreamTool(id, tool).digest for tool in lists.get("tools", [])}

        def change(old: Listing) -> Listing:
            merged, approved = compact(old.lists | lists), compact(digests | old.approved)
            return replace(old, lists_json=merged, approved_json=approved, schema_tokens=counted, error="")

        self._update(id, change)

    def save_failure(self, id: str, error: str) -> None:
        with contextlib.suppress(StoreError):  # the server's own failure is the one to report
            self._update(id, lambda old: replace(old, error=error))

    def approve(self, id: str, tools: Collection[UpstreamTool]) -> None:
        digests = {tool.own_name: tool.digest for tool in tools}
        self._update(id, lambda old: replace(old, approved_json=compact(old.approved | digests)))

    def close(self) -> None:
        self._database.close()

    def _load(self, connection: sqlite3.Connection) -> None:
        revisions = dict(connection.execute("SELECT slot, revision FROM servers"))
        for id, entry in self.entries.items():
            if revisions.get(entry.slot) in (None, self._listings[id].revision):
                continue
            row = connection.execute(f"SELECT {_COLUMNS} FROM servers WHERE slot = ?", (entry.slot,)).fetchone()
            stored = _sound(Listing(id, *row))
            if stored.fingerprint != entry.fingerprint:  # of another version of the entry: only approvals carry over
                stored = replace(self._listings[id], approved_json=stored.approved_json, revision=stored.revision)
            self._listings[id] = stored

    def _update(self, id: str, change: Callable[[Listing], Listing]) -> None:
        entry = self.entries[id]

        def write(connection: sqlite3.Connection) -> Listing:
            self._load(connection)
            new = _sealed(replace(change(self._listings[id]), fingerprint=entry.fingerprint))
            sql = f"INSERT OR REPLACE INTO servers (slot, {_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)"
            connection.execute(sql, (entry.slot, *astuple(new)[1:]))
            return new

        with self._lock:
            try:
                self._listings[id] = self._database.write(write)
            except StoreError:
                self._listings[id] = change(self._listings[id])
                raise
