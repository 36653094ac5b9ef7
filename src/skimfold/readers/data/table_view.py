"""The entries for one table: its fields, its odd values, its failures, and real rows."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from skimfold.core.regions import Item, Note, Request, Row
from skimfold.core.render import VIEW_BUDGET
from skimfold.core.text import Place, Text
from skimfold.core.wording import plural, shorten
from skimfold.readers.data.columns import (
    ALARM,
    MAX_LISTED_VALUES,
    MAX_USUAL_FORMS,
    Distribution,
    Example,
    Numbers,
    Record,
    Strings,
    Tally,
)
from skimfold.readers.data.entries import MAX_ROW_CHARS, Entry, Rank, note, rows_of
from skimfold.readers.data.table import (
    ABSENT_KINDS,
    MAX_FIELD_DEPTH,
    MAX_FIELDS,
    MAX_LISTED_ROWS,
    Failure,
    Field,
    Table,
)

_MIN_VALUES = 16  # with fewer, nothing is usual enough for anything to be odd
_MANY_VALUES = 500  # with this many, weaker signs count too
_RARE_SHARE = 0.02  # of a field's values may be odd in one way
_REPEAT_SHARE = 0.003  # more repeats than this are chance, in a field that was never unique

# How many times more often the rarest usual thing occurs than the odd ones. A long tail has no such gap.
_CATEGORY_GAP = 5
_NUMBER_GAP = 20
_FORM_GAP = 30
_LENGTH_GAP = 300
_MAX_SHORT_TAIL = 40  # categories, or wordings of a failure

# An outlier lies beyond a gap this many times as wide as the tail, and as the whole range, of the other values.
_TAIL_WIDTHS = 1.3
_RANGE_WIDTHS = 0.6

_MAX_OPTIONAL_FIELDS = 4  # that most rows lack
_WEAK_REASONS = ("rarely set", "rare", "unusual length", "unusual form")
_MAX_MESSAGE_CHARS = 200  # a field that is usually longer is prose, which may speak of anything
_ABOUT = re.compile(r"(?i)(?:description|summary|doc|title|subject|name|path|symbol)s?(?:\[])?$")  # not what happened
_REPORT = re.compile(rb"(?<![\w/.-])[a-z]*%b(?!\.\w)|(?:error|exception):" % ALARM.pattern)  # not in a path

_CERTAIN, _LIKELY, _POSSIBLE = 1.2, 0.9, 0.6  # weights: how surely a sign means that something is wrong

_FIRST_FEW = 8  # outliers or failures that come before the fields
_TOKENS_PER_FIELD = 80  # of the budget, for each field that is described and not only named
_TOKENS_PER_OUTLIER = 100
_TOKENS_PER_FAILURE = 50
_TOKENS_PER_LINE = 30  # of one row
_MAX_ROW_OUTLIERS = 4
_NAMES_PER_NOTE = 25
_MIN_RECORD_LINES = 4
_MAX_RECORD_LINES = 24
_MAX_PLAIN_FAILURES = 3  # outside a log or a listing, a failed row is one more value
_MAX_NARROW_FIELDS = 20
_NARROW_BUDGET = 700  # what the summary of a long, narrow table is worth
_MAX_LISTED_CHARS = 130
_MAX_VALUE_CHARS = 48
_COMMON_OF_MANY = 3
_MAX_NESTING_FIELDS = 3
_MAX_LABELS = 20
_LARGE_ROW_FACTOR = 2  # times the mean


@dataclass(frozen=True)
class _Outlier:
    example: Example
    reason: str
    weight: float
    count: int = 1  # values that are odd in just this way
    field: str = ""


def _find_outliers(fields: Sequence[Field]) -> list[_Outlier]:
    """The values that do not fit their field, most suspicious first."""
    found: list[_Outlier] = []
    # Where many fields are optional, it is no surprise that a row sets one of them, or what to.
    optional = {field.name for field in fields if _absent_count(field) > field.kinds.total / 2}
    for field in fields:
        is_free = len(optional) > _MAX_OPTIONAL_FIELDS and (".*" in field.name or field.name in optional)
        distinct: dict[Example, _Outlier] = {}
        for outlier in _all_outliers(field):  # the plainest reason comes first
            if not is_free or (outlier.reason not in _WEAK_REASONS and ".*" not in field.name):
                distinct.setdefault(outlier.example, outlier)
        ranked = sorted(distinct.values(), key=lambda outlier: -outlier.weight / outlier.count)
        for rank, outlier in enumerate(ranked):
            # Discounted when the value is frequent, when the field has better outliers, and when it has many, so
            # that one noisy field cannot take all the room.
            weight = outlier.weight / (1 + math.log(outlier.count)) / (1 + rank / 4) / (1 + len(ranked) / 10)
            found.append(replace(outlier, field=field.name, weight=weight))
    return sorted(found, key=lambda outlier: -outlier.weight)


def _absent_count(field: Field) -> int:
    return sum(field.kinds.counts[kind] for kind in ABSENT_KINDS)


def _few(total: int) -> int:
    """The most values, of so many, that are still exceptions."""
    return max(1, int(_RARE_SHARE * total), min(3, total // 20)) if total >= _MIN_VALUES else 0


def _all_outliers(field: Field) -> Iterator[_Outlier]:
    yield from _odd_kinds(field.kinds)
    yield from _rare(field.booleans, "rare", _LIKELY, _NUMBER_GAP)
    yield from _odd_numbers(field.numbers)
    yield from _rare(field.sizes.values, "unusual length", _POSSIBLE, _FORM_GAP, 2)
    if field.strings:
        yield from _odd_strings(field.strings, may_report=not _ABOUT.search(field.name))
    if duplicates := field.duplicates:
        allowed = min(_few(duplicates.total), 2 + _REPEAT_SHARE * duplicates.total)
        if duplicates.nearly_unique and len(duplicates.examples) <= allowed:
            yield from (_Outlier(example, "duplicate", _LIKELY) for example in duplicates.examples)


def _odd_kinds(kinds: Tally) -> Iterator[_Outlier]:
    rare = [kind for kind, count in kinds.counts.items() if count <= _few(kinds.total)]
    usual = next((kind for kind, _ in kinds.counts.most_common() if kind not in (*rare, *ABSENT_KINDS)), "")
    for kind in rare:
        if kind in ABSENT_KINDS:
            yield _Outlier(kinds.examples[kind][0], kind if kind == "missing" else "rare", _LIKELY, kinds.counts[kind])
        else:
            reason = f"not {'an' if usual in ('array', 'object') else 'a'} {usual}" if usual else "rarely set"
            yield from _examples(kinds, kind, reason, _CERTAIN)


def _examples(tally: Tally, key: Any, reason: str, weight: float) -> Iterator[_Outlier]:
    """The values under a key: each of them if all were kept and differ, else examples with the count."""
    count = tally.counts[key]
    distinct = {example.quoted: example for example in reversed(tally.examples[key])}
    for position, example in enumerate(reversed(distinct.values())):
        if len(distinct) == count:
            yield _Outlier(example, reason, weight)
        elif not position or weight == _CERTAIN:
            yield _Outlier(example, reason, weight, count)


def _rare(tally: Tally, reason: str, weight: float, gap: int, max_usual: int | None = None) -> Iterator[_Outlier]:
    """The values that are `gap` times rarer than the rarest common one, if there are few of them."""
    ranked, remaining = [] if tally.full else tally.counts.most_common(), tally.total
    for usual, (_, count) in enumerate(ranked[:-1][:max_usual], 1):
        remaining -= count
        if remaining <= _few(tally.total) and count >= min(gap, tally.total / 2) * ranked[usual][1]:
            for key, _ in ranked[usual:]:
                yield from _examples(tally, key, reason, weight)
            return


def _odd_numbers(numbers: Numbers) -> Iterator[_Outlier]:
    spread = numbers.spread
    if spread.total < _MIN_VALUES:
        return
    rare = list(_rare(numbers.values, "rare", _LIKELY, _NUMBER_GAP))
    repeated = {outlier.example.quoted for outlier in rare if outlier.count > 1}  # only the tally knows how often
    yield from (far for far in (*_negatives(spread), *_far_values(spread)) if far.example.quoted not in repeated)
    yield from rare
    if numbers.fractions.counts[False] > numbers.fractions.counts[True]:
        yield from _rare(numbers.fractions, "not whole", _LIKELY, _FORM_GAP)
    # Near zero among positive values, where a difference is small but a ratio is not.
    (lowest, example), (second, _) = spread.lowest[:2]
    if spread.total >= _MANY_VALUES and 0 <= lowest * 20 < second and second * 100 > spread.quantiles(0.5)[0]:
        yield _Outlier(example, "far below the rest", _POSSIBLE)


def _negatives(spread: Distribution) -> Iterator[_Outlier]:
    negatives = [pair for pair in spread.lowest if pair[0] < 0]
    if len(negatives) <= min(len(spread.lowest) // 2, _few(spread.total)):
        yield from _grouped(negatives, "negative", _LIKELY)


def _far_values(spread: Distribution, min_gap: float = 0) -> Iterator[_Outlier]:
    if spread.total < _MIN_VALUES:
        return
    low, high = spread.quantiles(0.1, 0.9)
    for extremes, near, far, side in ((spread.highest, high, low, "above"), (spread.lowest, low, high, "below")):
        points = [spread.scale(key) for key, _ in extremes]
        for count in range(min(len(points) - 1, _few(spread.total)), 0, -1):
            edge = points[count]
            needed = max(_TAIL_WIDTHS * abs(edge - near), _RANGE_WIDTHS * abs(edge - far), min_gap)
            if abs(points[count - 1] - edge) > needed:
                yield from _grouped(extremes[:count], f"far {side} the rest", _LIKELY)
                break


def _grouped(extremes: Sequence[tuple[Any, Example]], reason: str, weight: float) -> Iterator[_Outlier]:
    counts = Counter(example.quoted for _, example in extremes)
    for _, example in extremes:
        if count := counts.pop(example.quoted, 0):
            yield _Outlier(example, reason, weight, count)


def _odd_lengths(lengths: Numbers) -> Iterator[_Outlier]:
    yield from _rare(lengths.values, "unusual length", _POSSIBLE, _LENGTH_GAP, 1)
    if lengths.spread.total:
        for outlier in _far_values(lengths.spread, min_gap=3 + 2 * lengths.spread.quantiles(0.5)[0]):
            yield replace(outlier, reason="unusual length", weight=_POSSIBLE)


def _odd_strings(strings: Strings, *, may_report: bool) -> Iterator[_Outlier]:
    few, values, alarms = _few(strings.total), strings.values, strings.alarms
    for key, count in strings.invalid.counts.items():
        if count <= few:
            yield _Outlier(strings.invalid.examples[key][0], f"not a valid {strings.parsed_as}", _CERTAIN, count)
    yield from _odd_numbers(strings.numbers)
    yield from _far_values(strings.dates)
    yield from _rare(values, "rare", _LIKELY, _CATEGORY_GAP)
    is_message = may_report and alarms.total and strings.lengths.spread.quantiles(0.5)[0] <= _MAX_MESSAGE_CHARS
    is_rare = alarms.total <= few or len(alarms.counts) <= min(few, _MAX_SHORT_TAIL)
    if is_message and is_rare and not strings.is_small_category:
        for key, count in alarms.counts.items():
            if _REPORT.search(key):
                yield _Outlier(alarms.examples[key][0], "speaks of a failure", _CERTAIN, count)
    for name, tally in strings.forms.items():
        yield from _rare(tally, "unusual form", _LIKELY, _FORM_GAP, MAX_USUAL_FORMS[name])
    yield from _odd_lengths(strings.lengths)
    singles = [key for key, count in values.counts.items() if count == 1]
    if values.total >= _MANY_VALUES and len(values.counts) <= _MAX_SHORT_TAIL and len(singles) <= 2:
        yield from (_Outlier(values.examples[key][0], "rare", _POSSIBLE) for key in singles)


@dataclass
class TableView:
    table: Table
    text: Text
    request: Request
    place: Callable[[Record], Place]
    anchor: Callable[[Record], str]
    quote: Callable[[Record], str] | None = None  # a JSON row in brief; None for cells
    shows_last: bool = False

    def __post_init__(self) -> None:
        self._all_fields = list(self.table.profile.root.walk())
        self._fields = [field for field in self._all_fields if not _says_nothing(field)]
        # A row that is little but a name and an array would say only its name in brief.
        own = [field for field in self._all_fields if field.depth == 1]
        self._is_nested = len(own) <= _MAX_NESTING_FIELDS and any(field.sizes.spread.total for field in own)
        self._is_listing = self.table.row_count <= MAX_LISTED_ROWS and not self._is_nested
        self._is_report = self.table.profile.failures.is_log or self._is_listing or bool(self.request.failed)

    @property
    def ceiling(self) -> int | None:
        """A lower budget for a table that needs only summing up, unless the caller asked for more."""
        plain = not self._is_report and len(self._fields) <= _MAX_NARROW_FIELDS
        return _NARROW_BUDGET if plain and _NARROW_BUDGET < self.request.budget <= VIEW_BUDGET else None

    def entries(self) -> list[Entry]:
        if self.request.detail == "names":
            return [*self._names(self._fields), *self._failures([])]
        outliers = _find_outliers(self._all_fields)
        return [
            *self._described_fields(),
            *self._largest_row(),
            *self._limits(),
            *self._outliers(outliers),
            *self._failures(outliers),
            *self._rows({outlier.example.record for outlier in outliers}),
        ]

    def _described_fields(self) -> Iterator[Entry]:
        room = max(_MAX_NARROW_FIELDS, self.request.budget // _TOKENS_PER_FIELD)
        room //= 2 if self._is_listing else 1  # there the rows say more than the fields do
        asked = self.request.query.lower()
        chosen = set(sorted(self._fields, key=lambda field: (field.name.lower() not in asked, field.depth))[:room])
        for field in self._fields:
            if field in chosen:
                words = f"{field.name or 'each'}: {_describe(field, typed=self.quote is not None)}"
                if (sizes := field.sizes.spread).total and sizes.highest[0][0] > max(1, sizes.lowest[0][0]):
                    words += f"; most in {self._where(sizes.highest[0][1].record)}"
                yield Entry(Rank.SHAPE, "field", [Note(words)], name=field.name)
        yield from self._names([field for field in self._fields if field not in chosen], "more fields")

    def _names(self, fields: Sequence[Field], title: str = "fields") -> Iterator[Entry]:
        names = [field.name for field in fields if field.name]
        for start in range(0, len(names), _NAMES_PER_NOTE):
            words = f"{title}: {', '.join(names[start : start + _NAMES_PER_NOTE])}"
            rank = Rank.SHAPE if not start else Rank.EXTRA if self._is_listing else Rank.DETAIL
            yield note(rank, "field list", words, start and MAX_LISTED_ROWS + start)

    def _largest_row(self) -> Iterator[Entry]:
        if record := self.table.largest_record:
            chars, mean = record.stop - record.start, self.table.total_chars // self.table.row_count
            if chars > max(_LARGE_ROW_FACTOR * mean, MAX_ROW_CHARS):
                yield note(Rank.SHAPE, "", f"largest row: {self._where(record)}, {chars} chars; the mean is {mean}")

    def _limits(self) -> Iterator[Entry]:
        if self.table.profile.incomplete:
            words = f"fields past the first {MAX_FIELDS} or over {MAX_FIELD_DEPTH} deep were not examined"
            yield note(Rank.HEADING, "warning", words)
        if cut := next((field.duplicates for field in self._fields if field.duplicates and field.duplicates.cut), None):
            yield note(Rank.HEADING, "warning", f"duplicates were sought in the first {cut.total} rows only")

    def _outliers(self, outliers: Sequence[_Outlier]) -> Iterator[Entry]:
        by_row: dict[Record, list[_Outlier]] = {}
        for outlier in outliers:
            by_row.setdefault(outlier.example.record, []).append(outlier)
        room = max(_FIRST_FEW, self.request.budget // _TOKENS_PER_OUTLIER)
        for position, (record, found) in enumerate(islice(by_row.items(), room)):
            is_label = any(record.label.startswith(f"{outlier.field} ") for outlier in found)
            where = self.anchor(record) if is_label else self._where(record)
            more = "; …" if len(found) > _MAX_ROW_OUTLIERS else ""
            words = f"odd {where}: {'; '.join(map(_odd_words, found[:_MAX_ROW_OUTLIERS]))}{more}"
            yield note(Rank.ODD if position < _FIRST_FEW else Rank.DETAIL, "odd row", words, position)
        if len(by_row) > room:
            yield note(Rank.DETAIL, "", f"{plural(len(by_row) - room, 'more odd row')}; raise budget", room)

    def _where(self, record: Record, inner: str = "") -> str:
        anchor = self.anchor(record)
        anchor += inner if anchor.startswith("/") else ""
        return f"{anchor} ({record.label})" if record.label and not isinstance(record.key, str) else anchor

    def _failures(self, outliers: Sequence[_Outlier]) -> Iterator[Entry]:
        failures = self.table.profile.failures
        ranked = failures.ranked()
        room = max(_FIRST_FEW, self.request.budget // _TOKENS_PER_FAILURE)
        if not self._is_report:
            named = {outlier.example.record for outlier in outliers[:_FIRST_FEW]}
            ranked, room = [failure for failure in ranked if failure.record not in named], _MAX_PLAIN_FAILURES
        for position, failure in enumerate(ranked[:room]):
            rank = Rank.URGENT if position < _FIRST_FEW and self._is_report else Rank.SAMPLE
            yield Entry(rank, "failure", self._failure(failure), position)
        if len(ranked) > room or sum(failure.count for failure in failures.ranked()) < failures.total:
            words = f"{plural(failures.total, 'failure')} in all; give a query to see others"
            yield note(Rank.URGENT, "warning", words)

    def _failure(self, failure: Failure) -> list[Item]:
        place = self.place(failure.record)
        heading = f"failure {self._where(failure.record, failure.inner)}"
        heading += f", first of {failure.count} alike" if failure.count > 1 else ""
        if self._is_report and self._is_short(place):
            return [Note(f"{heading}:"), *rows_of(self.text, place, 1)]
        return [Note(f"{heading}: {shorten(failure.words, self.request.budget // 2)}")]

    def _is_short(self, place: Place) -> bool:
        stop = self.text.length(place.first) if place.stop is None else place.stop
        return place.first == place.last and stop - place.start <= MAX_ROW_CHARS

    def _rows(self, odd: set[Record]) -> Iterator[Entry]:
        records, last = self.table.first_records, self.table.last_record
        if not records or not last:
            return
        sample = next((record for record in records if record not in odd and record.key != ""), records[0])
        shows_last = last != sample and (self.shows_last or self.table.profile.failures.is_log)
        for position, record in enumerate(records):
            if record == sample:
                yield from self._sample(sample)
            elif (self._is_listing or self.request.budget > VIEW_BUDGET) and not (shows_last and record == last):
                yield Entry(Rank.EXTRA, "row", self._brief(record), position)
        if self._is_nested and (labels := [record.label for record in records if record.label]):
            key, names = labels[0].split()[0], ", ".join(label.partition(" ")[2] for label in labels[:_MAX_LABELS])
            yield note(Rank.DETAIL, "", f"first rows by {key}: {names}")
        if shows_last:
            yield Entry(Rank.SAMPLE, "row", [Note("last row:"), *self._brief(last)])

    def _sample(self, record: Record) -> Iterator[Entry]:
        """One real row, which a tight budget cuts short before it drops it."""
        rows = self._lines(record)
        yield Entry(Rank.SAMPLE, "row", [Note(f"row {self.anchor(record)}:"), *rows[:_MIN_RECORD_LINES]])
        yield from (Entry(Rank.SAMPLE, "", [row], 1) for row in rows[_MIN_RECORD_LINES:])

    def _lines(self, record: Record) -> list[Row]:
        most = _MAX_RECORD_LINES // 2 if self._is_nested else _MAX_RECORD_LINES
        return rows_of(self.text, self.place(record), min(most, self.request.budget // _TOKENS_PER_LINE))

    def _brief(self, record: Record) -> list[Item]:
        anchor = self.anchor(record)
        if self.quote is None or (not anchor.startswith("/") and self._is_short(self.place(record))):
            return [*rows_of(self.text, self.place(record), 1)]
        return [Note(f"{anchor}: {self.quote(record)}")]


def _odd_words(outlier: _Outlier) -> str:
    value = " ".join(filter(None, (outlier.field, outlier.example.quoted)))
    return f"{value} ({outlier.reason}{f', one of {outlier.count}' if outlier.count > 1 else ''})"


def _describe(field: Field, *, typed: bool) -> str:
    """`typed` is false for cells, where a number can only be text."""
    kinds = field.kinds.counts.most_common()
    present = [(kind, count) for kind, count in kinds if kind not in ABSENT_KINDS]
    parts = [_main_kind(field, present[0][0], typed)] if present else []
    parts += [f"{count} {kind}" for kind, count in present[1:]]
    parts += [f"{count} {kind}" for kind, count in kinds if kind in ABSENT_KINDS]
    return "; ".join(parts)


def _says_nothing(field: Field) -> bool:
    """Whether the fields inside it say all there is."""
    return not field.kinds.total or (list(field.kinds.counts) == ["object"] and bool(field.children))


def _main_kind(field: Field, kind: str, typed: bool) -> str:
    if kind == "boolean":
        return _common(field.booleans)
    if kind == "array":
        low, high = field.sizes.spread.lowest[0][0], field.sizes.spread.highest[0][0]
        words = f"array of {low}" if low == high else f"array of {low} to {high}"
        return f"{words}, {field.item_count} in all" if high > 1 else words
    duplicates = field.duplicates
    unique = bool(duplicates and not duplicates.examples and 1 < duplicates.total == field.kinds.counts[kind])
    if kind == "number":
        words = f"number {_numbers(field.numbers, unique)}"
    elif kind == "string" and field.strings:
        words = _strings(field.strings, typed, unique)
    else:
        return kind
    return f"{words}, unique" if unique else words


def _numbers(numbers: Numbers, unique: bool) -> str:
    values, spread = numbers.values, numbers.spread
    if len(values.counts) <= MAX_LISTED_VALUES and values.total >= 2 * len(values.counts):
        return _common(values).replace('"', "")
    if unique or spread.total < 10:
        return _range(spread)
    (median,) = spread.quantiles(0.5)
    spelled = f"{median:.0f}" if 1e10 <= abs(median) < 1e16 else median if isinstance(median, int) else f"{median:.10g}"
    return f"{_range(spread)}, median {'about ' if spread.stride > 1 else ''}{shorten(str(spelled), _MAX_VALUE_CHARS)}"


def _range(spread: Distribution) -> str:
    low, high = (extremes[0][1].quoted.strip('" ') for extremes in (spread.lowest, spread.highest))
    return low if low == high else f"{low} to {high}"


def _strings(strings: Strings, typed: bool, unique: bool) -> str:
    invalid = f"; {strings.invalid.total} other" if strings.invalid.total else ""
    if invalid and strings.invalid.total > len(strings.invalid.counts):
        invalid += f" ({_common(strings.invalid, _COMMON_OF_MANY)})"
    if strings.numbers.spread.total:
        return f"{'numeric string' if typed else 'number'} {_numbers(strings.numbers, unique)}{invalid}"
    if strings.dates.total:
        return f"date {_range(strings.dates)}{invalid}"
    values, lengths = strings.values, strings.lengths.spread
    if not lengths.total:
        return f"text{invalid}"
    if not values.full and (values.total >= 2 * len(values.counts) or values.total == 1):
        few = len(values.counts) <= 2 * MAX_LISTED_VALUES
        return f"text {_common(values, MAX_LISTED_VALUES if few else _COMMON_OF_MANY)}"
    low, high = lengths.lowest[0][0], lengths.highest[0][0]
    return f"text of {low} chars" if low == high else f"text of {low} to {high} chars"


def _common(tally: Tally, limit: int = MAX_LISTED_VALUES) -> str:
    parts: list[str] = []
    for key, count in tally.counts.most_common(limit):
        if sum(map(len, parts)) < _MAX_LISTED_CHARS:
            quoted = shorten(tally.examples[key][0].quoted, _MAX_VALUE_CHARS)
            parts.append(quoted if len(tally.counts) == 1 else f"{quoted} ×{count}")
    if more := len(tally.counts) - len(parts):
        parts.append(f"{'over ' if tally.full else ''}{more} more")
    return ", ".join(parts)
