"""Picks the values that do not fit their field, most telling first."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from skimfold.readers.data.batch import Example
from skimfold.readers.data.fields import ABSENT_KINDS, Field
from skimfold.readers.data.measures import Spread, Tally
from skimfold.readers.data.scalars import Numbers, Strings

_MIN_VALUES = 16  # with fewer, nothing is usual enough for anything to be odd
_RARE_SHARE = 0.02  # of a field's values may be odd in one way
# How many times more often the rarest usual thing occurs than the odd ones. A long tail has no such gap.
_CATEGORY_GAP = 5
_NUMBER_GAP = 20
_FORM_GAP = 30
_MAX_USUAL_FORMS = {"pattern": 6, "wording": 40, "punctuation": 4, "not hex": 1}
_REPEAT_SHARE = 0.003  # more repeats than this are chance, in a field that was never unique


class Oddity(NamedTuple):
    field: str
    example: Example
    reason: str
    count: int  # values that are odd in just this way
    weight: float


class _Finding(NamedTuple):
    example: Example
    reason: str
    count: int
    weight: float


def find_oddities(fields: Sequence[Field]) -> list[Oddity]:
    found: list[Oddity] = []
    for field in fields:
        best: dict[tuple[str, Any], _Finding] = {}
        for finding in _findings(field):  # the plainest reason comes first
            best.setdefault((finding.example.quoted, finding.example.record), finding)
        ranked = sorted(best.values(), key=lambda finding: -finding.weight / finding.count)
        for rank, (example, reason, count, weight) in enumerate(ranked):
            # Each further oddity of one field says less, and so does each in a field that has many.
            surprise = weight / (1 + math.log(count)) / (1 + rank / 4) / (1 + len(ranked) / 10)
            found.append(Oddity(field.name, example, reason, count, surprise))
    return sorted(found, key=lambda oddity: -oddity.weight)


def rare_keys(counts: Counter[Any], gap: float, max_usual: int | None = None) -> list[Any]:
    """The keys below a gap in frequency, if they are few between them."""
    ranked, total = counts.most_common(), counts.total()
    remaining = total
    for usual in range(1, min(len(ranked), (max_usual or len(ranked)) + 1) if total >= _MIN_VALUES else 0):
        remaining -= ranked[usual - 1][1]
        if remaining <= _few(total) and ranked[usual - 1][1] >= min(gap, total / 2) * ranked[usual][1]:
            return [key for key, _ in ranked[usual:]]
    return []


def _few(total: int) -> float:
    return max(1, _RARE_SHARE * total, min(3, total // 20)) if total >= _MIN_VALUES else 0


def _findings(field: Field) -> Iterator[_Finding]:
    yield from _odd_kinds(field.kinds)
    yield from _rare(field.booleans, "rare", 0.7, _NUMBER_GAP)
    yield from _odd_numbers(field.numbers)
    for finding in (*_outliers(field.sizes.spread), *_rare(field.sizes.values, "", 0.8, _FORM_GAP, 2)):
        yield finding._replace(reason="unusual length")
    if field.strings:
        yield from _odd_strings(field.strings)
    repeats = field.repeats
    if (
        repeats
        and repeats.nearly_unique
        and len(repeats.examples) <= min(_few(repeats.total), 2 + _REPEAT_SHARE * repeats.total)
    ):
        yield from (_Finding(example, "duplicate", 1, 0.8) for example in repeats.examples)


def _odd_kinds(kinds: Tally) -> Iterator[_Finding]:
    rare = rare_keys(kinds.counts, _CATEGORY_GAP)
    usual = [kind for kind, _ in kinds.counts.most_common() if kind not in rare and kind not in ABSENT_KINDS]
    for kind in rare:
        if kind in ABSENT_KINDS:
            yield _Finding(kinds.examples[kind][0], kind if kind == "missing" else "rare", kinds.counts[kind], 0.9)
            continue
        reason = f"not {'an' if usual[0] in ('array', 'object') else 'a'} {usual[0]}" if usual else "rarely set"
        examples = {example.quoted: example for example in reversed(kinds.examples[kind])}
        for example in reversed(examples.values()):
            is_all = len(examples) == kinds.counts[kind]
            yield _Finding(example, reason, 1 if is_all else kinds.counts[kind], 1.2)


def _rare(tally: Tally, reason: str, weight: float, gap: float, max_usual: int | None = None) -> Iterator[_Finding]:
    for key in [] if tally.full else rare_keys(tally.counts, gap, max_usual):
        count, examples = tally.counts[key], tally.examples[key]
        if len({example.quoted for example in examples}) == count:
            yield from (_Finding(example, reason, 1, weight) for example in examples)
        else:
            yield _Finding(examples[0], reason, count, weight)


def _odd_numbers(numbers: Numbers) -> Iterator[_Finding]:
    spread = numbers.spread
    if spread.total < _MIN_VALUES:
        return
    rare = list(_rare(numbers.values, "rare", 0.8, _NUMBER_GAP))
    yield from (finding for finding in rare if finding.count > 1)
    counted = {finding.example.quoted for finding in rare if finding.count > 1}
    yield from (
        finding for finding in (*_negatives(spread), *_outliers(spread)) if finding.example.quoted not in counted
    )
    yield from rare
    if numbers.fractions.counts[False] > numbers.fractions.counts[True]:
        yield from _rare(numbers.fractions, "not whole", 0.8, _FORM_GAP)
    (lowest, example), (second, _) = spread.lowest[:2]
    if 0 <= lowest * 20 < second and spread.scale(second) * 100 > spread.quantiles(0.5)[0] and spread.total > 200:
        yield _Finding(example, "far below the rest", 1, 0.6)


def _negatives(spread: Spread) -> Iterator[_Finding]:
    negatives = [pair for pair in spread.lowest if pair[0] < 0]
    if len(negatives) <= min(len(spread.lowest) // 2, _few(spread.total)):
        yield from _grouped(negatives, "negative", 0.9)


def _outliers(spread: Spread) -> Iterator[_Finding]:
    """Extremes beyond a gap that is wide next to both the tail and the bulk, so that a heavy tail has none."""
    if spread.total < _MIN_VALUES:
        return
    low, high = spread.quantiles(0.1, 0.9)
    for extremes, near, far, side in ((spread.highest, high, low, "above"), (spread.lowest, low, high, "below")):
        points = [spread.scale(key) for key, _ in extremes]
        for count in range(min(len(points) - 1, int(_few(spread.total))), 0, -1):
            edge = points[count]
            if abs(points[count - 1] - edge) > max(2 * abs(edge - near), 0.6 * abs(edge - far)):
                yield from _grouped(extremes[:count], f"far {side} the rest", 1)
                break


def _grouped(extremes: Sequence[tuple[Any, Example]], reason: str, weight: float) -> Iterator[_Finding]:
    counts = Counter(example.quoted for _, example in extremes)
    for _, example in extremes:
        if count := counts.pop(example.quoted, 0):
            yield _Finding(example, reason, count, weight)


def _odd_strings(strings: Strings) -> Iterator[_Finding]:
    few = _few(strings.total)
    for key, count in strings.misfits.counts.items():
        if count <= few:
            yield _Finding(strings.misfits.examples[key][0], f"not a valid {strings.reading}", count, 1.2)
    yield from _odd_numbers(strings.numbers)
    yield from _outliers(strings.dates)
    yield from _rare(strings.values, "rare", 1, _CATEGORY_GAP)
    if strings.alarms.total <= few:
        for key, count in strings.alarms.counts.items():
            yield _Finding(strings.alarms.examples[key][0], "speaks of a failure", count, 0.9)
    for name, tally in strings.forms.items():
        yield from _rare(tally, "unusual form", 0.9, _FORM_GAP, _MAX_USUAL_FORMS[name])
    yield from _rare(strings.lengths.values, "unusual length", 0.7, 10 * _FORM_GAP, 1)
    for finding in _outliers(strings.lengths.spread):
        yield finding._replace(reason="unusual length", weight=0.6)
