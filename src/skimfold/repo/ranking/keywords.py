"""Scores every file from the index alone: BM25 over each field, and the names that it defines."""

import math
import operator
from collections import defaultdict
from collections.abc import Callable, Mapping

from skimfold.repo.index import postings
from skimfold.repo.index.reading import Index

Scores = dict[str, float]

SATURATION, _LENGTH_EFFECT = 1.2, 0.75  # BM25's usual k1 and b
_SHARING = 0.7  # a name that n files define gives each 1 / n ** this


class Keywords:
    """`standing` weighs each file. What is rare or long is judged mainly by the files that stand high."""

    def __init__(self, index: Index, standing: Mapping[str, float], check: Callable[[], None]) -> None:
        self._index, self._check = index, check
        self._say = {path: weight**3 if weight < 1 else 1 for path, weight in standing.items()}
        self._total_say = math.fsum(self._say.values())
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
            share = weight / max(1, self._sum_say(definers)) ** _SHARING
            for path, strength in definers.items():
                scores[path] += share * strength
        return scores

    def _bm25(self, field: str, terms: Mapping[str, float], lengths: Mapping[str, int]) -> Scores:
        """`lengths` is empty where length does not count, and otherwise has every file, in the index's order."""
        usual = math.fsum(map(operator.mul, lengths.values(), self._say.values())) / self._total_say or 1
        fixed, per_term = SATURATION * (1 - _LENGTH_EFFECT), SATURATION * _LENGTH_EFFECT / usual
        scores: Scores = defaultdict(float)
        for term, weight in terms.items():
            self._check()
            counts = self._index.counts(field, term)
            rarity = math.log((self._total_say + 1) / (self._sum_say(counts) + 0.5))
            if field == postings.BODY:
                self.rarity[term] = rarity
            weight *= rarity
            for path, count in counts.items():
                scores[path] += weight * count / (count + fixed + per_term * lengths.get(path, usual))
        return scores

    def _sum_say(self, paths: Mapping[str, int]) -> float:
        return math.fsum(map(self._say.__getitem__, paths))
