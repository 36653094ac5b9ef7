"""All that the gateway knows without starting a server: its client, its entries and their tools."""

import re
from collections.abc import Collection, Mapping
from itertools import filterfalse
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from skimfold.core.errors import UsageError
from skimfold.core.wording import nearest, plural, shorten
from skimfold.gateway import search
from skimfold.gateway.catalog import Catalog, Listing, Policy, UpstreamTool
from skimfold.gateway.entries import configured_servers, join_name, split_name
from skimfold.gateway.model import Model
from skimfold.store.home import Home
from skimfold.store.settings import Settings
from skimfold.tools.table import ALWAYS_LOAD, Param, object_schema

SEARCH_TOOL, CALL_TOOL = "skim_tools", "skim_call"
_DEFAULT_LIMIT = 5
SEARCH_PARAMS = (
    Param("query", "string", "the task in plain words, or a tool's exact name", required=True),
    Param("limit", "integer", f"most tools to show (default {_DEFAULT_LIMIT})", minimum=1, ceiling=50),
)

_CALL_SCHEMA = {
    "type": "object",
    "properties": {
        "namespaced_name": {"type": "string"},
        "arguments": {"type": "object", "additionalProperties": True},
    },
    "required": ["namespaced_name"],
}
_MAX_SERVER_LIST_CHARS = 1500  # Claude Code cuts a description at 2 KB
_MAX_NOTE_LIST_CHARS = 300
_LISTABLE_NAME = re.compile(r"[A-Za-z0-9_.-]{1,128}")  # a client may reject the whole list over any other name
_SUGGESTIONS = 5


class Question(NamedTuple):
    """The client would have asked before a call, and may not have, since it saw only the gateway's tool."""

    why: str
    remedy: str  # what the user can do if the client cannot be made to ask
    is_certain: bool = True  # False where the client keeps its approvals out of sight
    may_last: bool = True  # whether the answer may hold for the session


class Host(Protocol):
    """The client whose servers the gateway runs. Its methods read files, and follow changes to them."""

    profile: Path
    folder: Path  # where it starts a server, which need not be the project
    hides_approvals: bool

    def environment(self) -> Mapping[str, str]:
        """What the client gives a server, under the entry's own variables."""

    def check_server(self, id: str) -> None:
        """Raises `AccessError` if the client would not run it here."""

    def question(self, tool: UpstreamTool, route: str) -> Question | None:
        """`route` is the tool of ours that the client called. Raises `AccessError` if it would have refused."""


