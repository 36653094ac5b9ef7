"""Ranks the catalog's tools for a query: by keyword, fused with vectors when the model is here."""

import contextlib
import heapq
import threading
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from skimfold.core.decoding import printable
from skimfold.core.errors import CancelledError, SkimError
from skimfold.gateway.catalog import Listing
from skimfold.gateway.config.policy import Policy
from skimfold.gateway.errors import ModelError
from skimfold.gateway.search.bm25 import KeywordIndex
from skimfold.gateway.search.model import Model
from skimfold.gateway.tool import UpstreamTool

if TYPE_CHECKING:
    from skimfold.gateway.search.fusion import Space
    from skimfold.gateway.search.vectors import Array, Vectors

_MAX_QUERY_CHARS = 2000
_MAX_TEXTS_TO_WAIT_FOR = 400  # a few seconds of embedding
# With the default model most nonsense is below the first, and most requests that have an answer are above the second.
# A one-word synonym often falls between them, so those hits are shown with a warning.
_UNRELATED_COSINE, _RELATED_COSINE = 0.24, 0.33


class Ranking(NamedTuple):
    tools: list[UpstreamTool]
    doubtful: bool = False
    why_keywords_only: str = ""


class Search:
    """Safe to use from several threads. Indexes are built at the first search after a change."""

    def __init__(self, policy: Policy, model: Model) -> None:
        self._policy, self._model = policy, model
        self._lock = threading.RLock()
        self._indexed_lists: list[str] = []
        self._tools: list[UpstreamTool] = []
        self._keywords: KeywordIndex | None = None
        self._vectors: Vectors | None = None
        self._space: Space | None = None
        self._filler: threading.Thread | None = None
        self._closing = threading.Event()

    def visible(self, listings: Mapping[str, Listing]) -> list[UpstreamTool]:
        with self._lock:
            if (lists := [listing.lists_json for listing in listings.values()]) != self._indexed_lists:
                self._drop_indexes()
                self._indexed_lists = lists
                self._tools = [
                    tool for listing in listings.values() for tool in listing.tools if self._policy.shows(tool)
                ]
            return self._tools

    def rank(self, listings: Mapping[str, Listing], query: str, limit: int) -> Ranking:
        query = printable(query[:_MAX_QUERY_CHARS])
        with self._lock:
            if not (tools := self.visible(listings)):
                return Ranking([])
            self._keywords = self._keywords or KeywordIndex(tools)
            scores = self._keywords.scores(query)
            try:
                positions, similarity = self._fused(query, scores, limit)
            except SkimError as error:
                best = heapq.nlargest(limit, sorted(scores), key=scores.__getitem__)
                return Ranking([tools[position] for position in best], why_keywords_only=str(error))
        if not scores and similarity < _UNRELATED_COSINE:
            return Ranking([])
        return Ranking([tools[position] for position in positions], doubtful=not scores or similarity < _RELATED_COSINE)

    def embed_missing(self, listings: Mapping[str, Listing], tick: Callable[[int, int], None]) -> None:
        """Fills the cache of vectors. Raises `ModelError`."""
        vectors = self._loaded()
        texts = vectors.missing(self.visible(listings))
        vectors.add(texts, lambda done: tick(done, len(texts)))

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            if self._filler:  # the runtime aborts the process if it is still at work when Python exits
                self._filler.join()
            self._drop_indexes()
            if self._vectors:
                self._vectors.close()

    def _drop_indexes(self) -> None:
        if self._keywords:
            self._keywords.close()
        self._keywords = self._space = None

    def _loaded(self) -> "Vectors":
        with self._lock:
            if not self._vectors:
                if reason := self._model.why_unavailable():
                    raise ModelError(reason)
                from skimfold.gateway.search.vectors import Vectors

                self._vectors = Vectors(self._model)
            return self._vectors

    def _fused(self, query: str, scores: dict[int, float], limit: int) -> tuple[list[int], float]:
        vectors = self._loaded()
        from skimfold.gateway.search.fusion import Space

        if not (readable := vectors.readable(query)):
            raise ModelError("the embedding model reads English; tools.model can name a multilingual one")
        self._space = self._space or Space(self._matrix(vectors), [tool.server for tool in self._tools])
        return self._space.best(vectors.embed(readable), scores, limit)

    def _matrix(self, vectors: "Vectors") -> "Array":
        if not (self._filler and self._filler.is_alive()):
            if len(texts := vectors.missing(self._tools)) <= _MAX_TEXTS_TO_WAIT_FOR:
                vectors.add(texts)
                return vectors.matrix(self._tools)
            self._filler = threading.Thread(target=self._fill, args=(vectors, texts), name="vectors", daemon=True)
            self._filler.start()
        raise ModelError("the tools' vectors are still being computed; `skimfold tools index` waits for them")

    def _fill(self, vectors: "Vectors", texts: list[str]) -> None:
        def stop_if_closing(_: int) -> None:
            if self._closing.is_set():
                raise CancelledError

        with contextlib.suppress(CancelledError):
            vectors.add(texts, stop_if_closing)
