"""Which rows and keys a query means."""

import re
from collections import Counter, defaultdict
from operator import mul

from skimfold.core.terms import query_terms, rarity
from skimfold.readers.data.table.batch import Batch, Record

_MAX_KEPT_MATCHES = 200
_MIN_PARTIAL_CHARS = 3  # a shorter term counts only as a whole word
_TIED_SHARE = 0.9  # rows this near to the best one's score differ from it only by words that most rows hold


class Query:
    def __init__(self, words: str) -> None:
        self._terms = []
        for term in query_terms(words):
            has_ending = term.isalpha() and len(term) >= _MIN_PARTIAL_CHARS
            whole = rf"(?<![\w.]){re.escape(term)}" + ("" if has_ending else r"(?!\w|\.\d)")
            self._terms.append((term, re.compile(whole)))

    def __bool__(self) -> bool:
        return bool(self._terms)

    def strengths(self, chars: str) -> tuple[int, ...]:
        """For each term, two if it stands as a word and one if it is inside a word."""
        lower = chars.lower()
        return tuple(
            term in lower and (2 if word.search(lower) else len(term) >= _MIN_PARTIAL_CHARS)
            for term, word in self._terms
        )

    def score(self, chars: str) -> int:
        return sum(self.strengths(chars))


class Matches:
    """The rows that match a query best. Rarity is known only at the end, so rows are grouped by the terms they hold."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._counts: Counter[tuple[int, ...]] = Counter()
        self._records: dict[tuple[int, ...], list[Record]] = defaultdict(list)

    def add(self, batch: Batch) -> None:
        for position, row in enumerate(batch.rows if self._query else ()):
            key = batch.spots[position][0]
            strengths = self._query.strengths(f"{key} {row}" if isinstance(key, str) else str(row))
            if isinstance(key, str) and all(self._query.strengths(key)):  # the query names the row
                strengths = tuple(2 * strength for strength in strengths)
            self._counts[strengths] += 1
            if self._counts[strengths] <= _MAX_KEPT_MATCHES and any(strengths):
                self._records[strengths].append(batch.record(position))

    @property
    def best_score(self) -> int:
        return max(map(sum, self._records), default=0)

    @property
    def total(self) -> int:
        return sum(map(self._counts.__getitem__, self._best_groups()))

    @property
    def records(self) -> list[Record]:
        return [record for group in self._best_groups() for record in self._records[group]][:_MAX_KEPT_MATCHES]

    def _best_groups(self) -> list[tuple[int, ...]]:
        counts = self._counts.values()
        holders = (sum(map(mul, map(bool, column), counts)) for column in zip(*self._counts, strict=True))
        weights = [rarity(count, sum(counts)) for count in holders]
        scores = {group: sum(map(mul, group, weights)) for group in self._records}
        floor = _TIED_SHARE * max(scores.values(), default=0)
        return sorted((group for group in scores if scores[group] >= floor), key=lambda group: -scores[group])
