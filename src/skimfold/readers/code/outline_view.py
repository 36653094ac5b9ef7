"""The names, signatures and docs views of an outline."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol, line_range
from skimfold.core.regions import MAX_ROW_CHARS, Detail, Folding, Item, Note, Request, Row, clipped_row
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.query_view import decorator_rows, doc_rows, find_focus, fold_query, signature_rows

_EARLY_VALUES = 60  # constants and fields past these wait, so that a table of them cannot crowd out every signature
_MIN_WRAPPER_LINES = 150  # a function this long works as a module, so what it holds gets rows too
_PUBLIC, _PRIVATE, _LOCAL = range(3)

_MAX_NAME_CHARS = 120
_LINE_END = 1 << 62  # sorts after every column
_UNLABELLED_KINDS = ("section", "key", "block", "element", "instruction")  # these words would say nothing
_PARTIAL_KINDS = ("impl", "extension")

_MAX_LISTED = 4  # ranges in a note about imports or syntax errors
_MAX_IMPORT_GAP_LINES = 10
_NAME_TOKENS = 4  # about what a name in a note takes
_NOTES_TOKENS = 100  # about what the header and the other notes take


class _Step(NamedTuple):
    shows: Literal["name", "signature", "decorators", "doc"]
    symbol: Symbol


class _Rank(NamedTuple):
    reach: int
    depth: int


def _plan_steps(outline: Outline, detail: Detail) -> list[_Step]:
    """Every definition's name, outermost first, and then the rest. A parent's step comes before its child's."""
    ranks = _ranks(outline)
    names = [_Step("name", symbol) for symbol in sorted(outline.definitions, key=lambda symbol: ranks[symbol].depth)]
    ranked = sorted(outline.symbols, key=ranks.__getitem__)
    values = [_Step("name", symbol) for symbol in ranked if symbol.is_value]
    if detail == "names":
        return names or values
    signed = [symbol for symbol in ranked if not symbol.is_value and (detail == "docs" or ranks[symbol].reach < _LOCAL)]
    decorators = [_Step("decorators", symbol) for symbol in signed if symbol.decorators]
    rows = [_Step("signature", symbol) for symbol in signed]
    if detail == "docs":  # they were asked for, so they come with their signatures and not after all of them
        rows = [step for row in rows for step in (row, _Step("doc", row.symbol)) if step is row or row.symbol.doc]
    return [*names, *values[:_EARLY_VALUES], *rows, *decorators, *values[_EARLY_VALUES:]]


def _ranks(outline: Outline) -> dict[Symbol | None, _Rank]:
    ranks: dict[Symbol | None, _Rank] = {None: _Rank(_PUBLIC, 0)}
    for symbol in outline.symbols:
        reach, parent = _PRIVATE if symbol.private else _PUBLIC, symbol.parent
        if parent and parent.kind in FUNCTION_KINDS:
            reach = _PRIVATE if parent.place.last - parent.place.first >= _MIN_WRAPPER_LINES else _LOCAL
        ranks[symbol] = _Rank(max(reach, ranks[parent].reach), ranks[parent].depth + 1)
    return ranks


@dataclass
class _Choice:
    """What a view shows at one level."""

    named: list[Symbol] = field(default_factory=list)
    signed: set[Symbol] = field(default_factory=set)  # those whose signature is among the rows
    rows: list[Row] = field(default_factory=list)


def _lay_out(choice: _Choice, order: dict[Symbol, int]) -> list[Item]:
    """Rows in source order, with a note for the members of each container that have no row."""
    members: dict[Symbol | None, list[Symbol]] = defaultdict(list)
    for symbol in sorted(choice.named, key=order.__getitem__):
        members[symbol.parent].append(symbol)
    names = _Names(members, choice.signed)
    placed: list[tuple[tuple[int, int, int], Item]] = [
        ((row.line, row.columns[0] if row.columns else 0, 0), row) for row in _merged(choice.rows)
    ]
    parts: dict[object, list[Symbol]] = defaultdict(list)  # a type's `impl` blocks share one note
    for container in filter(names.has_own_note, filter(None, list(members))):
        if container not in choice.signed:
            parts[(container.parent, container.name) if container.kind in _PARTIAL_KINDS else container].append(
                container
            )
        elif words := names.of_signed(container):
            placed.append(((container.place.last, container.place.stop or _LINE_END, -order[container]), Note(words)))
    for group in parts.values():
        placed.append(((group[0].line, group[0].place.start, order[group[0]]), Note(names.of_bare(group))))
    placed.sort(key=lambda entry: entry[0])
    return [*(item for _, item in placed), *map(Note, names.at_top_level())]


def _merged(rows: Iterable[Row]) -> Iterable[Row]:
    """One row for each line or piece, with the furthest end that was asked for."""
    merged: dict[tuple[int, tuple[int, int] | None], Row] = {}
    for row in rows:
        known = merged.get((row.line, row.columns))
        if known is None or (row.end or 0) > (known.end or 0):
            merged[row.line, row.columns] = row
    return merged.values()


def _spelled(name: str) -> str:
    """A name as it stands in a list that has spaces between names."""
    name = shorten(name, _MAX_NAME_CHARS)
    return f'"{name}"' if " " in name else name


