"""The names, signatures and docs views of an outline."""

from collections.abc import Sequence

from skimfold.core.anchors import line_range
from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Request, Row, clipped_row
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.view.focus import find_focus
from skimfold.readers.code.view.layout import Choice, lay_out, spelled
from skimfold.readers.code.view.plan import Step, plan_steps
from skimfold.readers.code.view.query_view import fold_query
from skimfold.readers.code.view.signatures import decorator_rows, doc_rows, signature_rows

_MAX_LISTED = 4  # ranges in a note about imports or syntax errors
_MAX_IMPORT_GAP_LINES = 10
_NAME_TOKENS = 4  # about what a name in a note takes
_NOTES_TOKENS = 100  # about what the header and the other notes take


def fold_outline(text: Text, outline: Outline, request: Request) -> Folding:
    """A query is answered, and the outline follows only if a `detail` was asked for or nothing matches."""
    if not request.query.strip():
        return _fold_outline(text, outline, request)
    focus = find_focus(text, outline, request.query)
    if not focus.hits and not focus.definitions:
        plain, nothing = _fold_outline(text, outline, request), f"no line matches {shorten(request.query, 40)!r}"
        return Folding(plain.summary, plain.levels, lambda level: [Note(nothing), *plain.items(level)])
    if request.detail == "auto":
        return fold_query(text, outline, focus, request.budget)
    room = max(request.budget // 2, request.budget - _NAME_TOKENS * len(outline.definitions) - _NOTES_TOKENS)
    answer, plain = fold_query(text, outline, focus, room), _fold_outline(text, outline, request)

    def items(level: int) -> list[Item]:
        rest = plain.items(max(0, level - answer.levels))
        return [*answer.items(min(level, answer.levels)), Note("the outline:"), *rest]

    return Folding(plain.summary, answer.levels + plain.levels, items)


def _fold_outline(text: Text, outline: Outline, request: Request) -> Folding:
    view = _View(text, outline, request)
    what = "names" if request.detail == "names" else "outline, bodies folded"
    return Folding(f"{plural(text.line_count, 'line')}, {outline.language} {what}", len(view.steps), view.items)


class _View:
    def __init__(self, text: Text, outline: Outline, request: Request) -> None:
        self._text, self._outline, self._request = text, outline, request
        self._order = {symbol: number for number, symbol in enumerate(outline.symbols, 1)}
        self._rows: dict[Step, list[Row]] = {}
        self.steps: list[Step | list[Row]] = [*plan_steps(outline, request.detail)]
        if not outline.symbols:  # a script of plain statements: its start says more than an empty outline
            last = min(text.line_count, request.budget)
            self.steps += [[clipped_row(text, line, MAX_ROW_CHARS)] for line in range(1, last + 1)]

    def items(self, level: int) -> Sequence[Item]:
        choice = Choice()
        for step in self.steps[:level]:
            if isinstance(step, list):
                choice.rows += step
            elif step.shows == "name":
                choice.named.append(step.symbol)
            else:
                choice.rows += self._rows_of(step)
                if step.shows == "signature":
                    choice.signed.add(step.symbol)
        head = [self._errors(), self._preamble(choice)]
        items = lay_out(choice, self._order)
        return [*(Note(words) for words in head if words), *items, *map(Note, self._omissions(choice, level))]

    def _rows_of(self, step: Step) -> list[Row]:
        if step not in self._rows:
            rows_for = {"signature": signature_rows, "decorators": decorator_rows, "doc": doc_rows}[step.shows]
            self._rows[step] = rows_for(self._text, step.symbol)
        return self._rows[step]

    def _errors(self) -> str:
        """Only unpaired brackets are certain: a grammar also fails on valid code."""
        if line := self._outline.unpaired_line:
            return f"syntax error near line {line}: a bracket has no partner; the outline may be inexact there"
        if not (lines := self._outline.unread_lines):
            return ""
        where = f"line{'s' * (len(lines) > 1)} {listed([str(line) for line in lines], _MAX_LISTED)}"
        return f"the outline may be inexact near {where}: the parser could not follow, though the code may be valid"

    def _preamble(self, choice: Choice) -> str:
        parts = []
        if self._request.detail != "names" and (ranges := _import_ranges(self._outline)):
            parts.append(f"imports {listed(ranges, _MAX_LISTED)}")
        if constants := [spelled(symbol.name) for symbol in choice.named if symbol.is_value and not symbol.parent]:
            parts.append(f"constants: {' '.join(dict.fromkeys(constants))}")
        return "; ".join(parts)

    def _omissions(self, choice: Choice, level: int) -> list[str]:
        if not self._outline.symbols:
            lines = {row.line for row in choice.rows}
            rest = next((line for line in range(1, self._text.line_count + 1) if line not in lines), None)
            return ["no definitions found" + (f"; continue with L{rest}-" if rest else "")]
        left = [step for step in self.steps[level:] if isinstance(step, Step) and step.shows == "name"]
        if definitions := [step.symbol for step in left if not step.symbol.is_value]:
            return [_unnamed(definitions)]
        return (
            [f"{plural(len(left), 'more constant or field', 'more constants or fields')}; raise budget"] if left else []
        )


def _unnamed(definitions: list[Symbol]) -> str:
    lines = line_range(min(symbol.line for symbol in definitions), max(symbol.place.last for symbol in definitions))
    return f"{plural(len(definitions), 'more name')} in L{lines}; raise budget, or pass query"


def _import_ranges(outline: Outline) -> list[str]:
    """Runs of imports. Those inside a function belong to its body."""
    runs: list[Place] = []
    for place in outline.imports:
        around = outline.enclosing(place.first, place.start)
        if around and around.kind == "function":
            continue
        if runs and place.first - runs[-1].last <= _MAX_IMPORT_GAP_LINES:
            runs[-1] = Place(runs[-1].first, max(runs[-1].last, place.last))
        else:
            runs.append(place)
    return [line_range(run.first, run.last) for run in runs]
