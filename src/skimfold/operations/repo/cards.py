"""What skim_repo may show of each file."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Part, Row, View, clipped_row
from skimfold.core.render import Rendered, Renderer, row_text
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import listed, plural, shorten
from skimfold.readers.code.view.signatures import body_rows, signature_rows
from skimfold.repo.index.tables import File
from skimfold.repo.ranking.passages import Passage, best_line

_MAX_ENTRIES = 8
_MIN_SHARE = 0.5  # of the file's best passage; weaker ones match by a common word
_MAX_SIGNATURE_ROWS = 3
_MAX_LISTED_NAMES = 12
_GROUPING_KINDS = ("namespace", "package")  # what these hold counts as top level
_FIRST_FILES = 10  # these get a header before any file gets more
_MAX_BODY_SHARE = 0.45  # of the budget


class Card(NamedTuple):
    snapshot: Snapshot
    summary: str
    entries: list[list[Item]]  # best first
    body: Sequence[Row] = ()


def card_for_question(snapshot: Snapshot, file: File, passages: list[Passage], weights: Mapping[str, float]) -> Card:
    """`passages` are best first."""
    text = snapshot.text
    entries: list[list[Item]] = []
    for passage in passages[:_MAX_ENTRIES]:
        if passage.score >= _MIN_SHARE * passages[0].score:
            line, column = best_line(text, passage, weights)
            entries.append([clipped_row(text, line, MAX_ROW_CHARS, column), *_signatures(text, passage.symbol)])
    best = passages[0].symbol if passages else None
    return Card(snapshot, _summary(snapshot, file), entries, _body(text, best) if best else ())


def card_for_map(snapshot: Snapshot, file: File, outline: Outline, importers: int) -> Card:
    """The largest public definitions get a row, and the next ones a mention."""
    outermost = [symbol for symbol in outline.symbols if not symbol.parent or symbol.parent.kind in _GROUPING_KINDS]
    ranked = sorted(
        (symbol for symbol in outermost if symbol.kind not in _GROUPING_KINDS),
        key=lambda symbol: (symbol.is_value, symbol.private, symbol.place.first - symbol.place.last),
    )
    signed = [symbol for symbol in ranked[:2] if not symbol.is_value]
    entries: list[list[Item]] = [[*_naming_rows(snapshot.text, symbol)] for symbol in signed]
    shown = {symbol.name for symbol in signed}
    if names := [name for name in dict.fromkeys(symbol.name for symbol in ranked) if name not in shown]:
        mentions = listed([shorten(name) for name in names], _MAX_LISTED_NAMES)
        entries.append([Note(f"{'also' if signed else 'has'}: {mentions}")])
    return Card(snapshot, _summary(snapshot, file) + (f", imported by {importers}" if importers else ""), entries)


def _body(text: Text, symbol: Symbol) -> list[Row]:
    """Without the comment above it, which is often longer."""
    place = symbol.place
    return body_rows(text, place if place.first == symbol.line else place._replace(first=symbol.line, start=0))


def _summary(snapshot: Snapshot, file: File) -> str:
    return plural(snapshot.text.line_count, "line") + ("" if file.role == "source" else f", {file.role}")


def _signatures(text: Text, symbol: Symbol | None) -> list[Row]:
    """A symbol's signature, and the start of each one around it."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS] if symbol else []
    while symbol and (symbol := symbol.parent):
        rows += _naming_rows(text, symbol)
    return rows


def _naming_rows(text: Text, symbol: Symbol) -> list[Row]:
    """A signature as far as its name, which in C may come a line or two after its start."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS]
    return rows[: next((count for count, row in enumerate(rows, 1) if symbol.name in row_text(text, row)), 1)]


class _Step(NamedTuple):
    card: int
    items: Sequence[Item]


def lay_out(cards: list[Card], opening: list[Note], ending: Callable[[int], list[Note]], budget: int) -> Rendered:
    """`ending` gives the closing notes for the number of files that are shown."""
    renderer = Renderer(budget)
    steps = _plan(cards, renderer)

    def parts(level: int, before: Sequence[Note]) -> list[Part]:
        chosen: dict[int, list[Item]] = {}
        for step in steps[:level]:
            chosen.setdefault(step.card, []).extend(step.items)
        views = [
            View(cards[number].snapshot, cards[number].summary, _in_order(cards[number].snapshot, items))
            for number, items in sorted(chosen.items())
        ]
        return [*before, *views, *ending(len(views))]

    return (
        renderer.best(len(steps), lambda level: parts(level, opening), lowest=min(1, len(steps)))
        or renderer.best(len(steps), lambda level: parts(level, []))
        or renderer.note("nothing fits; raise budget")
    )


def _plan(cards: list[Card], renderer: Renderer) -> list[_Step]:
    """Headers, the best entry of each file, the best body, then more: a file earns entries by its rank."""
    ranked: list[tuple[float, _Step]] = []
    for number, card in enumerate(cards):
        ranked.append((0 if number < _FIRST_FILES else number + 1, _Step(number, ())))
        for turn, entry in enumerate(card.entries):
            ranked.append((number + 1 + turn * (number + _FIRST_FILES) / 2, _Step(number, entry)))
    body = cards[0].body[: renderer.budget] if cards else ()
    if body and renderer.cost([View(cards[0].snapshot, "", body)]) <= _MAX_BODY_SHARE * renderer.budget:
        ranked.append((_FIRST_FILES / 2, _Step(0, body)))
    return [step for _, step in sorted(ranked, key=lambda entry: entry[0])]


def _in_order(snapshot: Snapshot, items: list[Item]) -> list[Item]:
    """One row for each line or piece, preferring the one that says where its definition ends."""
    rows = sorted(
        (item for item in items if isinstance(item, Row)), key=lambda row: (row.line, row.columns or (), row.end or 0)
    )
    unique = {(row.line, row.columns and row.columns[0]): row for row in rows}
    return [*unique.values(), *(item for item in items if isinstance(item, Note)), *map(Note, snapshot.origin.notes)]