def _joined(words: Iterable[str]) -> str:
    return " ".join(dict.fromkeys(word for word in words if word))


def _title(symbol: Symbol) -> str:
    return _spelled(f"{symbol.owner}.{symbol.name}" if symbol.owner else symbol.name)


def _fields(members: Iterable[Symbol]) -> str:
    return _joined(_spelled(symbol.name) for symbol in members if symbol.is_value)


class _Names:
    """The words of the notes that name symbols."""

    def __init__(self, members: dict[Symbol | None, list[Symbol]], signed: set[Symbol]) -> None:
        self._members, self._signed = members, signed

    def has_own_note(self, symbol: Symbol) -> bool:
        """Otherwise its members follow its name in parentheses."""
        if symbol.kind in ("key", "element"):
            return symbol in self._signed or not symbol.parent
        return symbol.kind not in FUNCTION_KINDS

    def of_signed(self, container: Symbol) -> str:
        members = self._members[container]
        lists = (("fields", _fields(members)), ("also has", self._list(members)))
        words = "; ".join(f"{label}: {names}" for label, names in lists if names)
        return words and f"{_title(container)} {words}"

    def of_bare(self, parts: list[Symbol]) -> str:
        container, members = parts[0], [member for part in parts for member in self._members[part]]
        words = _title(container) if container.kind in _UNLABELLED_KINDS else f"{container.kind} {_title(container)}"
        if len(parts) == 1:
            words += f" {line_range(container.line, container.place.last)}"
        if others := self._list(members):
            words += f": {others}"
        return f"{words}; fields: {fields}" if (fields := _fields(members)) else words

    def at_top_level(self) -> list[str]:
        groups: dict[str, list[Symbol]] = defaultdict(list)
        for symbol in self._members.get(None, ()):
            groups[_spelled(symbol.owner) or _plural(symbol.kind)].append(symbol)
        lead = "also " if self._signed else ""
        return [
            f"{lead}{label}: {names}"
            for label, group in groups.items()
            if (names := self._list(group, owner_is_known=True))
        ]

    def _list(self, symbols: Sequence[Symbol], owner_is_known: bool = False) -> str:
        return _joined(self._entry(symbol, owner_is_known) for symbol in symbols if not symbol.is_value)

    def _entry(self, symbol: Symbol, owner_is_known: bool) -> str:
        name = _spelled(symbol.name) if owner_is_known else _title(symbol)
        if symbol in self._members:
            if self.has_own_note(symbol):
                return ""
            if local := self._list(self._members[symbol]):
                return f"{name} ({local})"
        return "" if symbol in self._signed else name


def _plural(kind: str) -> str:
    return kind + ("es" if kind.endswith(("s", "x")) else "s")


def fold_outline(text: Text, outline: Outline, request: Request) -> Folding:
    """A query is answered, and the outline follows only if a `detail` was asked for."""
    if not request.query.strip():
        return _fold_outline(text, outline, request)
    focus = find_focus(text, outline, request.query)
    if not focus.hits and not focus.definitions:
        nothing = f"no line matches {shorten(' '.join(focus.absent) or request.query, 40)!r}"
        if request.detail == "auto":
            return Folding(plural(text.line_count, "line"), 0, lambda _: [Note(nothing)])
        plain = _fold_outline(text, outline, request)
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
        self._rows: dict[_Step, list[Row]] = {}
        self.steps: list[_Step | list[Row]] = [*_plan_steps(outline, request.detail)]
        if not outline.symbols:  # a script of plain statements: its start says more than an empty outline
            last = min(text.line_count, request.budget)
            self.steps += [[clipped_row(text, line, MAX_ROW_CHARS)] for line in range(1, last + 1)]

    def items(self, level: int) -> Sequence[Item]:
        choice = _Choice()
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
        items = _lay_out(choice, self._order)
        return [*(Note(words) for words in head if words), *items, *map(Note, self._omissions(choice, level))]

    def _rows_of(self, step: _Step) -> list[Row]:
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
        where = f"{'lines' if len(lines) > 1 else 'line'} {listed([str(line) for line in lines], _MAX_LISTED)}"
        return f"the outline may be inexact near {where}: the parser could not follow, though the code may be valid"

    def _preamble(self, choice: _Choice) -> str:
        parts = []
        if self._request.detail != "names" and (ranges := _import_ranges(self._outline)):
            parts.append(f"imports {listed(ranges, _MAX_LISTED)}")
        if constants := [_spelled(symbol.name) for symbol in choice.named if symbol.is_value and not symbol.parent]:
            parts.append(f"constants: {' '.join(dict.fromkeys(constants))}")
        return "; ".join(parts)

    def _omissions(self, choice: _Choice, level: int) -> list[str]:
        if not self._outline.symbols:
            lines = {row.line for row in choice.rows}
            rest = next((line for line in range(1, self._text.line_count + 1) if line not in lines), None)
            return ["no definitions found" + (f"; continue with L{rest}-" if rest else "")]
        left = [step for step in self.steps[level:] if isinstance(step, _Step) and step.shows == "name"]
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
