"""Vectors of tools, and their fusion with keyword scores. This module needs the `semantic` extra."""

import contextlib
import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from skimfold.core.errors import StoreError
from skimfold.core.terms import UNSPACED, spaced
from skimfold.gateway.catalog import UpstreamTool
from skimfold.gateway.model import DEFAULT_MODEL, Model
from skimfold.gateway.schemas import parameters
from skimfold.store.database import Database

Array = NDArray[np.float32]

_MIGRATIONS = [["CREATE TABLE vectors (digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL)"]]
_UNSPACED_PROSE = re.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]+")  # with its punctuation
_MAX_TEXT_CHARS = 600  # about the 128 tokens that small models are trained on
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。]")
_BATCH = 64

# Each of a tool's four vectors weighs 1. Few tools match any one word, so keyword scores stand out further than
# cosines do, and at full weight one incidental word would beat a paraphrase.
_KEYWORD_WEIGHT = 0.65
# What a server's other tools are about says something of a tool whose own text is terse.
_SERVER_WEIGHT = 0.3
_PROSE_FACETS = [0, 2]  # names and parameters are near to almost any string of letters
_TINY = 1e-6


class Vectors:
    """Cached by the text that they stand for. Raises `ModelError` when made, if the model cannot be loaded."""

    def __init__(self, model: Model) -> None:
        self.embed = model.load()
        self._reads_only_english = model.name == DEFAULT_MODEL
        self._database = Database(model.folder / "vectors.db", _MIGRATIONS, disposable=True)
        self._unsaved: dict[bytes, bytes] = {}

    def readable(self, text: str) -> str:
        """To an English model Chinese, Japanese and Korean are noise that drowns the words it does know."""
        return " ".join((_UNSPACED_PROSE.sub(" ", text) if self._reads_only_english else text).split())

    def missing(self, tools: Iterable[UpstreamTool]) -> list[str]:
        by_digest = {_digest(text): text for tool in tools for text in self._facets(tool)}
        known = self._fetch(list(by_digest), "x''")
        return [text for digest, text in by_digest.items() if digest not in known]

    def add(self, texts: Sequence[str], tick: Callable[[int], None] = lambda done: None) -> None:
        """Saves as it goes, so that `tick` may raise to stop it and nothing is lost."""
        for start in range(0, len(texts), _BATCH):
            tick(start)
            self._save({_digest(text): _packed(self.embed(text)) for text in texts[start : start + _BATCH]})

    def matrix(self, tools: Sequence[UpstreamTool]) -> Array:
        """Indexed by tool, facet and dimension."""
        texts = [text for tool in tools for text in self._facets(tool)]
        known = self._fetch([_digest(text) for text in texts], "vector")
        if len(set(map(len, known.values()))) > 1:  # a damaged length, which SQLite does not notice
            self._database.rebuild()
            known = {}
        packed = b"".join(known.get(_digest(text)) or _packed(self.embed(text)) for text in texts)
        halves = np.frombuffer(packed, "<f2").reshape(len(tools), len(texts) // len(tools), -1)
        return halves.astype(np.float32)

    def close(self) -> None:
        self._database.close()

    def _facets(self, tool: UpstreamTool) -> list[str]:
        """The whole text, the name, the first sentence and the parameters: one vector would blur them together."""
        name, description = f"{spaced(tool.server)} {spaced(tool.own_name)}", tool.description.strip()[:_MAX_TEXT_CHARS]
        params = ", ".join(f"{spaced(param.name)} {param.description}" for param in parameters(tool.schema))
        sentence = " ".join(_SENTENCE_END.split(description, 1)[0].split())
        if not sentence or self.readable(sentence) != sentence:
            sentence = f"{name} {sentence}"
        texts = (f"{name}: {description}", name, sentence, f"{spaced(tool.own_name)}: {params}")
        return [self.readable(text[:_MAX_TEXT_CHARS]) for text in texts]

    def _save(self, rows: dict[bytes, bytes]) -> None:
        sql = "INSERT OR IGNORE INTO vectors VALUES (?, ?)"
        try:
            self._database.write(lambda connection: connection.executemany(sql, rows.items()))
        except StoreError:
            self._unsaved |= rows

    def _fetch(self, digests: list[bytes], column: str) -> dict[bytes, bytes]:
        found = dict(self._unsaved)

        def read(connection: sqlite3.Connection) -> None:
            for start in range(0, len(digests), _BATCH):
                batch = digests[start : start + _BATCH]
                sql = f"SELECT digest, {column} FROM vectors WHERE digest IN ({','.join('?' * len(batch))})"
                found.update(connection.execute(sql, batch))

        with contextlib.suppress(StoreError):  # it is only a cache
            self._database.read(read)
        return found


def _digest(text: str) -> bytes:
    return hashlib.sha256(text.encode(errors="replace")).digest()[:16]


def _packed(vector: Array) -> bytes:
    return vector.astype("<f2").tobytes()


class Space:
    """The vectors of a catalog, indexed by tool, facet and dimension.

    All tool texts resemble each other ("get", "the specified"), so angles are measured from their common centre.
    """

    def __init__(self, matrix: Array, servers: Sequence[str]) -> None:
        self._matrix = matrix
        self._centre = matrix.mean(axis=(0, 1))
        self._lengths = np.sqrt(np.maximum(1 - 2 * _dot(matrix, self._centre) + self._centre @ self._centre, _TINY))
        self._server_of = np.unique(servers, return_inverse=True)[1]
        topics = np.zeros((self._server_of.max() + 1, len(self._centre)), np.float32)
        for server, vectors, lengths in zip(self._server_of, matrix, self._lengths, strict=True):
            topics[server] += (1 / lengths) @ (vectors - self._centre)
        self._topics = topics / (np.linalg.norm(topics, axis=1, keepdims=True) + _TINY)

    def best(self, query: Array, keywords: dict[int, float], limit: int) -> tuple[list[int], float]:
        """The positions of the best tools, and the highest plain cosine between the query and their text.

        The signals have unlike scales, so each counts by how far a tool stands out from the rest in it.
        """
        query = query.astype(np.float32)
        centred = query - self._centre
        bm25 = np.zeros(len(self._matrix), np.float32)
        bm25[list(keywords)] = list(keywords.values())
        scores = (
            _z_scores((_dot(self._matrix, centred) - self._centre @ centred) / self._lengths).sum(axis=1)
            + _KEYWORD_WEIGHT * _z_scores(bm25)
            + _SERVER_WEIGHT * _z_scores(_dot(self._topics, centred)[self._server_of])
        )
        positions = np.argsort(-scores, kind="stable")[:limit]
        return positions.tolist(), float(_dot(self._matrix[positions][:, _PROSE_FACETS], query).max())


def _dot(vectors: Array, vector: Array) -> Array:
    """Not `@`: BLAS would wake a thread on every core for so small a product."""
    products: Array = np.einsum("...d,d->...", vectors, vector)
    return products


def _z_scores(values: Array) -> Array:
    scores: Array = (values - values.mean(axis=0)) / (values.std(axis=0) + _TINY)
    return scores
