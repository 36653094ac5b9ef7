"""Numbers and dates as people and spreadsheets spell them. Each field's style is learnt from a sample of it."""

import contextlib
import functools
import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from operator import itemgetter
from typing import Any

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
