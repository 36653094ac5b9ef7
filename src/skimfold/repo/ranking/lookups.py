"""Queries that are not searches: a name asks for its definitions, and a path for its file and that file's imports."""

import itertools
from collections.abc import Callable, Sequence

from skimfold.core.anchors import find_symbols
from skimfold.repo.imports.resolver import Resolver
from skimfold.repo.index import postings
from skimfold.repo.index.extract import is_parsed_early, try_outline
from skimfold.repo.index.reading import Index
from skimfold.repo.ranking.mentions import files_at
from skimfold.repo.ranking.ranker import Ranking

_LATE_PARSED_FILES, _LATE_PARSED_BYTES = 40, 1 << 20
_MAX_TRIED_IMPORTERS = 500  # an importer spells the file's name, so it is among the files that match the path's words


def definers_of(index: Index, name: str, ranking: Ranking, check: Callable[[], None]) -> list[str]:
    """The files that define a name: source first, then those where it is more than a value, then by their scores."""
    if not name:
        return []
    strengths = index.counts(postings.DEFINES, postings.exactly(name))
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
