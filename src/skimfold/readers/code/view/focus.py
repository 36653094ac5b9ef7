"""What a query picks out of a file: the lines that match it, and the definitions that match it best."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import Outline, Symbol
from skimfold.core.terms import best_lines, patterns_of, query_terms, rarity, spaced
from skimfold.core.text import Text

# In units of a term's rarity. One occurrence in a body of the usual length counts 1.
_IN_NAME = 1.5  # a name says what a definition is about; a body only mentions things
_IS_NAME = 3  # the query spells out the name
_IN_OUTER_NAME = 0.5  # its class or an outer heading
_ON_BEST_LINE = 1  # words that stand together on a line were probably copied from it
_SATURATION, _LENGTH_SHARE = 1.2, 0.5  # BM25's k1 and b. A long definition holds many words by chance.


class Hit(NamedTuple):
    line: int
    column: int


class Focus(NamedTuple):
    hits: list[Hit]  # the lines that match about as well as the best one, best first
    weaker: int  # how many other lines hold some word of the query
    definitions: list[tuple[Symbol, float]]  # best first, each with its share of the best score
    is_phrase: bool = False  # the lines hold the query word for word
    is_name: bool = False  # the query is the name of those definitions
    absent: tuple[str, ...] = ()  # words of the query that no line holds


def find_focus(text: Text, outline: Outline, query: str) -> Focus:
    lines, query = text.whole().split(text.newline)[: text.line_count], query.strip()
    terms = list(dict.fromkeys([*query_terms(query), *query_terms(spaced(query))]))
    columns = {term: found for term in terms if (found := _occurrences(lines, term))}
    if exact := _occurrences(lines, query):
        same_case = [Hit(line, column) for line, column in exact.items() if query in lines[line - 1]]
        hits = (not query.islower() and same_case) or [Hit(*hit) for hit in exact.items()]
    else:
        rarest_last = sorted(columns.values(), key=len, reverse=True)  # so that the rarest term sets the column
        merged = {line: column for found in rarest_last for line, column in found.items()}
        hits = [Hit(line, merged[line]) for line in best_lines(columns, len(lines))]
    if named := find_symbols(query, outline):
        return Focus(hits, 0, [(symbol, 1) for symbol in named], bool(exact), is_name=True)
    scores = _scores(outline, columns, hits[0].line if hits else 0)
    if exact:  # a definition that holds the very phrase comes before any that holds only its words
        holders = {outline.enclosing(*hit) for hit in hits}
        scores = {symbol: score for symbol, score in scores.items() if symbol in holders}
    ranked = sorted(scores, key=lambda symbol: (-scores[symbol], symbol.line))
    shares = [(symbol, scores[symbol] / scores[ranked[0]]) for symbol in ranked]
    words = re.findall(r"[\w$-]+", query)
    if not exact and ranked and (name := ranked[0].name) in words:  # the question is about it, not about its like
        mentions = re.compile(rf"(?<![\w$-]){re.escape(name)}(?![\w$-])").search
        hits = [Hit(number, word.start()) for number, line in enumerate(lines, 1) if (word := mentions(line))]
        shares = [(symbol, share) for symbol, share in shares if symbol.name == name]
    weaker = len(set().union(*columns.values()) - {hit.line for hit in hits})
    missing = [term for term in query_terms(query) if not any(part in columns for part in [term, *term.split("_")])]
    absent = dict.fromkeys(word for word in words if word.lower().startswith(tuple(missing)))
    return Focus(hits, weaker, shares, bool(exact), absent=tuple(absent))


def _occurrences(lines: list[str], words: str) -> dict[int, int]:
    """The column of the first occurrence, in any letter case, for each line that has one."""
    search = patterns_of([words])[0].search
    return {number: found.start() for number, line in enumerate(lines, 1) if (found := search(line))}


def _scores(outline: Outline, columns: dict[str, dict[int, int]], best_line: int) -> dict[Symbol, float]:
    """BM25, with each definition's own lines as a document."""
    lengths = {symbol: symbol.place.last - symbol.place.first + 1 for symbol in outline.definitions}
    for symbol in outline.definitions:
        if symbol.parent in lengths:
            lengths[symbol.parent] -= symbol.place.last - symbol.place.first
    usual = max(1, sum(lengths.values()) / max(1, len(lengths)))
    scores: dict[Symbol, float] = defaultdict(float)
    weights = {}
    for term, found in columns.items():
        counts = Counter(filter(None, (outline.enclosing(*position) for position in found.items())))
        weight = weights[term] = rarity(len(counts), len(lengths))
        for symbol, count in counts.items():
            damping = _SATURATION * (1 - _LENGTH_SHARE + _LENGTH_SHARE * max(1, lengths[symbol]) / usual)
            scores[symbol] += weight * count * (_SATURATION + 1) / (count + damping)
        if best_line in found and (owner := outline.enclosing(best_line, found[best_line])):
            scores[owner] += weight * _ON_BEST_LINE
    for symbol in scores:
        *outer, name = (part.lower() for part in symbol.path)
        words = re.split(r"[^a-z]+", spaced(symbol.name))
        for term, weight in weights.items():
            in_name = any(word.startswith(term) for word in words)
            factor = _IS_NAME if term == name else _IN_NAME if in_name else _IN_OUTER_NAME * (term in " ".join(outer))
            scores[symbol] += weight * factor
    return scores
