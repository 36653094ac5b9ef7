"""Vectors of tools, cached by the text that they stand for. This module needs the `semantic` extra."""

import contextlib
import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from skimfold.core.errors import StoreError
from skimfold.core.terms import UNSPACED, spaced
from skimfold.gateway.schemas import parameters
from skimfold.gateway.search.model import DEFAULT_MODEL, Model
from skimfold.gateway.tool import UpstreamTool
from skimfold.store.database import Database

Array = NDArray[np.float32]

_MIGRATIONS = [["CREATE TABLE vectors (digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL)"]]
_UNSPACED_PROSE = re.compile(rf"[{UNSPACED}\u3000-\u303f\uff00-\uffef]+")  # with its punctuation
_MAX_TEXT_CHARS = 600  # about the 128 tokens that small models are trained on
_SENTENCE_END = re.compile(r"(?<=[.!?])\s|[\n。]")
_BATCH = 64


class Vectors:
    """Raises `ModelError` when made, if the model cannot be loaded."""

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
