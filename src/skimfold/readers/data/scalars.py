"""What is gathered about a field's numbers and strings, as people and spreadsheets spell them."""

import contextlib
import functools
import math
import re
import string
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from datetime import datetime
from itertools import compress, repeat
from operator import is_, is_not, itemgetter, mod
from typing import Any, Literal

from skimfold.readers.data.batch import MAX_BATCH_ROWS, MAX_DISTINCT, Column, Distribution, Tally

# --- Numbers and dates as people and spreadsheets spell them. Each field's style is learnt from a sample of it.

_MAX_CHARS = 60
_UNIT_SHARE = 0.7
_MIN_EVIDENCE = 3  # values
_MAX_KNOWN = 5000
_MAX_EXACT_FLOAT = 2**53
_VERSION = re.compile(r"\d{1,2}\.(\d{1,2})")

_NUMBER = re.compile(r"\s*[-+−(]?[$€£¥]?\s?-?(?:\d[\d,.'’ \xa0\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?\s?[%$€£)]?\s*")
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})(?!\d)|\.\d{3},|(?:\d{4}|(?<!\d)0),")
_GROUPED = re.compile(r"\D*[1-9]\d{0,2}(?:[.,]\d{3})+\D*")
_UNDER_A_THOUSAND = re.compile(r"\D*[1-9]\d{2}\D*")
_UNIT = re.compile(r"(?<=\d)\s?[^\W\d_]{1,5}$|(?<=\d)\s?°[CF]$")
_DECORATIONS = dict.fromkeys("$€£¥%)'’ \xa0\u202f", "") | {"−": "-", "(": "-"}
_POINT_STYLE = str.maketrans(_DECORATIONS | {",": ""})
_COMMA_STYLE = str.maketrans(_DECORATIONS | {",": "."})

_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_TIME = r"(?:[ T](?P<time>\d\d?:\d\d(?::\d\d)?))?"
_DATE_ORDERS = [
    re.compile(r"(?P<year>\d{4})[/.](?P<month>\d\d?)[/.](?P<day>\d\d?)" + _TIME),
    re.compile(r"(?P<day>\d\d?)[/.-](?P<month>\d\d?)[/.-](?P<year>\d{4})" + _TIME),
    re.compile(r"(?P<month>\d\d?)[/.-](?P<day>\d\d?)[/.-](?P<year>\d{4})" + _TIME),
]


class NumberStyle:
    def __init__(self, sample: Sequence[str], separator: str = "") -> None:
        self._known: dict[str, float | None] = {}
        units = Counter(found[0] for value in sample if (found := _UNIT.search(value[:_MAX_CHARS])))
        self._unit = next((unit for unit, count in units.items() if count >= _UNIT_SHARE * len(sample)), "")
        bare = [value.removesuffix(self._unit) for value in sample if len(value) <= _MAX_CHARS]
        self._decimal_comma = _has_decimal_comma(bare, separator)

    def parse(self, value: str) -> float | None:
        value = value.removesuffix(self._unit)
        if len(value) > _MAX_CHARS or not _NUMBER.fullmatch(value):
            return None
        if self._decimal_comma and ("," in value or _GROUPED.fullmatch(value)):
            value = value.replace(".", "")
        elif "." not in value and _DECIMAL_COMMA.search(value):
            return None
        try:
            number = float(bare := value.translate(_COMMA_STYLE if self._decimal_comma else _POINT_STYLE))
        except ValueError:
            return None
        if abs(number) >= _MAX_EXACT_FLOAT and bare.lstrip("+-").isdecimal():
            return int(bare)
        return number if math.isfinite(number) else None

    def parse_all(self, values: Sequence[str]) -> list[Any]:
        """Each value's number, or None."""
        with contextlib.suppress(KeyError):  # most fields repeat their values, and parsing is the slowest step
            return list(map(self._known.__getitem__, values))
        numbers = self._parse_new(values)
        if len(self._known) < _MAX_KNOWN and max(map(len, values)) <= _MAX_CHARS:
            self._known.update(zip(values, numbers, strict=True))
        return numbers

    def _parse_new(self, values: Sequence[str]) -> list[Any]:
        digits = "".join(values)
        if digits.isascii() and digits.encode().isdigit() and len(digits) <= _MAX_CHARS * len(values):
            with contextlib.suppress(ValueError):  # one of thousands of digits
                return list(map(int, values))
        plain = values
        if self._decimal_comma or self._unit:
            lines = "\n".join(values) + "\n"
            lines = lines.replace(f"{self._unit}\n", "\n") if self._unit else lines
            plain = (lines.replace(",", ".") if self._decimal_comma else lines).split("\n")[:-1]
            if len(plain) != len(values) or (self._decimal_comma and "." in digits):
                return list(map(self.parse, values))
        numbers: list[Any] = []
        remaining, parse = iter(plain), functools.cache(self.parse)
        while len(numbers) < len(values):
            try:
                numbers.extend(map(float, remaining))  # at C speed, and those before a failure are kept
            except ValueError:
                numbers.append(parse(values[len(numbers)]))
        try:
            size = math.hypot(*numbers)
        except TypeError:
            size = math.hypot(*filter(None, numbers))
        # Rarely, `float` has taken "nan" or "inf", or has rounded a long integer.
        return numbers if size < _MAX_EXACT_FLOAT else list(map(self.parse, values))


