"""A reply of skim_repo is a card for each file, filled by steps in order of worth until the budget is spent."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Part, Row, View, clipped_row
from skimfold.core.render import Rendered, Renderer, row_text
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.core.wording import listed, shorten
from skimfold.readers.code.view.signatures import body_rows, doc_rows, signature_rows
from skimfold.readers.windows import owner_name

FIRST_FILES = 10  # these get a header before any file gets more
_MAX_SIGNATURE_ROWS = 3
_MAX_DOC_LINES = 4  # a longer docstring is folded to its first words
_MAX_LISTED_NAMES = 12
_GROUPING_KINDS = ("namespace", "package")  # what these hold counts as top level


class Card(NamedTuple):
    snapshot: Snapshot
    outline: Outline
    summary: str


class Step(NamedTuple):
    """Any step brings its card's header."""

    card: int
    items: Sequence[Item] = ()
    named: Symbol | None = None  # listed in a note, unless another step shows it


def lay_out(
    renderer: Renderer,
    cards: Sequence[Card],
    steps: Sequence[Step],
    ending: Callable[[int], list[Note]],
    opening: Sequence[Note] = (),
) -> Rendered:
    """`ending` gives the closing notes for the number of files that are shown."""

    def parts(level: int, before: Sequence[Note]) -> list[Part]:
        chosen: dict[int, list[Step]] = {}
        for step in steps[:level]:
            chosen.setdefault(step.card, []).append(step)
        views = [view_of(cards[number], own) for number, own in sorted(chosen.items())]
        return [*before, *views, *ending(len(views))]

    return (
        renderer.best(len(steps), lambda level: parts(level, opening), lowest=min(1, len(steps)))
        or renderer.best(len(steps), lambda level: parts(level, []))
        or renderer.note("nothing fits; raise budget")
    )


def view_of(card: Card, steps: Sequence[Step]) -> View:
    """One row for each line or piece, preferring the one that says where its definition ends."""
    items = [item for step in steps for item in step.items]
    rows = sorted(
        (item for item in items if isinstance(item, Row)), key=lambda row: (row.line, row.columns or (), row.end or 0)
    )
    unique = {(row.line, row.columns and row.columns[0]): row for row in rows}
    notes = [item for item in items if isinstance(item, Note)]
    if named := [step.named for step in steps if step.named and (step.named.line, None) not in unique]:
        notes.append(Note(f"{'also' if rows else 'see'} {', '.join(map(owner_name, named))}"))
    return View(card.snapshot, card.summary, [*unique.values(), *notes, *map(Note, card.snapshot.origin.notes)])


def overview_steps(cards: Sequence[Card]) -> list[Step]:
    """Each file's largest public definitions get a row, and the next ones a mention. A file earns them by its rank."""
    ranked: list[tuple[float, Step]] = []
    for number, card in enumerate(cards):
        ranked.append((0 if number < FIRST_FILES else number + 1, Step(number)))
        for turn, entry in enumerate(_overview(card)):
            ranked.append((number + 1 + turn * (number + FIRST_FILES) / 2, Step(number, entry)))
    return [step for _, step in sorted(ranked, key=lambda entry: entry[0])]


def _overview(card: Card) -> list[list[Item]]:
    symbols = card.outline.symbols
    outermost = [symbol for symbol in symbols if not symbol.parent or symbol.parent.kind in _GROUPING_KINDS]
    ranked = sorted(
        (symbol for symbol in outermost if symbol.kind not in _GROUPING_KINDS),
        key=lambda symbol: (symbol.is_value, symbol.private, symbol.place.first - symbol.place.last),
    )
    signed = [symbol for symbol in ranked[:2] if not symbol.is_value]
    entries: list[list[Item]] = [[*_naming_rows(card.snapshot.text, symbol)] for symbol in signed]
    shown = {symbol.name for symbol in signed}
    if names := [name for name in dict.fromkeys(symbol.name for symbol in ranked) if name not in shown]:
        mentions = listed([shorten(name) for name in names], _MAX_LISTED_NAMES)
        entries.append([Note(f"{'also' if signed else 'has'}: {mentions}")])
    return entries


def heading_rows(text: Text, symbol: Symbol | None) -> list[Row]:
    """A symbol's signature, and the start of each one around it."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS] if symbol else []
    while symbol and (symbol := symbol.parent):
        rows += _naming_rows(text, symbol) if symbol.kind not in _GROUPING_KINDS else []
    return rows


def whole_rows(text: Text, symbol: Symbol, max_rows: int) -> list[Row]:
    """Without the comment above it, and with a long docstring folded. Empty if it has more than `max_rows`."""
    place, doc = symbol.place, symbol.doc
    is_folded = doc and doc.first > symbol.signature_end and doc.last - doc.first >= _MAX_DOC_LINES
    folded = range(doc.first, doc.last + 1) if doc and is_folded else range(0)
    if place.last - symbol.line - len(folded) > max_rows:
        return []
    rows = body_rows(text, place if place.first == symbol.line else place._replace(first=symbol.line, start=0))
    opening = [clipped_row(text, folded[0], MAX_ROW_CHARS, end=folded[-1]), *doc_rows(text, symbol)] if folded else []
    return [*heading_rows(text, symbol), *opening, *(row for row in rows if row.line not in folded)]


def _naming_rows(text: Text, symbol: Symbol) -> list[Row]:
    """A signature as far as its name, which in C may come a line or two after its start."""
    rows = signature_rows(text, symbol)[:_MAX_SIGNATURE_ROWS]
    return rows[: next((count for count, row in enumerate(rows, 1) if symbol.name in row_text(text, row)), 1)]
