"""skim_repo."""

import os
import posixpath
from collections.abc import Iterable, Iterator

from skimfold.core import tokens
from skimfold.core.errors import SourceError
from skimfold.core.outline import Outline
from skimfold.core.regions import Note
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.snapshot import Snapshot
from skimfold.core.terms import terms_in
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.repo.cards import card_for_map, card_for_question, lay_out
from skimfold.operations.scope import Scope
from skimfold.operations.sources import capture
from skimfold.readers import dispatch
from skimfold.repo.centrality import rank_by_imports
from skimfold.repo.index.contents import MAX_CODE_BYTES, MAX_TEXT_BYTES
from skimfold.repo.index.extract import Kind
from skimfold.repo.index.reading import Index
from skimfold.repo.index.refresh import with_index
from skimfold.repo.ranking.question import MAX_QUESTION_CHARS, read_question
from skimfold.repo.ranking.ranker import Ranking
from skimfold.repo.tally import describe_layout

_NO_FILES = "no text files here, apart from any that are ignored"
_USUAL_FILES, _MAX_FILES = 10, 300
_LEAST_TOKENS_PER_FILE = 20  # a bare header
_TOKENS_PER_ANSWER, _TOKENS_PER_MAPPED_FILE = 160, 90
_TOKENS_PER_FOLDER = 70  # so that the layout takes about a sixth of a map


def repo(call: Call, path: str = ".", query: str = "", budget: int = VIEW_BUDGET) -> Reply:
    folder = call.workspace.access.locate(path or ".")
    title = call.workspace.access.title(str(folder))
    if not os.path.isdir(folder):
        problem = "is a file: read it with skim_open" if os.path.exists(folder) else "does not exist"
        raise SourceError(f"{shorten(title, 200)} {problem}. Give a folder as path.")
    scope = Scope(call.workspace, folder)
    tokens.warm()  # it loads while the files are listed and parsed

    def reply(index: Index) -> Reply:
        if not index.files:
            return Reply(Renderer(budget).note(_NO_FILES, *_gaps(index, scope)))
        return _answer(call, scope, index, query, budget) if query.strip() else _map(call, scope, index, budget)

    return with_index(call.workspace.home.indexes, folder, scope.allows, reply, call.progress, call.check)._replace(
        origin=title
    )


def _answer(call: Call, scope: Scope, index: Index, query: str, budget: int) -> Reply:
    ranking, gaps = Ranking(index, read_question(query), call.check), _gaps(index, scope, query)
    if len(query) > MAX_QUESTION_CHARS:
        gaps.append(f"only the first {MAX_QUESTION_CHARS} characters of the query were used")
    if not ranking.paths:
        nothing = f"none of {plural(len(index.files), 'file')} matches {shorten(query.strip())!r}"
        advice = "try other words, skim_grep for part of a word, or no query"
        return Reply(Renderer(budget).note(nothing, advice, *gaps))
    if ranking.undefined_name:
        gaps.insert(0, f"found no definition of {shorten(ranking.undefined_name)}; these files match its words")
    cards = [
        card_for_question(
            snapshot,
            index.files[path],
            ranking.passages(path, snapshot.text, _outline(index, path, snapshot)),
            ranking.term_weights,
        )
        for path, snapshot in _captured(call, scope, ranking.paths, _file_count(budget, _TOKENS_PER_ANSWER))
    ]

    def ending(shown: int) -> list[Note]:
        left = f"{len(ranking.paths) - shown} more match less well, of {plural(len(index.files), 'file')}"
        return [Note(f"{plural(shown, 'file')} shown; {left}"), *map(Note, gaps)]

    return Reply(lay_out(cards, [], ending, budget))


def _map(call: Call, scope: Scope, index: Index, budget: int) -> Reply:
    importers, gaps = rank_by_imports(index, call.check), _gaps(index, scope)
    cards = [
        card_for_map(snapshot, index.files[path], _outline(index, path, snapshot), importers[path])
        for path, snapshot in _captured(call, scope, importers, _file_count(budget, _TOKENS_PER_MAPPED_FILE))
    ]
    layout = describe_layout({path: file.role for path, file in index.files.items()}, budget // _TOKENS_PER_FOLDER)

    def ending(shown: int) -> list[Note]:
        left = len(index.files) - shown
        more = f"; {left} left out: give a query, a folder as path, or a larger budget" if left else ""
        return [Note(f"{plural(shown, 'file')} shown, ranked by imports{more}"), *map(Note, gaps)]

    return Reply(lay_out(cards, [Note(line) for line in layout], ending, budget))


def _file_count(budget: int, tokens_each: int) -> int:
    return min(max(_USUAL_FILES, budget // tokens_each), budget // _LEAST_TOKENS_PER_FILE, _MAX_FILES)


def _captured(call: Call, scope: Scope, paths: Iterable[str], count: int) -> Iterator[tuple[str, Snapshot]]:
    for path in paths:
        call.check()
        try:
            yield path, capture(call, scope.folder / path)
        except SourceError:  # it was deleted or replaced a moment ago
            continue
        if not (count := count - 1):
            return


def _outline(index: Index, path: str, snapshot: Snapshot) -> Outline:
    return index.outline(path, snapshot.text) or dispatch.outline_of(snapshot) or Outline("", [])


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
