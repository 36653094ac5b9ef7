"""Ranks the passages of the best files against each other, as chances of being the one that a question is about."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skimfold.core.terms import terms_in
from skimfold.repo.ranking.passages import Passage
from skimfold.repo.ranking.question import Question

# A log-linear model, fitted to fixes of real projects: each point makes a passage e times as likely.
_FILE = 0.6  # for each point of its file
_WORDS = 4.5  # this and the next two go to the best passage, and the others get their share
_NAME = 1.5  # rare words of the question in its own name
_PAIRS = 1.5  # words in the question's order, the more if few passages have them
_FUNCTION = 3  # behaviour is in functions, while a class's doc or a constant only speaks of it
_LENGTH = 0.55  # times the logarithm of its length: BM25 holds length against it, but more code holds more faults
_CALLED = 1.8  # times the root of its callers' chance: a question names the entry point, whose helpers do the work
_CALLERS = 10  # the best passages, whose calls count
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
    points = [
        _FILE * files[number].score
        + _WORDS * words[at]
        + _NAME * names[at]
        + _PAIRS * pairs[at]
        # A short question may as well be about a setting, a type or a page of the manual.
        + _FUNCTION * passage.is_function * (1 if question.is_issue else 0.5)
        + _LENGTH * math.log(_MIN_TERMS + passage.length)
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
