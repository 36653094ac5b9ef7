"""What is gathered about a column of values, in memory that does not grow with the table.

Rows are examined a batch at a time and a column at a time, which keeps the loops inside the interpreter's C code.
"""

import contextlib
import functools
import math
import re
import string
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from itertools import compress, islice, repeat
from operator import is_, is_not, itemgetter, mod
from typing import Any, Literal, NamedTuple

from skimfold.readers.data.entries import name_of, quote

MAX_BATCH_ROWS = 4096
MAX_BATCH_CHARS = 1 << 20

_NAMING_KEY = re.compile(r"(?i:_?id|uuid|key|name|title|number|path|file|test)$|.*(?:_id|Id|ID|[_a-z][nN]ame)$")
_MAX_KEYS_TRIED = 30
_MAX_LABEL_CHARS = 40

_MAX_DISTINCT = 256
MAX_UNIQUE_VALUES = 100_000  # repeats are sought among this many values of a field
_MAX_EXAMPLES = 3
_MAX_EXTREMES = 12
_MAX_SAMPLE = 8192
_THINNING = 11  # the sample keeps every 11th value when full; a prime, so that periodic data does not bias it
_MAX_FLOAT = 1e300  # differences between such numbers are still finite

_MAX_PARSED_CHARS = 60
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


class Record(NamedTuple):
    """Where a row is. `start` and `stop` are offsets in JSON, and the first and last line in a delimited table."""

    key: str | int
    start: int
    stop: int
    label: str  # the field that people would know the row by, with its value


class Example(NamedTuple):
    quoted: str
    record: Record


@dataclass
class Batch:
    """JSON values in `rows`, or a delimited table's cells in `columns`. The first two make each row's `Record`."""

    keys: Sequence[str | int]
    span: Callable[[int], tuple[int, int]]  # asked of only a few rows
    rows: Sequence[Any] = ()
    header: Sequence[str] = ()
    columns: Sequence[Sequence[str]] = ()
    separator: str = ""
    _records: dict[int, Record] = field(default_factory=dict)

    def row(self, position: int) -> Any:
        if not self.header:
            return self.rows[position]
        return dict(zip(self.header, map(itemgetter(position), self.columns), strict=True))

    def record(self, at: int) -> Record:
        if at not in self._records:
            self._records[at] = Record(self.keys[at], *self.span(at), label_of(self.row(at)))
        return self._records[at]


def spans(starts: Sequence[int], stops: Sequence[int]) -> Callable[[int], tuple[int, int]]:
    return lambda at: (starts[at], stops[at])


def label_of(row: Any) -> str:
    if isinstance(row, dict):
        for key, value in islice(row.items(), _MAX_KEYS_TRIED):
            if type(value) in (str, int) and value != "" and _NAMING_KEY.match(key):
                return f"{name_of(key)} {quote(value, _MAX_LABEL_CHARS).strip(chr(34))}"
    return ""


class Column(NamedTuple):
    """One field's values in a batch."""

    values: Sequence[Any]
    owners: Sequence[int]  # each value's row in the batch
    batch: Batch

    def where(self, flags: Iterable[object]) -> "Column":
        chosen = list(flags)
        return Column(list(compress(self.values, chosen)), list(compress(self.owners, chosen)), self.batch)

    def at(self, positions: Sequence[int]) -> "Column":
        return Column([self.values[at] for at in positions], [self.owners[at] for at in positions], self.batch)

    def with_values(self, values: Sequence[Any]) -> "Column":
        """Other values of the same rows."""
        return Column(values, self.owners, self.batch)

    def example(self, position: int) -> Example:
        return Example(quote(self.values[position]), self.batch.record(self.owners[position]))


class Tally:
    """How often each key occurs, with its first examples. Past `_MAX_DISTINCT` keys it is `full` and admits no more."""

    def __init__(self) -> None:
        self.counts: Counter[Any] = Counter()
        self.examples: dict[Any, list[Example]] = {}
        self.total = 0
        self.full = False

    def lacks_examples(self, counts: Counter[Any]) -> bool:
        """If not, `add` needs only the counts."""
        return any(len(self.examples.get(key, ())) < _MAX_EXAMPLES for key in counts)

    def add(self, keys: Sequence[Hashable], column: Column, counts: Counter[Any] | None = None) -> None:
        """`counts` is given when a key stands for several values."""
        for key, count in (counts or Counter(keys)).items():
            self.total += count
            if key not in self.counts and len(self.counts) >= _MAX_DISTINCT:
                self.full = True
                continue
            self.counts[key] += count
            examples, position = self.examples.setdefault(key, []), -1
            try:
                while len(examples) < _MAX_EXAMPLES and count:
                    position, count = keys.index(key, position + 1), count - 1
                    examples.append(column.example(position))
            except ValueError:
                continue  # the key stood for its other values


def _clamped(number: float) -> float:
    return max(-_MAX_FLOAT, min(_MAX_FLOAT, number))  # an integer stays one, and so exact


