"""Measures search on a catalog: what it costs, and how often it finds the right tool."""

import json
import re
import statistics
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from skimfold.core import tokens
from skimfold.core.errors import UsageError
from skimfold.core.terms import spaced
from skimfold.gateway.catalog import count_schema_tokens
from skimfold.gateway.directory import Directory
from skimfold.store.settings import is_strings, read_text

_SAMPLED_QUERIES = 100
_HIT = re.compile(r"^\[(.+)\]$", re.MULTILINE)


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
