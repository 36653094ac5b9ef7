"""BM25 over the tools that one process can see, so that denied tools and other profiles affect no score."""

import functools
import sqlite3
from array import array
from collections.abc import Sequence

from skimfold.core.terms import spaced, terms_in
from skimfold.gateway.schemas import parameters
from skimfold.gateway.tool import UpstreamTool

# BM25 weights of name, server, description and parameters. The name's is low because it also has its own vector.
_WEIGHTS = (1.5, 1.0, 1.0, 1.0)
_MAX_FIELD_CHARS = 4000
_MAX_QUERY_WORDS, _MAX_CACHED_WORDS = 64, 256


class KeywordIndex:
    def __init__(self, tools: Sequence[UpstreamTool]) -> None:
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE tools USING fts5(name, server, description, parameters, "
            "content='', tokenize='unicode61 remove_diacritics 2')"
        )
        self._database.executemany(
            "INSERT INTO tools (rowid, name, server, description, parameters) VALUES (?, ?, ?, ?, ?)",
            ((position, *_fields(tool)) for position, tool in enumerate(tools)),
        )
        self._database.commit()
        # BM25 is a sum over words. The costly words are the common ones, which are also those that queries repeat.
        self._cached_matches = functools.lru_cache(_MAX_CACHED_WORDS)(self._matches)

    def scores(self, query: str) -> dict[int, float]:
        """By position, for the tools that have any of the query's words."""
        totals: dict[int, float] = {}
        terms = terms_in(query)
        terms += [word for word in _minor_words(query) if word.isdigit() or not terms]
        for word in list(dict.fromkeys(terms))[:_MAX_QUERY_WORDS]:
            for position, score in zip(*self._cached_matches(word), strict=True):
                totals[position] = totals.get(position, 0) + score
        return totals

    def close(self) -> None:
        self._cached_matches.cache_clear()
        self._database.close()

    def _matches(self, word: str) -> tuple[Sequence[int], Sequence[float]]:
        sql = "SELECT rowid, -bm25(tools, ?, ?, ?, ?) FROM tools WHERE tools MATCH ?"
        # A word holds only letters and digits, and in quotes it cannot be an operator.
        rows = self._database.execute(sql, (*_WEIGHTS, f'"{word}"')).fetchall()
        return array("i", [row[0] for row in rows]), array("d", [row[1] for row in rows])


def _fields(tool: UpstreamTool) -> list[str]:
    params = " ".join(
        f"{param.name} {param.description} {' '.join(map(str, param.choices))}" for param in parameters(tool.schema)
    )
    name, *others = (text[:_MAX_FIELD_CHARS] for text in (tool.own_name, tool.server, tool.description, params))
    return [" ".join(terms) for terms in (terms_in(name) + _minor_words(name), *map(terms_in, others))]


def _minor_words(text: str) -> list[str]:
    """Filler words and small numbers, which may be all that tells a name apart: `get_me`, `zone_7`."""
    return [word for word in spaced(text).split() if not terms_in(word)]
