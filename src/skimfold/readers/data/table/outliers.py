"""Picks the values that do not fit their field, most suspicious first."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from skimfold.readers.data.table.batch import Example
from skimfold.readers.data.table.fields import ABSENT_KINDS, Field
from skimfold.readers.data.table.measures import Distribution, Tally
from skimfold.readers.data.table.scalars import MAX_USUAL_FORMS, Numbers, Strings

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

_CERTAIN, _LIKELY, _POSSIBLE = 1.2, 0.9, 0.6  # weights: how surely a sign means that something is wrong


@dataclass(frozen=True)
class Outlier:
    example: Example
    reason: str
    weight: float
    count: int = 1  # values that are odd in just this way
    field: str = ""


def find_outliers(fields: Sequence[Field]) -> list[Outlier]:
    found: list[Outlier] = []
    for field in fields:
        distinct: dict[Example, Outlier] = {}
        for outlier in _all_outliers(field):  # the plainest reason comes first
            distinct.setdefault(outlier.example, outlier)
        ranked = sorted(distinct.values(), key=lambda outlier: -outlier.weight / outlier.count)
        for rank, outlier in enumerate(ranked):
            # Discounted when the value is frequent, when the field has better outliers, and when it has many, so
            # that one noisy field cannot take all the room.
            weight = outlier.weight / (1 + math.log(outlier.count)) / (1 + rank / 4) / (1 + len(ranked) / 10)
            found.append(replace(outlier, field=field.name, weight=weight))
    return sorted(found, key=lambda outlier: -outlier.weight)


def _few(total: int) -> int:
    """The most values, of so many, that are still exceptions."""
    return max(1, int(_RARE_SHARE * total), min(3, total // 20)) if total >= _MIN_VALUES else 0


def _all_outliers(field: Field) -> Iterator[Outlier]:
    yield from _odd_kinds(field.kinds)
    yield from _rare(field.booleans, "rare", _LIKELY, _NUMBER_GAP)
    yield from _odd_numbers(field.numbers)
    yield from _odd_lengths(field.sizes, _FORM_GAP, 2)
    if field.strings:
        yield from _odd_strings(field.strings)
    if duplicates := field.duplicates:
        allowed = min(_few(duplicates.total), 2 + _REPEAT_SHARE * duplicates.total)
        if duplicates.nearly_unique and len(duplicates.examples) <= allowed:
            yield from (Outlier(example, "duplicate", _LIKELY) for example in duplicates.examples)


def _odd_kinds(kinds: Tally) -> Iterator[Outlier]:
    rare = [kind for kind, count in kinds.counts.items() if count <= _few(kinds.total)]
    usual = next((kind for kind, _ in kinds.counts.most_common() if kind not in (*rare, *ABSENT_KINDS)), "")
    for kind in rare:
        if kind in ABSENT_KINDS:
            yield Outlier(kinds.examples[kind][0], kind if kind == "missing" else "rare", _LIKELY, kinds.counts[kind])
        else:
            reason = f"not {'an' if usual in ('array', 'object') else 'a'} {usual}" if usual else "rarely set"
            yield from _examples(kinds, kind, reason, _CERTAIN)


def _examples(tally: Tally, key: Any, reason: str, weight: float) -> Iterator[Outlier]:
    """The values under a key: each of them if all were kept and differ, else examples with the count."""
    count = tally.counts[key]
    distinct = {example.quoted: example for example in reversed(tally.examples[key])}
    for position, example in enumerate(reversed(distinct.values())):
        if len(distinct) == count:
            yield Outlier(example, reason, weight)
        elif not position or weight == _CERTAIN:
            yield Outlier(example, reason, weight, count)


def _rare(tally: Tally, reason: str, weight: float, gap: int, max_usual: int | None = None) -> Iterator[Outlier]:
    """The values that are `gap` times rarer than the rarest common one, if there are few of them."""
    ranked, remaining = [] if tally.full else tally.counts.most_common(), tally.total
    for usual, (_, count) in enumerate(ranked[:-1][:max_usual], 1):
        remaining -= count
        if remaining <= _few(tally.total) and count >= min(gap, tally.total / 2) * ranked[usual][1]:
            for key, _ in ranked[usual:]:
                yield from _examples(tally, key, reason, weight)
            return


def _odd_numbers(numbers: Numbers) -> Iterator[Outlier]:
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
        yield Outlier(example, "far below the rest", _POSSIBLE)


def _negatives(spread: Distribution) -> Iterator[Outlier]:
    negatives = [pair for pair in spread.lowest if pair[0] < 0]
    if len(negatives) <= min(len(spread.lowest) // 2, _few(spread.total)):
        yield from _grouped(negatives, "negative", _LIKELY)


def _far_values(spread: Distribution, min_gap: float = 0) -> Iterator[Outlier]:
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


def _grouped(extremes: Sequence[tuple[Any, Example]], reason: str, weight: float) -> Iterator[Outlier]:
    counts = Counter(example.quoted for _, example in extremes)
    for _, example in extremes:
        if count := counts.pop(example.quoted, 0):
            yield Outlier(example, reason, weight, count)


def _odd_lengths(lengths: Numbers, gap: int, max_usual: int) -> Iterator[Outlier]:
    yield from _rare(lengths.values, "unusual length", _POSSIBLE, gap, max_usual)
    if lengths.spread.total:
        for outlier in _far_values(lengths.spread, min_gap=3 + lengths.spread.quantiles(0.5)[0] / 2):
            yield replace(outlier, reason="unusual length", weight=_POSSIBLE)


def _odd_strings(strings: Strings) -> Iterator[Outlier]:
    few, values, alarms = _few(strings.total), strings.values, strings.alarms
    for key, count in strings.invalid.counts.items():
        if count <= few:
            yield Outlier(strings.invalid.examples[key][0], f"not a valid {strings.parsed_as}", _CERTAIN, count)
    yield from _odd_numbers(strings.numbers)
    yield from _far_values(strings.dates)
    yield from _rare(values, "rare", _LIKELY, _CATEGORY_GAP)
    if few and not strings.is_small_category and (alarms.total <= few or len(alarms.counts) <= _MAX_SHORT_TAIL):
        for key, count in alarms.counts.items():
            yield Outlier(alarms.examples[key][0], "speaks of a failure", _CERTAIN, count)
    for name, tally in strings.forms.items():
        yield from _rare(tally, "unusual form", _LIKELY, _FORM_GAP, MAX_USUAL_FORMS[name])
    yield from _odd_lengths(strings.lengths, _LENGTH_GAP, 1)
    singles = [key for key, count in values.counts.items() if count == 1]
    if values.total >= _MANY_VALUES and len(values.counts) <= _MAX_SHORT_TAIL and len(singles) <= 2:
        yield from (Outlier(values.examples[key][0], "rare", _POSSIBLE) for key in singles)
