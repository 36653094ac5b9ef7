"""Scores each definition of a candidate file by BM25, and finds the bigrams that it shares with the question."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.repo.ranking.keywords import K1
from skimfold.repo.ranking.question import Question

_AVERAGE_TERMS = 100  # the length of a typical definition, for BM25
_NAME_COUNT = 3  # a term in the name is worth this many in the body
_COMMENT_COUNT = 0.4  # documentation repeats a question's words far from the code that it is about
_INLINE_TEST_SHARE = 0.5  # Rust and Zig keep tests in the source file, where the file's prior does not reach them
_LOOSE_LINES = 40  # text outside any definition is judged in pieces of this size
_COMMENT_STARTS = ("//", "/*", "* ", "# ", "-- ")
_CALL = re.compile(r"\b(\w+) ?\(")


class Passage(NamedTuple):
    symbol: Symbol | None
    ranges: list[range]  # of the lines that are its own, and not a member's
    code: str  # those lines without comments
    length: int  # of the code, in terms
    score: float
    pairs: set[tuple[str, str]]  # those of the question that it holds

    @property
    def name(self) -> str:
        return self.symbol.name if self.symbol else ""

    @property
    def is_function(self) -> bool:
        return bool(self.symbol and self.symbol.kind in FUNCTION_KINDS)

    def calls(self) -> set[str]:
        return set(_CALL.findall(self.code))


def score_passages(text: Text, outline: Outline, question: Question, weights: Mapping[str, float]) -> list[Passage]:
    """Those that match at all, best first."""
    lines = ["", *text.whole().split(text.newline)]
    passages, wanted_pairs = [], set(question.pairs)
    for symbol, ranges in _divide(outline, text.line_count):
        code, comments = _code_and_comments(lines, symbol, ranges)
        terms, comment_terms = terms_in(code), terms_in(comments)
        counts: dict[str, float] = dict(Counter(filter(weights.__contains__, terms)))
        for term in filter(weights.__contains__, comment_terms):
            counts[term] = counts.get(term, 0) + _COMMENT_COUNT
        if not counts:
            continue
        damping = K1 * (1 + (len(terms) + _COMMENT_COUNT * len(comment_terms)) / _AVERAGE_TERMS) / 2
        strengths = {term: count / damping for term, count in counts.items()}
        path = symbol.path if symbol else []
        for term in weights.keys() & terms_in(" ".join(path)):
            strengths[term] = strengths.get(term, 0) + _NAME_COUNT
        score = math.fsum(weights[term] * strength / (strength + 1) for term, strength in strengths.items())
        if "test" not in question.asks_for and symbol and (symbol.kind == "test" or {"tests", "test"} & {*path[:-1]}):
            score *= _INLINE_TEST_SHARE
        pairs = wanted_pairs.intersection(itertools.pairwise(terms + comment_terms))
        passages.append(Passage(symbol, ranges, code, len(terms), score, pairs))
    return sorted(passages, key=lambda passage: -passage.score)


def _code_and_comments(lines: list[str], symbol: Symbol | None, ranges: list[range]) -> tuple[str, str]:
    doc = range(symbol.doc.first, symbol.doc.last + 1) if symbol and symbol.doc else range(0)
    code: list[str] = []
    comments: list[str] = []
    for number in itertools.chain.from_iterable(ranges):
        line = lines[number]
        (comments if number in doc or line.lstrip().startswith(_COMMENT_STARTS) else code).append(line)
    return "\n".join(code), "\n".join(comments)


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


def has_body(symbol: Symbol, text: Text) -> bool:
    """False for a prototype or an abstract method."""
    return symbol.place.last > symbol.signature_end or not text.line(
        symbol.place.last, MAX_ROW_CHARS
    ).rstrip().endswith(";")


def best_line(text: Text, passage: Passage, weights: Mapping[str, float]) -> tuple[int, int]:
    """The line of a passage that holds the most of the question, and the column of its weightiest term."""
    first = passage.symbol.line if passage.symbol else 0  # a line of the comment above would dangle beside the body
    lines = [line for own in passage.ranges for line in own if line >= first] or passage.ranges[0]
    found = {line: weights.keys() & terms_in(text.line(line)) for line in lines}
    line = max(found, key=lambda line: math.fsum(map(weights.__getitem__, found[line])))
    term = max(sorted(found[line]), key=weights.__getitem__, default="")
    return line, max(0, text.line(line).lower().find(term))
