"""Decides what an outline shows first, and so what gives way under a tight budget."""

from typing import Literal, NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import Detail

_EARLY_VALUES = 60  # constants and fields past these wait, so that a table of them cannot crowd out every signature
_MIN_WRAPPER_LINES = 150  # a function this long works as a module, so what it holds gets rows too
_PUBLIC, _PRIVATE, _LOCAL = range(3)


class Step(NamedTuple):
    shows: Literal["name", "signature", "decorators", "doc"]
    symbol: Symbol


class _Rank(NamedTuple):
    reach: int
    depth: int


def plan_steps(outline: Outline, detail: Detail) -> list[Step]:
    """Every definition's name, outermost first, and then the rest. A parent's step comes before its child's."""
    ranks = _ranks(outline)
    names = [Step("name", symbol) for symbol in sorted(outline.definitions, key=lambda symbol: ranks[symbol].depth)]
    ranked = sorted(outline.symbols, key=ranks.__getitem__)
    values = [Step("name", symbol) for symbol in ranked if symbol.is_value]
    if detail == "names":
        return names or values
    signed = [symbol for symbol in ranked if not symbol.is_value and (detail == "docs" or ranks[symbol].reach < _LOCAL)]
    decorators = [Step("decorators", symbol) for symbol in signed if symbol.decorators]
    rows = [Step("signature", symbol) for symbol in signed]
    if detail == "docs":  # they were asked for, so they come with their signatures and not after all of them
        rows = [step for row in rows for step in (row, Step("doc", row.symbol)) if step is row or row.symbol.doc]
    return [*names, *values[:_EARLY_VALUES], *rows, *decorators, *values[_EARLY_VALUES:]]


def _ranks(outline: Outline) -> dict[Symbol | None, _Rank]:
    ranks: dict[Symbol | None, _Rank] = {None: _Rank(_PUBLIC, 0)}
    for symbol in outline.symbols:
        reach, parent = _PRIVATE if symbol.private else _PUBLIC, symbol.parent
        if parent and parent.kind in FUNCTION_KINDS:
            reach = _PRIVATE if parent.place.last - parent.place.first >= _MIN_WRAPPER_LINES else _LOCAL
        ranks[symbol] = _Rank(max(reach, ranks[parent].reach), ranks[parent].depth + 1)
    return ranks
