"""Ranks files without a question: by PageRank over their imports."""

import math
from collections import Counter
from collections.abc import Callable
from operator import mul

from skimfold.repo.imports.paths import Paths
from skimfold.repo.imports.resolver import Resolver
from skimfold.repo.index.extract import Kind
from skimfold.repo.index.reading import Index
from skimfold.repo.index.tables import File

_DAMPING = 0.85
_MAX_ROUNDS = 30
_SETTLED = 1e-3  # of all rank, moved in one round
_SIDE_WEIGHT = 0.05  # a test helper that every test imports is still not what the project is about
_EMPTY_WEIGHT = 0.1  # a file that only passes names on has little to show


def rank_by_imports(index: Index, check: Callable[[], None]) -> dict[str, int]:
    """Every file, best first, with the number of files that import it."""
    files = dict(sorted(index.files.items()))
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
