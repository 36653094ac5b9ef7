"""The answer to a query in code or prose: the best bodies and the good matches, in their places, and nothing else."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.anchors import format_place
from skimfold.core.outline import FUNCTION_KINDS, Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Row, clipped_row
from skimfold.core.render import row_text
from skimfold.core.text import Place, Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.view.focus import Focus, Hit
from skimfold.readers.code.view.signatures import body_rows
from skimfold.readers.windows import Placed, line_list, owner_name, windows

_BODY_SHARE = 0.85  # of the budget; the rest is for the header and the notes
_SHORT_TOKENS = 300  # far cheaper than the call that would fetch it, so worth showing on a fair chance
_MAX_BODIES = 3
_CLOSE_SCORE, _NAMED_SCORE = 0.8, 0.5  # shares of the best score that earn a runner-up its body, or a mention
_MAX_NAMED = 4
_MAX_HITS, _MAX_HITS_BESIDE_A_BODY, _MAX_LISTED_LINES = 20, 8, 10
_CONTEXT_LINES = 3  # around the matches in a body that is too long to show
_MIN_BODY_LINES = 3  # a key or an element shorter than this means little without its neighbours
_MAX_MEMBERS = 120
_ROW_TOKENS = 2  # about what a row's prefix and line end add


def fold_query(text: Text, outline: Outline, focus: Focus, budget: int) -> Folding:
    view = _QueryView(text, outline, focus, budget)
    return Folding(f"{plural(text.line_count, 'line')}, best matches", len(view.hits) + len(view.bodies), view.items)


class _QueryView:
    def __init__(self, text: Text, outline: Outline, focus: Focus, budget: int) -> None:
        self._text, self._outline, self._focus, self._budget = text, outline, focus, budget
        self.bodies: dict[Symbol, list[Item]] = {}
        room = budget * _BODY_SHARE
        for symbol, share in focus.definitions[:_MAX_BODIES]:
            symbol = self._with_neighbours(symbol)
            if share < _CLOSE_SCORE or any(_overlap(symbol.place, other.place) for other in self.bodies):
                continue
            if body := self._body(symbol, room, is_runner_up=bool(self.bodies) and not focus.is_name):
                self.bodies[symbol] = body
                room -= self._cost(body)
        covered = {item.line for body in self.bodies.values() for item in body if isinstance(item, Row)}
        outside = [hit for hit in focus.hits if hit.line not in covered]
        # Lines that hold the very phrase are all equally good, and may be the answer themselves.
        is_answered = focus.is_name or (self.bodies and not focus.is_phrase)
        self.hits = outside[: _MAX_HITS_BESIDE_A_BODY if is_answered else _MAX_HITS]

    def items(self, level: int) -> list[Item]:
        bodies = list(self.bodies.items())[:level]
        hits = self.hits[: level - len(bodies)]
        items = [item for _, body in bodies for item in body]
        matches = windows(self._text, [self._placed(hit) for hit in hits])
        items += [Note("at top level")] * bool(items and matches and isinstance(matches[0], Row)) + matches
        shown = {item.line for item in items if isinstance(item, Row)}
        owners = {*(symbol for symbol, _ in bodies), *(self._outline.enclosing(*hit) for hit in hits)}
        return items + self._rest(shown, owners)

    def _rest(self, shown: set[int], owners: set[Symbol | None]) -> list[Note]:
        absent = self._focus.absent
        clauses = [f"not in the file: {listed([shorten(word) for word in absent], _MAX_NAMED)}"] if absent else []
        near = [symbol for symbol, share in self._focus.definitions if share >= _NAMED_SCORE]
        if others := [symbol for symbol in near if symbol not in owners and symbol.line not in shown][:_MAX_NAMED]:
            clauses.append(f"next best: {', '.join(map(owner_name, others))}")
        if left := [hit.line for hit in self._focus.hits if hit.line not in shown]:
            lines = line_list(left[:_MAX_LISTED_LINES]) + " …" * (len(left) > _MAX_LISTED_LINES)
            clauses.append(f"{plural(len(left), 'more match', 'more matches')} at {lines}")
        if self._focus.weaker:
            clauses.append(plural(self._focus.weaker, "weaker match", "weaker matches"))
        return [Note("; ".join(clauses))] if clauses else []

    def _body(self, symbol: Symbol, room: float, is_runner_up: bool) -> list[Item]:
        """All of it if it is short, or a function that fits. Otherwise the part that the query is about."""
        is_wanted_whole = not is_runner_up and (symbol.kind in FUNCTION_KINDS or self._focus.is_name)
        limit, name = room if is_wanted_whole else min(room, _SHORT_TOKENS), owner_name(symbol)
        if rows := self._rows_within(symbol.place, limit):
            return [Note(name), *rows]
        if is_runner_up:
            return []
        members = [member for member in self._outline.definitions if member.parent is symbol]
        own = [hit for hit in self._focus.hits if self._outline.enclosing(*hit) is symbol and hit.line != symbol.line]
        anchor = format_place(symbol.place, self._text)
        if own and not self._focus.is_name:
            around = windows(self._text, [self._placed(hit) for hit in own[:_MAX_HITS_BESIDE_A_BODY]], _CONTEXT_LINES)
            return around if self._cost(around) <= room else []
        last = max(symbol.line, members[0].place.first - 1) if members else symbol.place.last
        start = [clipped_row(self._text, line, MAX_ROW_CHARS) for line in range(symbol.line, last + 1)[: int(room)]]
        while len(start) > 1 and self._cost(start) > min(room, _SHORT_TOKENS):
            del start[len(start) * 3 // 4 :]
        has = f"; has {listed([*dict.fromkeys(member.name for member in members)], _MAX_MEMBERS)}" if members else ""
        return [Note(f"{symbol.qualified}, too long to show; expand {anchor}{has}"), *start]

    def _with_neighbours(self, symbol: Symbol) -> Symbol:
        first, last = symbol.place[:2]
        is_tiny = symbol.kind not in FUNCTION_KINDS and last - first + 1 < _MIN_BODY_LINES and not self._focus.is_name
        return (
            symbol.parent
            if is_tiny and symbol.parent and self._rows_within(symbol.parent.place, _SHORT_TOKENS)
            else symbol
        )

    def _rows_within(self, place: Place, max_tokens: float) -> list[Row]:
        if (place.last - place.first) * _ROW_TOKENS > max_tokens:
            return []
        rows = body_rows(self._text, place)
        return rows if self._cost(rows) <= max_tokens else []

    def _placed(self, hit: Hit) -> Placed:
        return Placed(clipped_row(self._text, hit.line, MAX_ROW_CHARS, hit.column), self._outline.enclosing(*hit))

    def _cost(self, items: Sequence[Item]) -> int:
        chars = "\n".join(item.text if isinstance(item, Note) else row_text(self._text, item) for item in items)
        return tokens.count_up_to(chars, self._budget) + _ROW_TOKENS * len(items)


def _overlap(one: Place, other: Place) -> bool:
    return one.first <= other.last and other.first <= one.last
