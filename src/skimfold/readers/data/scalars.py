"""What is gathered about a field's numbers and about its strings, which may spell numbers or dates."""

import math
import re
import string
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime
from typing import Any, Literal

from skimfold.readers.data.batch import Column
from skimfold.readers.data.measures import MAX_DISTINCT, Spread, Tally

Reading = Literal["number", "date", "text"]

_MAX_COMPARED_CHARS = 200  # longer strings are told apart by their start
_SNIFFED_VALUES = 200
_READING_SHARE = 0.7  # of the strings must spell numbers or dates for the field to be read so

_NUMBER = re.compile(r"\s*[-+−(]?[$€£¥]?\s?-?(?:\d[\d,.'’ \xa0\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?\s?[%$€£)]?\s*")
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})(?!\d)|\.\d{3},|(?:\d{4}|(?<!\d)0),")
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_DECORATIONS = dict.fromkeys("$€£¥%)'’ \xa0\u202f", "") | {"−": "-", "(": "-"}
_POINT_STYLE = str.maketrans(_DECORATIONS | {",": ""})
_COMMA_STYLE = str.maketrans(_DECORATIONS | {",": "."})

_DIGITS, _LOWER, _UPPER = string.digits.encode(), string.ascii_lowercase.encode(), string.ascii_uppercase.encode()
_BEYOND_ASCII = bytes(range(128, 256))
_CLASSES = bytes.maketrans(_DIGITS + _LOWER + _UPPER + _BEYOND_ASCII, b"9" * 10 + b"a" * 26 + b"A" * 26 + b"a" * 128)
_RUN = re.compile(rb"([9aA])\1+")
_ALARM = re.compile(r"\b(?:error|fail(?:ed|ure|s)?|fatal|panic|traceback|denied|timed out|corrupt\w*)\b|exception\b")
_ALARM_STEMS = (b"error", b"fail", b"fatal", b"panic", b"traceback", b"denied", b"timed out", b"corrupt", b"exception")


def _patterns(lines: bytes) -> list[bytes]:
    shapes = lines.translate(_CLASSES).split(b"\n")
    patterns = {shape: _RUN.sub(rb"\1", shape) for shape in set(shapes)}
    return list(map(patterns.__getitem__, shapes))


def _without(characters: bytes) -> Callable[[bytes], list[bytes]]:
    return lambda lines: lines.translate(None, characters).split(b"\n")


# Ways to blur values, one a line, so that those of one format become equal.
_FORMS = {
    "pattern": _patterns,
    "wording": _without(_DIGITS),
    "punctuation": _without(_DIGITS + _LOWER + _UPPER + _BEYOND_ASCII),
    "not hex": _without(string.hexdigits.encode()),
}


class Numbers:
    def __init__(self) -> None:
        self.values = Tally()
        self.spread = Spread()
        self.fractions = Tally()  # keyed by whether a value has one; gathered while most have none

    def add(self, numbers: Sequence[float], column: Column) -> None:
        self.spread.add(numbers, column)
        if not self.values.full:
            self.values.add(numbers, column)
        if self.fractions.counts[True] <= MAX_DISTINCT:
            self.fractions.add([number % 1 != 0 for number in numbers], column)