class Directory:
    def __init__(self, home: Home, settings: Settings, cwd: Path, host: Host | None = None) -> None:
        self.home, self.cwd, self._host = home, cwd, host
        self.can_confirm = True  # whether the client passes our questions on to its user
        self.allowed: set[str] = set()  # the tools that the user has allowed for this session
        servers = configured_servers(home, settings, cwd, host.profile if host else None)
        self.entries, self.problems = servers.entries, servers.problems
        self.policy, self.model = Policy(settings), Model(home, settings)
        self.open_servers = list(filterfalse(self.policy.denies_server, self.entries))
        self.catalog = Catalog(home, self.entries)
        self.search = search.Search(self.policy, self.model)

    def follow(self, settings: Settings) -> None:
        """A rule for tools holds from the next call."""
        if vars(policy := Policy(settings)) != vars(self.policy):
            self.policy = self.search.policy = policy
            self.open_servers = list(filterfalse(policy.denies_server, self.entries))

    def close(self) -> None:
        self.search.close()
        self.catalog.close()

    def host_of(self, id: str) -> Host | None:
        return self._host if id in self.entries and self.entries[id].is_wrapped else None

    def definitions(self) -> list[dict[str, Any]]:
        """What the client is shown: the gateway's two tools, and the pinned ones."""
        servers = search.named(self.open_servers, _MAX_SERVER_LIST_CHARS) or "none yet"
        read_only = self.policy.mode == "readonly"
        searching = {
            "name": SEARCH_TOOL,
            "description": f"Find tools of the connected MCP servers: {servers}. Use it whenever one of them might "
            "help, and before saying that you lack a tool. query: the task in plain words, a tool's exact name "
            "for its whole schema, or a server's for all its tools.",
            "inputSchema": object_schema(SEARCH_PARAMS),
            "annotations": {"readOnlyHint": True, "destructiveHint": False, "openWorldHint": False},
        }
        calling = {
            "name": CALL_TOOL,
            "description": f"Call a tool that {SEARCH_TOOL} found, by its server__tool name.",
            "inputSchema": _CALL_SCHEMA,
            "annotations": {"readOnlyHint": read_only, "destructiveHint": not read_only, "openWorldHint": True},
        }
        pinned = [tool.definition | {"name": tool.name} for tool in self.pinned()]
        return [
            tool | {"_meta": {**tool.get("_meta", {}), ALWAYS_LOAD: True}}
            for tool in list[dict[str, Any]]([searching, calling, *pinned])
        ]

    def pinned(self) -> list[UpstreamTool]:
        """The tool list cannot carry a warning, so in ask mode a changed tool is left out until it is approved."""
        if not self.policy.pins and not self._lists_destructive:
            return []
        return [
            tool
            for listing in self.catalog.listings().values()
            for tool in listing.tools
            if (self.policy.is_pinned(tool.name) or self.needs_own_name(tool))
            and self.policy.shows(tool)
            and _LISTABLE_NAME.fullmatch(tool.name)
            and not (self.policy.mode == "ask" and listing.has_changed(tool))
        ]

    def needs_own_name(self, tool: UpstreamTool) -> bool:
        """Where we can neither see a client's approvals nor ask its user, it must see such a tool to ask about it."""
        return self._lists_destructive and tool.may_destroy and self.host_of(tool.server) is not None

    @property
    def _lists_destructive(self) -> bool:
        return self._host is not None and self._host.hides_approvals and not self.can_confirm

    def answer(self, query: str, limit: int = _DEFAULT_LIMIT, indexing: Collection[str] = ()) -> str:
        """The reply of skim_tools."""
        if not (query := query.strip()):
            raise UsageError(f"query is empty. Say what you want to do. The servers are {self._server_list()}.")
        listings = self.catalog.listings()
        server, own_name = split_name(query.strip("[]`\"'"))
        for tool in listings[server].tools if server in listings else ():
            if tool.own_name == own_name and self.policy.shows(tool):
                return search.whole_tool(tool, listings[server].has_changed(tool))
        ranking = self.search.rank(listings, query, limit)
        notes = self._gaps(listings, indexing) + (self._about(listings[query]) if query in self.open_servers else [])
        if ranking.why_keywords_only:
            notes.append(f"searched by keyword only: {shorten(ranking.why_keywords_only, _MAX_NOTE_LIST_CHARS)}")
        if not ranking.tools:
            advice = f"Try other words, or a server's id for all its tools: {self._server_list()}"
            notes.insert(0, f"no tool fits {shorten(query)!r}. {advice}")
            return search.notes(notes)
        if ranking.doubtful:
            notes.insert(0, f"perhaps no tool fits; these are the nearest. The servers: {self._server_list()}")
        return search.ranked_tools(
            ranking.tools, lambda tool: listings[tool.server].has_changed(tool), search.notes(notes)
        )

    def unknown_tool(self, name: str) -> UsageError:
        """The error for a name that no tool has, with the nearest ones."""
        server, own_name = split_name(name[:200])
        if server in self.problems:
            return UsageError(f"The server {server} cannot be used. {self.problems[server]}")
        tools = self.search.visible(self.catalog.listings())
        wanted = (own_name or server).lower()
        near = [tool.name for tool in tools if tool.own_name.lower() == wanted]
        siblings = [tool.own_name for tool in tools if tool.server == server]
        near += [join_name(server, match) for match in nearest(wanted, siblings, _SUGGESTIONS)]
        near = list(dict.fromkeys(near))[:_SUGGESTIONS] or nearest(name, [tool.name for tool in tools], _SUGGESTIONS)
        hint = f"Nearest: {', '.join(near)}." if near else f"The servers are {self._server_list()}."
        return UsageError(f"There is no tool {shorten(name)!r}. {hint} {SEARCH_TOOL} finds tools by what they do.")

    def troubles(self) -> dict[str, str]:
        """By server id: why its tools are missing from the catalog, or may be out of date."""
        return {
            id: f"the last indexing failed: {listing.error}"
            if listing.error
            else self.catalog.unreadable or "not indexed yet; run `skimfold tools index`"
            for id, listing in self.catalog.listings().items()
            if id in self.open_servers and (listing.error or not listing.indexed)
        } | self.problems

    def _server_list(self) -> str:
        return search.named(self.open_servers, _MAX_SERVER_LIST_CHARS) or "none (none is configured)"

    def _about(self, listing: Listing) -> list[str]:
        names = search.named(
            (tool.own_name for tool in listing.tools if self.policy.shows(tool)), _MAX_SERVER_LIST_CHARS
        )
        facts = {f"the tools of {listing.server}": names, f"{listing.server} says of itself": listing.instructions}
        return [f"{label}: {fact}" for label, fact in facts.items() if fact]

    def _gaps(self, listings: Mapping[str, Listing], indexing: Collection[str]) -> list[str]:
        """Notes on what the search could not see."""
        unseen = [id for id, listing in listings.items() if not listing.indexed and id in self.open_servers]
        failed = [id for id in unseen if listings[id].error]
        groups = {
            "still being indexed, so search again shortly": [
                id for id in unseen if id in indexing and id not in failed
            ],
            "not indexed yet (`skimfold tools index`)": [id for id in unseen if id not in [*indexing, *failed]],
            "unavailable, so not searched (`skimfold tools list` says why)": [*failed, *self.problems],
        }
        notes = [f"{label}: {search.named(ids, _MAX_NOTE_LIST_CHARS)}" for label, ids in groups.items() if ids]
        if self.catalog.unreadable:
            notes.append(shorten(self.catalog.unreadable, _MAX_NOTE_LIST_CHARS))
        if self.policy.mode == "readonly":
            writing = sum(tool.is_for_model and not tool.read_only for each in listings.values() for tool in each.tools)
            notes += [f"tools.mode is readonly, which hides {plural(writing, 'tool')}"] if writing else []
        return notes
