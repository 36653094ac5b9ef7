"""How often skim_tools finds the right tool in a catalog, beside plain BM25.

A data set is a folder with catalog.json, an object of each server's `tools/list`, and queries.jsonl, whose lines
hold a `query` and its right answers, `gold`.
"""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.scratch import Table, scratch
from skimfold.gateway.directory import Directory
from skimfold.gateway.indexing import Query, measure_search, percent_answered, read_queries
from skimfold.gateway.model import DEFAULT_MODEL, NO_MODEL
from skimfold.store.home import Home
from skimfold.store.settings import load_settings

Catalog = dict[str, list[dict[str, Any]]]


def measure(data: Path) -> Table:
    catalog: Catalog = json.loads((data / "catalog.json").read_bytes())
    queries = read_queries(data / "queries.jsonl")
    rankings = _plain_bm25(catalog, queries)
    scores = {"Plain BM25": (percent_answered(queries, rankings, 1), percent_answered(queries, rankings, 5), "")}
    for label, model in (("skimfold, keywords only", NO_MODEL), ("skimfold", DEFAULT_MODEL)):
        with scratch() as box, stocked(box.work, catalog, model) as directory:
            if model != NO_MODEL:
                directory.model.download(lambda *_: None)
                directory.search.embed_missing(directory.catalog.listings(), lambda *_: None)
            result = measure_search(directory, queries)
        scores[label] = result.first_percent, result.top_five_percent, f"{result.saved_percent:.1f}%"
    size = {"Data": data.name, "Tools": str(sum(map(len, catalog.values()))), "Queries": str(len(queries))}
    return [
        size | {"Search": label, "First": f"{first:.1f}%", "Top 5": f"{five:.1f}%", "Schema tokens saved": saved}
        for label, (first, five, saved) in scores.items()
    ]


@contextlib.contextmanager
def stocked(folder: Path, catalog: Catalog, model: str) -> Iterator[Directory]:
    """A gateway's directory with these tools in its catalog. No server is started."""
    home = Home(folder)
    settings = {"mcpServers": {id: {"command": id} for id in catalog}, "tools": {"model": model}}
    home.config.write_text(json.dumps(settings), encoding="utf-8")
    with contextlib.closing(Directory(home, load_settings(home, folder), folder)) as directory:
        for id, tools in catalog.items():
            directory.catalog.save(
                id, {"tools": [tool | {"inputSchema": tool.get("inputSchema") or {}} for tool in tools]}
            )
        yield directory


def _plain_bm25(catalog: Catalog, queries: Sequence[Query]) -> list[list[str]]:
    """FTS5 as it comes, over each tool's name and description."""
    rows = [(f"{id}__{tool['name']}", tool.get("description")) for id, tools in catalog.items() for tool in tools]
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        database.execute("CREATE VIRTUAL TABLE tools USING fts5(name, description)")
        database.executemany("INSERT INTO tools VALUES (?, ?)", rows)
        matches = (" OR ".join(f'"{word}"' for word in re.findall(r"\w+", query.text)) or '""' for query in queries)
        sql = "SELECT name FROM tools WHERE tools MATCH ? ORDER BY rank LIMIT 5"
        return [[name for (name,) in database.execute(sql, (match,))] for match in matches]
