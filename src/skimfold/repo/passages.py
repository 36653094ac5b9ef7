"""Scores files from the index, and then the definitions in the best of them."""

import itertools
import math
import operator
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS
from skimfold.core.terms import rarity, saturation, terms_in
from skimfold.core.text import Text
from skimfold.repo import extract
from skimfold.repo.extract import Kind
from skimfold.repo.index import ROLES, Files, Index
from skimfold.repo.question import Question, priors_for

Scores = dict[str, float]

_AMBIGUITY = 0.7  # a name that n files define gives each 1 / n ** this, so `get` says little about any


class Priors(dict[str, float]):
    """Each file's prior by path, filled as it is read, since few of a large tree's files match."""

    def __init__(self, files: Files, question: Question) -> None:
        priors, sorts = priors_for(question), zip(files.columns["role"], files.columns["kind"], strict=True)
        table = [[priors[role, kind] for kind in Kind] for role in ROLES]
        self._files, self.by_row = files, [table[role][kind] for role, kind in sorts]

    def __missing__(self, path: str) -> float:
        return self.setdefault(path, self.by_row[bisect_left(self._files.paths, path)])


class Keywords:
    """Term rarity and average length are taken mainly from files with a high prior, so tests do not skew them."""

    def __init__(self, index: Index, priors: Priors, check: Callable[[], None]) -> None:
        self._index, self._check = index, check
        # Cubed, a test (prior 0.3) counts as 3% of a document.
        self._shares = [prior**3 if prior < 1 else 1 for prior in priors.by_row]
        self._total_count = math.fsum(self._shares)
        self.rarity: dict[str, float] = {}  # of each term that `in_bodies` has met

    def in_bodies(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(extract.BODY, terms, "terms")

    def in_names(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(extract.NAMES, terms, "name_terms")

    def in_paths(self, terms: Mapping[str, float]) -> Scores:
        return self._bm25(extract.PATH, terms, None)

    def defining(self, names: Mapping[str, float]) -> Scores:
        scores: Scores = defaultdict(float)
        for name, weight in names.items():
            postings = list(self._index.postings(extract.DEFINES, extract.exactly(name)))
            share = weight / max(1, self._document_count(postings)) ** _AMBIGUITY
            for strength, rows in postings:
                for row in rows:
                    scores[self._index.files.paths[row]] += share * strength
        return scores

    def _bm25(self, field: str, terms: Mapping[str, float], column: str | None) -> Scores:
        """`column` has each file's length, if that counts."""
        files = self._index.files
        lengths = files.columns[column].tolist() if column else [1] * len(files)
        average = (column and math.fsum(map(operator.mul, lengths, self._shares)) / self._total_count) or 1
        scores: dict[int, float] = defaultdict(float)
        for term, weight in terms.items():
            self._check()
            postings = list(self._index.postings(field, term))
            idf = rarity(self._document_count(postings), self._total_count)
            if field == extract.BODY:
                self.rarity[term] = idf
            weight *= idf
            for count, rows in postings:
                for row in rows:
                    scores[row] += weight * saturation(count, lengths[row] / average)
        return dict(zip(map(files.paths.__getitem__, scores), scores.values(), strict=True))

    def _document_count(self, postings: list[tuple[int, list[int]]]) -> float:
        return math.fsum(self._shares[row] for _, rows in postings for row in rows)


_AVERAGE_TERMS = 100  # the length of a typical definition, for BM25
_LENGTH_SHARE = 0.5
_NAME_COUNT = 3.6  # a term in the name is worth this many in a body of that length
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
        length = (len(terms) + _COMMENT_COUNT * len(comment_terms)) / _AVERAGE_TERMS
        path = symbol.path if symbol else []
        for term in weights.keys() & terms_in(" ".join(path)):  # a name is as long in any passage
            counts[term] = counts.get(term, 0) + _NAME_COUNT * (1 - _LENGTH_SHARE + _LENGTH_SHARE * length)
        score = math.fsum(weights[term] * saturation(count, length, _LENGTH_SHARE) for term, count in counts.items())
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


# A log-linear model, fitted to fixes of real projects: each point makes a passage e times as likely.
_FILE = 0.6  # for each point of its file
_WORDS = 4.5  # this and the next two go to the best passage, and the others get their share
_NAME = 1.5  # rare words of the question in its own name
_PAIRS = 1.5  # words in the question's order, the more if few passages have them
_FUNCTION = 3  # behaviour is in functions, while a class's doc or a constant only speaks of it
_LENGTH = 0.55  # times the logarithm of its length: BM25 holds length against it, but more code holds more faults
_CALLED = 1.8  # times the root of its callers' chance: a question names the entry point, whose helpers do the work
_CALLERS = 10  # the best passages, whose calls count
# A short question asks where something is, not where a fault lies: names count more, and size less.
_ASKED_NAME, _ASKED_LENGTH = 3, 0.2
_MIN_TERMS = 5  # keeps the logarithm of a nearly empty passage in bounds


class Candidate(NamedTuple):
    file: int  # its position among the files that were given
    passage: Passage
    chance: float


class RankedFile(NamedTuple):
    score: float
    passages: list[Passage]


def rank_definitions(files: Sequence[RankedFile], question: Question, weights: Mapping[str, float]) -> list[Candidate]:
    """Best first. The chances add up to 1."""
    found = [Candidate(number, passage, 0) for number, file in enumerate(files) for passage in file.passages]
    passages = [candidate.passage for candidate in found]
    holders = Counter(pair for passage in passages for pair in passage.pairs)
    words = _shares([passage.score for passage in passages])
    names = _shares([math.fsum(weights.get(term, 0) for term in set(terms_in(each.name))) for each in passages])
    pairs = _shares(
        [math.fsum(question.pairs[pair] / holders[pair] ** 0.5 for pair in each.pairs) for each in passages]
    )
    name, length = (_NAME, _LENGTH) if question.is_issue else (_ASKED_NAME, _ASKED_LENGTH)
    points = [
        _FILE * files[number].score
        + _WORDS * words[at]
        + name * names[at]
        + _PAIRS * pairs[at]
        # A short question may as well be about a setting, a type or a page of the manual.
        + _FUNCTION * passage.is_function * (1 if question.is_issue else 0.5)
        + length * math.log(_MIN_TERMS + passage.length)
        for at, (number, passage, _) in enumerate(found)
    ]
    called = _called(found, _softmax(points))
    chances = _softmax([own + _CALLED * math.sqrt(called.get(at, 0)) for at, own in enumerate(points)])
    ranked = (candidate._replace(chance=chance) for candidate, chance in zip(found, chances, strict=True))
    return sorted(ranked, key=lambda candidate: -candidate.chance)


def _called(found: Sequence[Candidate], chances: Sequence[float]) -> dict[int, float]:
    """For each function, the chance of its callers. A call means the caller's own file if that defines the name."""
    by_name: dict[str, list[int]] = defaultdict(list)
    for at, candidate in enumerate(found):
        if candidate.passage.is_function:
            by_name[candidate.passage.name].append(at)
    called: dict[int, float] = defaultdict(float)
    for caller in sorted(range(len(found)), key=lambda at: -chances[at])[:_CALLERS]:
        file, passage, _ = found[caller]
        for name in passage.calls() & by_name.keys() - {passage.name}:
            callees = [at for at in by_name[name] if found[at].file == file] or by_name[name]
            for at in callees:
                called[at] += chances[caller] / len(callees)
    return called


def _shares(values: list[float]) -> list[float]:
    best = max(values, default=0) or 1
    return [value / best for value in values]


def _softmax(points: list[float]) -> list[float]:
    best = max(points, default=0)
    odds = [math.exp(each - best) for each in points]
    total = math.fsum(odds)
    return [each / total for each in odds]