class Distribution:
    """The lowest and highest values, and an even sample of all. `scale` turns a key into a number."""

    def __init__(self, scale: Callable[[Any], float] = _clamped) -> None:
        self.scale = scale
        self.total = 0
        self.lowest: list[tuple[Any, Example]] = []  # both start with the most extreme
        self.highest: list[tuple[Any, Example]] = []
        self.stride = 1
        self._sample: list[Any] = []
        self._ascending = True  # as ids and times are

    def add(self, keys: Sequence[Any], column: Column, distinct: Collection[Any] = ()) -> None:
        """`distinct` has each key once, where the caller has that at hand."""
        if not keys:
            return
        self._ascending = self._ascending and not distinct and sorted(keys) == list(keys)
        low, high = (keys[0], keys[-1]) if self._ascending else (min(distinct or keys), max(distinct or keys))
        filling, everywhere = len(self.lowest) < _MAX_EXTREMES, range(len(keys))
        if filling or low < self.lowest[-1][0]:
            self.lowest = _merged(self.lowest, keys, everywhere, column, reverse=False)
        if filling or high > self.highest[-1][0]:
            start = bisect_left(keys, keys[-_MAX_EXTREMES:][0]) if self._ascending else 0
            self.highest = _merged(self.highest, keys, everywhere[start:], column, reverse=True)
        self._sample += keys[-self.total % self.stride :: self.stride]
        self.total += len(keys)
        while len(self._sample) > _MAX_SAMPLE:
            self._sample, self.stride = self._sample[::_THINNING], self.stride * _THINNING

    def quantiles(self, *shares: float) -> list[float]:
        ordered = sorted(self._sample)
        return [self.scale(ordered[round(share * (len(ordered) - 1))]) for share in shares]


def _merged(
    kept: list[tuple[Any, Example]], keys: Sequence[Any], among: range, column: Column, *, reverse: bool
) -> list[tuple[Any, Example]]:
    positions = sorted(among, key=keys.__getitem__, reverse=reverse)[:_MAX_EXTREMES]
    found = [(keys[position], column.example(position)) for position in positions]
    return sorted(kept + found, key=itemgetter(0), reverse=reverse)[:_MAX_EXTREMES]


class Duplicates:
    """Values that occur twice in a field that looks unique. Gives up once there are too many for that."""

    def __init__(self) -> None:
        self.total = 0
        self.examples: list[Example] = []
        self.cut = False  # there were more values than the limit
        self._seen: set[int] = set()

    @property
    def nearly_unique(self) -> bool:
        return len(self.examples) <= _MAX_EXTREMES

    def add(self, column: Column) -> None:
        if self.cut or not self.nearly_unique:
            self.forget()
            return
        values = column.values[: MAX_UNIQUE_VALUES - self.total]
        self.cut = len(values) < len(column.values)
        self.total += len(values)
        digests = list(map(hash, values if values and isinstance(values[0], str) else map(str, values)))
        if len(fresh := set(digests)) == len(digests) and self._seen.isdisjoint(fresh):
            self._seen |= fresh
            return
        for position, digest in enumerate(digests):
            if digest in self._seen and self.nearly_unique:
                self.examples.append(column.example(position))
            self._seen.add(digest)

    def forget(self) -> None:
        self._seen = set()


class _NumberStyle:
    """Numbers as people and spreadsheets spell them. A field's style is learnt from a sample of it."""

    def __init__(self, sample: Sequence[str], separator: str = "") -> None:
        self._known: dict[str, float | None] = {}
        units = Counter(found[0] for value in sample if (found := _UNIT.search(value[:_MAX_PARSED_CHARS])))
        self._unit = next((unit for unit, count in units.items() if count >= _UNIT_SHARE * len(sample)), "")
        bare = [value.removesuffix(self._unit) for value in sample if len(value) <= _MAX_PARSED_CHARS]
        self._decimal_comma = _has_decimal_comma(bare, separator)

    def parse(self, value: str) -> float | None:
        value = value.removesuffix(self._unit)
        if len(value) > _MAX_PARSED_CHARS or not _NUMBER.fullmatch(value):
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
        if len(self._known) < _MAX_KNOWN and max(map(len, values)) <= _MAX_PARSED_CHARS:
            self._known.update(zip(values, numbers, strict=True))
        return numbers

    def _parse_new(self, values: Sequence[str]) -> list[Any]:
        digits = "".join(values)
        if digits.isascii() and digits.encode().isdigit() and len(digits) <= _MAX_PARSED_CHARS * len(values):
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


class _DateStyle:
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


def _are_versions(sample: Sequence[str]) -> bool:
    """A few values such as 3.9 and 3.10. A program that writes numbers pads all of them with zeros, or none."""
    minors = [found[1] for value in sample if (found := _VERSION.fullmatch(value))]
    unpadded = sum(len(minor) == 1 for minor in minors)
    is_few = len(minors) == len(sample) >= 4 * len(set(sample))
    return is_few and 10 * unpadded >= len(sample) and any(len(minor) == 2 and minor[1] == "0" for minor in minors)


def _seconds_of(iso_date: str) -> float:
    return (datetime.fromisoformat(iso_date).replace(tzinfo=None) - datetime.min).total_seconds()


def _reordered(order: re.Pattern[str], value: str) -> str | None:
    found = order.fullmatch(value)
    if not found:
        return None
    hour, _, rest = (found["time"] or "0:00").partition(":")
    return _if_valid(f"{found['year']}-{found['month']:0>2}-{found['day']:0>2} {hour:0>2}:{rest}")


def _if_valid(value: str) -> str | None:
    try:
        return (
            value
            if len(value) <= _MAX_PARSED_CHARS and _ISO_DATE.match(value) and datetime.fromisoformat(value)
            else None
        )
    except ValueError:
        return None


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
        if numbers and self.fractions.counts[True] <= _MAX_DISTINCT:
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
        self._number_style, self._date_style = _NumberStyle(sample, separator), _DateStyle(sample)
        self.parsed_as: Literal["number", "date", "text"] = "text"
        if _nearly_all(list(map(self._number_style.parse, sample))) and not _are_versions(sample):
            self.parsed_as = "number"
        elif _nearly_all(self._date_style.parse_all(sample)):
            self.parsed_as = "date"
        self.total = 0
        self.numbers = Numbers()
        self.dates = Distribution(_seconds_of)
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
        if counts and len(counts) <= _MAX_DISTINCT:  # a category: look at each value once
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
