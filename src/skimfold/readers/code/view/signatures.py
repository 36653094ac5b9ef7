"""The rows that show a symbol's signature, decorators and doc."""

import re

from skimfold.core.outline import Symbol
from skimfold.core.paging import split_place
from skimfold.core.regions import MAX_ROW_CHARS, Row, clipped_row
from skimfold.core.text import Place, Text

_PIECE_CHARS = 80
_MAX_DOC_CHARS = 160
_MAX_SIGNATURE_LINES = 24
_MAX_DOC_LEAD_LINES = 6
# A line that only opens a doc: quotes, a comment mark, a rule or a lone tag.
_NO_WORDS = re.compile(r"""[\W_]*(?:<\w+>|[rRuU]["']+|@\w*doc\s+(?:~[sS])?"+|\.[A-Z]+)?[\W_]*""")


def signature_rows(text: Text, symbol: Symbol) -> list[Row]:
    line, place = symbol.line, symbol.place
    if text.width(line) > MAX_ROW_CHARS and text.length(line) > MAX_ROW_CHARS:
        start = place.start if place.first == line else 0
        stop = place.stop if place.last == line and place.stop else text.length(line)
        return [Row(line, columns=(start, min(stop, start + (MAX_ROW_CHARS if place.whole_lines else _PIECE_CHARS))))]
    last = min(symbol.signature_end, line + _MAX_SIGNATURE_LINES - 1)
    return [Row(line, place.last), *(clipped_row(text, more, MAX_ROW_CHARS) for more in range(line + 1, last + 1))]


def decorator_rows(text: Text, symbol: Symbol) -> list[Row]:
    """The first line of each decorator that has a line to itself."""
    above = [place for place in symbol.decorators if place.first < symbol.line]
    return [clipped_row(text, place.first, MAX_ROW_CHARS, end=place.last) for place in above]


def body_rows(text: Text, place: Place) -> list[Row]:
    """All of a place, with whatever shares its first and last lines unless they are long."""
    rows = []
    for span in split_place(place, text):
        if span.stop is not None and text.width(span.first) > MAX_ROW_CHARS:
            rows.append(Row(span.first, columns=(span.start, min(span.stop, text.length(span.first)))))
        else:
            rows += map(Row, range(span.first, span.last + 1))
    return rows


def doc_rows(text: Text, symbol: Symbol) -> list[Row]:
    """The first line of a doc that has words."""
    doc = symbol.doc
    for line in range(doc.first, min(doc.last, doc.first + _MAX_DOC_LEAD_LINES) + 1) if doc else ():
        if not _NO_WORDS.fullmatch(text.line(line, _PIECE_CHARS)):
            return [clipped_row(text, line, _MAX_DOC_CHARS)]
    return []
