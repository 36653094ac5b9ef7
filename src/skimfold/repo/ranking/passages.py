"""Scores each definition of a candidate file by BM25, and finds the bigrams that it shares with the question."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.repo.ranking.keywords import K1
from skimfold.repo.ranking.question import Question

_AVERAGE_TERMS = 100  # the length of a typical definition, for BM25
_NAME_COUNT = 3  # a term in the name is worth this many in the body
_TITLE_FACTOR = 3  # a whole issue is about more than any one definition, but its title may be about one
_ASKED_FOR_FACTOR = 1.5  # the definition of a bare name comes before its uses
_LOOSE_LINES = 40  # text outside any definition is judged in pieces of this size


class Passage(NamedTuple):
    symbol: Symbol | None
    ranges: list[range]  # of the lines that are its own, and not a member's
    score: float


class FileMatch(NamedTuple):
    passages: list[Passage]  # those that match at all, best first
    pairs: set[tuple[str, str]]


def score_passages(text: Text, outline: Outline, question: Question, weights: Mapping[str, float]) -> FileMatch:
    weights = {
        term: weight * (_TITLE_FACTOR if term in question.title_terms else 1) for term, weight in weights.items()
    }
    lines = text.whole().split(text.newline)
    passages, pairs, wanted_pairs = [], set(), set(question.pairs)
    for symbol, ranges in _divide(outline, text.line_count):
        terms = terms_in("\n".join(line for own in ranges for line in lines[own.start - 1 : own.stop - 1]))
        counts = Counter(filter(question.terms.__contains__, terms))
        if not counts:
            continue
        pairs |= wanted_pairs.intersection(itertools.pairwise(terms))
        damping = K1 * (1 + len(terms) / _AVERAGE_TERMS) / 2
        strengths = {term: count / damping for term, count in counts.items()}
        for term in question.terms.keys() & terms_in(symbol.qualified if symbol else ""):
            strengths[term] = strengths.get(term, 0) + _NAME_COUNT
        score = math.fsum(weights[term] * strength / (strength + 1) for term, strength in strengths.items())
        is_asked_for = symbol and question.only_name and f".{symbol.qualified}".endswith(f".{question.only_name}")
        passages.append(Passage(symbol, ranges, score * (_ASKED_FOR_FACTOR if is_asked_for else 1)))
    return FileMatch(sorted(passages, key=lambda passage: -passage.score), pairs)


def _divide(outline: Outline, line_count: int) -> list[tuple[Symbol | None, list[range]]]:
    """Gives each line to the innermost definition around it. What a function holds stays the function's."""
    owners: list[Symbol | None] = [None] * (line_count + 1)
    for symbol in outline.symbols:
        first, last = symbol.place.first, min(symbol.place.last, line_count)
        around = owners[min(first, line_count)]
        if not (around and (symbol.is_value or around.kind in FUNCTION_KINDS)):
            owners[first : last + 1] = [symbol] * (last - first + 1)
    owned, loose, line = defaultdict(list), defaultdict(list), 1
    for owner, run in itertools.groupby(owners[1:]):
        stop = line + len(list(run))
        if owner:
            owned[owner].append(range(line, stop))
        else:
            for start in range(line, stop, _LOOSE_LINES):
                loose[start // _LOOSE_LINES].append(range(start, min(stop, start + _LOOSE_LINES)))
        line = stop
    return [*owned.items(), *((None, ranges) for ranges in loose.values())]


def best_line(text: Text, passage: Passage, weights: Mapping[str, float]) -> tuple[int, int]:
    """The line of a passage that holds the most of the question, and the column of its weightiest term."""
    found = {line: weights.keys() & terms_in(text.line(line)) for own in passage.ranges for line in own}
    line = max(found, key=lambda line: math.fsum(map(weights.__getitem__, found[line])))
    term = max(sorted(found[line]), key=weights.__getitem__, default="")
    return line, max(0, text.line(line).lower().find(term))
