"""Fuses keyword scores with the similarity of vectors. This module needs the `semantic` extra."""

from collections.abc import Sequence

import numpy as np

from skimfold.gateway.search.vectors import Array

# Each of a tool's four vectors weighs 1. Few tools match any one word, so keyword scores stand out further than
# cosines do, and at full weight one incidental word would beat a paraphrase.
_KEYWORD_WEIGHT = 0.65
# What a server's other tools are about says something of a tool whose own text is terse.
_SERVER_WEIGHT = 0.3
_PROSE_FACETS = [0, 2]  # names and parameters are near to almost any string of letters
_TINY = 1e-6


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
