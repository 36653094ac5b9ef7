"""Which rows and keys a query means."""

import re

from skimfold.readers.data.table.batch import Batch, Record

_TERM = re.compile(r"-?\w(?:[\w.@/+-]*\w)?")
_MAX_TERMS = 12
_MAX_KEPT_MATCHES = 200
_MIN_PARTIAL_CHARS = 3  # a shorter term counts only as a whole word


class Query:
    def __init__(self, words: str) -> None:
        terms = list(dict.fromkeys(_TERM.findall(words.lower()) or words.lower().split()))[:_MAX_TERMS]
        self._terms = [(term, re.compile(rf"(?<![\w.]){re.escape(term)}(?!\w|\.\d)")) for term in terms]

    def __bool__(self) -> bool:
        return bool(self._terms)

    def score(self, chars: str) -> int:
        """Two for each term that stands as a word, and one for each inside a word."""
        lower = chars.lower()
        found = ((term, word) for term, word in self._terms if term in lower)
        return sum(2 if word.search(lower) else len(term) >= _MIN_PARTIAL_CHARS for term, word in found)


class Matches:
    """The rows that match a query best."""

    def __init__(self, query: Query) -> None:
        self.total = 0
        self.records: list[Record] = []
        self._query = query
        self.best_score = 0

    def add(self, batch: Batch) -> None:
        for position, row in enumerate(batch.rows if self._query else ()):
            key = batch.spots[position][0]
            score = self._query.score(f"{key} {row}" if isinstance(key, str) else str(row))
            if isinstance(key, str):  # a row's own key outweighs mentions in other rows
                score += self._query.score(key)
            if score > self.best_score:
                self.best_score, self.total, self.records = score, 0, []
            if score and score == self.best_score:
                self.total += 1
                if len(self.records) < _MAX_KEPT_MATCHES:
                    self.records.append(batch.record(position))
