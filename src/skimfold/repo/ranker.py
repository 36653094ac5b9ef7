"""Ranks a tree's files: for a question, for a name or a path, or with no query at all."""

import heapq
import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from operator import mul
from typing import NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, find_symbols
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.repo import extract
from skimfold.repo.extract import Kind, is_parsed_early, try_outline
from skimfold.repo.imports import Paths, Resolver
from skimfold.repo.index import ROLES, File, Index
from skimfold.repo.passages import Keywords, Passage, Priors, Scores, has_body, score_passages
from skimfold.repo.question import Question, files_at, find_bundles, mentioned_files, priors_for

# Each signal gives its best file this many points, and the others their share. The points are rounded from a
# log-linear fit to fixes of real projects, so each makes a file about e times as likely.
_WORDS = 2.3  # anywhere in the file
_NAMES = 0.5  # in the names of its definitions
_PATH = 2  # in its path
_DEFINES = 0.5  # a name that the question spells exactly
_MENTIONED = 5  # whoever writes out a path has usually found the place
_PASSAGES = 4.2  # words that meet in one definition say more than words spread over a file
_PAIRS = 1.6  # words in the same order: a quoted message, pasted code, or a name written as prose
_IMPORTED = 1  # a question speaks of the public layer, and the work is done in what that imports
_TESTED = 1.5  # a test uses the words of users, and is named after the file that it tests
_LOW_PRIOR = 1.5  # times the logarithm of a prior below 1, or a test that alone holds a pasted line would lead
_NO_BODIES = -1.5  # a header or an interface declares and documents what another file does

_RERANKED_FILES, _RERANKED_BYTES = 40, 6 << 20  # reranking reads the files, which is most of a warm call
_MAX_HOLDERS = 20_000  # a word in more files says little, and scoring them all would be most of the call
_LEADERS = 10  # the files whose imports count, and the tests whose names do
_COUNTED_PASSAGES = 3  # at 1, 1/2 and 1/3, so that a long file cannot win by many weak matches
_NOT_A_FUNCTION = 0.7  # the share that a class's doc, a constant or loose text counts for
_TEST_AFFIX = re.compile(r"^test_?|_?(?:tests?|spec)$", re.IGNORECASE)


class _Match(NamedTuple):
    text: Text
    functions: set[str]  # the qualified names of those with a body
    passages: list[Passage]


