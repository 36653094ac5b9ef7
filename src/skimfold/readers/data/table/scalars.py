"""What is gathered about a field's numbers and about its strings, which may spell numbers or dates."""

import contextlib
import functools
import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import compress, repeat
from operator import is_, is_not, mod
from typing import Any, Literal

from skimfold.readers.data.table.batch import MAX_BATCH_ROWS, Column
from skimfold.readers.data.table.measures import MAX_DISTINCT, Distribution, Tally
from skimfold.readers.data.table.spelling import DateStyle, NumberStyle, are_versions, seconds_of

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


# Masks that make values of one format equal: a table of replacements, and the bytes to drop.
_MASKS = {
    "pattern": (_CLASSES, b""),
    "wording": (None, _DIGITS),
    "punctuation": (None, _DIGITS + _LOWER + _UPPER + _BEYOND_ASCII),
    "not hex": (None, string.hexdigits.encode()),
}
# A field has a format if this many forms cover nearly all of its values.
MAX_USUAL_FORMS = {"pattern": 6, "wording": 40, "punctuation": 4, "not hex": 1}


class Numbers:
    def __init__(self) -> None:
        self.values = Tally()
        self.spread = Distribution()
        self.fractions = Tally()  # keyed by whether a value has one; gathered while most have none

    def add(self, numbers: Sequence[float], column: Column, spellings: Sequence[Hashable]) -> None:
        """Values are counted by spelling: as numbers, "3.1" would be "3.10", and long ids would run together."""
        self.spread.add(numbers, column)
        if not self.values.full:
            self.values.add(spellings, column)
        if numbers and self.fractions.counts[True] <= MAX_DISTINCT:
            whole = Counter({False: len(numbers)})
            if not self.fractions.lacks_examples(whole) and _are_whole(numbers):
                self.fractions.add((), column, whole)
            else:
                self.fractions.add([number % 1 != 0 for number in numbers], column)


def _are_whole(numbers: Sequence[Any]) -> bool:
    with contextlib.suppress(OverflowError):
        if isinstance(sum(numbers), int):
            return True
    return not any(map(mod, numbers, repeat(1)))


