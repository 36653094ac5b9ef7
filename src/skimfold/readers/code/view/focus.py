"""What a query picks out of a file: the lines that match it, and the definition that matches it best."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import Outline, Symbol
from skimfold.core.text import Text

_MAX_TERMS = 12
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\W_a-zA-Z]+")
_SUFFIX = re.compile(r"(?<=\w{4})(?:ations?|ing|ed|es|s|e)$")
_FILLERS = re.compile(r"an?|and|are|do|does|for|how|in|is|it|of|on|or|the|to|what|when|where|which|why|with")
_NAME_WEIGHT = 2  # a word in a definition's name says more than the same word in its body
_MIN_LINE_SHARE = 0.6  # of the best line's score; weaker lines match only by a common word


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
    by_term = {term: _occurrences(lines, term) for term in _terms(query)}
    weights = {term: math.log(1 + len(lines) / len(found)) for term, found in by_term.items() if found}
    if exact:
        hits = [Hit(*hit) for hit in exact.items()]
        by_term, weights = by_term | {query: exact}, weights | {query: sum(weights.values()) + 1}
    else:
        hits = _best_lines(by_term, weights)
    named = find_symbols(query, outline)
    return Focus(hits, named[0] if named else _best_definition(outline, by_term, weights))


def _terms(query: str) -> list[str]:
    words = (word.lower() for word in _WORD.findall(query))
    stems = (_SUFFIX.sub("", word) for word in words if len(word) > 1 and not _FILLERS.fullmatch(word))
    return list(dict.fromkeys(stems))[:_MAX_TERMS]


def _occurrences(lines: list[str], words: str) -> dict[int, int]:
    """The column of the first occurrence, in any letter case, for each line that has one."""
    search = re.compile(re.escape(words), re.IGNORECASE).search
    return {number: found.start() for number, line in enumerate(lines, 1) if (found := search(line))}


def _best_lines(by_term: dict[str, dict[int, int]], weights: dict[str, float]) -> list[Hit]:
    scores: dict[int, float] = defaultdict(float)
    columns: dict[int, int] = {}
    for term in sorted(weights, key=weights.__getitem__):  # the rarest term comes last, and so sets the column
        columns |= by_term[term]
        for line in by_term[term]:
            scores[line] += weights[term]
    floor = _MIN_LINE_SHARE * max(scores.values(), default=0)
    ranked = sorted(scores, key=lambda line: (-scores[line], line))
    return [Hit(line, columns[line]) for line in ranked if scores[line] >= floor]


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