class Ranking:
    """All files are scored from the index, and the best are reranked by their passages. `scores` has the matches."""

    def __init__(self, index: Index, question: Question, check: Callable[[], None]) -> None:
        self._index, self.question, self._check = index, question, check
        self.priors = Priors(index.files, question)
        self.paths = index.paths
        self._matches: dict[str, _Match] = {}
        keywords = Keywords(index, self.priors, check)
        rare = {term: weight for term, weight in question.terms.items() if not index.is_common(term, _MAX_HOLDERS)}
        terms, self._words = rare, keywords.in_bodies(rare)
        if not self._words and len(rare) < len(question.terms):
            terms, self._words = question.terms, keywords.in_bodies(question.terms)
        self.common_terms = [term for term in question.terms if term not in terms]
        self._signals = [
            (_WORDS, self._words),
            (_NAMES, keywords.in_names(terms)),
            (_PATH, keywords.in_paths(terms)),
            (_DEFINES, keywords.defining(question.names)),
        ]
        self._mentioned = mentioned_files(question.text, self.paths)
        # Each term's weight, from its place in the question and its rarity in the tree.
        self.term_weights = {term: weight * keywords.rarity[term] for term, weight in terms.items()}
        self.bundles: set[str] = set()
        self._score_from_index()

    def best(self, count: int) -> list[str]:
        return [path for _, path in heapq.nsmallest(count, [(-score, path) for path, score in self.scores.items()])]

    def holders_of(self, name: str) -> list[str]:
        """The files that hold a name's last word, in any letter case, best first."""
        terms = terms_in(name.rpartition(".")[2])
        holders = self._index.counts(extract.BODY, terms[-1]) if terms else {}
        return sorted(holders, key=lambda path: (-self.scores.get(path, 0), path))

    def passages(self, path: str, text: Text, outline: Outline) -> list[Passage]:
        """The matching parts of a file's text as it is shown, best first."""
        match = self._matches.get(path)
        if match and is_parsed_early(self._index.files[path].role) and match.text.whole() == text.whole():
            return match.passages
        return score_passages(text, outline, self.question, self.term_weights)

    def rerank(self) -> None:
        """Reads the best files, and adds the signals that need their text."""
        self._read(self.best(_RERANKED_FILES))
        matches = self._matches
        self.bundles = find_bundles({path: match.functions for path, match in matches.items()})
        if self.bundles:
            self.priors |= dict.fromkeys(self.bundles, priors_for(self.question)["generated", Kind.GENERATED])
            self._score_from_index()
        imported, tested = self._imported_by(self.best(_LEADERS)), self._tested()
        self._add(_PASSAGES, {path: _passage_score(match.passages) for path, match in matches.items()})
        self._add(_PAIRS, self._pair_scores())
        self._add(_IMPORTED, {path: imported[path] for path in matches if path in imported})
        self._add(_TESTED, {path: tested[stem] for path in matches if (stem := _stem(path)) in tested})
        for path, match in matches.items():
            if self.priors[path] == 1 and not match.functions:
                self.scores[path] += _NO_BODIES
        for path in self.scores:
            if (prior := self.priors[path]) < 1:
                self.scores[path] += _LOW_PRIOR * math.log(prior)

    def _score_from_index(self) -> None:
        self.scores: Scores = defaultdict(float)
        for points, signal in self._signals:
            self._add(points, signal)
        for path, weight in self._mentioned.items():
            self.scores[path] += _MENTIONED * weight * self.priors[path]

    def _read(self, paths: list[str]) -> None:
        allowance = _RERANKED_BYTES
        for path in paths:
            self._check()
            text = self._index.read(path)
            outline = self._index.outline(path, text) or Outline("", [])
            functions = {
                each.qualified for each in outline.symbols if each.kind in FUNCTION_KINDS and has_body(each, text)
            }
            self._matches[path] = _Match(
                text, functions, score_passages(text, outline, self.question, self.term_weights)
            )
            if (allowance := allowance - text.size) < 0:
                break

    def _pair_scores(self) -> Scores:
        pairs = {
            path: {pair for each in match.passages for pair in each.pairs} for path, match in self._matches.items()
        }
        holders = Counter(itertools.chain.from_iterable(pairs.values()))
        worth = {
            pair: self.question.pairs[pair] * math.log((len(pairs) + 1) / count) for pair, count in holders.items()
        }
        return {path: math.fsum(map(worth.__getitem__, held)) for path, held in pairs.items()}

    def _imported_by(self, leaders: Iterable[str]) -> Scores:
        """Scores are cubed so that the top files dominate. A file with many imports gives less to each."""
        resolver, scores = Resolver(self.paths), defaultdict[str, float](float)
        for leader in leaders:
            weights = resolver.weights(leader, self._index.imports_of(leader))
            spread = math.sqrt(math.fsum(weights.values()))
            for path, weight in weights.items():
                scores[path] += self.scores[leader] ** 3 * weight / spread
        return scores

    def _tested(self) -> Scores:
        """The cubed scores of the best tests, by the name of the file that each is named after."""
        files = self._index.files
        are_tests = map(ROLES.index("test").__eq__, files.columns["role"])
        tests = [(self._words[path], path) for path in itertools.compress(files, are_tests) if path in self._words]
        scores: Scores = defaultdict(float)
        for score, path in heapq.nlargest(_LEADERS, tests):
            scores[_TEST_AFFIX.sub("", _stem(path))] += score**3
        return scores

    def _add(self, points: float, signal: Mapping[str, float]) -> None:
        priors = self.priors
        if best := max((score * priors[path] for path, score in signal.items()), default=0):
            for path, score in signal.items():
                self.scores[path] += points * score * priors[path] / best


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]


def _passage_score(passages: list[Passage]) -> float:
    scores = (passage.score * (1 if passage.is_function else _NOT_A_FUNCTION) for passage in passages)
    return sum(score / place for place, score in enumerate(heapq.nlargest(_COUNTED_PASSAGES, scores), 1))


_LATE_PARSED_FILES, _LATE_PARSED_BYTES = 40, 1 << 20
_MAX_TRIED_IMPORTERS = 500  # an importer spells the file's name, so it is among the files that match the path's words


