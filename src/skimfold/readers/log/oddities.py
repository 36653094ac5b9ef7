"""Finds the line whose number stands out among the lines of its template, such as one 503 among the 200s."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from skimfold.readers.log.cues import QUIET, Cue
from skimfold.readers.log.lines import Excerpt, Line

_MIN_ALIKE = 30
_MAX_ODD = 3  # with more, the column merely varies
_USUAL_COUNT = 10  # a value seen this often is a usual one
_OUTLIER_FACTOR = 20
# Dates and times of day match without filling the group, so that they are passed over.
_NUMBER = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:[\d.,]+|(\d{1,15})(?:\.\d+)?")


def mark_odd_numbers(excerpt: Excerpt) -> None:
    """Gives each odd line a cue and a template of its own."""
    groups: dict[tuple[bytes, int], list[tuple[Line, list[str]]]] = defaultdict(list)
    for line in excerpt.lines:
        if excerpt.templates[line.template] >= _MIN_ALIKE and not line.cues & QUIET:
            numbers = _NUMBER.findall(line.words)
            groups[line.template, len(numbers)].append((line, numbers))
    for group in groups.values():
        if len(group) < _MIN_ALIKE:
            continue
        for column in zip(*(numbers for _, numbers in group), strict=True):
            odd = _odd_values(column, excerpt.sampled)
            for (line, _), value in zip(group, column, strict=True) if odd else ():
                if value in odd:
                    excerpt.templates[line.template] -= 1
                    line.template += value.encode()
                    line.cues |= {Cue.ODD}
                    excerpt.templates[line.template] += 1


def _odd_values(column: Sequence[str], sampled: bool) -> set[str]:
    counts = Counter(column)
    if "" in counts:
        return set()
    rare = {value for value, count in counts.items() if count < _USUAL_COUNT}
    values = [int(value) for value in column]
    ordered = sorted(values)
    if values == ordered and (sampled or len(counts) > 2):  # a counter or a clock
        return set()
    if rare and sum(counts[value] for value in rare) <= _MAX_ODD and len(counts) - len(rare) <= _MAX_ODD:
        return rare
    ceiling = _OUTLIER_FACTOR * max(1, ordered[-_MAX_ODD - 1])
    return {value for value in counts if int(value) > ceiling}
