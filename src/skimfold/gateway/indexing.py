"""Fills the catalog, the model's folder and the cache of vectors. Importing this module is cheap."""

from collections.abc import Collection
from dataclasses import dataclass

from skimfold.core.errors import StoreError
from skimfold.core.progress import Progress
from skimfold.gateway.catalog import count_schema_tokens
from skimfold.gateway.directory import Directory
from skimfold.gateway.errors import ModelError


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

    from skimfold.gateway.upstream.pool import Pool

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