def definers_of(index: Index, name: str, ranking: Ranking, check: Callable[[], None]) -> list[str]:
    """The files that define a name: source first, then those where it is more than a value, then by their scores."""
    if not name:
        return []
    strengths = index.counts(extract.DEFINES, extract.exactly(name))
    if not strengths and ranking.question.is_spelled_as_code:
        strengths = _late_definers(index, name, ranking.holders_of(name), check)
    # An ordinary word that only names some field is more likely a topic.
    if not ranking.question.is_spelled_as_code and max(strengths.values(), default=0) < 2:
        return []
    scores, priors = ranking.scores, ranking.priors
    return sorted(strengths, key=lambda path: (-priors[path], -strengths[path], -scores.get(path, 0), path))


def _late_definers(index: Index, name: str, holders: Sequence[str], check: Callable[[], None]) -> dict[str, int]:
    """The index does not know what tests and vendored code define, so the likeliest of those are parsed now."""
    late = (path for path in holders if not is_parsed_early(index.files[path].role))
    definers, allowance = {}, _LATE_PARSED_BYTES
    for path in itertools.islice(late, _LATE_PARSED_FILES):
        check()
        text = index.read(path)
        if allowance > 0 and name.rpartition(".")[2] in text.whole():
            allowance -= text.size
            if (outline := try_outline(text, path)[0]) and find_symbols(name, outline):
                definers[path] = 1
    return definers


def neighbours_of(index: Index, query: str, ranking: Ranking) -> dict[str, str]:
    """If the query is a path: its file, what that imports and what imports it, each with its relation."""
    named = files_at(query.strip("`'\""), ranking.paths)
    if len(named) != 1:
        return dict.fromkeys(sorted(named, key=lambda path: (index.files[path].role != "source", len(path), path)), "")
    resolver, [file] = Resolver(ranking.paths), named

    def imports(path: str) -> dict[str, float]:
        return resolver.weights(path, index.imports_of(path))

    imported = imports(file)
    # A file that is imported by name goes before the many files of an imported package.
    relations = {file: ""} | dict.fromkeys(sorted(imported, key=lambda path: -imported[path]), "imported by it")
    importers = (path for path in ranking.best(_MAX_TRIED_IMPORTERS) if path not in relations and file in imports(path))
    return relations | dict.fromkeys(importers, "imports it")


_DAMPING = 0.85
_MAX_ROUNDS = 30
_SETTLED = 1e-3  # of all rank, moved in one round
_SIDE_WEIGHT = 0.05  # a test helper that every test imports is still not what the project is about
_EMPTY_WEIGHT = 0.1  # a file that only passes names on has little to show


def rank_by_imports(index: Index, check: Callable[[], None]) -> dict[str, int]:
    """Every file, best first by PageRank over the imports, with the number of files that import it."""
    files = dict(index.files)
    numbers = {path: number for number, path in enumerate(files)}
    resolver = Resolver(Paths(index.folder, numbers))
    inbound: dict[int, tuple[list[int], list[float]]] = {}
    for path, names in sorted(index.imports().items()):
        check()
        weights = resolver.weights(path, names)
        total = sum(weights.values())
        for target, weight in weights.items():
            sources, shares = inbound.setdefault(numbers[target], ([], []))
            sources.append(numbers[path])
            shares.append(weight / total)
    # Larger files start with more, which also orders those that nothing imports.
    ranks = page_rank([_weight(file) * math.log(2 + file.terms) for file in files.values()], inbound)
    scores = {path: rank * _weight(file) for (path, file), rank in zip(files.items(), ranks, strict=True)}
    importers = Counter({number: len(sources) for number, (sources, _) in inbound.items()})
    return {path: importers[numbers[path]] for path in sorted(files, key=lambda path: -scores[path])}


def _weight(file: File) -> float:
    is_own_source = file.role == "source" and file.kind != Kind.GENERATED
    return (1 if is_own_source else _SIDE_WEIGHT) * (_EMPTY_WEIGHT if file.kind == Kind.TEXT else 1)


def page_rank(start: list[float], inbound: dict[int, tuple[list[int], list[float]]]) -> list[float]:
    """`inbound` has, for a node, the nodes that link to it and the share of each one's rank that it gets.

    Rank that reaches a node without links is dropped. Spreading it like `start` would only scale the result.
    """
    ranks = list(start)
    for _ in range(_MAX_ROUNDS):
        moved = 0.0
        for node, (sources, shares) in inbound.items():
            rank = start[node] + _DAMPING * sum(map(mul, map(ranks.__getitem__, sources), shares))
            moved, ranks[node] = moved + abs(rank - ranks[node]), rank
        if moved <= _SETTLED * sum(ranks):
            break
    return ranks
