"""Scores every file from the index alone: BM25 over each field, and the names that it defines."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping

from skimfold.core.terms import rarity
from skimfold.repo.index import postings
from skimfold.repo.index.reading import Index

Scores = dict[str, float]

K1, _B = 1.2, 0.75  # BM25's usual constants: how fast repeats stop counting, and how much length is discounted
_AMBIGUITY = 0.7  # a name that n files define gives each 1 / n ** this, so `get` says little about any


class Keywords:
    """Term rarity and average length are taken mainly from files with a high prior, so tests do not skew them."""

    def __init__(self, index: Index, priors: Mapping[str, float], check: Callable[[], None]) -> None:
        self._index, self._check = index, check
        # Cubed, a test (prior 0.3) counts as 3% of a document.
        self._shares = {path: weight**3 if weight < 1 else 1 for path, weight in priors.items()}
        self._total_count = math.fsum(self._shares.values())
        self.rarity: dict[str, float] = {}  # of each term that `in_bodies` has met

    def in_bodies(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(postings.BODY, terms, {path: file.terms for path, file in self._index.files.items()})

    def in_names(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(postings.NAMES, terms, {path: file.name_terms for path, file in self._index.files.items()})

    def in_paths(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(postings.PATH, terms, {})

    def defining(self, names: Mapping[str, float]) -> Scores:
        scores: Scores = defaultdict(float)
        for name, weight in names.items():
            definers = self._index.counts(postings.DEFINES, postings.exactly(name))
            share = weight / max(1, self._document_count(definers)) ** _AMBIGUITY
            for path, strength in definers.items():
                scores[path] += share * strength
        return scores

    def _bm25(self, field: str, terms: Mapping[str, float], lengths: Mapping[str, int]) -> Scores:
        """`lengths` is empty where length does not count, and otherwise has every file, in the index's order."""
        average = math.fsum(map(operator.mul, lengths.values(), self._shares.values())) / self._total_count or 1
        fixed, per_term = K1 * (1 - _B), K1 * _B / average
        scores: Scores = defaultdict(float)
        for term, weight in terms.items():
            self._check()
            counts = self._index.counts(field, term)
            idf = rarity(self._document_count(counts), self._total_count)
            if field == postings.BODY:
                self.rarity[term] = idf
            weight *= idf
            for path, count in counts.items():
                scores[path] += weight * count / (count + fixed + per_term * lengths.get(path, average))
        return scores

    def _document_count(self, paths: Mapping[str, int]) -> float:
        return math.fsum(map(self._shares.__getitem__, paths))
