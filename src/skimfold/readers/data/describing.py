"""A field in a few words: its type, its range or common values, and how often it is absent."""

from skimfold.core.errors import shorten
from skimfold.readers.data.fields import ABSENT_KINDS, Field
from skimfold.readers.data.measures import Spread, Tally
from skimfold.readers.data.scalars import MAX_LISTED_VALUES, Numbers, Strings

_MAX_LISTED_CHARS = 130
_MAX_VALUE_CHARS = 48
_COMMON_OF_MANY = 3


def describe(field: Field, *, typed: bool) -> str:
    """`typed` is false for cells, where a number can only be text."""
    kinds = field.kinds.counts.most_common()
    present = [(kind, count) for kind, count in kinds if kind not in ABSENT_KINDS]
    parts = [_main_kind(field, present[0][0], typed)] if present else []
    parts += [f"{count} {kind}" for kind, count in present[1:]]
    parts += [f"{count} {kind}" for kind, count in kinds if kind in ABSENT_KINDS]
    return "; ".join(parts)


def says_nothing(field: Field) -> bool:
    """Whether the fields inside it say all there is."""
    return not field.kinds.total or (list(field.kinds.counts) == ["object"] and bool(field.children))


def _main_kind(field: Field, kind: str, typed: bool) -> str:
    if kind == "boolean":
        return _common(field.booleans)
    if kind == "array":
        low, high = field.sizes.spread.lowest[0][0], field.sizes.spread.highest[0][0]
        return f"array of {low}" if low == high else f"array of {low} to {high}"
    repeats = field.repeats
    unique = bool(repeats and not repeats.examples and 1 < repeats.total == field.kinds.counts[kind])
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
    return f"{_range(spread)}, median {'about ' if spread.stride > 1 else ''}{spread.quantiles(0.5)[0]:.10g}"


def _range(spread: Spread) -> str:
    low, high = (extremes[0][1].quoted.strip('" ') for extremes in (spread.lowest, spread.highest))
    return low if low == high else f"{low} to {high}"


def _strings(strings: Strings, typed: bool, unique: bool) -> str:
    misfits = f"; {strings.misfits.total} other" if strings.misfits.total else ""
    if misfits and strings.misfits.total > len(strings.misfits.counts):
        misfits += f" ({_common(strings.misfits, _COMMON_OF_MANY)})"
    if strings.numbers.spread.total:
        return f"{'numeric string' if typed else 'number'} {_numbers(strings.numbers, unique)}{misfits}"
    if strings.dates.total:
        return f"date {_range(strings.dates)}{misfits}"
    values, lengths = strings.values, strings.lengths.spread
    if not lengths.total:
        return f"text{misfits}"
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
