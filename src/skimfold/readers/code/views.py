"""Decides what an outline shows first, and what gives way under a tight budget."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from skimfold.core.anchors import line_range
from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import Folding, Item, Note, Request, Row, plural
from skimfold.core.text import Text
from skimfold.readers.code.layout import Choice, lay_out, spelled
from skimfold.readers.code.rows import decorator_rows, doc_rows, signature_rows

_EARLY_VALUES = 60  # constants and fields past these wait, so that a table of them cannot crowd out every signature
_MAX_LISTED = 4  # ranges in a note about imports or syntax errors
_MAX_IMPORT_GAP_LINES = 10


class _Step(NamedTuple):
    shows: Literal["name", "signature", "decorators", "doc"]
    symbol: Symbol


def fold_outline(text: Text, outline: Outline, request: Request) -> Folding:
    view = _OutlineView(text, outline, request)
    what = "names" if request.detail == "names" else "outline"
    return Folding(f"{plural(text.line_count, 'line')}, {outline.language} {what}", len(view.steps), view.items)


def _plan(outline: Outline, request: Request) -> list[_Step]:
    """Steps in order of priority. A symbol's step never comes before the same step of its parent."""
    ranks: dict[Symbol | None, tuple[int, int]] = {None: (0, 0)}  # (0 public, 1 private or 2 local; depth)
    for symbol in outline.symbols:
        reach, depth = ranks[symbol.parent]
        is_local = symbol.parent is not None and symbol.parent.kind in FUNCTION_KINDS
        ranks[symbol] = max(reach, 2 if is_local else int(symbol.private)), depth + 1
    names = [_Step("name", symbol) for symbol in sorted(outline.definitions, key=lambda symbol: ranks[symbol][1])]
    if request.detail == "names":
        return names
    ranked = sorted(outline.symbols, key=ranks.__getitem__)
    values = [_Step("name", symbol) for symbol in ranked if symbol.is_value]
    definitions = [symbol for symbol in ranked if not symbol.is_value]
    steps = [*names, *values[:_EARLY_VALUES], *(_Step("signature", symbol) for symbol in definitions)]
    steps += [*(_Step("decorators", symbol) for symbol in definitions if symbol.decorators), *values[_EARLY_VALUES:]]
    if request.detail == "docs":
        steps += [_Step("doc", symbol) for symbol in definitions if symbol.doc]
    return steps


class _OutlineView:
    def __init__(self, text: Text, outline: Outline, request: Request) -> None:
        self._text, self._outline, self._request = text, outline, request
        self._order = {symbol: number for number, symbol in enumerate(outline.symbols, 1)}
        self._rows: dict[_Step, list[Row]] = {}
        self.steps = _plan(outline, request)

    def items(self, level: int) -> Sequence[Item]:
        choice = Choice()
        for step in self.steps[:level]:
            if step.shows == "name":
                choice.named.append(step.symbol)
                continue
            choice.rows += self._rows_of(step)
            if step.shows == "signature":
                choice.signed.add(step.symbol)
        return [*self._head(choice), *lay_out(choice, self._order)]

    def _rows_of(self, step: _Step) -> list[Row]:
        if (rows := self._rows.get(step)) is None:
            if step.shows == "doc":
                rows = doc_rows(self._text, step.symbol.doc)
            else:
                rows = (signature_rows if step.shows == "signature" else decorator_rows)(self._text, step.symbol)
            self._rows[step] = rows
        return rows

    def _head(self, choice: Choice) -> list[Note]:
        constants = [spelled(symbol.name) for symbol in choice.named if symbol.is_value and not symbol.parent]
        return [Note("constants: " + " ".join(dict.fromkeys(constants)))] if constants else []
