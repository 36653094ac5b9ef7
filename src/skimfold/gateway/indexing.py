"""Fills the catalog and the cache of vectors, and measures search on them. Importing this module is cheap."""

import json
import re
import statistics
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.errors import StoreError, UsageError
from skimfold.core.terms import spaced
from skimfold.core.wording import Progress
from skimfold.gateway.catalog import count_schema_tokens
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import ModelError
from skimfold.store.settings import is_strings, read_text

_SAMPLED_QUERIES = 100
_HIT = re.compile(r"^\[(.+)\]$", re.MULTILINE)


@dataclass(frozen=True)
class ServerReport:
    id: str
    tools: int = 0
    error: str = ""
    skipped: int = 0  # tools too malformed to use
    changed: int = 0  # tools that differ from what was first indexed


@dataclass(frozen=True)
class IndexReport:
    servers: list[ServerReport]
    schema_tokens: int  # of all the upstream tools
    gateway_tokens: int  # of what is listed in their place
    why_keywords_only: str  # empty when search has its model


def index_directory(
    directory: Directory, only: Collection[str], progress: Progress, *, interactive: bool = False
) -> IndexReport:
    """Indexes the servers in `only`, or all if it is empty, and downloads the model. Raises `StoreError`."""
    import anyio

    ids = only or directory.open_servers
    skipped = anyio.run(_index, directory, ids, progress, interactive) if ids else {}
    listings = directory.catalog.listings()
    servers = [
        ServerReport(id, error=listing.error)
        if (listing := listings[id]).error
        else ServerReport(id, len(listing.tools), "", skipped[id], sum(map(listing.has_changed, listing.tools)))
        for id in ids
    ]
    if not only:
        servers += [ServerReport(id, error=problem) for id, problem in directory.problems.items()]
    schema_tokens = sum(listing.schema_tokens for listing in listings.values())
    why_not = _prepare_vectors(directory, progress, download=not interactive)
    return IndexReport(servers, schema_tokens, count_schema_tokens(directory.definitions()), why_not)


async def _index(directory: Directory, ids: Collection[str], progress: Progress, interactive: bool) -> dict[str, int]:
    import anyio

    from skimfold.gateway.pool import Pool

    skipped: dict[str, int] = {}
    failures: list[StoreError] = []

    async def index(pool: Pool, id: str) -> None:
        try:
            skipped[id] = await pool.index(id, interactive=interactive)
        except StoreError as error:
            failures.append(error)
        waiting = next((other for other in ids if other not in skipped), "")
        progress(len(skipped), len(ids), f"Indexing {waiting}")

    progress(0, len(ids), "Indexing")
    async with anyio.create_task_group() as group:
        pool = Pool(directory, group)
        for id in ids:
            group.start_soon(index, pool, id)
    if failures:
        raise failures[0]
    return skipped


def _prepare_vectors(directory: Directory, progress: Progress, *, download: bool) -> str:
    model, listings = directory.model, directory.catalog.listings()
    if not directory.search.visible(listings):
        return model.why_unavailable()
    try:
        if download and model.needs_download:
            model.download(progress)
        directory.search.embed_missing(listings, lambda done, total: progress(done, total, "Embedding tools"))
    except ModelError as error:
        return str(error)
    return ""


class Query(NamedTuple):
    text: str
    gold: Sequence[str]  # any of these tools is a right answer


class Measurement(NamedTuple):
    queries: int
    first_percent: float
    top_five_percent: float
    search_cpu_ms: float  # the median
    schema_tokens: int
    gateway_tokens: int
    reply_tokens: int  # the median

    @property
    def saved_percent(self) -> float:
        """Of the schemas' tokens, after the gateway's own tools and one search."""
        return 100 * (1 - (self.gateway_tokens + self.reply_tokens) / max(1, self.schema_tokens))


def read_queries(path: Path) -> list[Query]:
    queries = []
    for number, line in enumerate(read_text(path).split("\n"), 1):
        try:
            row = json.loads(line) if line.strip() else None
        except ValueError:
            row = {}
        if isinstance(row, dict) and isinstance(row.get("query"), str) and is_strings(row.get("gold")):
            queries.append(Query(row["query"], row["gold"]))
        elif row is not None:
            raise UsageError(f'{path}, line {number}: expected {{"query": "...", "gold": ["server__tool"]}}.')
    if not queries:
        raise UsageError(f"{path} has no queries.")
    return queries


def queries_from_names(directory: Directory) -> list[Query]:
    """Easy queries, which serve to measure cost: each is a tool's own name in words."""
    tools = directory.search.visible(directory.catalog.listings())
    step = -(-len(tools) // _SAMPLED_QUERIES) or 1
    return [Query(spaced(tool.name) or tool.name, [tool.name]) for tool in tools[::step]]


def measure_search(directory: Directory, queries: Sequence[Query]) -> Measurement:
    gateway_tokens = count_schema_tokens(directory.definitions())
    directory.answer("warm up")
    replies, cpu_ms = [], []
    for query in queries:
        started = time.process_time()
        replies.append(directory.answer(query.text))
        cpu_ms.append((time.process_time() - started) * 1000)
    rankings = [_HIT.findall(reply) for reply in replies]
    return Measurement(
        len(queries),
        percent_answered(queries, rankings, 1),
        percent_answered(queries, rankings, 5),
        statistics.median(cpu_ms),
        sum(listing.schema_tokens for listing in directory.catalog.listings().values()),
        gateway_tokens,
        round(statistics.median(map(tokens.count, replies))),
    )


def percent_answered(queries: Sequence[Query], rankings: Sequence[Sequence[str]], top: int) -> float:
    pairs = zip(queries, rankings, strict=True)
    return 100 * sum(not set(query.gold).isdisjoint(names[:top]) for query, names in pairs) / len(queries)
