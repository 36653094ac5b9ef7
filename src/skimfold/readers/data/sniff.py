"""Decides from its start whether a text is a delimited table, and how it is laid out.

Taking a log for a table could hide a failure, so without a file name that says "table" the evidence must be strong.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from _csv import Reader


SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab", "|": "bar"}
_MAX_TITLE_LINES = 20

_SNIFFED_RECORDS = 200
_MIN_UNNAMED_ROWS = 5
_MIN_REGULAR_SHARE = 0.9
_MIN_NAMED_REGULAR_SHARE = 0.5
_GOOD_FIT = 0.7  # between separators that fit this well, a header decides, and then the number of columns
_COMMON_WIDTH_SHARE = 0.05
_LABEL = re.compile(r"(?=.{0,60}$)[#@%]? ?[^\W\d][\w./()\[\]%#$€£°?'&+-]*(?: [\w./()\[\]%#$€£°?'&+-]+){0,4}|\d{4}|#|")
_DIGIT = re.compile(r"\d")
_VALUE = re.compile(r"\s*[-+$€£]?\d[\d.,:/ TZ+-]*%?\s*")
_YEAR = re.compile(r"(?:19|20)\d\d")


class Layout(NamedTuple):
    separator: str
    quoted: bool  # whether quotes are syntax; many tab-separated files take them as plain characters
    names: list[str]
    header_line: int | None
    first_line: int  # of the rows
    short_widths: frozenset[int]  # of ordinary rows that leave off their last, empty cells


class _Record(NamedTuple):
    cells: list[str]
    first: int
    last: int


def with_line_feeds(chars: str, newline: str) -> str:
    """The csv module would take a lone CR for an ending, which it is only in a text that has no LF."""
    return chars.replace("\r\n", "\n").replace("\r", "\n" if newline == "\r" else " ") if "\r" in chars else chars


def split_lines(chars: str, newline: str) -> list[str]:
    """Lines as the csv module wants them, then what follows the last ending."""
    *lines, rest = with_line_feeds(chars, newline).split("\n")
    return [*(line + "\n" for line in lines), rest]


def reader(lines: Iterable[str], separator: str, quoted: bool) -> "Reader":
    quoting: Literal[0, 3] = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    return csv.reader(lines, delimiter=separator, quoting=quoting, strict=True, skipinitialspace=True)


def sniff_layout(lines: Sequence[str], named: bool) -> Layout | None:
    """`lines` are the first whole lines, with their endings. `named` says that the file's name promises a table."""
    found = []
    for separator in SEPARATORS:
        if not any(separator in line for line in lines[: _MAX_TITLE_LINES + 1]):
            continue
        records = _records(lines, separator, quoted=True)
        plain = _records(lines, separator, quoted=False) if separator == "\t" and len(records) < 2 else []
        if scored := _layout(plain or records, separator, not plain, named, lines):
            found.append(scored)
    return max(found, key=lambda scored: scored[0])[1] if found else None


def _records(lines: Sequence[str], separator: str, *, quoted: bool) -> list[_Record]:
    records, rows, last = [], reader(lines, separator, quoted), 0
    for _ in lines:
        try:
            cells = next(rows)
        except StopIteration:
            break
        except csv.Error:
            cells = [""]  # a title may quote as it likes; a row like this is reported when the table is read
        if any(map(str.strip, cells)):
            records.append(_Record(cells, last + 1, rows.line_num))
        last = rows.line_num
        if len(records) == _SNIFFED_RECORDS:
            break
    return records


def _layout(
    records: list[_Record], separator: str, quoted: bool, named: bool, lines: Sequence[str]
) -> tuple[tuple[float, bool, int], Layout] | None:
    """The layout under one separator, after a key that says how well that fits."""
    widths = Counter(len(record.cells) for record in records if len(record.cells) > 1)
    if not widths or (start := _header_position(records, widths.most_common(1)[0][0])) is None:
        return None
    head, body = records[start], [record.cells for record in records[start + 1 :]]
    width = max(len(head.cells), widths.most_common(1)[0][0])
    common = {each for each, count in widths.items() if each < width and count > 1 + _COMMON_WIDTH_SHARE * len(body)}
    short_widths = frozenset(common if named else ())
    regular = [cells for cells in body if len(cells) == width or len(cells) in short_widths]
    share = len(regular) / max(1, len(body))
    if named:
        if share < _MIN_NAMED_REGULAR_SHARE:
            return None
    elif share < _MIN_REGULAR_SHARE or not _is_clearly_header(head.cells, regular, lines[head.first - 1], separator):
        return None
    has_header = _could_be_header(head.cells)
    names = _names(head.cells if has_header else [], width)
    first_line = head.last + 1 if has_header else head.first
    layout = Layout(separator, quoted, names, head.first if has_header else None, first_line, short_widths)
    return (min(len(regular) / len(records), _GOOD_FIT), has_header, width), layout


def _header_position(records: Sequence[_Record], width: int) -> int | None:
    """The first record as wide as the rows and mostly filled. Spreadsheets pad a title with empty cells."""
    for position, record in enumerate(records[:-1]):
        if record.first > _MAX_TITLE_LINES + 1:
            break
        following = records[position + 1].cells
        filled = sum(map(bool, map(str.strip, record.cells)))
        wide = len(record.cells) >= width or (len(record.cells) == width - 1 and following[width - 1 :] == [""])
        indexed = width == 2 and not record.cells[0] and filled
        set_apart = records[position + 1].first > record.last + 1 and all(map(_LABEL.fullmatch, following))
        if wide and (filled > width / 2 or indexed) and not set_apart:
            return position
    return None


def _could_be_header(cells: Sequence[str]) -> bool:
    values = [cell for cell in cells if _VALUE.fullmatch(cell)]
    is_series = len(values) > 2 and len(set(values)) == len(values) and not _VALUE.fullmatch(cells[0])
    return all(map(_YEAR.fullmatch, values)) or (is_series and len(set(map(len, values))) == 1)


def _is_clearly_header(cells: Sequence[str], body: Sequence[list[str]], line: str, separator: str) -> bool:
    """Whether the cells are short labels that never recur below, and one heads a column of numbers or categories."""
    if len(body) < _MIN_UNNAMED_ROWS or f"{separator} " in line or not all(map(_LABEL.fullmatch, cells)):
        return False
    columns = list(zip(cells, zip(*body, strict=True), strict=False))
    if not _could_be_header(cells) or any(label and label in column for label, column in columns):
        return False
    for label, column in columns:
        filled = list(filter(None, column))
        figures = not _DIGIT.search(label) and sum(map(bool, map(_DIGIT.search, filled))) > 0.8 * len(filled)
        if label and filled and (figures or (len(cells) > 2 and 4 * len(set(filled)) < len(filled))):
            return True
    return False


def _names(cells: Sequence[str], width: int) -> list[str]:
    names: dict[str, None] = {}
    for number, cell in enumerate(islice([*cells, *[""] * width], width), 1):
        name = cell.strip() or f"column {number}"
        while name in names:
            name += f" (column {number})"
        names[name] = None
    return list(names)