def _has_decimal_comma(sample: Sequence[str], separator: str) -> bool:
    numbers = list(filter(_NUMBER.fullmatch, sample))
    points = [value for value in numbers if "." in value and "," not in value]
    commas = [value for value in numbers if "," in value and "." not in value]
    clear = sum(bool(_DECIMAL_COMMA.search(value)) for value in numbers)
    # Whoever writes "1.200" with three decimals would not write "950" with none.
    has_hundreds = any(map(_UNDER_A_THOUSAND.fullmatch, numbers))
    if _all_grouped(points) and (has_hundreds or clear >= _MIN_EVIDENCE):
        return True
    # Spreadsheets separate by semicolons where the comma is the decimal sign.
    if separator == ";" and not (_all_grouped(commas) and has_hundreds):
        clear = max(clear, sum(value.count(",") == 1 for value in commas))
    return clear > sum("." in value for value in numbers if not _DECIMAL_COMMA.search(value))  # not for a stray "12,5"


def _all_grouped(values: Sequence[str]) -> bool:
    return len(values) >= _MIN_EVIDENCE and all(map(_GROUPED.fullmatch, values))


class DateStyle:
    """Where the sample cannot tell day from month, nothing is a date."""

    def __init__(self, sample: Sequence[str]) -> None:
        counts = [sum(_reordered(order, value) is not None for value in sample) for order in _DATE_ORDERS]
        is_clear = counts.count(max(counts)) == 1 and 2 * max(counts) > len(sample)
        self._order = _DATE_ORDERS[counts.index(max(counts))] if is_clear else None

    def parse(self, value: str) -> str | None:
        """The date in ISO form, which sorts by time."""
        return _reordered(self._order, value) if self._order else _if_valid(value)

    def parse_all(self, values: Sequence[str]) -> list[Any]:
        if not self._order and set(map(itemgetter(slice(4, 8, 3)), values)) == {"--"}:
            with contextlib.suppress(ValueError):
                if all(map(datetime.fromisoformat, values)):
                    return list(values)
        return list(map(functools.cache(self.parse), values))


def are_versions(sample: Sequence[str]) -> bool:
    """A few values such as 3.9 and 3.10. A program that writes numbers pads all of them with zeros, or none."""
    minors = [found[1] for value in sample if (found := _VERSION.fullmatch(value))]
    unpadded = sum(len(minor) == 1 for minor in minors)
    is_few = len(minors) == len(sample) >= 4 * len(set(sample))
    return is_few and 10 * unpadded >= len(sample) and any(len(minor) == 2 and minor[1] == "0" for minor in minors)


def seconds_of(iso_date: str) -> float:
    return (datetime.fromisoformat(iso_date).replace(tzinfo=None) - datetime.min).total_seconds()


def _reordered(order: re.Pattern[str], value: str) -> str | None:
    found = order.fullmatch(value)
    if not found:
        return None
    hour, _, rest = (found["time"] or "0:00").partition(":")
    return _if_valid(f"{found['year']}-{found['month']:0>2}-{found['day']:0>2} {hour:0>2}:{rest}")


def _if_valid(value: str) -> str | None:
    try:
        return value if len(value) <= _MAX_CHARS and _ISO_DATE.match(value) and datetime.fromisoformat(value) else None
    except ValueError:
        return None


# --- What is gathered about a field's numbers and about its strings, which may spell numbers or dates.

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
