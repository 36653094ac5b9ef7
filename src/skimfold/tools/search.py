"""skim_search."""

from skimfold.core.errors import UsageError
from skimfold.core.matching import Match, Matches, compile_pattern, find_matches
from skimfold.core.outline import format_place
from skimfold.core.regions import MAX_ROW_CHARS, Folding, Item, Note, Row, Style, clipped_row
from skimfold.core.render import VIEW_BUDGET, Renderer
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers import dispatch
from skimfold.readers.windows import Placed, line_list, windows
from skimfold.tools.call import Call, Reply, lasting_name
from skimfold.tools.sources import snapshot_of, source_notes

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
        return Reply(renderer.note(*words, *(note.text for note in notes)), origin=lasting_name(snapshot))
    is_log = snapshot.origin.kind == "output" or snapshot.file_name.lower().endswith(".log")
    style: Style = "screen" if is_log else "exact"
    shown, context = matches.kept[:max_matches], min(context, budget)
    owners = dispatch.locate(snapshot, [(match.line, match.column) for match in shown])
    placed = [row and Placed(row, owner) for row, owner in zip(_rows(text, shown, style), owners, strict=True)]
    summary = plural(matches.total, "match", "matches")
    if matches.lines != matches.total:
        summary += f" on {plural(matches.lines, 'line')}"

    # Matches come before context: first each match alone, then one line of context after another around all.
    def items(level: int) -> list[Item]:
        count, around = min(level, len(shown)), max(0, level - len(shown))
        cut = [Note(f"context cut to {around} to fit the budget")] if around < context and level else []
        return [*windows(text, [match for match in placed[:count] if match], around), *_rest(matches, count), *cut]

    view = renderer.view(snapshot, Folding(summary, len(shown) + context, items, style), notes)
    asked = " ".join(format_place(place, text) for place in view.places)  # the query may quote the file
    is_first_read = handle.strip() != snapshot.handle  # then grep would have printed as much
    return Reply(view, "whole" if is_first_read else "other", view.places, asked=asked)


def _rows(text: Text, matches: list[Match], style: Style) -> list[Row | None]:
    """The row for each match, or None where the row before shows it too."""
    rows: list[Row | None] = []
    last = None
    for match in matches:
        if last and last.line == match.line and _holds(last, match):
            rows.append(None)
        else:
            rows.append(last := _row(text, match, style))
    return rows


def _row(text: Text, match: Match, style: Style) -> Row:
    row = clipped_row(text, match.line, MAX_ROW_CHARS, match.column)
    if style == "exact":
        return row
    # A terminal shows only the last frame of a line, which may not be the one that matched.
    start, stop = row.columns or (0, text.length(match.line))
    overwritten = text.read(Place(match.line, match.line, start, stop)).find("\r", match.column - start + 1)
    return row if overwritten < 0 else Row(match.line, columns=(start, start + overwritten))


def _rest(matches: Matches, count: int) -> list[Note]:
    if count == matches.total:
        return []
    following = matches.kept[count : count + _MAX_LISTED_LINES]
    lines = line_list(match.line for match in following)
    if count + len(following) < matches.total:
        lines += " …"
    return [
        Note(
            f"{matches.total - count} more, at {lines}; expand those, narrow the query, or raise max_matches and budget"
        )
    ]


def _holds(row: Row, match: Match) -> bool:
    return not row.columns or row.columns[0] <= match.column <= row.columns[1] - min(match.length, MAX_ROW_CHARS // 2)