class Strings:
    def __init__(self, first: Sequence[str]) -> None:
        sniffed = [value[:_MAX_COMPARED_CHARS] for value in first[:: 1 + len(first) // _SNIFFED_VALUES]]
        self.decimal_comma = any(_DECIMAL_COMMA.search(value) for value in sniffed if _NUMBER.fullmatch(value))
        self.reading: Reading = "text"
        if sum(self._number(value) is not None for value in sniffed) >= _READING_SHARE * len(sniffed):
            self.reading = "number"
        elif sum(_date(value) is not None for value in sniffed) >= _READING_SHARE * len(sniffed):
            self.reading = "date"
        self.total = 0
        self.numbers = Numbers()
        self.dates = Spread(_seconds)
        self.misfits = Tally()  # strings that are not of the field's reading
        self.values = Tally()
        self.forms = {name: Tally() for name in _FORMS}
        self.lengths = Numbers()
        self.alarms = Tally()

    def add(self, column: Column) -> None:
        self.total += len(column.values)
        if self.reading == "number":
            self._add_numbers(column)
            return
        lengths = list(map(len, column.values))
        self.lengths.spread.add(lengths, column)
        if not self.lengths.values.full:
            self.lengths.values.add(lengths, column)
        values = column.values
        if max(lengths) > _MAX_COMPARED_CHARS:
            values = [value[:_MAX_COMPARED_CHARS] for value in values]
        if self.reading == "date":
            self._add_dates(values, column)
        self._add_forms(values, column)

    def _add_numbers(self, column: Column) -> None:
        try:
            plain = not self.decimal_comma and list(map(float, column.values))
        except ValueError:
            plain = False
        if isinstance(plain, list) and math.isfinite(sum(plain)):
            self.numbers.add(plain, column)
            return
        numbers = list(map(self._number, column.values))
        self.numbers.add([number for number in numbers if number is not None], self._fitting(numbers, column))

    def _add_dates(self, values: Sequence[str], column: Column) -> None:
        try:
            list(map(datetime.fromisoformat, values))
        except ValueError:
            column = self._fitting(list(map(_date, values)), column)
        self.dates.add(column.values, column)

    def _fitting(self, parsed: Sequence[Any], column: Column) -> Column:
        misfits = column.where(value is None for value in parsed)
        self.misfits.add([value[:_MAX_COMPARED_CHARS] for value in misfits.values], misfits)
        return column.where(value is not None for value in parsed)

    def _add_forms(self, values: Sequence[str], column: Column) -> None:
        counts = None
        if not self.values.full:
            self.values.add(values, column, counts := Counter(values))
        if counts and len(counts) <= MAX_DISTINCT:  # a category: look at each value once
            firsts = [values.index(value) for value in counts]
            values = list(counts)
            column = Column([column.values[at] for at in firsts], [column.owners[at] for at in firsts], column.batch)
        else:
            counts = None
        lines = "\n".join(values)
        if lines.count("\n") >= len(values):
            lines = "\n".join(value.replace("\n", " ") for value in values)
        encoded = lines.encode("utf-8", "replace")
        for name, tally in self.forms.items():
            if not tally.full:
                keys = _FORMS[name](encoded)
                tally.add(keys, column, counts and _regrouped(keys, counts))
        if counts is None and not self.alarms.full:
            self._add_alarms(encoded.lower(), column)

    def _add_alarms(self, lines: bytes, column: Column) -> None:
        if any(stem in lines for stem in _ALARM_STEMS):
            wordings = lines.translate(None, _DIGITS).decode().split("\n")
            flags = list(map(_ALARM.search, wordings))
            self.alarms.add(column.holding(wordings).where(flags).values, column.where(flags))

    def _number(self, value: str) -> float | None:
        if len(value) > _MAX_COMPARED_CHARS or not _NUMBER.fullmatch(value):
            return None
        if self.decimal_comma and "," in value:
            value = value.replace(".", "")
        try:
            number = float(value.translate(_COMMA_STYLE if self.decimal_comma else _POINT_STYLE))
        except ValueError:
            return None
        return number if math.isfinite(number) else None


def _regrouped(keys: Sequence[bytes], counts: Counter[str]) -> Counter[bytes]:
    regrouped: Counter[bytes] = Counter()
    for key, count in zip(keys, counts.values(), strict=True):
        regrouped[key] += count
    return regrouped


def _date(value: str) -> datetime | None:
    try:
        return datetime.fromisoformat(value) if _DATE.match(value) else None
    except ValueError:
        return None


def _seconds(value: str) -> float:
    return (datetime.fromisoformat(value[:_MAX_COMPARED_CHARS]).replace(tzinfo=None) - datetime.min).total_seconds()