class Strings:
    def __init__(self, first: Sequence[str], separator: str = "") -> None:
        sample = first[:: 1 + len(first) // _SNIFFED_VALUES]
        self._number_style, self._date_style = NumberStyle(sample, separator), DateStyle(sample)
        self.parsed_as: ParsedType = "text"
        if _nearly_all(list(map(self._number_style.parse, sample))) and not are_versions(sample):
            self.parsed_as = "number"
        elif _nearly_all(self._date_style.parse_all(sample)):
            self.parsed_as = "date"
        self.total = 0
        self.numbers = Numbers()
        self.dates = Distribution(seconds_of)
        self.invalid = Tally()  # strings that are not of the field's type
        self.values = Tally()
        self.forms = {name: Tally() for name in _MASKS}
        self.lengths = Numbers()
        self.alarms = Tally()

    @property
    def is_small_category(self) -> bool:
        return len(self.values.counts) <= MAX_LISTED_VALUES

    def add(self, column: Column) -> None:
        self.total += len(column.values)
        if self.parsed_as == "number":
            numbers, column = self._fitting(self._number_style.parse_all(column.values), column)
            self.numbers.add(numbers, column, column.values)
            return
        values, lengths = column.values, list(map(len, column.values))
        counts = None if self.values.full else Counter(values)
        length_counts = _regrouped(list(map(len, counts)), counts.values()) if counts else Counter(lengths)
        self.lengths.spread.add(lengths, column, length_counts)
        if not self.lengths.values.full:
            self.lengths.values.add(lengths, column, length_counts)
        if max(length_counts) > _MAX_COMPARED_CHARS:
            values = [value[:_MAX_COMPARED_CHARS] for value in values]
            counts = counts and Counter(values)
        if self.parsed_as == "date":
            self.dates.add(*self._fitting(self._date_style.parse_all(values), column))
        self._add_forms(values, column, counts)

    def _fitting(self, parsed: list[Any], column: Column) -> tuple[list[Any], Column]:
        """The values that parsed, and their column. The others are tallied as invalid."""
        if _has_no_gap(parsed):
            return parsed, column
        invalid = column.where(map(is_, parsed, repeat(None)))
        self.invalid.add([value[:_MAX_COMPARED_CHARS] for value in invalid.values], invalid)
        flags = list(map(is_not, parsed, repeat(None)))
        return list(compress(parsed, flags)), column.where(flags)

    def _add_forms(self, values: Sequence[str], column: Column, counts: Counter[str] | None) -> None:
        if counts:
            self.values.add(values, column, counts)
        if counts and len(counts) <= MAX_DISTINCT:  # a category: look at each value once
            values, column = list(counts), column.at(_first_positions(values, counts))
        else:
            counts = None
        lines = _as_lines(values)
        for name, tally in self.forms.items():
            if not tally.full:
                keys, key_counts = _masked(lines, name)
                tally.add(keys, column, _regrouped(keys, counts.values()) if counts else key_counts)
                usual = sum(count for _, count in tally.counts.most_common(MAX_USUAL_FORMS[name]))
                tally.full |= tally.total >= MAX_BATCH_ROWS and usual < _FORMAT_SHARE * tally.total
        if not self.alarms.full and self.dates.total < self.total:  # a field of valid dates has no words
            self._add_alarms(lines.lower(), column, counts)

    def _add_alarms(self, lines: bytes, column: Column, counts: Counter[str] | None) -> None:
        if any(stem in lines for stem in _ALARM_STEMS):
            wordings = lines.translate(*_MASKS["wording"]).split(b"\n")
            flags = list(map(ALARM.search, wordings))
            keys = list(compress(wordings, flags))
            self.alarms.add(keys, column.where(flags), counts and _regrouped(keys, compress(counts.values(), flags)))


def _masked(lines: bytes, mask: str) -> tuple[list[bytes], Counter[bytes]]:
    """The form of each line under a mask, and how often each form occurs."""
    masked = lines.translate(*_MASKS[mask]) + b"\n"
    first = masked[: masked.index(b"\n") + 1]
    if masked == first * (count := len(masked) // len(first)):  # all alike, as in a field that has a format
        forms, counts = [first[:-1]] * count, Counter({first[:-1]: count})
    else:
        counts = Counter(forms := masked.split(b"\n")[:-1])
    if mask != "pattern":
        return forms, counts
    patterns = dict(zip(counts, map(_pattern, counts), strict=True))
    return list(map(patterns.__getitem__, forms)), _regrouped(list(patterns.values()), counts.values())


@functools.lru_cache(maxsize=8192)
def _pattern(shape: bytes) -> bytes:
    return _REST_OF_A_RUN.sub(b"", shape)


def _first_positions(values: Sequence[str], distinct: Counter[str]) -> list[int]:
    """A counter keeps its keys in the order of their first occurrence, so one pass finds them all."""
    position = 0
    return [position := values.index(value, position) for value in distinct]


def _has_no_gap(parsed: list[Any]) -> bool:
    """`None not in parsed`, several times as fast."""
    with contextlib.suppress(TypeError, OverflowError):
        return all(parsed) if isinstance(parsed[0], str) else sum(parsed) is not None
    return None not in parsed


def _nearly_all(parsed: list[Any]) -> bool:
    return len(parsed) - parsed.count(None) >= _PARSED_SHARE * len(parsed)


def _as_lines(values: Sequence[str]) -> bytes:
    lines = "\n".join(values)
    if lines.count("\n") >= len(values):
        lines = "\n".join(value.replace("\n", " ") for value in values)
    return lines.encode("utf-8", "replace")


def _regrouped(keys: Sequence[Hashable], counts: Iterable[int]) -> Counter[Any]:
    regrouped: Counter[Any] = Counter()
    for key, count in zip(keys, counts, strict=True):
        regrouped[key] = regrouped.get(key, 0) + count
    return regrouped
