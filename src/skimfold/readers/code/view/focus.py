"""What a query picks out of a file: the lines that match it, and the definition that matches it best."""

import re
from collections import defaultdict
from typing import NamedTuple

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import Outline, Symbol
from skimfold.core.terms import best_lines, query_terms, rarity, spaced
from skimfold.core.text import Text

_NAME_WEIGHT = 2  # a word in a definition's name says more than the same word in its body


class Hit(NamedTuple):
    line: int
    column: int


class Focus(NamedTuple):
    hits: list[Hit]  # best first
    best: Symbol | None


def find_focus(text: Text, outline: Outline, query: str) -> Focus:
    lines = text.whole().split(text.newline)[: text.line_count]
    query = query.strip()
    exact = _occurrences(lines, query)
    by_term = {term: _occurrences(lines, term) for term in query_terms(spaced(query))}
    weights = {term: rarity(len(found), len(lines)) for term, found in by_term.items() if found}
    if exact:
        hits = [Hit(*hit) for hit in exact.items()]
        by_term, weights = by_term | {query: exact}, weights | {query: sum(weights.values()) + 1}
    else:
        rarest_last = sorted(weights, key=weights.__getitem__)  # so that the rarest term sets the column
        columns = {line: column for term in rarest_last for line, column in by_term[term].items()}
        hits = [Hit(line, columns[line]) for line in best_lines(by_term, len(lines))]
    named = find_symbols(query, outline)
    return Focus(hits, named[0] if named else _best_definition(outline, by_term, weights))


def _occurrences(lines: list[str], words: str) -> dict[int, int]:
    """The column of the first occurrence, in any letter case, for each line that has one."""
    search = re.compile(re.escape(words), re.IGNORECASE).search
    return {number: found.start() for number, line in enumerate(lines, 1) if (found := search(line))}


def _best_definition(outline: Outline, by_term: dict[str, dict[int, int]], weights: dict[str, float]) -> Symbol | None:
    scores: dict[Symbol, float] = defaultdict(float)
    for term, weight in weights.items():
        counts: dict[Symbol, int] = defaultdict(int)
        for line, column in by_term[term].items():
            if symbol := outline.enclosing(line, column):
                counts[symbol] += 1
        for symbol, count in counts.items():
            scores[symbol] += weight * (2 - 1 / count + _NAME_WEIGHT * (term.lower() in symbol.name.lower()))
    return max(scores, key=lambda symbol: (scores[symbol], symbol.place.first - symbol.place.last), default=None)
