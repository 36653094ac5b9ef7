"""Numbers and dates as people and spreadsheets spell them. Each field's style is learnt from a sample of it."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

_MAX_CHARS = 60
_UNIT_SHARE = 0.7

_NUMBER = re.compile(r"\s*[-+−(]?[$€£¥]?\s?-?(?:\d[\d,.'’ \xa0\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?\s?[%$€£)]?\s*")
_DECIMAL_COMMA = re.compile(r",(?:\d{1,2}|\d{4,})(?!\d)|\.\d{3},|(?:\d{4}|(?<!\d)0),")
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
    def __init__(self, sample: Sequence[str]) -> None:
        units = Counter(found[0] for value in sample if (found := _UNIT.search(value[:_MAX_CHARS])))
        self._unit = next((unit for unit, count in units.items() if count >= _UNIT_SHARE * len(sample)), "")
        bare = [value.removesuffix(self._unit) for value in sample if len(value) <= _MAX_CHARS]
        # One stray "12,5" among decimal points is an odd value, not the field's style.
        commas = sum(bool(_NUMBER.fullmatch(value) and _DECIMAL_COMMA.search(value)) for value in bare)
        self._decimal_comma = commas > sum("." in value and "," not in value for value in bare)

    def parse(self, value: str) -> float | None:
        value = value.removesuffix(self._unit)
        if len(value) > _MAX_CHARS or not _NUMBER.fullmatch(value):
            return None
        if self._decimal_comma and "," in value:
            value = value.replace(".", "")
        elif "." not in value and _DECIMAL_COMMA.search(value):
            return None
        try:
            number = float(value.translate(_COMMA_STYLE if self._decimal_comma else _POINT_STYLE))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    def parse_all(self, values: Sequence[str]) -> list[Any]:
        """Each value's number, or None."""
        if self._decimal_comma or self._unit:
            return list(map(self.parse, values))
        numbers: list[Any] = []
        remaining = iter(values)
        while len(numbers) < len(values):
            try:
                numbers.extend(map(float, remaining))  # at C speed, and those before a failure are kept
            except ValueError:
                numbers.append(self.parse(values[len(numbers)]))
        return numbers if math.isfinite(sum(filter(None, numbers))) else list(map(self.parse, values))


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
        return list(map(self.parse, values))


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
