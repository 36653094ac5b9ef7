"""What is gathered about a field's numbers and about its strings, which may spell numbers or dates."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, repeat
from operator import is_, is_not
from typing import Any, Literal

from skimfold.readers.data.table.batch import MAX_BATCH_ROWS, Column
from skimfold.readers.data.table.measures import MAX_DISTINCT, Distribution, Tally
from skimfold.readers.data.table.spelling import DateStyle, NumberStyle, seconds_of

ParsedType = Literal["number", "date", "text"]

MAX_LISTED_VALUES = 8

_MAX_COMPARED_CHARS = 200  # longer strings are told apart by their start
_SNIFFED_VALUES = 200
_FORMAT_SHARE = 0.9  # a mask is given up when its usual forms cover less than this
_PARSED_SHARE = 0.7  # of the strings must spell numbers or dates for the field to be read so

_DIGITS, _LOWER, _UPPER = string.digits.encode(), string.ascii_lowercase.encode(), string.ascii_uppercase.encode()
_BEYOND_ASCII = bytes(range(128, 256))
_CLASSES = bytes.maketrans(_DIGITS + _LOWER + _UPPER + _BEYOND_ASCII, b"9" * 10 + b"a" * 26 + b"A" * 26 + b"a" * 128)
_REST_OF_A_RUN = re.compile(rb"9(?<=99)9*|a(?<=aa)a*|A(?<=AA)A*")
_ALARM_STEMS = (b"error", b"exception", b"fail", b"fatal", b"panic", b"traceback", b"denied", b"timed out")
ALARM = re.compile(rb"(?:%b)(?:ed|ure)?(?![\w/-])" % b"|".join(_ALARM_STEMS))


def _patterns(lines: bytes) -> list[bytes]:
    shapes = lines.translate(_CLASSES).split(b"\n")
    patterns = {shape: _REST_OF_A_RUN.sub(b"", shape) for shape in set(shapes)}
    return list(map(patterns.__getitem__, shapes))


def _without(characters: bytes) -> Callable[[bytes], list[bytes]]:
    return lambda lines: lines.translate(None, characters).split(b"\n")


# Masks that make values of one format equal. Each takes the values as lines.
_FORMS = {
    "pattern": _patterns,
    "wording": _without(_DIGITS),
    "punctuation": _without(_DIGITS + _LOWER + _UPPER + _BEYOND_ASCII),
    "not hex": _without(string.hexdigits.encode()),
}
# A field has a format if this many forms cover nearly all of its values.
MAX_USUAL_FORMS = {"pattern": 6, "wording": 40, "punctuation": 4, "not hex": 1}


class Numbers:
    def __init__(self) -> None:
        self.values = Tally()
        self.spread = Distribution()
        self.fractions = Tally()  # keyed by whether a value has one; gathered while most have none

    def add(self, numbers: Sequence[float], column: Column) -> None:
        self.spread.add(numbers, column)
        if not self.values.full:
            self.values.add(numbers, column)
        if self.fractions.counts[True] <= MAX_DISTINCT:
            self.fractions.add([number % 1 != 0 for number in numbers], column)


class Strings:
    def __init__(self, first: Sequence[str]) -> None:
        sample = first[:: 1 + len(first) // _SNIFFED_VALUES]
        self._number_style, self._date_style = NumberStyle(sample), DateStyle(sample)
        self.parsed_as: ParsedType = "text"
        if _nearly_all(list(map(self._number_style.parse, sample))):
            self.parsed_as = "number"
        elif _nearly_all(self._date_style.parse_all(sample)):
            self.parsed_as = "date"
        self.total = 0
        self.numbers = Numbers()
        self.dates = Distribution(seconds_of)
        self.invalid = Tally()  # strings that are not of the field's type
        self.values = Tally()
        self.forms = {name: Tally() for name in _FORMS}
        self.lengths = Numbers()
        self.alarms = Tally()

    @property
    def is_small_category(self) -> bool:
        return len(self.values.counts) <= MAX_LISTED_VALUES

    def add(self, column: Column) -> None:
        self.total += len(column.values)
        if self.parsed_as == "number":
            self.numbers.add(*self._fitting(self._number_style.parse_all(column.values), column))
            return
        lengths = list(map(len, column.values))
        self.lengths.spread.add(lengths, column)
        if not self.lengths.values.full:
            self.lengths.values.add(lengths, column)
        values = column.values
        if max(lengths) > _MAX_COMPARED_CHARS:
            values = [value[:_MAX_COMPARED_CHARS] for value in values]
        if self.parsed_as == "date":
            self.dates.add(*self._fitting(self._date_style.parse_all(values), column))
        self._add_forms(values, column)

    def _fitting(self, parsed: list[Any], column: Column) -> tuple[list[Any], Column]:
        """The values that parsed, and their column. The others are tallied as invalid."""
        if None not in parsed:
            return parsed, column
        invalid = column.where(map(is_, parsed, repeat(None)))
        self.invalid.add([value[:_MAX_COMPARED_CHARS] for value in invalid.values], invalid)
        flags = list(map(is_not, parsed, repeat(None)))
        return list(compress(parsed, flags)), column.where(flags)

    def _add_forms(self, values: Sequence[str], column: Column) -> None:
        counts: Counter[str] | None = None
        if not self.values.full:
            self.values.add(values, column, counts := Counter(values))
        if counts and len(counts) <= MAX_DISTINCT:  # a category: look at each value once
            values, column = list(counts), column.at([values.index(value) for value in counts])
        else:
            counts = None
        lines = _as_lines(values)
        for name, tally in self.forms.items():
            if not tally.full:
                keys = _FORMS[name](lines)
                tally.add(keys, column, counts and _regrouped(keys, counts.values()))
                usual = sum(count for _, count in tally.counts.most_common(MAX_USUAL_FORMS[name]))
                tally.full |= tally.total >= MAX_BATCH_ROWS and usual < _FORMAT_SHARE * tally.total
        if not self.alarms.full:
            self._add_alarms(lines.lower(), column, counts)

    def _add_alarms(self, lines: bytes, column: Column, counts: Counter[str] | None) -> None:
        if any(stem in lines for stem in _ALARM_STEMS):
            wordings = _FORMS["wording"](lines)
            flags = list(map(ALARM.search, wordings))
            keys = list(compress(wordings, flags))
            self.alarms.add(keys, column.where(flags), counts and _regrouped(keys, compress(counts.values(), flags)))


def _nearly_all(parsed: list[Any]) -> bool:
    return len(parsed) - parsed.count(None) >= _PARSED_SHARE * len(parsed)


def _as_lines(values: Sequence[str]) -> bytes:
    lines = "\n".join(values)
    if lines.count("\n") >= len(values):
        lines = "\n".join(value.replace("\n", " ") for value in values)
    return lines.encode("utf-8", "replace")


def _regrouped(keys: Sequence[bytes], counts: Iterable[int]) -> Counter[bytes]:
    regrouped: Counter[bytes] = Counter()
    for key, count in zip(keys, counts, strict=True):
        regrouped[key] += count
    return regrouped
