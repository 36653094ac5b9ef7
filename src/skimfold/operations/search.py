"""skim_search."""

from skimfold.core.anchors import format_place
from skimfold.core.errors import UsageError
from skimfold.core.matching import Match, Matches, compile_pattern, find_matches
from skimfold.core.outline import Outline
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Row, Style, clipped_row
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.operations.call import Call, Reply
from skimfold.operations.sources import snapshot_of, source_notes
from skimfold.readers import dispatch

_MAX_LISTED_LINES = 20  # matches that are not shown, but whose lines a note gives


def search(
    call: Call,
    handle: str,
    query: str,
    regex: bool = False,
    ignore_case: bool = False,
    context: int = 2,
    max_matches: int = 20,
    budget: int = VIEW_BUDGET,
    in_bytes: bool = False,
) -> Reply:
    if not query:
        raise UsageError("query is empty. Give the text to find.")
    pattern = compile_pattern(query, regex=regex, ignore_case=ignore_case)
    snapshot = snapshot_of(call, handle)
    text, notes, renderer = snapshot.text, source_notes(call, snapshot, handle), Renderer(budget, in_bytes)
    max_matches = min(max_matches, budget)  # no row costs less than a token
    matches = find_matches(text, pattern, max_matches + _MAX_LISTED_LINES, call.check)
    if not matches.total:
        words = [f"no match for {shorten(query)!r} in {snapshot.title} ({plural(text.line_count, 'line')})"]
        if not regex and any(mark in query for mark in ("|", ".*", "\\")):
            words.append("it was read as plain text: set regex for a pattern")
        if regex and any(mark in query for mark in ("\n", "\\n")):
            words.append("a pattern matches within one line, but plain text may span several")
        return Reply(renderer.note(*words, *(note.text for note in notes)), origin=snapshot.name)
    is_log = snapshot.origin.kind == "output" or snapshot.file_name.lower().endswith(".log")
    windows = _Windows(text, matches, dispatch.outline_of(snapshot), "screen" if is_log else "exact")
    shown = min(max_matches, len(matches.kept))
    context = min(context, budget)
    summary = f"{plural(matches.total, 'match', 'matches')} on {matches.lines} of {plural(text.line_count, 'line')}"

    # Matches come before context: first each match alone, then one line of context after another around all.
    def items(level: int) -> list[Item]:
        lines_around = max(0, level - shown)
        cut = [Note(f"context cut to {lines_around} to fit the budget")] if lines_around < context and level else []
        return [*windows.items(min(level, shown), lines_around), *cut]

    view = renderer.view(snapshot, Folding(summary, shown + context, items, windows.style), notes)
    asked = " ".join(format_place(place, text) for place in view.places)  # the query may quote the file
    is_first_read = handle.strip() != snapshot.handle  # then grep would have printed as much
    return Reply(view, "whole" if is_first_read else "other", view.places, asked=asked)


class _Windows:
    def __init__(self, text: Text, matches: Matches, outline: Outline | None, style: Style) -> None:
        self._text, self._matches, self._outline, self.style = text, matches, outline, style

    def items(self, count: int, context: int) -> list[Item]:
        shown = self._matches.kept[:count]
        pieces: dict[int, list[Row]] = {}
        for match in shown:
            rows = pieces.setdefault(match.line, [])
            if not any(_holds(row, match) for row in rows):
                rows.append(self._row(match))
        for match in shown:
            self._add_enclosing(match, pieces)
        done = 0
        for match in shown:
            for line in range(
                max(done + 1, match.line - context), min(self._text.line_count, match.line + context) + 1
            ):
                if line not in pieces:
                    pieces[line] = [clipped_row(self._text, line, MAX_ROW_CHARS)]
                done = line
        return [*(row for line in sorted(pieces) for row in pieces[line]), *self._rest(count)]

    def _row(self, match: Match) -> Row:
        row = clipped_row(self._text, match.line, MAX_ROW_CHARS, match.column)
        if self.style == "exact":
            return row
        # A terminal shows only the last frame of a line, which may not be the one that matched.
        start, stop = row.columns or (0, self._text.length(match.line))
        overwritten = self._text.read(Place(match.line, match.line, start, stop)).find("\r", match.column - start + 1)
        return row if overwritten < 0 else Row(match.line, columns=(start, start + overwritten))

    def _add_enclosing(self, match: Match, pieces: dict[int, list[Row]]) -> None:
        symbol = self._outline.enclosing(match.line, match.column) if self._outline else None
        while symbol:
            row = clipped_row(self._text, symbol.line, MAX_ROW_CHARS, symbol.place.start, symbol.place.last)
            if symbol.line not in pieces or not row.columns:
                pieces[symbol.line] = [row]
            symbol = symbol.parent

    def _rest(self, count: int) -> list[Note]:
        if count == self._matches.total:
            return []
        following = self._matches.kept[count : count + _MAX_LISTED_LINES]
        lines = " ".join(dict.fromkeys(f"L{match.line}" for match in following))
        more = " …" if count + len(following) < self._matches.total else ""
        left = self._matches.total - count
        return [Note(f"{left} more, at {lines}{more}; expand those, narrow the query, or raise max_matches and budget")]


def _holds(row: Row, match: Match) -> bool:
    return not row.columns or row.columns[0] <= match.column <= row.columns[1] - min(match.length, MAX_ROW_CHARS // 2)
