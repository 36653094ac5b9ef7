"""What skim_repo may show of each file."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skimfold.core.errors import shorten
from skimfold.core.outline import Outline, Symbol
from skimfold.core.regions import MAX_ROW_CHARS, Item, Note, Row, clipped_row, listed, plural
from skimfold.core.render import row_text
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Text
from skimfold.readers.code.rows import body_rows, signature_rows
from skimfold.repo.index.tables import File
from skimfold.repo.ranking.passages import Passage, best_line

_MAX_ENTRIES = 8
_MIN_SHARE = 0.5  # of the file's best passage; weaker ones match by a common word
_MAX_SIGNATURE_ROWS = 3
_MAX_LISTED_NAMES = 12
_GROUPING_KINDS = ("namespace", "package")  # what these hold counts as top level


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
