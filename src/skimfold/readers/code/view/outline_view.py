"""The names, signatures and docs views of an outline, with what a query adds to them."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.anchors import format_place, line_range
from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Request, Row, clipped_row
from skimfold.core.render import row_text
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.view.focus import Focus, find_focus
from skimfold.readers.code.view.layout import Choice, lay_out, spelled
from skimfold.readers.code.view.plan import Step, plan_steps
from skimfold.readers.code.view.signatures import body_rows, decorator_rows, doc_rows, signature_rows

_MAX_LISTED = 4  # ranges in a note about imports or syntax errors
_MAX_IMPORT_GAP_LINES = 10
_MAX_HITS = 40
_HITS_SHARE = 0.25  # of the budget, for the matching lines that come before the names
_BODY_SHARE = 0.5  # of the budget; a longer body comes only if it leaves room for the names
_ROW_TOKENS = 2  # about what a row's prefix and line end add
_NAME_TOKENS = 4  # about what a name in a note takes


def fold_outline(text: Text, outline: Outline, request: Request) -> Folding:
    view = _View(text, outline, request)
    what = "names" if request.detail == "names" else "outline, bodies folded"
    return Folding(f"{plural(text.line_count, 'line')}, {outline.language} {what}", len(view.steps), view.items)


class _View:
    def __init__(self, text: Text, outline: Outline, request: Request) -> None:
        self._text, self._outline, self._request = text, outline, request
        self._order = {symbol: number for number, symbol in enumerate(outline.symbols, 1)}
        self._rows: dict[Step, list[Row]] = {}
        self._body: list[Row] = []
        self.steps: list[Step | list[Row]] = [*plan_steps(outline, request.detail)]
        self._focus = find_focus(text, outline, request.query) if request.query.strip() else None
        if self._focus:
            self._add_focus(self._focus)
        if not outline.symbols:  # a script of plain statements: its start says more than an empty outline
            last = min(text.line_count, request.budget)
            self.steps += [[clipped_row(text, line, MAX_ROW_CHARS)] for line in range(1, last + 1)]

    def _add_focus(self, focus: Focus) -> None:
        """What was asked for comes first, within shares of the budget that leave room for the names."""
        budget, names = self._request.budget, len(self._outline.definitions)
        hits = [self._hit_rows(*hit) for hit in focus.hits[:_MAX_HITS]]
        early, spent = 0, 0
        while early < len(hits) and (not early or spent + self._cost(hits[early]) <= budget * _HITS_SHARE):
            early, spent = early + 1, spent + self._cost(hits[early])
        room = max(budget * _BODY_SHARE, budget - spent - _NAME_TOKENS * (names + 20))
        if focus.best and focus.best.place.last - focus.best.place.first < room / _ROW_TOKENS:
            body = body_rows(self._text, focus.best.place)
            self._body = body if self._cost(body) <= room else []
        first = [*hits[:early], *([self._body] if self._body else [])]
        self.steps = [*first, *self.steps[:names], *hits[early:], *self.steps[names:]]

    def _hit_rows(self, line: int, column: int) -> list[Row]:
        """A matching line, under the first line of the definition around it."""
        row = clipped_row(self._text, line, MAX_ROW_CHARS, column)
        around = self._outline.enclosing(line, column)
        return [row, signature_rows(self._text, around)[0]] if around else [row]

    def _cost(self, rows: list[Row]) -> int:
        chars = "\n".join(row_text(self._text, row) for row in rows)
        return tokens.count_up_to(chars, self._request.budget) + _ROW_TOKENS * len(rows)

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
        head = [self._errors(), self._matches(choice), self._preamble(choice)]
        items = lay_out(choice, self._order)
        return [*(Note(words) for words in head if words), *items, *map(Note, self._omissions(choice, level))]

    def _rows_of(self, step: Step) -> list[Row]:
        if step not in self._rows:
            rows_for = {"signature": signature_rows, "decorators": decorator_rows, "doc": doc_rows}[step.shows]
            self._rows[step] = rows_for(self._text, step.symbol)
        return self._rows[step]

    def _errors(self) -> str:
        if not (lines := self._outline.error_lines):
            return ""
        where = f"line{'s' * (len(lines) > 1)} {listed([str(line) for line in lines], _MAX_LISTED)}"
        return f"broken or unsupported syntax near {where}; the outline may be inexact there"

    def _matches(self, choice: Choice) -> str:
        if not self._focus:
            return ""
        hits, best = self._focus
        query, lines = repr(shorten(self._request.query, 40)), {row.line for row in choice.rows}
        if not hits and not best:
            return f"no line matches {query}"
        words = f"{query} matches {plural(len(hits), 'line')}"
        if (shown := sum(hit.line in lines for hit in hits)) < len(hits):
            words += f" ({shown} shown; skim_search finds the rest)"
        if best:
            is_shown = self._body and lines.issuperset(row.line for row in self._body)
            where = "shown whole" if is_shown else f"too long to show; expand {format_place(best.place, self._text)}"
            words += f"; best: {spelled(best.qualified)}, {where}"
        return words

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
