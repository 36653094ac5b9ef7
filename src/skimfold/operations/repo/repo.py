"""skim_repo: a map of a folder, or its answer to a name, a path or a question."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence

from skimfold.core import tokens
from skimfold.core.errors import SourceError
from skimfold.core.outline import Outline
from skimfold.core.regions import Note
from skimfold.core.render import VIEW_BUDGET, Rendered, Renderer
from skimfold.core.terms import terms_in
from skimfold.core.wording import listed, plural, shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.repo.answers import name_steps, path_steps, question_steps
from skimfold.operations.repo.cards import Card, lay_out, overview_steps
from skimfold.operations.scope import Scope
from skimfold.operations.sources import capture
from skimfold.readers import dispatch
from skimfold.repo.centrality import rank_by_imports
from skimfold.repo.index.contents import MAX_CODE_BYTES, MAX_TEXT_BYTES
from skimfold.repo.index.extract import Kind
from skimfold.repo.index.reading import Index
from skimfold.repo.index.refresh import with_index
from skimfold.repo.ranking.definitions import RankedFile, rank_definitions
from skimfold.repo.ranking.lookups import definers_of, neighbours_of
from skimfold.repo.ranking.question import MAX_QUESTION_CHARS, read_question
from skimfold.repo.ranking.ranker import Ranking
from skimfold.repo.tally import describe_layout

_NO_FILES = "no text files here, apart from any that are ignored"
_USUAL_FILES, _MAX_FILES = 10, 300
_LEAST_TOKENS_PER_FILE = 20  # a bare header
_TOKENS_PER_ANSWER, _TOKENS_PER_MAPPED_FILE = 160, 90
_MAX_NEXT_FILES = 3
_TOKENS_PER_FOLDER = 70  # so that the layout takes about a sixth of a map


def repo(call: Call, path: str = ".", query: str = "", budget: int = VIEW_BUDGET) -> Reply:
    folder = call.workspace.access.locate(path or ".")
    title = call.workspace.access.title(str(folder))
    if not os.path.isdir(folder):
        problem = "is a file: read it with skim_open" if os.path.exists(folder) else "does not exist"
        raise SourceError(f"{shorten(title, 200)} {problem}. Give a folder as path.")
    scope = Scope(call.workspace, folder)
    tokens.warm()  # it loads while the files are listed and parsed

    def reply(index: Index) -> Rendered:
        return _Repo(call, scope, index, query.strip(), budget).reply()

    indexes = call.workspace.home.indexes
    return Reply(with_index(indexes, folder, scope.allows, reply, call.progress, call.check), origin=title)


class _Repo:
    def __init__(self, call: Call, scope: Scope, index: Index, query: str, budget: int) -> None:
        self._call, self._scope, self._index, self._query = call, scope, index, query
        self._renderer, self._gaps = Renderer(budget), _gaps(index, scope, query)

    def reply(self) -> Rendered:
        index, check = self._index, self._call.check
        if not index.files:
            return self._renderer.note(_NO_FILES, *self._gaps)
        if not self._query:
            return self._map()
        if len(self._query) > MAX_QUESTION_CHARS:
            self._gaps.append(f"only the first {MAX_QUESTION_CHARS} characters of the query were used")
        question = read_question(self._query)
        ranking = Ranking(index, question, check)
        if neighbours := neighbours_of(index, self._query, ranking):
            return self._for_path(neighbours)
        definers = definers_of(index, question.only_name, ranking, check)
        if definers and (answer := self._for_name(question.only_name, definers, ranking)):
            return answer
        if not ranking.scores:
            nothing = f"none of {plural(len(index.files), 'file')} matches {shorten(self._query)!r}"
            advice = "try other words, skim_grep for part of a word, or no query"
            return self._renderer.note(nothing, advice, *self._gaps)
        if question.is_one_identifier:
            self._gaps.insert(0, f"found no definition of {shorten(question.only_name)}; these files match its words")
        return self._for_question(ranking)

    def _map(self) -> Rendered:
        files, importers = self._index.files, rank_by_imports(self._index, self._call.check)
        cards = [
            _remarked(card, f"imported by {importers[path]}" if importers[path] else "")
            for path, card in self._cards(importers, _TOKENS_PER_MAPPED_FILE)
        ]
        roles = {path: file.role for path, file in files.items()}
        layout = [Note(line) for line in describe_layout(roles, self._renderer.budget // _TOKENS_PER_FOLDER)]

        def count(shown: int) -> str:
            more = f"; {len(files) - shown} left out: give a query, a folder as path, or a larger budget"
            return f"{plural(shown, 'file')} shown, ranked by imports{more if shown < len(files) else ''}"

        return lay_out(self._renderer, cards, overview_steps(cards), self._ending(count), layout)

    def _for_path(self, relations: dict[str, str]) -> Rendered:
        cards = [_remarked(card, relations[path]) for path, card in self._cards(relations, _TOKENS_PER_MAPPED_FILE)]

        def count(shown: int) -> str:
            return f"{plural(len(relations) - shown, 'more file')} left out" if shown < len(relations) else ""

        return lay_out(self._renderer, cards, path_steps(cards), self._ending(count))

    def _for_name(self, name: str, definers: Sequence[str], ranking: Ranking) -> Rendered | None:
        """None if the definitions have gone since they were indexed."""
        cards = [card for _, card in self._cards(definers, _TOKENS_PER_ANSWER)]
        others = [path for path in ranking.holders_of(name) if path not in definers]

        def count(shown: int) -> str:
            left = f"{plural(len(definers) - shown, 'more file')} with a definition" * (shown < len(definers))
            titles = listed([shorten(self._scope.title(path)) for path in others], _MAX_NEXT_FILES)
            return "; ".join(filter(None, [left, titles and f"the name is also in {titles}; skim_find gives its uses"]))

        steps = name_steps(self._renderer, self._room(count), cards, name)
        return lay_out(self._renderer, cards, steps, self._ending(count)) if steps else None

    def _for_question(self, ranking: Ranking) -> Rendered:
        ranking.rerank()
        shown = dict(self._cards(ranking.best(_MAX_FILES), _TOKENS_PER_ANSWER))
        cards = [_remarked(card, "a bundle of other files" * (path in ranking.bundles)) for path, card in shown.items()]
        total = plural(len(self._index.files), "file")
        matches = [
            RankedFile(ranking.scores[path], ranking.passages(path, card.snapshot.text, card.outline))
            for path, card in shown.items()
        ]

        def count(shown: int) -> str:
            others = len(ranking.scores) - shown
            weaker = f"; {others} more match less well," if others else ""
            return f"{plural(shown, 'file')} shown{weaker} of {total}"

        candidates = rank_definitions(matches, ranking.question, ranking.term_weights)
        steps = question_steps(self._renderer, self._room(count), cards, candidates, ranking)
        return lay_out(self._renderer, cards, steps, self._ending(count))

    def _ending(self, count: Callable[[int], str]) -> Callable[[int], list[Note]]:
        return lambda shown: [Note(words) for words in (count(shown), *self._gaps) if words]

    def _room(self, count: Callable[[int], str]) -> int:
        """The tokens that the closing notes leave."""
        return self._renderer.budget - self._renderer.cost(self._ending(count)(0)) - 1

    def _cards(self, paths: Iterable[str], tokens_each: int) -> Iterator[tuple[str, Card]]:
        """For as many of the first paths as the budget may show."""
        budget = self._renderer.budget
        left = min(max(_USUAL_FILES, budget // tokens_each), budget // _LEAST_TOKENS_PER_FILE, _MAX_FILES)
        for path in paths:
            self._call.check()
            try:
                snapshot = capture(self._call, self._scope.folder / path)
            except SourceError:  # it was deleted or replaced a moment ago
                continue
            outline = self._index.outline(path, snapshot.text) or dispatch.outline_of(snapshot) or Outline("", [])
            role = self._index.files[path].role
            summary = plural(snapshot.text.line_count, "line") + ("" if role == "source" else f", {role}")
            yield path, Card(snapshot, outline, summary)
            if not (left := left - 1):
                return


def _remarked(card: Card, remark: str) -> Card:
    return card._replace(summary=f"{card.summary}, {remark}") if remark else card


def _gaps(index: Index, scope: Scope, query: str = "") -> list[str]:
    """What the ranking could not take into account. With a query, secrets count only if it speaks of their names."""
    asked = set(terms_in(query))
    secrets = [path for path in index.secrets if not query or asked.intersection(terms_in(posixpath.basename(path)))]
    unparsed = [path for path, file in index.files.items() if file.kind == Kind.UNPARSED]
    cap = f"{MAX_CODE_BYTES >> 20} MB for code, {MAX_TEXT_BYTES >> 10} KB for other text"
    notes = scope.unreadable_notes(index.unreadable)
    for paths, what in (
        (index.too_large, f"over the size cap ({cap}) and not indexed"),
        (unparsed, "not outlined"),
        (secrets, "of a kind that holds secrets, not indexed"),
    ):
        if paths:
            notes.append(f"{plural(len(paths), 'file')} {what}: {scope.name_some(paths)}")
    return notes
