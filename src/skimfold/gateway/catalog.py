"""Each server's tools, prompts and resources, stored so that nothing has to be started to search them."""

import contextlib
import hashlib
import json
import os
import re
import sqlite3
import threading
import zlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

from skimfold.core import tokens
from skimfold.core.errors import AccessError, StoreError
from skimfold.core.terms import spaced
from skimfold.core.wording import shorten
from skimfold.gateway.entries import SEPARATOR, ServerEntry, join_name, split_name
from skimfold.gateway.schemas import compact
from skimfold.store.database import Database, copy_rows
from skimfold.store.home import Home
from skimfold.store.settings import Settings

# Lists under the protocol's own keys: tools, prompts, resources, resourceTemplates, and instructions (one text).
Lists = dict[str, list[dict[str, Any]]]

_DESTROYS = re.compile(
    r"\b(?:delete|del|drop|remove|rm|destroy|purge|truncate|erase|wipe|clear|reset|revoke|terminate|kill|cancel"
    r"|write|overwrite|edit|update|move|merge|push|deploy|apply|exec|execute|run|send)\b"
)
_COLUMNS = "fingerprint, offer_json, approved_json, schema_tokens, error, revision"
_MIGRATIONS = [
    [
        """CREATE TABLE servers (
            slot TEXT PRIMARY KEY, revision TEXT NOT NULL, fingerprint TEXT NOT NULL, schema_tokens INTEGER NOT NULL,
            error TEXT NOT NULL, approved_json TEXT NOT NULL, offer_json TEXT NOT NULL
        )"""
    ]
]


@dataclass(frozen=True, slots=True, eq=False)
class UpstreamTool:
    server: str
    definition: dict[str, Any]  # in the protocol's own form

    @property
    def own_name(self) -> str:
        return str(self.definition["name"])

    @property
    def name(self) -> str:
        return join_name(self.server, self.own_name)

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or self.definition.get("title") or "")

    @property
    def schema(self) -> dict[str, Any]:
        return dict(self.definition["inputSchema"])

    @property
    def read_only(self) -> bool:
        """An unmarked tool counts as writing, and so does one whose marks contradict each other."""
        hints = self.definition.get("annotations") or {}
        return hints.get("readOnlyHint") is True and hints.get("destructiveHint") is not True

    @property
    def may_destroy(self) -> bool:
        """Unless its server says otherwise, a tool that writes may. Of one with no marks, only the name tells."""
        hints = self.definition.get("annotations") or {}
        if {"readOnlyHint", "destructiveHint"} & {*hints}:
            return not self.read_only and hints.get("destructiveHint") is not False
        return bool(_DESTROYS.search(spaced(self.own_name)))

    @property
    def is_for_model(self) -> bool:
        """False for a tool that only a server's own user interface may call."""
        meta = self._meta
        audience = meta["ui"].get("visibility") if isinstance(meta.get("ui"), dict) else None
        audience = [audience] if isinstance(audience, str) else audience
        return (not isinstance(audience, list) or "model" in audience) and meta.get("openai/visibility") != "private"

    @property
    def needs_user(self) -> bool:
        """Whether its server wants the user to allow each call, whatever the client's or our settings allow."""
        return self._meta.get("anthropic/requiresUserInteraction") is True

    @property
    def marks(self) -> dict[str, Any]:
        """Both restrictions as a `_meta` that is sure to be valid."""
        hidden: dict[str, Any] = {} if self.is_for_model else {"ui": {"visibility": ["app"]}}
        return hidden | ({"anthropic/requiresUserInteraction": True} if self.needs_user else {})

    @property
    def _meta(self) -> dict[str, Any]:
        meta = self.definition.get("_meta")
        return meta if isinstance(meta, dict) else {}

    @property
    def digest(self) -> str:
        """A hash of all that the model sees or the policy reads."""
        facts = json.dumps([self.description, self.schema, self.read_only], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:32]


class Policy:
    """Which tools may be found and called, by the user's settings."""

    def __init__(self, settings: Settings) -> None:
        self.mode: str = settings.values.get("tools.mode", "allow")
        self._allow, self._deny, self.pins = (
            [pattern.lower() for pattern in settings.values.get(f"tools.{key}", [])] for key in ("allow", "deny", "pin")
        )

    def denies(self, name: str) -> bool:
        return _matches(name, self._deny) or (bool(self._allow) and not _matches(name, self._allow))

    def shows(self, tool: UpstreamTool) -> bool:
        return tool.is_for_model and not self.denies(tool.name) and (self.mode != "readonly" or tool.read_only)

    def denies_server(self, id: str) -> bool:
        """Whether the rules shut out a server as a whole, and with it its prompts and resources."""
        id = id.lower()
        if _matches(join_name(id, "*"), self._deny):
            return True
        return bool(self._allow) and all(
            SEPARATOR in pattern and not fnmatchcase(id, split_name(pattern)[0]) for pattern in self._allow
        )

    def is_pinned(self, name: str) -> bool:
        return SEPARATOR in name and _matches(name, self.pins)

    def check_name(self, name: str) -> None:
        if self.denies(name):
            raise AccessError(f"{shorten(name)} is denied by the user's tools.allow and tools.deny settings.")

    def check_tool(self, tool: UpstreamTool) -> None:
        if not tool.is_for_model:
            raise AccessError(f"{tool.name} is not for the model: its server keeps it for its own user interface.")
        if self.mode == "readonly" and not tool.read_only:
            raise AccessError(f"{tool.name} is not marked read-only, and the user has set tools.mode to readonly.")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A pattern without `__` may also be a tool's own name or a server's id."""
    if not patterns:
        return False
    name = name.lower()
    server, own_name = split_name(name)
    return any(
        fnmatchcase(name, pattern)
        or (SEPARATOR not in pattern and (pattern == server or fnmatchcase(own_name, pattern)))
        for pattern in patterns
    )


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
