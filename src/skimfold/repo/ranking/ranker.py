"""Combines the signals. All files are scored from the index, and the best are reranked by their passages."""

import heapq
import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping

from skimfold.core.anchors import find_symbols
from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.repo.imports.paths import Paths
from skimfold.repo.imports.resolver import Resolver
from skimfold.repo.index import postings
from skimfold.repo.index.extract import is_parsed_early, try_outline
from skimfold.repo.index.reading import Index
from skimfold.repo.ranking.keywords import Keywords, Scores
from skimfold.repo.ranking.mentions import mentioned_files
from skimfold.repo.ranking.passages import FileMatch, Passage, score_passages
from skimfold.repo.ranking.priors import priors_for
from skimfold.repo.ranking.question import Question

# Each signal gives its best file this many points, and the others their share.
_WORDS = 2  # anywhere in the file
_NAMES = 1  # in the names of its definitions
_PATH = 1  # in its path
_DEFINES = 1  # a name that the question spells exactly
_MENTIONED = 5  # whoever writes out a path has usually found the place
_PASSAGES = 4  # words that meet in one definition say more than words spread over a file
_PAIRS = 2  # words in the same order: a quoted message, pasted code, or a name written as prose
_IMPORTED = 1  # a question speaks of the public layer, and the work is done in what that imports
_ONLY_NAME = 20  # more than all the rest: a bare name asks for its definition, and a bare path for its file

_RERANKED_FILES, _RERANKED_BYTES = 40, 6 << 20  # reranking reads the files, which is most of a warm call
_LATE_PARSED_BYTES = 1 << 20
_LEADERS = 10  # the files whose imports count
_COUNTED_PASSAGES = 3  # at 1, 1/2 and 1/3, so that a long file cannot win by many weak matches


class Ranking:
    """`paths` are the files that match at all, best first."""

    def __init__(self, index: Index, question: Question, check: Callable[[], None]) -> None:
        self._index, self._question, self._check = index, question, check
        by_kind = priors_for(question)
        self._priors = {path: by_kind[file.role, file.kind] for path, file in index.files.items()}
        self._known_paths = Paths(index.folder, index.files)
        self._scores: Scores = defaultdict(float)
        self._matches: dict[str, tuple[Text, FileMatch]] = {}
        self.term_weights = self._score_from_index()
        is_defined = self._score_only_name()
        self.undefined_name = question.only_name if question.is_one_identifier and not is_defined else ""
        self._rerank(self._best(_RERANKED_FILES))
        self.paths = self._best(len(self._scores))

    def passages(self, path: str, text: Text, outline: Outline) -> list[Passage]:
        """The matching parts of a file's text as it is shown, best first."""
        earlier, match = self._matches.get(path, (None, None))
        had_outline = is_parsed_early(self._index.files[path].role)
        if not (earlier and match and had_outline and earlier.whole() == text.whole()):
            match = score_passages(text, outline, self._question, self.term_weights)
        return match.passages

    def _score_from_index(self) -> dict[str, float]:
        """Gives each term's weight, from its place in the question and its rarity in the tree."""
        question, keywords = self._question, Keywords(self._index, self._priors, self._check)
        self._add(_WORDS, keywords.in_bodies(question.terms))
        self._add(_NAMES, keywords.in_names(question.terms))
        self._add(_PATH, keywords.in_paths(question.terms))
        self._add(_DEFINES, keywords.defining(question.names))
        is_all_of_it = len(question.text.split()) == 1
        for path, weight in mentioned_files(question.text, self._known_paths).items():
            self._scores[path] += _ONLY_NAME if is_all_of_it else _MENTIONED * weight * self._priors[path]
        return {term: weight * keywords.rarity[term] for term, weight in question.terms.items()}

    def _score_only_name(self) -> bool:
        """Whether the question is a name, and something defines it."""
        name = self._question.only_name
        if not name:
            return False
        definers = self._index.counts(postings.DEFINES, postings.exactly(name)) or self._late_definers(name)
        for path, strength in definers.items():
            self._scores[path] += _ONLY_NAME * (1 + strength * min(1, self._priors[path]))
        return bool(definers)

    def _late_definers(self, name: str) -> dict[str, int]:
        """The index does not know what tests and vendored code define, so the likeliest of those are parsed now."""
        late = (path for path in self._best(len(self._scores)) if not is_parsed_early(self._index.files[path].role))
        definers, allowance = {}, _LATE_PARSED_BYTES
        for path in itertools.islice(late, _RERANKED_FILES):
            self._check()
            text = self._index.read(path)
            if allowance > 0 and name.rpartition(".")[2] in text.whole():
                allowance -= text.size
                if (outline := try_outline(text, path)[0]) and find_symbols(name, outline):
                    definers[path] = 1
        return definers

    def _rerank(self, paths: list[str]) -> None:
        imported, allowance = self._imported_by(paths[:_LEADERS]), _RERANKED_BYTES
        for path in paths:
            self._check()
            text = self._index.read(path)
            outline = self._index.outline(path, text) or Outline("", [])
            self._matches[path] = text, score_passages(text, outline, self._question, self.term_weights)
            if (allowance := allowance - text.size) < 0:
                break
        matches = {path: match for path, (_, match) in self._matches.items()}
        self._add(_PASSAGES, {path: _passage_score(match.passages) for path, match in matches.items()})
        self._add(_PAIRS, self._pair_scores(matches))
        self._add(_IMPORTED, {path: imported[path] for path in paths if path in imported})

    def _pair_scores(self, matches: Mapping[str, FileMatch]) -> Scores:
        holders = Counter(pair for match in matches.values() for pair in match.pairs)
        worth = {
            pair: self._question.pairs[pair] * math.log((len(matches) + 1) / count) for pair, count in holders.items()
        }
        return {path: math.fsum(map(worth.__getitem__, match.pairs)) for path, match in matches.items()}

    def _imported_by(self, leaders: Iterable[str]) -> Scores:
        """Scores are cubed so that the top files dominate. A file with many imports gives less to each."""
        resolver, scores = Resolver(self._known_paths), defaultdict[str, float](float)
        for leader in leaders:
            weights = resolver.weights(leader, self._index.imports_of(leader))
            spread = math.sqrt(math.fsum(weights.values()))
            for path, weight in weights.items():
                scores[path] += self._scores[leader] ** 3 * weight / spread
        return scores

    def _add(self, points: float, signal: Mapping[str, float]) -> None:
        priors = self._priors
        if best := max((score * priors[path] for path, score in signal.items()), default=0):
            for path, score in signal.items():
                self._scores[path] += points * score * priors[path] / best

    def _best(self, count: int) -> list[str]:
        return [path for _, path in heapq.nsmallest(count, [(-score, path) for path, score in self._scores.items()])]


def _passage_score(passages: list[Passage]) -> float:
    return sum(passage.score / place for place, passage in enumerate(passages[:_COUNTED_PASSAGES], 1))
